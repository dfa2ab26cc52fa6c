/* What compilers write comes back out as PTX that means the same. */
#include <glob.h>
#include <stdio.h>

#include "kernels/ptx/put.h"
#include "tests/kernels/ptx/texts.h"
#include "tests/support/test.h"

GW_PRINTF(1, 2) static void shell(const char *format, ...)
{
	char command[4096];
	va_list args;
	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	if (system(command) != 0)
		fail_msg("failed: %s", command);
}

static void need_toolkit(void)
{
#ifndef GW_HAVE_TOOLKIT
	skip();
#endif
}

/* Returns the path of the printed text. */
static struct test_path assert_fixed_point(const char *path)
{
	struct test_path printed = test_scratch("printed.ptx");
	char *text = test_read(path, NULL);
	struct gw_ptx_module *first = parse(text);
	char *once = print_twice(first);
	test_write(printed.text, once, strlen(once));
	gw_ptx_free(first);
	free(text);
	free(once);
	return printed;
}

static void assemble(const char *path, const char *cubin)
{
	shell("\"$GW_CUDA_HOME/bin/ptxas\" -arch sm_87 -w '%s' -o '%s'", path,
	      test_scratch(cubin).text);
}

/* Calls `check` with each kernel's source, less its ".cu". */
static void for_each_kernel(void (*check)(const char *stem))
{
	glob_t found;
	assert_int_equal(glob("kernels/workloads/*.cu", 0, NULL, &found), 0);
	assert_int_equal(glob("tests/kernels/ptx/*.cu", GLOB_APPEND, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		*strrchr(found.gl_pathv[i], '.') = '\0';
		check(found.gl_pathv[i]);
	}
	globfree(&found);
}

static struct test_path built_ptx(const char *stem)
{
	struct test_path name;
	snprintf(name.text, sizeof(name.text), "ptx/%s.ptx", stem);
	return test_built(name.text);
}

static void check_built(const char *stem)
{
	assert_fixed_point(built_ptx(stem).text);
}

TEST(printing_what_was_printed_changes_nothing)
{
	for_each_kernel(check_built);
}

/* Prototypes can reorder functions and so their addresses, which only features.cu has. */
static void check_machine_code(const char *stem)
{
	assemble(built_ptx(stem).text, "before");
	assemble(assert_fixed_point(built_ptx(stem).text).text, "after");
	if (strstr(stem, "workloads"))
		shell("cd '%s' && for file in before after; do readelf -W -x '.text.%s' $file "
		      ">$file.text 2>/dev/null; done && test -s after.text && cmp before.text "
		      "after.text",
		      test_scratch("").text, strrchr(stem, '/') + 1);
}

TEST(the_printed_text_assembles_to_the_same_machine_code)
{
	need_toolkit();
	for_each_kernel(check_machine_code);
}

TEST(a_text_stream_keeps_everything_as_it_grows)
{
	char *text;
	FILE *out = gw_open_text(&text);
	assert_non_null(out);
	for (int64_t i = 0; i < 100000; i++)
		gw_put_number(out, " ", INT64_MIN + i * 92233720368547);
	assert_int_equal(fclose(out), 0);
	char *at = text;
	for (int64_t i = 0; i < 100000; i++)
		assert_int_equal(strtoll(at, &at, 10), INT64_MIN + i * 92233720368547);
	assert_string_equal(at, "");
	free(text);
}

#define SYNTAX "tests/kernels/ptx/syntax.ptx"

TEST(rare_syntax_keeps_its_pragmas_and_attributes)
{
	char *text = test_read(assert_fixed_point(SYNTAX).text, NULL);
	assert_contains(text, "64\n\n.pragma \"nounroll\";\n");
	assert_contains(text, ".reqntid 32, 2\n.pragma \"nounroll\";\n{");
	assert_contains(text, ".func .attribute(.unified(1, 2)) nothing(");
	assert_contains(text,
			"sampler = { addr_mode_0 = clamp_to_border, filter_mode = nearest };");
	assert_contains(text,
			"{0xFF(generic(pairs)+4), 0xFF00(pairs), 0xFF00000000000000(next), 1}");
	free(text);
}

/* This makes ptxas the judge of constant expressions, short rows and each form of operand. */
TEST(rare_syntax_assembles_to_the_same_data_and_code)
{
	need_toolkit();
	struct test_path printed = assert_fixed_point(SYNTAX);
	const char *const paths[] = { SYNTAX, printed.text };
	for (size_t i = 0; i < GW_COUNT(paths); i++)
		shell("to='%s' && \"$GW_CUDA_HOME/bin/ptxas\" -c -arch sm_90 -w '%s' -o \"$to/o\" "
		      "&& "
		      "readelf -W -x .nv.global.init -x .nv.constant3 -x .text.operands "
		      "-x .text.control \"$to/o\" >\"$to/%zu\" 2>/dev/null",
		      test_scratch("").text, paths[i], i);
	shell("cd '%s' && test $(grep -c 'Hex dump' 0) = 4 && diff 0 1", test_scratch("").text);
}

static void check_compiler(const char *compiler, const char *stem)
{
	struct test_path path = test_scratch("compiled.ptx");
	shell("%s '%s.cu' -o '%s'", compiler, stem, path.text);
	assemble(assert_fixed_point(path.text).text, "after");
}

static void check_debug_builds(const char *stem)
{
	check_compiler("\"$GW_CUDA_HOME/bin/nvcc\" -ptx -arch=sm_75 -lineinfo", stem);
	check_compiler("\"$GW_CUDA_HOME/bin/nvcc\" -ptx -arch=sm_75 -G", stem);
}

TEST(debug_information_is_dropped_and_the_rest_assembles)
{
	need_toolkit();
	for_each_kernel(check_debug_builds);
}

static void check_clang(const char *stem)
{
	check_compiler("$GW_CLANG_PTX", stem);
}

TEST(clangs_ptx_assembles_once_printed)
{
	need_toolkit();
	if (system("$GW_CLANG_PTX --version >/dev/null 2>&1") != 0)
		skip();
	for_each_kernel(check_clang);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(printing_what_was_printed_changes_nothing),
		cmocka_unit_test(the_printed_text_assembles_to_the_same_machine_code),
		cmocka_unit_test(a_text_stream_keeps_everything_as_it_grows),
		cmocka_unit_test(rare_syntax_keeps_its_pragmas_and_attributes),
		cmocka_unit_test(rare_syntax_assembles_to_the_same_data_and_code),
		cmocka_unit_test(debug_information_is_dropped_and_the_rest_assembles),
		cmocka_unit_test(clangs_ptx_assembles_once_printed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
