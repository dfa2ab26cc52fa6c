/*
 * Every spelling in a survey of outside kernels runs, or is refused as one of the few exceptions.
 */
#include <fnmatch.h>
#include <stdio.h>

#include "kernels/ptx/opcodes.h"
#include "tests/kernels/softgpu/rig.h"

#define SURVEY "../shared/opcodes.tsv"
#define GLOBALS ".shared .align 32 .b8 s[1024]; .const .align 16 .b8 c[16]; .func f() {}"
#define LOCALS ".local .align 16 .b8 l[16]; .param .align 16 .b8 out[16]; mov.u32 %r1, -1;"

/*
 * The first pattern that matches gives the operands. In them T is a register of the first type, S
 * of the second, W of twice the first, V the vector that the spelling names, A an address in its
 * space, and #4 a list of four registers.
 */
static const struct {
	const char *pattern, *operands;
} forms[] = {
	{ "tex.*", "#4, [%rd2, {%r2, %r3}]" },
	{ "sust.*", "[%rd2, {%r2}], %r3" },
	{ "mbarrier.*", "[s]" },
	{ "cp.async.mbarrier.*", "[s]" },
#define EXCEPTIONS 4
	{ "@(ret|exit|trap|membar.*|fence.*|cp.async.commit_group)", "" },
	{ "bra*", "L; L: ret" },
	{ "call*", "f" },
	{ "@(bar.sync|barrier.sync|cp.async.wait_group|nanosleep.*)", "0" },
	{ "bar.warp.sync", "%r1" },
	{ "bar.red.*", "T, 0, %p2" },
	{ "cp.async.*", "[s], [%rd0], 16" },
	{ "ld.*", "V, A" },
	{ "st.*", "A, V" },
	{ "atom*.cas.*", "T, A, T, T" },
	{ "atom.*", "T, A, T" },
	{ "red.*", "A, T" },
	{ "activemask.*", "T" },
	{ "shfl.*", "T, T, 0, 31, %r1" },
	{ "vote.*", "T, %p2, %r1" },
	{ "@(match|redux).*", "%r2, T, %r1" },
	{ "cvt.*", "T, S" },
	{ "setp.*", "%p2, T, T" },
	{ "selp.*", "T, T, T, %p2" },
	{ "@(shl|shr).*", "T, T, 1" },
	{ "bfi.*", "T, T, T, 1, 2" },
	{ "@(bfind|clz|popc).*", "%r2, T" },
	{ "mul.wide.*", "W, T, T" },
	{ "mad.wide.*", "W, T, T, W" },
	{ "@(fma|mad|madc|prmt|shf|vabsdiff4).*", "T, T, T, T" },
	{ "@(abs|brev|cos|cvta|ex2|lg2|mov|neg|not|rcp|rsqrt|sin|sqrt|tanh).*", "T, T" },
	{ "wmma.load.[ab].*.f64", "#1, A" },
	{ "wmma.load.@([ab].*.u8|c.*.f64)", "#2, A" },
	{ "wmma.load.[ab].*.@(bf16|tf32)", "#4, A" },
	{ "wmma.load.*", "#8, A" },
	{ "wmma.store.*.f64", "A, #2" },
	{ "wmma.store.*", "A, #8" },
	{ "wmma.mma.*.f64*", "#2, #1, #1, #2" },
	{ "wmma.mma.*.u8.*", "#8, #2, #2, #8" },
	{ "wmma.mma.*.@(bf16|tf32).*", "#8, #4, #4, #8" },
	{ "wmma.mma.*", "#8, #8, #8, #8" },
	{ "*", "T, T, T" },
};

/* The size of the spelling's type of this index, with 0 for a predicate. */
static uint32_t size_of(const char *spelling, uint32_t index)
{
	for (const char *dot = spelling; (dot = strchr(dot, '.')); dot++) {
		enum gw_ptx_type type = gw_ptx_find_type(dot + 1, strcspn(dot + 1, "."));
		if (type && !index--)
			return type == GW_PTX_PRED ? 0 : gw_ptx_type_info(type)->bytes;
	}
	return 0;
}

static void print_registers(FILE *out, uint32_t bytes, uint32_t count, bool braced)
{
	const char *name = !bytes ? "p" : bytes <= 2 ? "h" : bytes == 4 ? "r" : "rd";
	for (uint32_t i = 0; i < count; i++)
		fprintf(out, "%s%%%s%u", i ? ", " : braced ? "{" : "", name, 2 + i);
	fputs(braced ? "}" : "", out);
}

static const char *address_for(const char *spelling)
{
	static const char *const places[][2] = { { ".shared", "[s]" },
						 { ".local", "[l]" },
						 { ".const", "[c]" },
						 { "st.param", "[out]" },
						 { "ld.param", "[words]" } };
	for (size_t i = 0; i < GW_COUNT(places); i++)
		if (strstr(spelling, places[i][0]))
			return places[i][1];
	return "[%rd0]";
}

/* To free(). */
static char *write_body(const char *spelling, const char *operands)
{
	char *body;
	size_t length;
	FILE *out = open_memstream(&body, &length);
	uint32_t size = size_of(spelling, 0);
	uint32_t vector = strstr(spelling, ".v4") ? 4 : strstr(spelling, ".v2") ? 2 : 1;
	fprintf(out, "%s %s ", LOCALS, spelling);
	for (const char *at = operands; *at; at++) {
		if (*at == '#')
			print_registers(out, GW_MAX(size, 4), (uint32_t)(*++at - '0'), true);
		else if (*at == 'V')
			print_registers(out, size, vector, vector > 1);
		else if (strchr("TSW", *at))
			print_registers(out,
					*at == 'S' ? size_of(spelling, 1) : size << (*at == 'W'), 1,
					false);
		else if (*at == 'A')
			fputs(address_for(spelling), out);
		else
			fputc(*at, out);
	}
	fputc(';', out);
	fclose(out);
	return body;
}

static void try_spelling(const char *spelling)
{
	size_t form = 0;
	while (fnmatch(forms[form].pattern, spelling, FNM_EXTMATCH))
		form++;
	char *body = write_body(spelling, forms[form].operands);
	struct rig rig = rig_open(RIG_STEPPED(1));
	struct gw_cu_function *function;
	int result = rig_try_kernel(&rig, (struct rig_source){ .body = body, GLOBALS }, &function);
	if (form < EXCEPTIONS) {
		assert_int_equal(result, GW_CU_NOT_SUPPORTED);
		assert_contains(rig_why(&rig, result), spelling);
	} else if (result || (result = rig_try_run(&rig, function, 32)) !=
				     (strcmp(spelling, "trap") ? 0 : GW_CU_LAUNCH_FAILED)) {
		fail_msg("%s: %s", body, rig_why(&rig, result));
	}
	rig_close(&rig);
	free(body);
}

TEST(all_run_but_textures_surfaces_and_mbarrier)
{
	FILE *survey = fopen(SURVEY, "r");
	if (!survey)
		skip();
	char spelling[256];
	uint32_t lines = 0;
	while (fscanf(survey, "%255s %*s", spelling) == 1)
		if (lines++)
			try_spelling(spelling);
	fclose(survey);
	assert_true(lines > 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(all_run_but_textures_surfaces_and_mbarrier),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
