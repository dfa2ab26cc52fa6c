#include <stdio.h>

#include "tests/kernels/ptx/texts.h"
#include "tests/support/test.h"

static uint32_t target_line(const struct gw_ptx_function *function, uint32_t branch_line)
{
	for (const struct gw_ptx_instruction *at = function->body;
	     at < function->body + function->length; at++)
		if (at->op == GW_OP_BRA && at->line == branch_line)
			return function->body[function->labels[at->operands[0].index].position]
				.line;
	return 0;
}

TEST(a_label_is_found_in_the_innermost_scope_that_has_it)
{
	struct gw_ptx_module *module = parse(KERNEL("L:\n"		  /* 6 */
						    "{ @%p1 bra L;\n"	  /* 7 */
						    "L: }\n"		  /* 8 */
						    "{ L:\n"		  /* 9 */
						    "{ @%p1 bra L; } }\n" /* 10 */
						    "{ @%p1 bra L; }"));  /* 11 */
	assert_int_equal(target_line(module->functions[0], 7), 8);
	assert_int_equal(target_line(module->functions[0], 10), 9);
	assert_int_equal(target_line(module->functions[0], 11), 6);
	gw_ptx_free(module);
}

static void assert_registers_stay_apart(const char *text)
{
	struct gw_ptx_module *module = parse(text);
	char *printed = print(module);
	struct gw_ptx_module *flat = parse(printed);
	const struct gw_ptx_instruction *body = flat->functions[0]->body;
	assert_int_not_equal(body[0].operands[0].index, body[1].operands[0].index);
	assert_int_equal(body[0].operands[0].index, body[2].operands[0].index);
	gw_ptx_free(flat);
	gw_ptx_free(module);
	free(printed);
}

TEST(an_inner_register_hides_an_outer_one_only_within_its_braces)
{
	assert_registers_stay_apart(
		KERNEL("mov.b32 %r1, 0; { .reg .b64 %r1; mov.b64 %r1, 1; } mov.b32 %r1, 2;"));
}

TEST(a_flattened_name_does_not_meet_one_that_the_text_has)
{
	assert_registers_stay_apart(KERNEL(".reg .b32 t$2; mov.b32 t$2, 0;"
					   "{ .reg .b32 t; mov.b32 t, 1; } mov.b32 t$2, 2;"));
}

TEST(constants_have_their_values)
{
	const struct {
		const char *text;
		enum gw_ptx_operand_kind kind;
		uint64_t bits;
	} cases[] = {
		{ "-1", GW_PTX_INTEGER, UINT64_MAX },
		{ "0xFFU", GW_PTX_INTEGER, 255 },
		{ "0x1e+1", GW_PTX_INTEGER, 31 },
		{ "017", GW_PTX_INTEGER, 15 },
		{ "0b101", GW_PTX_INTEGER, 5 },
		{ "2+3*(WARP_SZ-1)-4", GW_PTX_INTEGER, 91 },
		{ "-0f3F800000", GW_PTX_FLOAT, 0xbf800000 },
		{ "0d3FF0000000000000", GW_PTX_DOUBLE, 0x3ff0000000000000 },
		{ "5e-1", GW_PTX_DOUBLE, 0x3fe0000000000000 },
	};
	for (size_t i = 0; i < GW_COUNT(cases); i++) {
		char text[512];
		snprintf(text, sizeof(text), "%smov.b64 %%rd1, %s; }", OPENING, cases[i].text);
		struct gw_ptx_module *module = parse(text);
		assert_int_equal(module->functions[0]->body[0].operands[1].kind, cases[i].kind);
		assert_int_equal(module->functions[0]->body[0].operands[1].bits, cases[i].bits);
		gw_ptx_free(module);
	}
}

static enum gw_ptx_op op_of(const char *text)
{
	struct gw_ptx_module *module = parse(text);
	enum gw_ptx_op op = module->functions[0]->body[0].op;
	gw_ptx_free(module);
	return op;
}

TEST(a_form_that_the_analyses_would_misread_is_unknown)
{
	assert_int_equal(op_of(KERNEL("add.s32 %r1, %r1+1, 2;")), GW_OP_UNKNOWN);
	assert_int_equal(op_of(KERNEL("add.s32 %r1, -%r1, 2;")), GW_OP_UNKNOWN);
	assert_int_equal(op_of(KERNEL("st.async.b32 [%r1], 2, [%r2];")), GW_OP_UNKNOWN);
	assert_int_equal(op_of(KERNEL("st.b32 [%r1+4], %r2+1;")), GW_OP_UNKNOWN);
	assert_int_equal(op_of(KERNEL("st.b32 [%r1+4], %r2;")), GW_OP_ST);
	assert_true(gw_ptx_op_info(GW_OP_UNKNOWN)->flags & GW_OPF_STATE);
}

TEST(an_index_in_a_register_counts_elements)
{
	struct gw_ptx_module *module =
		parse(KERNEL(".shared .b64 a[4]; @%p1 ld.b32 %r1, a[%r2+1];"));
	char *text = print(module);
	assert_contains(text, "\tadd.u32 %element$4, %r2, 1;\n"
			      "\tcvta.shared.u64 %element$5, a;\n"
			      "\tmad.wide.u32 %element$5, %element$4, 8, %element$5;\n"
			      "\t@%p1 ld.b32 %r1, [%element$5];\n");
	free(text);
	gw_ptx_free(module);
}

TEST(every_opcode_is_found_by_its_mnemonic)
{
	for (enum gw_ptx_op op = GW_OP_PRAGMA + 1; op < GW_OP_COUNT; op++) {
		const char *mnemonic = gw_ptx_op_info(op)->mnemonic;
		assert_int_equal(gw_ptx_find_op(mnemonic, strlen(mnemonic)), op);
	}
}

TEST(a_special_register_has_one_spelling_and_nothing_hides_it)
{
	struct gw_ptx_module *module =
		parse(KERNEL("mov.b32 %r1, %ctaid /**/ .b; .reg .b32 %ctaid; mov.b32 %ctaid, 0;"));
	char *text = print(module);
	assert_contains(text, "%r1, %ctaid.z;\n\tmov.b32 %ctaid$");
	free(text);
	gw_ptx_free(module);
}

TEST(a_functions_global_variable_is_the_modules)
{
	struct gw_ptx_module *module = parse(KERNEL(".global .b32 g = 7; ld.global.b32 %r1, [g];"));
	assert_int_equal(module->functions[0]->variables.count, 0);
	assert_int_equal(module->variables.count, 1);
	assert_null(module->variables.items[0]->owner);
	assert_ptr_equal(module->functions[0]->body[0].operands[1].items[0].variable,
			 module->variables.items[0]);
	gw_ptx_free(module);
}

TEST(only_a_direct_call_leaves_a_functions_address_untaken)
{
	struct gw_ptx_module *module = parse(
		HEADER ".func f(); .func g(); .entry h() {}"
		       ".global .u64 t = g; .entry k() { .reg .b64 r; call f; mov.u64 r, h; }");
	for (uint32_t i = 0; i < 4; i++)
		assert_int_equal(module->functions[i]->address_taken, i == 1 || i == 2);
	gw_ptx_free(module);
}

static void assert_refused(const char *text, size_t length, unsigned line, const char *cause)
{
	struct gw_ptx_module *module = NULL;
	struct gw_error error;
	char place[32];
	if (gw_ptx_parse(text, length, &module, &error) != -EINVAL || module)
		fail_msg("expected \"%s\" for:\n%s", cause, text);
	snprintf(place, sizeof(place), "line %u: ", line);
	assert_contains(error.text, cause);
	assert_contains(error.text, place);
}

static const struct {
	const char *text;
	unsigned line;
	const char *cause;
} faults[] = {
	{ "", 1, "this is not PTX" },
	{ "\n__global__ void k() {}", 2, "make it with nvcc -ptx" },
	{ "\177ELF", 1, "byte 0x7f is not PTX" },
	{ "\xff\xfe.", 1, "byte 0xff is not PTX" },
	{ ".version 7", 1, "'7' is not a PTX version" },
	{ ".version 7.4\n.target gfx90a", 2, "'gfx90a' is not a target" },
	{ ".version 7.4\n.target sm_75\n.address_size 32", 3, ".address_size 64" },
	{ HEADER "ret;", 4, "expected a kernel, a function or a variable before 'ret'" },
	{ HEADER "/* one\ntwo", 4, "this comment never ends" },
	{ HEADER "/* one\ntwo */ .pragma \"a;\n", 5, "this string never ends" },
	{ HEADER ".reg .b32 r;", 4, "cannot be declared outside a function" },
	{ HEADER ".global .int x;", 4, "'.int' is not a type" },
	{ HEADER ".global x;", 4, "expected a type" },
	{ HEADER ".global .align 3 .b8 x;", 4, "3 is not a power of two" },
	{ HEADER ".entry k() .maxntid 4294967296 {}", 4, "is out of range" },
	{ HEADER ".global .b64 x[1000000][1000000];", 4, "'x' is over 1 TiB" },
	{ HEADER ".global .b8 x[1] = { 1, 2 };", 4, "'x' has too many values" },
	{ HEADER ".global .b8 x[2][1] = { { 1, 2 } };", 4, "'x' has too many values" },
	{ HEADER ".global .b8 x[2][];", 4, "only the first dimension" },
	{ HEADER ".global .v2 .b8 x = { 1 };", 4, "expected ','" },
	{ HEADER ".shared .b8 x = 1;", 4, "'x' cannot be initialised" },
	{ HEADER ".global .b64 x = x;", 4, "'x' is initialised with itself" },
	{ HEADER ".global .b8 x = 0xF0(1);", 4, "a mask takes one byte" },
	{ HEADER ".global .b8 x = 1 / (2 - 2);", 4, "divided by zero" },
	{ HEADER ".global .f64 x = 1 + 2.0;", 4, "two integers or two doubles" },
	{ HEADER ".global .f64 x = 1.0 << 2.0;", 4, "needs integers" },
	{ HEADER ".global .b8 x<4000000000>;", 4, "stands for too many names" },
	{ HEADER ".global .b8 WARP_SZ;", 4, "cannot be a name" },
	{ HEADER ".visible .global .b8 x;\n.visible .global .b8 x;", 5, "defined twice (line 4)" },
	{ HEADER ".tex .u64 t;", 4, "write .global .texref" },
	{ "#include <stdio.h>", 1, "for the C preprocessor" },
	{ HEADER ".func f(); .func g(); .alias f, g;", 4, ".alias needs a prototype" },
	{ HEADER ".func f(); .entry f() {}", 4, "both a kernel and a .func" },
	{ HEADER ".global .b32 x = %tid.x;", 4, "not initialised with constants" },
	{ HEADER ".global .b64 x = y;", 4, "'y' is not declared" },
	{ HEADER ".entry k(.reg .b32 r) {}", 4, "a parameter cannot be in .reg" },
	{ HEADER ".entry k() {}\n.entry k() {}", 5, "'k' was already declared on line 4" },
	{ OPENING "ret;\n\n", 6, "but the text ends" },
	{ KERNEL("mov.b32 %r1, 0\nret;"), 6, "expected ';' between '0' and 'ret'" },
	{ KERNEL("\nmov.b32 %r8, 0;"), 7, "'%r8' is not declared" },
	{ KERNEL("mov.b32 %r1, 09;"), 6, "'09' is not a number" },
	{ KERNEL("mov.f32 %f1, 0f3F80;"), 6, "'0f3F80' is not a number" },
	{ KERNEL("mov.b64 %rd1, 18446744073709551616;"), 6, "is not a number" },
	{ KERNEL("ld.u32 %r1, [%rd1+1.5];"), 6, "'1.5' is not an integer" },
	{ KERNEL("add.s32 %r1, %r2;"), 6, "'add.s32' has too few operands" },
	{ KERNEL("ret %r1;"), 6, "'ret' has too many operands" },
	{ KERNEL("@%r1 ret;"), 6, "'%r1' is not a declared predicate" },
	{ KERNEL("L:\nL:"), 7, "'L' was already declared on line 6" },
	{ KERNEL("{ L: }\nbra L;"), 7, "'L' is not declared" },
	{ KERNEL("bra %r1;"), 6, "'bra' needs a label" },
	{ KERNEL("L: brx.idx %r1, L;"), 6, "needs .branchtargets" },
	{ KERNEL("L: .branchtargets L;"), 6, "only labels of instructions" },
	{ KERNEL("L: .calltargets p;"), 6, "only declared functions" },
	{ KERNEL("mov.b32 %r1, %tid.q;"), 6, "'%tid' has no '.q'" },
	{ KERNEL("mov.b32 %r1, !%r2;"), 6, "'!' cannot come before '%r2'" },
	{ KERNEL("ld.param.b32 %r1, p[p];"), 6, "an index is a constant or" },
	{ KERNEL("call k;"), 6, "'call' needs a function" },
	{ KERNEL("call p;"), 6, "'call' needs a function" },
	{ KERNEL("mov.b32\xc2\xa0%r1, 0;"), 6, "byte 0xc2 is not PTX" },
};

TEST(each_fault_gives_its_line_and_cause)
{
	for (size_t i = 0; i < GW_COUNT(faults); i++)
		assert_refused(faults[i].text, strlen(faults[i].text), faults[i].line,
			       faults[i].cause);
}

static void assert_run_refused(const char *start, const char *unit, const char *cause)
{
	size_t count = 100000, length = strlen(start) + count * strlen(unit);
	char *text = malloc(length + 1), *end = stpcpy(text, start);
	while (count--)
		end = stpcpy(end, unit);
	assert_refused(text, length, 6, cause);
	free(text);
}

TEST(deep_nesting_is_refused_before_the_stack_runs_out)
{
	assert_run_refused(OPENING, "{", "more than 64 deep");
	assert_run_refused(OPENING "mov.b32 %r1, ", "{", "more than 64 deep");
	assert_run_refused(OPENING "mov.b32 %r1, ", "(", "more than 64 deep");
	assert_run_refused(OPENING "mov.b32 %r1, ", "-", "more than 64 deep");
	assert_run_refused(OPENING "mov.b32 %r1, ", "[", "more than 64 deep");
	assert_run_refused(OPENING "mov.b32 %r1, ", "1?1:", "more than 64 deep");
	assert_run_refused(OPENING "mov", ".b32", "an opcode is over 255 bytes");
}

TEST(text_over_the_limit_is_refused_unread)
{
	struct gw_ptx_module *module;
	struct gw_error error;
	assert_int_equal(gw_ptx_parse("", GW_PTX_MAX_BYTES + 1, &module, &error), -EFBIG);
	assert_contains(error.text, "64 MiB");
}

TEST(a_lone_carriage_return_ends_a_line)
{
	static const char text[] = "// a comment\r.version 7.4\r.target sm_75\r.address_size 64\r?";
	struct gw_ptx_module *module;
	struct gw_error error;
	assert_int_equal(gw_ptx_parse(text, strlen(text), &module, &error), -EINVAL);
	assert_contains(error.text, "line 5: expected a kernel");
}

TEST(a_byte_order_mark_crlf_and_a_final_nul_change_nothing)
{
	size_t length;
	char *clean = test_read(test_built("ptx/tests/kernels/ptx/features.ptx").text, &length);
	char *saved = malloc(2 * length + 4), *end = stpcpy(saved, "\xef\xbb\xbf");
	for (const char *c = clean; c <= clean + length; *end++ = *c++)
		if (*c == '\n')
			*end++ = '\r';
	struct gw_ptx_module *expected = parse(clean), *module = NULL;
	struct gw_error error;
	assert_ok(gw_ptx_parse(saved, (size_t)(end - saved), &module, &error), &error);
	assert_non_null(module);
	char *texts[] = { print(expected), print(module) };
	assert_string_equal(texts[0], texts[1]);
	for (uint32_t i = 0; i < module->function_count; i++)
		assert_int_equal(module->functions[i]->line, expected->functions[i]->line);
	gw_ptx_free(expected);
	gw_ptx_free(module);
	free(texts[0]);
	free(texts[1]);
	free(saved);
	free(clean);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_label_is_found_in_the_innermost_scope_that_has_it),
		cmocka_unit_test(an_inner_register_hides_an_outer_one_only_within_its_braces),
		cmocka_unit_test(a_flattened_name_does_not_meet_one_that_the_text_has),
		cmocka_unit_test(constants_have_their_values),
		cmocka_unit_test(a_form_that_the_analyses_would_misread_is_unknown),
		cmocka_unit_test(an_index_in_a_register_counts_elements),
		cmocka_unit_test(every_opcode_is_found_by_its_mnemonic),
		cmocka_unit_test(a_special_register_has_one_spelling_and_nothing_hides_it),
		cmocka_unit_test(a_functions_global_variable_is_the_modules),
		cmocka_unit_test(only_a_direct_call_leaves_a_functions_address_untaken),
		cmocka_unit_test(each_fault_gives_its_line_and_cause),
		cmocka_unit_test(deep_nesting_is_refused_before_the_stack_runs_out),
		cmocka_unit_test(text_over_the_limit_is_refused_unread),
		cmocka_unit_test(a_lone_carriage_return_ends_a_line),
		cmocka_unit_test(a_byte_order_mark_crlf_and_a_final_nul_change_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
