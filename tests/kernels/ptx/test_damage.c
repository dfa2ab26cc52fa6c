/* Damaged files are refused with a line, or rewritten into text that parses. None crashes. */
#include <stdio.h>

#include "kernels/slicer/slicer.h"
#include "policy/base/random.h"
#include "tests/kernels/ptx/texts.h"
#include "tests/support/test.h"

static const char *const files[] = {
	"ptx/tests/kernels/ptx/features.ptx",
	"ptx/kernels/workloads/stencil.ptx",
	"ptx/kernels/workloads/voxelise.ptx",
};

/* The slicer renames kernels, so a module that takes one's address has to run as it was. */
static bool misses_a_kernel(const struct gw_sliced_module *sliced, const struct gw_error *error)
{
	bool missed = false;
	for (uint32_t i = 0; i < sliced->kernel_count; i++) {
		struct gw_error cause;
		gw_error_set(&cause, "'%s' is not declared", sliced->kernels[i].name);
		missed |= strstr(error->text, cause.text) != NULL;
	}
	return missed;
}

/* Returns whether it was accepted. The copy has no byte to spare, so that ASan sees an overrun. */
static bool survives(const char *text, size_t length)
{
	struct gw_slice_options options = { .poll_instructions = 16 };
	struct gw_sliced_module *sliced = NULL;
	struct gw_ptx_module *again = NULL;
	struct gw_error error;
	char *exact = malloc(GW_MAX(length, 1));
	assert_non_null(exact);
	struct gw_ptx_text file = { .text = memcpy(exact, text, length), .length = length };
	int result = gw_slice(&file, 1, &options, &sliced, &error);
	free(exact);
	if (result) {
		assert_int_equal(result, -EINVAL);
		assert_memory_equal(error.text, "line ", 5);
		return false;
	}
	if (gw_ptx_parse(sliced->ptx, strlen(sliced->ptx), &again, &error) != 0 &&
	    !misses_a_kernel(sliced, &error)) {
		fprintf(stderr, "%.*s\n", (int)length, text);
		fail_msg("the rewrite of that text does not parse: %s", error.text);
	}
	gw_ptx_free(again);
	gw_sliced_free(sliced);
	return true;
}

TEST(a_file_cut_short_anywhere_in_a_kernel_is_refused)
{
	size_t length;
	char *text = test_read(test_built(files[0]).text, &length);
	size_t opening = (size_t)(strchr(strstr(text, ".entry"), '{') - text);
	size_t closing = (size_t)(strrchr(text, '}') - text);
	for (size_t cut = 0; cut <= length; cut++) {
		bool accepted = survives(text, cut);
		if (cut > opening)
			assert_int_equal(accepted, cut > closing);
	}
	free(text);
}

#define BLANKS " \t\n,;[]"

/* Puts a byte, a word or a line from elsewhere in the text in the place of another, or none. */
static void mutate(char *text, size_t *length, struct gw_random *random)
{
	static const char *const separators[] = { NULL, BLANKS, BLANKS, "\n" };
	const char *ends = separators[gw_random_below(random, GW_COUNT(separators))];
	char *to = text + gw_random_below(random, (uint32_t)*length), piece[128];
	const char *from = text + gw_random_below(random, (uint32_t)*length);
	if (!ends) {
		*to = (char)(gw_random_below(random, 4) ? *from : (char)gw_random_next(random));
		return;
	}
	while (to > text && !strchr(ends, to[-1]))
		to--;
	while (from > text && !strchr(ends, from[-1]))
		from--;
	size_t old = strcspn(to, ends), new = GW_MIN(strcspn(from, ends), sizeof(piece));
	if (gw_random_below(random, 8) == 0)
		new = 0;
	memcpy(piece, from, new);
	memmove(to + new, to + old, *length + 1 - (size_t)(to - text) - old);
	memcpy(to, piece, new);
	*length += new - old;
}

TEST(a_mutated_file_is_refused_or_rewritten)
{
	enum {
		SEEDS = 1500
	};
	for (size_t i = 0; i < GW_COUNT(files); i++) {
		size_t length, accepted = 0;
		char *clean = test_read(test_built(files[i]).text, &length);
		char *text = malloc(length + 1024);
		assert_non_null(text);
		for (uint64_t seed = 0; seed < SEEDS; seed++) {
			struct gw_random random = { seed };
			size_t mutated = length;
			memcpy(text, clean, length + 1);
			for (uint64_t count = 0; count <= seed % 3; count++)
				mutate(text, &mutated, &random);
			accepted += survives(text, mutated);
		}
		/* Otherwise the slicer, or the refusals, were hardly tried. */
		assert_in_range(accepted, SEEDS / 10, SEEDS * 9 / 10);
		free(text);
		free(clean);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_cut_short_anywhere_in_a_kernel_is_refused),
		cmocka_unit_test(a_mutated_file_is_refused_or_rewritten),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
