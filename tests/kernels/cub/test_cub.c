/* CUB and Thrust give what plain C gives, with every launch of theirs under forced preemption. */
#include <inttypes.h>

#include "tests/kernels/cub/algorithms.h"
#include "tests/kernels/cub/runtime.h"

#ifdef HAVE_CUB

/* Fills `out`, which starts zeroed. */
typedef void reference(const uint32_t *in, uint32_t *out, int count);

static void sum(const uint32_t *in, uint32_t *out, int count)
{
	for (int i = 0; i < count; i++)
		*out += in[i];
}

static void sums_so_far(const uint32_t *in, uint32_t *out, int count)
{
	for (int i = 0; i < count; i++)
		out[i] = in[i] + (i ? out[i - 1] : 0);
}

/* Stable, by the low 16 bits: so the high bits show whether equal keys kept their order. */
static void sorted_pairs(const uint32_t *in, uint32_t *out, int count)
{
	uint32_t *next = calloc(UINT16_MAX + 2, sizeof(*next));
	assert_non_null(next);
	for (int i = 0; i < count; i++)
		next[(uint16_t)in[i] + 1]++;
	for (int key = 0; key < UINT16_MAX; key++)
		next[key + 1] += next[key];
	for (int i = 0; i < count; i++)
		out[next[(uint16_t)in[i]]++] = in[i];
	memcpy(out + count, out, (size_t)count * sizeof(*out));
	free(next);
}

static void odd_words(const uint32_t *in, uint32_t *out, int count)
{
	for (int i = 0; i < count; i++)
		if (in[i] % 2)
			out[++*out] = in[i];
}

static void bins(const uint32_t *in, uint32_t *out, int count)
{
	for (int i = 0; i < count; i++)
		out[in[i] / BIN_WIDTH]++;
}

static void collatz_steps(const uint32_t *in, uint32_t *out, int count)
{
	for (int i = 0; i < count; i++)
		for (uint32_t n = in[i] % 32 + 1; n > 1; n = n % 2 ? 3 * n + 1 : n / 2)
			out[i]++;
}

static void index_of_greatest(const uint32_t *in, uint32_t *out, int count)
{
	for (int i = 0; i < count; i++)
		*out = in[i] > in[*out] ? (uint32_t)i : *out;
}

static void sums_of_runs(const uint32_t *in, uint32_t *out, int count)
{
	for (int i = 0; i < count; i++) {
		out += i && in[i] % 2 != in[i - 1] % 2;
		*out += in[i];
	}
}

static int compare_words(const void *a, const void *b)
{
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
	return (x > y) - (x < y);
}

static void sorted_tiles(const uint32_t *in, uint32_t *out, int count)
{
	memcpy(out, in, (size_t)count * sizeof(*out));
	for (int at = 0; at < count; at += TILE)
		qsort(out + at, TILE, sizeof(*out), compare_words);
}

static void tile_sums(const uint32_t *in, uint32_t *out, int count)
{
	for (int at = 0; at < count; at += TILE) {
		for (int i = at; i < at + TILE; i++)
			out[at] = GW_MAX(out[at], in[i]);
		for (int i = at + 1; i < at + TILE; i++)
			out[i] = out[i - 1] + in[i - 1];
	}
}

static void warp_sums(const uint32_t *in, uint32_t *out, int count)
{
	for (int at = 0; at < count; at += GW_WARP) {
		sums_so_far(in + at, out + at, GW_WARP);
		sum(in + at, &out[count + at / GW_WARP], GW_WARP);
	}
}

enum {
	LEAST_RUNS = 3,
	MOST_RUNS = 12
};

static const struct trial {
	const char *name;
	algorithm *run;
	reference *expect;
	int count;
	const char *kernel;	     /* a part of the name of the one that does the work */
	enum gw_technique technique; /* that it has to be seen to leave by */
	bool looks_back;	     /* at earlier blocks, so that it has to be guarded */
} trials[] = {
	{ "DeviceReduce", cub_reduce, sum, 1000003, "DeviceReduceKernel", GW_SWITCH, false },
	{ "DeviceScan", cub_scan, sums_so_far, 100003, "DeviceScanKernel", GW_DRAIN, true },
	{ "DeviceRadixSort", cub_radix_sort, sorted_pairs, 80021, "Onesweep", GW_DRAIN, true },
	{ "DeviceRadixSort, small", cub_radix_sort, sorted_pairs, 2003, "Single", GW_SWITCH,
	  false },
	{ "DeviceSelect", cub_select, odd_words, 60013, "SelectSweep", GW_DRAIN, true },
	{ "DeviceHistogram", cub_histogram, bins, 150001, "HistogramSweep", GW_SWITCH, false },
	{ "transform", thrust_transform, collatz_steps, 10007, "transform", GW_SWITCH, false },
	{ "max_element", thrust_max_element, index_of_greatest, 100003, "ReduceAgent", GW_DRAIN,
	  false },
	{ "reduce_by_key", thrust_reduce_by_key, sums_of_runs, 30011, "ByKeyAgent", GW_DRAIN,
	  true },
	{ "BlockRadixSort", cub_tile_sort, sorted_tiles, 20 * TILE, "tile_sort", GW_SWITCH, false },
	{ "BlockScan", cub_tile_sums, tile_sums, 80 * TILE, "tile_sums", GW_SWITCH, false },
	{ "WarpScan", cub_warp_sums, warp_sums, 60 * TILE, "warp_sums", GW_SWITCH, false },
};

static struct runtime *runtime;

static void run_and_check(const struct trial *trial, struct job job, const uint32_t *expected)
{
	size_t words = 2 * (size_t)job.count;
	uint32_t *got = malloc(words * sizeof(*got));
	assert_non_null(got);
	cudaMemsetAsync(job.out, 0, words * sizeof(*got), NULL);
	trial->run(job);
	cudaMemcpyAsync(got, job.out, words * sizeof(*got), cudaMemcpyDeviceToHost, NULL);
	for (size_t i = 0; i < words; i++)
		if (got[i] != expected[i])
			fail_msg("word %zu is %#x, not %#x", i, got[i], expected[i]);
	free(got);
}

static const struct launch_record *find_work(const char *kernel)
{
	for (size_t i = 0; i < runtime->launch_count; i++)
		if (strstr(runtime->launches[i].kernel->name, kernel))
			return &runtime->launches[i];
	fail_msg("no kernel like %s was launched", kernel);
	return NULL;
}

static void survives_preemption(void **state)
{
	const struct trial *trial = *state;
	size_t count = (size_t)trial->count;
	uint32_t *in = calloc(3 * count, sizeof(*in)), *expected = in + count;
	struct gw_random random = { count };
	struct job job = { .count = trial->count };
	assert_non_null(in);
	for (size_t i = 0; i < count; i++)
		in[i] = (uint32_t)gw_random_next(&random);
	trial->expect(in, expected, trial->count);
	cudaMalloc((void **)&job.in, count * sizeof(*in));
	cudaMalloc((void **)&job.out, 2 * count * sizeof(*in));
	cudaMemcpyAsync(job.in, in, count * sizeof(*in), cudaMemcpyHostToDevice, NULL);

	runtime->launch_count = runtime->preempts = 0;
	run_and_check(trial, job, expected);
	const struct launch_record *work = find_work(trial->kernel);
	assert_true(work->kernel->can[trial->technique]);
	assert_true(!trial->looks_back || work->kernel->class == GW_GUARDED);
	runtime->preempts = true;
	for (int run = 0; run < LEAST_RUNS || !work->preempted[trial->technique]; run++) {
		assert_true(run < MOST_RUNS);
		runtime->launch_count = 0;
		run_and_check(trial, job, expected);
	}
	print_message("%s: %" PRIu64 " drained, %" PRIu64 " flushed, %" PRIu64 " switched\n",
		      trial->kernel, work->preempted[GW_DRAIN], work->preempted[GW_FLUSH],
		      work->preempted[GW_SWITCH]);
	cudaFree(job.in);
	cudaFree(job.out);
	free(in);
}

static int load(void **state)
{
	(void)state;
	runtime = runtime_open(1, 64);
	return 0;
}

static int unload(void **state)
{
	(void)state;
	runtime_close();
	return 0;
}

int main(void)
{
	struct CMUnitTest tests[GW_COUNT(trials)];
	for (size_t i = 0; i < GW_COUNT(trials); i++)
		tests[i] = (struct CMUnitTest){ trials[i].name, survives_preemption,
						.initial_state = (void *)&trials[i] };
	return cmocka_run_group_tests(tests, load, unload);
}

#else

TEST(cub_and_thrust_need_the_toolkit_of_cuda_13)
{
	skip();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cub_and_thrust_need_the_toolkit_of_cuda_13),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

#endif
