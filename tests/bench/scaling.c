/* How long slicing takes, on large modules made of copies of our workloads. */
#include <err.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "policy/base/units.h"
#include "tests/bench/bench.h"

enum {
	SMALL_BYTES = 1000000,
	MOST_SMALL_MS = 200,
	TIMES_THE_SIZE = 10,
	MOST_TIMES_AS_LONG = 12,
	TIMINGS = 7,
	PATIENCE_MS = 10000, /* no timing is begun after this */
};

/* The start of the line after the first that has `word`. */
static const char *after_line(const char *text, const char *word)
{
	const char *found = strstr(text, word);
	if (!found)
		errx(1, "a workload's PTX has no \"%s\"", word);
	return strchrnul(found + strlen(word), '\n') + 1;
}

static void write_header(FILE *out, const char *ptx)
{
	fwrite(ptx, 1, after_line(ptx, ".address_size") - ptx, out);
}

/* A kernel's name is in those of its parameters and variables too, so they all become new. */
static void write_renamed(FILE *out, const struct gw_workload_instance *instance, size_t copy)
{
	const char *rest = after_line(instance->ptx, ".address_size");
	if (copy >= GW_WORKLOADS && strstr(rest, ".extern .shared"))
		rest = after_line(rest, ".extern .shared"); /* the first copy has declared it */
	for (const char *name; (name = strstr(rest, instance->kernel));) {
		const char *end = name + strlen(instance->kernel);
		fprintf(out, "%.*s_%zu", (int)(end - rest), rest, copy);
		rest = end;
	}
	fputs(rest, out);
}

static void write_many(FILE *out, long bytes)
{
	struct gw_workload_instance *instances[GW_WORKLOADS];
	for (size_t i = 0; i < GW_WORKLOADS; i++)
		instances[i] = bench_workload(gw_workloads[i]->name, 1, 1);
	write_header(out, instances[0]->ptx);
	for (size_t copy = 0; ftell(out) < bytes; copy++)
		write_renamed(out, instances[copy % GW_WORKLOADS], copy);
	for (size_t i = 0; i < GW_WORKLOADS; i++)
		gw_workload_free(instances[i]);
}

/* Writes the lines that declare shared memory, or the others with each return made a jump. */
static void write_lines(FILE *out, const char *line, const char *end, bool shared)
{
	for (const char *next; line < end; line = next) {
		next = strchrnul(line, '\n') + 1;
		const char *word = line + strspn(line, " \t");
		if ((strncmp(word, ".shared", strlen(".shared")) == 0) != shared)
			continue;
		if (strncmp(word, "ret;", strlen("ret;")) == 0)
			fputs("\tbra $next;\n", out);
		else
			fwrite(line, 1, next - line, out);
	}
}

/* GEMM's body again and again, each in a scope with its own registers, labels and barriers. */
static void write_huge(FILE *out, long bytes)
{
	struct gw_workload_instance *gemm = bench_workload("gemm", 1, 1);
	const char *body = after_line(gemm->ptx, "\n{"), *end = strrchr(body, '}');
	fwrite(gemm->ptx, 1, body - gemm->ptx, out);
	write_lines(out, body, end, true);
	while (ftell(out) < bytes) {
		fputs("{\n", out);
		write_lines(out, body, end, false);
		fputs("$next:\n}\n", out);
	}
	fputs("\tret;\n}\n", out);
	gw_workload_free(gemm);
}

struct row {
	const char *shape, *verdict;
	uint64_t bytes;
	uint32_t kernels, sliced, loops;
	int64_t cpu_ns;
	double ratio; /* to the small module of its shape */
};

static char *make_module(void (*write)(FILE *, long), long bytes)
{
	char *ptx;
	size_t length;
	FILE *out = open_memstream(&ptx, &length);
	if (!out)
		err(1, "open_memstream");
	write(out, bytes);
	if (fclose(out) != 0)
		err(1, "making a module");
	return ptx;
}

/* Keeps the best time in the row. */
static void time_slicing(struct row *row, const char *ptx, const struct gw_gpu *gpu)
{
	/* Or the small module would run in pages that the last run left, and the large one not. */
	malloc_trim(0);
	int64_t began_ns = bench_cpu_ns();
	struct gw_sliced_module *module = bench_slice(ptx, gpu);
	int64_t took_ns = bench_cpu_ns() - began_ns;
	*row = (struct row){ .shape = row->shape,
			     .bytes = strlen(ptx),
			     .kernels = module->kernel_count,
			     .cpu_ns = GW_MIN(row->cpu_ns, took_ns) };
	for (uint32_t i = 0; i < module->kernel_count; i++) {
		row->sliced += module->kernels[i].class == GW_SLICED;
		row->loops += module->kernels[i].loops;
	}
	gw_sliced_free(module);
}

/* The two sizes take turns, so that a change in the machine's load touches both. */
static void time_shape(struct row rows[2], const char *shape, void (*write)(FILE *, long),
		       bool *met)
{
	struct gw_gpu gpu = bench_profile("orin");
	struct row *small = &rows[0], *large = &rows[1];
	char *small_ptx = make_module(write, SMALL_BYTES);
	char *large_ptx = make_module(write, TIMES_THE_SIZE * (long)strlen(small_ptx));
	*small = *large = (struct row){ .shape = shape, .cpu_ns = INT64_MAX };
	int64_t until_ns = bench_cpu_ns() + GW_MS(PATIENCE_MS);
	for (int i = 0; i < TIMINGS && bench_cpu_ns() < until_ns; i++) {
		time_slicing(small, small_ptx, &gpu);
		time_slicing(large, large_ptx, &gpu);
	}
	free(small_ptx);
	free(large_ptx);

	small->ratio = 1;
	large->ratio = (double)large->cpu_ns / (double)small->cpu_ns;
	small->verdict = bench_verdict(
		small->sliced == small->kernels && small->cpu_ns < GW_MS(MOST_SMALL_MS), met);
	large->verdict = bench_verdict(
		large->sliced == large->kernels && large->ratio <= MOST_TIMES_AS_LONG, met);
}

bool bench_scaling(void)
{
	static const struct gw_field fields[] = {
		{ NULL, "module", GW_MEMBER(struct row, shape), GW_PLAIN },
		{ NULL, "bytes", GW_MEMBER(struct row, bytes), GW_PLAIN },
		{ NULL, "kernels", GW_MEMBER(struct row, kernels), GW_PLAIN },
		{ NULL, "sliced", GW_MEMBER(struct row, sliced), GW_PLAIN },
		{ NULL, "loops", GW_MEMBER(struct row, loops), GW_PLAIN },
		{ NULL, "time", GW_MEMBER(struct row, cpu_ns), GW_NANOSECONDS },
		{ NULL, "ratio", GW_MEMBER(struct row, ratio), GW_PLAIN },
		{ NULL, "target", GW_MEMBER(struct row, verdict), GW_PLAIN },
		{ 0 },
	};
	printf("CPU time to parse and slice a module, the best of up to %d runs. Target: 1 MB in "
	       "under\n"
	       "%d ms, %d times the size in at most %d times as long, and every kernel sliced.\n",
	       TIMINGS, MOST_SMALL_MS, TIMES_THE_SIZE, MOST_TIMES_AS_LONG);

	struct row rows[4];
	bool met = true;
	time_shape(&rows[0], "many kernels", write_many, &met);
	time_shape(&rows[2], "one kernel", write_huge, &met);
	bench_table(fields, rows, GW_COUNT(rows), sizeof(rows[0]));
	return met;
}
