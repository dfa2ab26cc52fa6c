/* Several files as one module. */
#include "kernels/slicer/slicer.h"
#include "tests/kernels/ptx/texts.h"
#include "tests/support/test.h"

#define FILES(a, b)                           \
	(const struct gw_ptx_text[])          \
	{                                     \
		{ "a.ptx", a, strlen(a) },    \
		{                             \
			"b.ptx", b, strlen(b) \
		}                             \
	}

static char *linked(const char *a, const char *b)
{
	struct gw_ptx_module *module = NULL;
	struct gw_error error;
	assert_ok(gw_ptx_link(FILES(a, b), 2, &module, &error), &error);
	for (uint32_t i = 0; i < module->function_count; i++)
		assert_int_equal(module->functions[i]->id, i);
	char *text = print(module);
	gw_ptx_free(module);
	return text;
}

static void assert_links_to(const char *a, const char *b, const char *whole)
{
	struct gw_ptx_module *module = parse(whole);
	char *expected = print(module), *actual = linked(a, b);
	assert_string_equal(actual, expected);
	free(actual);
	free(expected);
	gw_ptx_free(module);
}

#define USER ".entry k() { .reg .b32 r; ld.global.b32 r, [x]; call f; }"

TEST(an_extern_resolves_to_a_definition_before_or_after_it)
{
	const char *user = HEADER ".extern .func f(); .extern .global .b32 x;" USER;
	const char *library = HEADER ".visible .global .b32 x = 1; .visible .func f() { ret; }";
	struct gw_ptx_module *module = NULL;
	struct gw_error error;
	for (int first = 0; first < 2; first++) {
		assert_ok(gw_ptx_link(first ? FILES(user, library) : FILES(library, user), 2,
				      &module, &error),
			  &error);
		assert_int_equal(module->function_count, 2);
		assert_int_equal(module->variables.count, 1);
		const struct gw_ptx_instruction *body = module->functions[!first]->body;
		assert_ptr_equal(body[0].operands[1].items[0].variable, module->variables.items[0]);
		assert_int_equal(module->variables.items[0]->value_count, 1);
		assert_ptr_equal(gw_ptx_callee(&body[1])->function, module->functions[first]);
		assert_true(module->functions[first]->is_defined);
		gw_ptx_free(module);
	}
}

TEST(what_no_file_defines_stays_extern_once)
{
	assert_links_to(HEADER ".extern .func f(); .extern .shared .align 4 .b8 s[];",
			HEADER ".extern .func f(); .extern .shared .align 16 .b8 s[];",
			HEADER ".extern .func f(); .extern .shared .align 16 .b8 s[];");
}

TEST(a_strong_definition_wins_then_the_largest_common_or_the_first_weak)
{
	assert_links_to(HEADER ".weak .func f() { trap; } .weak .global .b32 x = 1;"
			       ".common .global .b8 c[4];",
			HEADER ".visible .func f() { ret; } .weak .global .b32 x = 2;"
			       ".common .global .b8 c[8];",
			HEADER ".visible .func f() { ret; } .weak .global .b32 x = 1;"
			       ".common .global .b8 c[8];");
}

TEST(a_files_own_name_gives_way)
{
	char *text = linked(HEADER ".global .b32 x = 1; .func f() { trap; }" USER,
			    HEADER ".visible .global .b32 x = 2; .func f() { call f; }");
	assert_contains(text, ".visible .global .b32 x = 2;");
	assert_contains(text, "r, [x$");
	assert_null(strstr(text, "call f;"));
	assert_contains(text, "call f$");
	gw_ptx_free(parse(text));
	free(text);
}

TEST(a_name_from_another_file_does_not_catch_a_label)
{
	char *text = linked(HEADER ".entry k() { bra x; x: ret; }", HEADER ".global .b32 x;");
	assert_contains(text, "bra x$");
	gw_ptx_free(parse(text));
	free(text);
}

TEST(an_initialiser_may_name_a_later_files_variable)
{
	char *text = linked(HEADER ".extern .global .b8 x[]; .global .u64 p = generic(x);",
			    HEADER ".visible .global .b8 x[4];");
	assert_contains(text, ".extern .global .align 1 .b8 x[4];\n.global .u64 p = generic(x);\n"
			      ".visible .global .align 1 .b8 x[4];");
	free(text);
}

TEST(calls_and_tables_follow_an_alias_in_another_file)
{
	char *text = linked(HEADER ".extern .func g(); .entry k() { t: .calltargets g; call g; }",
			    HEADER ".func f() {} .visible .func g(); .alias g, f;");
	assert_contains(text, "t: .calltargets f;\n\tcall f;");
	free(text);
}

TEST(the_highest_version_and_target_win)
{
	assert_links_to(".version 8.0 .target sm_75 .address_size 64",
			".version 7.8 .target sm_90 .address_size 64",
			".version 8.0 .target sm_90 .address_size 64");
	assert_links_to(".version 8.0 .target sm_90a .address_size 64",
			".version 8.0 .target sm_90 .address_size 64",
			".version 8.0 .target sm_90a .address_size 64");
}

TEST(a_clash_names_both_files)
{
	static const char *const cases[][3] = {
		{ HEADER ".visible .func f() {}", HEADER "\n.visible .func f() {}",
		  "b.ptx: line 5: 'f' is defined twice (a.ptx: line 4)" },
		{ HEADER ".extern .func f(.param .b32 a);",
		  HEADER ".visible .func f(.param .b64 a) {}",
		  "b.ptx: line 4: 'f' has two different signatures (a.ptx: line 4)" },
		{ HEADER ".extern .func f();", HEADER ".visible .global .b8 f;",
		  "b.ptx: line 4: 'f' is both a function and a variable (a.ptx: line 4)" },
		{ HEADER ".extern .const .b8 x;", HEADER ".visible .global .b8 x;",
		  "b.ptx: line 4: 'x' is in two different state spaces (a.ptx: line 4)" },
		{ HEADER ".extern .global .b8 x[8];", HEADER ".visible .global .b8 x[4];",
		  "b.ptx: line 4: 'x' has two different sizes (a.ptx: line 4)" },
		{ HEADER ".func f() {}", HEADER ".entry k() { call f; }",
		  "b.ptx: line 4: 'f' is not declared" },
	};
	for (size_t i = 0; i < GW_COUNT(cases); i++) {
		struct gw_ptx_module *module;
		struct gw_error error;
		assert_int_equal(gw_ptx_link(FILES(cases[i][0], cases[i][1]), 2, &module, &error),
				 -EINVAL);
		assert_string_equal(error.text, cases[i][2]);
	}
}

static void assert_at(struct gw_ptx_position position, const char *file, uint32_t line)
{
	assert_int_equal(position.line, line);
	if (line)
		assert_string_equal(position.file, file);
}

TEST(a_sliced_module_keeps_its_variables_and_where_its_lines_came_from)
{
	const char *a = HEADER ".const .b32 c[3]; .shared .b32 s; .extern .global .b8 e;\n"; /* 5 */
	const char *b = HEADER ".global .b64 g;\n"
			       ".entry k() {\n" /* line 10 of the module */
			       ".loc 1 20 1\nmembar.gl;\n"
			       ".loc 1 7 1, function_name f, inlined_at 1 20 1\nmembar.gl;\n"
			       ".loc 2 99 1, function_name g+4, inlined_at 1 7 1\nmembar.gl; }\n"
			       ".entry plain() { ret; }\n"
			       ".file 1 \"k.cu\", 0, 0\n"
			       ".file 2 \"/opt/cuda/bin/../include\" \"atomic.h\"";
	struct gw_slice_options options = { .leave_opaque = "asked" };
	struct gw_sliced_module *sliced = NULL;
	struct gw_error error;
	assert_ok(gw_slice(FILES(a, b), 2, &options, &sliced, &error), &error);
	assert_int_equal(sliced->variable_count, 2);
	assert_string_equal(sliced->variables[0].name, "c");
	assert_int_equal(sliced->variables[0].bytes, 12);
	assert_int_equal(sliced->variables[0].space, GW_PTX_CONST);
	assert_string_equal(sliced->variables[1].name, "g");

	const struct gw_ptx_lines *lines = &sliced->lines;
	assert_at(gw_ptx_locate(lines, 4).ptx, "a.ptx", 4);
	assert_at(gw_ptx_locate(lines, 4).source, NULL, 0);
	assert_at(gw_ptx_locate(lines, sliced->kernels[0].reason_line).ptx, "b.ptx", 5);
	assert_at(gw_ptx_locate(lines, 10).source, "k.cu", 20);
	assert_at(gw_ptx_locate(lines, 14).source, "k.cu", 7);
	assert_at(gw_ptx_locate(lines, 14).caller, NULL, 0);
	assert_at(gw_ptx_locate(lines, 16).source, "/opt/cuda/bin/../include/atomic.h", 99);
	assert_at(gw_ptx_locate(lines, 16).caller, "k.cu", 20);
	assert_at(gw_ptx_locate(lines, 17).source, NULL, 0);
	gw_sliced_free(sliced);
}

TEST(a_source_files_name_is_given_as_it_is_on_disk)
{
	struct gw_ptx_module *module =
		parse(HEADER ".entry k() { .loc 1 2 3 ret; }\n"
			     ".file 1 \"C:\\\\\\303\\251\\\\303\\033.cu\\\"");
	assert_at(gw_ptx_locate(&module->lines, 4).source, "C:\\\303\251\\303\\033.cu\\", 2);
	gw_ptx_free(module);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_extern_resolves_to_a_definition_before_or_after_it),
		cmocka_unit_test(what_no_file_defines_stays_extern_once),
		cmocka_unit_test(
			a_strong_definition_wins_then_the_largest_common_or_the_first_weak),
		cmocka_unit_test(a_files_own_name_gives_way),
		cmocka_unit_test(a_name_from_another_file_does_not_catch_a_label),
		cmocka_unit_test(an_initialiser_may_name_a_later_files_variable),
		cmocka_unit_test(calls_and_tables_follow_an_alias_in_another_file),
		cmocka_unit_test(the_highest_version_and_target_win),
		cmocka_unit_test(a_source_files_name_is_given_as_it_is_on_disk),
		cmocka_unit_test(a_clash_names_both_files),
		cmocka_unit_test(a_sliced_module_keeps_its_variables_and_where_its_lines_came_from),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
