/* Damaged files are refused with a line, or rewritten into text that parses. None crashes. */
#include <glob.h>
#include <stdio.h>

#include "tests/fuzz/targets.h"
#include "tests/kernels/ptx/texts.h"
#include "tests/support/test.h"

static const char *const files[] = {
	"ptx/tests/kernels/ptx/features.ptx",
	"ptx/kernels/workloads/stencil.ptx",
	"ptx/kernels/workloads/voxelise.ptx",
};

static void replay(const char *pattern)
{
	glob_t found;
	assert_int_equal(glob(pattern, 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		size_t length;
		char *text = test_read(found.gl_pathv[i], &length);
		bool valid = strstr(found.gl_pathv[i], ".ptx");
		if (parser_survives(text, length) != valid ||
		    slicer_survives(text, length) != valid)
			fail_msg("%s was %s", found.gl_pathv[i], valid ? "refused" : "accepted");
		free(text);
	}
	globfree(&found);
}

/* Those that have to be refused are named *.bad. */
TEST(the_fuzzers_seeds_and_finds_hold)
{
	replay("tests/fuzz/inputs/*");
	replay("tests/kernels/ptx/*.ptx");
	replay(test_built("ptx/kernels/workloads/*.ptx").text);
}

TEST(the_small_seeds_hold)
{
	char *lines = test_read("tests/fuzz/small.txt", NULL), *rest = lines, text[512];
	for (const char *line; (line = strsep(&rest, "\n"));) {
		size_t length = (size_t)snprintf(text, sizeof(text), HEADER "%s", line);
		assert_true(length < sizeof(text));
		if (!parser_survives(text, length) || !slicer_survives(text, length))
			fail_msg("refused: %s", line);
	}
	free(lines);
}

TEST(a_file_cut_short_anywhere_in_a_kernel_is_refused)
{
	size_t length;
	char *text = test_read(test_built(files[0]).text, &length);
	size_t opening = (size_t)(strchr(strstr(text, ".entry"), '{') - text);
	size_t closing = (size_t)(strrchr(text, '}') - text);
	for (size_t cut = 0; cut <= length; cut++) {
		bool accepted = slicer_survives(text, cut);
		if (cut > opening)
			assert_int_equal(accepted, cut > closing);
	}
	free(text);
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
				mutated = mutate(text, mutated, &random);
			accepted += seed % 2 ? slicer_survives(text, mutated)
					     : parser_survives(text, mutated);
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
		cmocka_unit_test(the_fuzzers_seeds_and_finds_hold),
		cmocka_unit_test(the_small_seeds_hold),
		cmocka_unit_test(a_file_cut_short_anywhere_in_a_kernel_is_refused),
		cmocka_unit_test(a_mutated_file_is_refused_or_rewritten),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
