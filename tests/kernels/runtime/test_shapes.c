/* Kernels of awkward shapes give what the untouched PTX gives, however they are preempted. */
#include <stdio.h>

#include "kernels/runtime/state.h"
#include "tests/kernels/runtime/force.h"

enum {
	WORDS = 4096
};

#define SHAPES "ptx/tests/kernels/runtime/shapes.ptx"
#define RARER "ptx/tests/kernels/runtime/rarer.ptx"

/* A module, both untouched and rewritten, and words in mapped memory for its kernels. */
struct bench {
	struct force *force;
	struct gw_program *program;
	struct gw_cu_module *untouched;
	uint32_t *words, expected[WORDS];
	uint64_t address;
};

static struct bench *open_text(const char *ptx, uint64_t seed, uint32_t poll_instructions)
{
	struct bench *bench = calloc(1, sizeof(*bench));
	struct gw_error error;
	void *image, *words;
	assert_non_null(bench);
	bench->force = force_open(seed, poll_instructions);
	bench->program = force_load(bench->force, ptx);
	struct gw_device *device = bench->force->device;
	assert_ok(GW_CALL(device, compile, ptx, &image, &error), &error);
	assert_ok(GW_TRY(device, &error, module_load, image, &bench->untouched), &error);
	assert_ok(GW_TRY(device, &error, host_alloc, sizeof(bench->expected), &words), &error);
	assert_ok(GW_TRY(device, &error, host_address, words, &bench->address), &error);
	bench->words = words;
	free(image);
	return bench;
}

static struct bench *open_shapes(const char *file, uint64_t seed, uint32_t poll_instructions)
{
	char *ptx = test_read(test_built(file).text, NULL);
	struct bench *bench = open_text(ptx, seed, poll_instructions);
	free(ptx);
	return bench;
}

static void close_bench(struct bench *bench)
{
	GW_CALL(bench->force->device, host_free, bench->words);
	GW_CALL(bench->force->device, module_unload, bench->untouched);
	gw_program_free(bench->program);
	force_close(bench->force);
	free(bench);
}

static void reset(struct bench *bench)
{
	struct gw_random random = { 7 };
	for (size_t i = 0; i < WORDS; i++)
		bench->words[i] = (uint32_t)gw_random_next(&random) & ~1U;
}

/* Runs the untouched kernel for the expected words, and leaves the words ready for another run. */
static struct gw_launch expect(struct bench *bench, const char *kernel, struct gw_shape shape,
			       uint32_t n)
{
	struct force *force = bench->force;
	void *args[] = { &bench->address, &n };
	struct gw_cu_launch call = { .shared = shape.shared, .params = args };
	struct gw_error error;
	memcpy(call.grid, shape.grid, sizeof(call.grid));
	memcpy(call.block, shape.block, sizeof(call.block));
	reset(bench);
	assert_ok(GW_TRY(force->device, &error, module_function, bench->untouched, kernel,
			 &call.function),
		  &error);
	assert_ok(GW_TRY(force->device, &error, launch, force->stream, &call), &error);
	assert_ok(GW_TRY(force->device, &error, stream_synchronize, force->stream), &error);
	memcpy(bench->expected, bench->words, sizeof(bench->expected));
	reset(bench);
	assert_memory_not_equal(bench->words, bench->expected, sizeof(bench->expected));
	return force_prepare(bench->program, kernel, shape, args);
}

static void assert_unchanged(struct bench *bench, const char *kernel)
{
	if (memcmp(bench->words, bench->expected, sizeof(bench->expected)) != 0)
		fail_msg("%s differs from the untouched kernel", kernel);
	reset(bench);
}

static uint32_t trips(uint32_t on_softgpu)
{
	return test_on_gpu() ? 40 * on_softgpu : on_softgpu;
}

static void survives_switching(const char *file, const char *kernel, struct gw_shape shape)
{
	static const uint32_t intervals[] = { 1, 30, 200 };
	for (size_t i = 0; i < GW_COUNT(intervals); i++) {
		struct bench *bench = open_shapes(file, i, intervals[i]);
		struct gw_launch launch = expect(bench, kernel, shape, trips(150));
		assert_int_equal(launch.kernel->sliced->class, GW_SLICED);
		force_direct(bench->force, &launch);
		assert_unchanged(bench, kernel);
		for (int seed = 0; seed < 4; seed++) {
			force_sliced(bench->force, &launch, seed % 2 ? GW_TECHNIQUES : GW_SWITCH);
			assert_unchanged(bench, kernel);
		}
		assert_true(bench->force->evicted[GW_SWITCH] > 0);
		gw_launch_release(&launch);
		close_bench(bench);
	}
}

/* Three dimensions, and a last warp that is not full. */
static const struct gw_shape odd = { .grid = { 2, 2, 2 }, .block = { 7, 5, 2 } };
static const struct gw_shape even = { .grid = { 6, 1, 1 }, .block = { 64, 1, 1 } };

TEST(threads_that_returned_do_not_run_again)
{
	survives_switching(SHAPES, "uneven_loops", odd);
}

TEST(threads_that_returned_attend_barriers)
{
	survives_switching(SHAPES, "return_before_barriers", odd);
}

TEST(threads_at_a_barrier_resume_before_it)
{
	survives_switching(RARER, "loops_between_barriers", odd);
}

TEST(dynamic_shared_memory_is_saved_to_its_last_byte)
{
	struct gw_shape shape = odd;
	shape.shared = 70 + 3;
	survives_switching(RARER, "dynamic_shared", shape);
}

TEST(local_memory_is_saved)
{
	survives_switching(RARER, "local_arrays", odd);
}

TEST(a_warp_with_a_shuffle_ahead_stops_whole)
{
	survives_switching(RARER, "shuffles", even);
}

TEST(registers_of_every_width_are_saved)
{
	survives_switching(RARER, "many_types", odd);
}

TEST(a_loop_around_a_call_can_stop)
{
	survives_switching(SHAPES, "calls", even);
}

TEST(a_function_is_given_its_blocks_index)
{
	survives_switching(SHAPES, "index_in_loop", odd);
}

TEST(a_blocks_clock_goes_on_from_where_it_stopped)
{
	survives_switching(RARER, "waits_on_the_clock", even);
}

TEST(lanes_that_share_volatile_memory_stay_in_step)
{
#ifndef GW_HAVE_TOOLKIT
	skip(); /* clang puts the loop after its join, so softgpu runs even the original out of step
		 */
#endif
	survives_switching(RARER, "in_lockstep", even);
}

TEST(a_barrier_with_a_count_of_zero_waits_for_all)
{
	survives_switching(RARER, "counts_nobody", odd);
}

TEST(a_block_whose_warps_straddle_rows_gets_the_guarded_form)
{
	survives_switching(RARER, "warps_apart", even);
	struct bench *bench = open_shapes(RARER, 1, 30);
	struct gw_shape shape = { .grid = { 6, 1, 1 }, .block = { 16, 4, 1 } };
	struct gw_launch launch = expect(bench, "warps_apart", shape, trips(20));
	assert_int_equal(launch.kernel->sliced->class, GW_GUARDED);
	force_sliced(bench->force, &launch, GW_TECHNIQUES);
	assert_unchanged(bench, "warps_apart");
	gw_launch_release(&launch);
	close_bench(bench);
}

/* Nobody can wait for so many blocks, so the claim counter is set to skip all but the last. */
static void ends_in_the_right_place(struct gw_shape shape, uint64_t last)
{
	struct bench *bench = open_shapes(RARER, 1, 30);
	struct force *force = bench->force;
	struct gw_error error;
	uint32_t n = trips(100), count = 0;
	struct gw_launch launch = force_prepare(bench->program, "whereabouts", shape,
						(void *[]){ &bench->address, &n });
	gw_run_begin(force->run, &launch);
	uint64_t skipped = launch.blocks - last, start = force->run->counter_base + skipped;
	memcpy(bench->words, &start, sizeof(start));
	assert_ok(GW_TRY(force->device, &error, copy_to_device, force->stream,
			 force->run->runtime->control +
				 (uint64_t)force->run->counter * CONTROL_STRIDE,
			 bench->words, sizeof(start)),
		  &error);
	assert_ok(GW_TRY(force->device, &error, stream_synchronize, force->stream), &error);
	memset(bench->words, 0, sizeof(bench->expected));
	for (int round = 0; gw_run_backlog(force->run); round++) {
		force_wave(force, 4);
		force_advance(force, 3000);
		if (round < 8)
			force_order_all(force, GW_ORDER_SWITCH);
		force_wait(force);
	}
	gw_run_end(force->run);
	assert_true(force->evicted[GW_SWITCH] > 0);
	while (n--)
		count = count * 3 + 1;
	for (uint64_t block = skipped; block < launch.blocks; block++) {
		uint64_t row = block / shape.grid[0];
		uint32_t right[] = { block % shape.grid[0], row % shape.grid[1],
				     row / shape.grid[1], count };
		assert_memory_equal(&bench->words[block % 64 * 4], right, sizeof(right));
	}
	gw_launch_release(&launch);
	close_bench(bench);
}

TEST(a_grid_may_have_more_blocks_than_32_bits_can_count)
{
	ends_in_the_right_place((struct gw_shape){ { 1 << 30, 4, 1 }, { 1, 1, 1 }, 0 }, 20);
	ends_in_the_right_place((struct gw_shape){ { 477218590, 3, 3 }, { 1, 1, 1 }, 0 }, 30);
	ends_in_the_right_place((struct gw_shape){ { 7, 65535, 65535 }, { 1, 1, 1 }, 0 }, 30);
	ends_in_the_right_place((struct gw_shape){ { INT32_MAX, 65535, 65535 }, { 1, 1, 1 }, 0 },
				20);
}

/* The host sees each block's one write land, and only then orders the flush. */
TEST(a_flush_after_one_threads_write_becomes_a_switch)
{
	enum {
		BLOCKS = 6,
		THREADS = 64
	};
	struct bench *bench = open_shapes(SHAPES, 1, 30);
	struct force *force = bench->force;
	struct gw_launch launch = expect(bench, "one_early_writer", even, trips(20000));
	assert_true(launch.can[GW_FLUSH]);
	gw_run_begin(force->run, &launch);
	force_wave(force, BLOCKS);
	for (uint32_t block = 0; block < BLOCKS; block++)
		while (!(__atomic_load_n(&bench->words[(block + 1) * THREADS - 1],
					 __ATOMIC_RELAXED) &
			 1))
			force_advance(force, 100);
	force_order_all(force, GW_ORDER_FLUSH);
	force_wait(force);
	assert_int_equal(force->evicted[GW_FLUSH], 0);
	assert_int_equal(force->evicted[GW_SWITCH], BLOCKS);

	/* The write is still remembered after a resume. */
	force_wave(force, BLOCKS);
	force_advance(force, 3000);
	force_order_all(force, GW_ORDER_FLUSH);
	force_wait(force);
	assert_int_equal(force->evicted[GW_FLUSH], 0);

	force_wave(force, BLOCKS);
	force_wait(force);
	assert_int_equal(gw_run_backlog(force->run), 0);
	gw_run_end(force->run);
	assert_unchanged(bench, "one_early_writer");
	gw_launch_release(&launch);
	close_bench(bench);
}

TEST(a_flush_racing_with_a_write_never_repeats_it)
{
	struct bench *bench = open_shapes(SHAPES, 3, 1);
	struct gw_launch launch = expect(bench, "one_early_writer", even, trips(60));
	for (int seed = 0; seed < 40; seed++) {
		force_sliced(bench->force, &launch, GW_FLUSH);
		assert_unchanged(bench, "one_early_writer");
	}
	assert_true(bench->force->evicted[GW_SWITCH] > 0);
	gw_launch_release(&launch);
	close_bench(bench);
}

TEST(blocks_that_wait_for_each_other_are_only_drained)
{
	struct bench *bench = open_shapes(SHAPES, 1, 30);
	struct gw_shape shape = { .grid = { 40, 1, 1 }, .block = { 32, 1, 1 } };
	struct gw_launch launch = expect(bench, "chain", shape, trips(20));
	assert_int_equal(launch.kernel->sliced->class, GW_GUARDED);
	for (int seed = 0; seed < 4; seed++) {
		force_sliced(bench->force, &launch, GW_TECHNIQUES);
		assert_unchanged(bench, "chain");
	}
	assert_int_equal(bench->force->evicted[GW_SWITCH] + bench->force->evicted[GW_FLUSH], 0);
	gw_launch_release(&launch);
	close_bench(bench);
}

TEST(an_opaque_kernel_runs_whole)
{
	struct bench *bench = open_shapes(RARER, 1, 30);
	struct gw_launch launch = expect(bench, "index_in_recursion", odd, 3);
	assert_int_equal(launch.kernel->sliced->class, GW_OPAQUE);
	assert_false(launch.has_workers);
	force_direct(bench->force, &launch);
	assert_unchanged(bench, "index_in_recursion");
	gw_launch_release(&launch);
	close_bench(bench);
}

static const char counted_loop[] =
	".version 7.4\n.target sm_75\n.address_size 64\n"
	".visible .entry count(.param .u64 data, .param .u32 n) {\n"
	".reg .pred p; .reg .b32 t, x; .reg .b64 at; .reg .b%1$d i, bound;\n"
	"ld.param.u64 at, [data]; mov.u32 t, %%tid.x; mad.wide.u32 at, t, 4, at;\n"
	"mov.u32 x, 1; cvt.u%1$d.u32 i, t; mad.lo.s%1$d i, i, %2$d, %3$lld;\n"
	"mov.s%1$d bound, %4$lld;\n"
	"again: mad.lo.s32 x, x, 3, 2; add.s%1$d i, i, %2$d;\n"
	"setp.%5$s%1$d p, i, bound; @%6$sp bra again;\n"
	"st.u32 [at], x; ret; }\n";

/* Each thread starts one step further on, so between them they end a strip at every trip. */
static void strip_counts_right(int bits, int step, long long start, long long bound,
			       const char *compare, const char *negation)
{
	char ptx[1024];
	snprintf(ptx, sizeof(ptx), counted_loop, bits, step, start, bound, compare, negation);
	struct bench *bench = open_text(ptx, 1, 40);
	assert_contains(bench->program->sliced->ptx, "gw$trip");
	struct gw_shape shape = { .grid = { 1, 1, 1 }, .block = { 64, 1, 1 } };
	struct gw_launch launch = expect(bench, "count", shape, 0);
	force_sliced(bench->force, &launch, GW_SWITCH);
	assert_unchanged(bench, ptx);
	gw_launch_release(&launch);
	close_bench(bench);
}

TEST(a_strip_mined_loop_makes_the_same_trips)
{
	for (int bits = 32; bits <= 64; bits += 32) {
		strip_counts_right(bits, 1, 0, 100, "ne.s", "");
		strip_counts_right(bits, -3, 240, 0, "eq.s", "!");
		strip_counts_right(bits, 7, -200, 101, "lt.s",
				   ""); /* the last threads start past it */
		strip_counts_right(bits, 2, -50, 50, "le.s", "");
		strip_counts_right(bits, 5, 3, 222, "ge.u", "!");
		strip_counts_right(bits, -1, 20, -20, "gt.s", "");
		strip_counts_right(bits, -4, 600, 400, "ge.u", "");
	}
	strip_counts_right(32, 1, INT32_MAX - 70, INT32_MAX, "lt.s", "");
	strip_counts_right(32, 4, -300, 40, "ne.u", ""); /* wraps through 0 */
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_that_returned_do_not_run_again),
		cmocka_unit_test(threads_that_returned_attend_barriers),
		cmocka_unit_test(threads_at_a_barrier_resume_before_it),
		cmocka_unit_test(dynamic_shared_memory_is_saved_to_its_last_byte),
		cmocka_unit_test(local_memory_is_saved),
		cmocka_unit_test(a_warp_with_a_shuffle_ahead_stops_whole),
		cmocka_unit_test(registers_of_every_width_are_saved),
		cmocka_unit_test(a_loop_around_a_call_can_stop),
		cmocka_unit_test(a_function_is_given_its_blocks_index),
		cmocka_unit_test(a_blocks_clock_goes_on_from_where_it_stopped),
		cmocka_unit_test(lanes_that_share_volatile_memory_stay_in_step),
		cmocka_unit_test(a_barrier_with_a_count_of_zero_waits_for_all),
		cmocka_unit_test(a_block_whose_warps_straddle_rows_gets_the_guarded_form),
		cmocka_unit_test(a_grid_may_have_more_blocks_than_32_bits_can_count),
		cmocka_unit_test(a_flush_after_one_threads_write_becomes_a_switch),
		cmocka_unit_test(a_flush_racing_with_a_write_never_repeats_it),
		cmocka_unit_test(blocks_that_wait_for_each_other_are_only_drained),
		cmocka_unit_test(an_opaque_kernel_runs_whole),
		cmocka_unit_test(a_strip_mined_loop_makes_the_same_trips),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
