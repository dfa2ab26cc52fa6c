/* Calls of every kind, the stack, and the functions that the driver supplies. */
#include <stdio.h>

#include "tests/kernels/softgpu/rig.h"

#define FAULT(result, what, ...) \
	rig_expect_fault((struct rig_source){ .body = __VA_ARGS__ }, result, "kernel k", what)

TEST(calls_return_to_each_lanes_own_site)
{
	const char *globals = ".func (.reg .b64 y) twice(.reg .b64 x) { add.u64 y, x, x; ret; }"
			      ".func (.param .b64 sum) add(.param .align 8 .b8 pair[16]) { .reg "
			      ".b64 a, b; .local .b64 l;"
			      "ld.param.b64 a, [pair]; st.local.b64 [l], a; ld.param.b64 a, "
			      "[pair+8]; call (b), twice, (a);"
			      "ld.local.b64 a, [l]; add.u64 a, a, b; st.param.b64 [sum], a; }";
	EXPECT(48, 6, 1,
	       ".param .align 8 .b8 in[16]; .param .b64 out; and.b32 %r1, %r0, 1; setp.eq.u32 %p0, "
	       "%r1, 0;"
	       "st.param.b64 [in], %rd2; @%p0 bra A; st.param.b64 [in+8], 3; call (out), add, "
	       "(in); ld.param.b64 %rd5, [out];"
	       "A: st.param.b64 [in+8], 1; @%p0 call (out), add, (in); @%p0 ld.param.b64 %rd5, "
	       "[out]; @%p0 add.u64 %rd5, %rd5, 4;",
	       globals);
}

TEST(registers_and_numbers_may_stand_for_parameters)
{
	EXPECT(40, 5, 1, "call (%rd5), add, (%rd2, 5);",
	       ".func (.param .b64 sum) add(.param .b64 a, .param .b32 b) { .reg .b64 x, y;"
	       "ld.param.b64 x, [a]; ld.param.u32 y, [b]; add.u64 x, x, y; st.param.b64 [sum], x; "
	       "}");
}

TEST(a_function_shares_the_modules_memory_and_the_blocks_barrier)
{
	EXPECT(96, 95, -1,
	       "mov.u32 %r1, s; mad.lo.u32 %r1, %r0, 8, %r1; st.shared.u64 [%r1], %rd2; call "
	       "(%rd5), mirror;",
	       ".shared .b64 s[96]; .func (.reg .b64 y) mirror() { .reg .b32 t, a; bar.sync 0; "
	       "mov.u32 t, %tid.x;"
	       "mov.u32 a, s; mad.lo.s32 a, t, -8, a; ld.shared.u64 y, [a+760]; }");
}

/*
 * Adds 3 at each level, through a register that outlives the call and a pointer to the caller's
 * variable.
 */
#define COUNT_DOWN                                                                                 \
	".func (.reg .b64 y) down(.reg .b64 n, .reg .b64 above) { .local .b64 own; .reg .b64 p, "  \
	"m, v; .reg .pred done;"                                                                   \
	"st.local.u64 [own], n; mov.u64 y, 0; setp.eq.u64 done, n, 0; @done ret; cvta.local.u64 "  \
	"p, own;"                                                                                  \
	"sub.u64 m, n, 1; call (y), down, (m, p); ld.u64 v, [above]; sub.u64 v, v, m; add.u64 y, " \
	"y, v;"                                                                                    \
	"ld.local.u64 v, [own]; sub.u64 v, v, m; add.u64 y, y, v; }"
#define START_COUNT "add.u64 %rd3, %rd2, 1; st.u64 [%rd1], %rd3; call (%rd5), down, (%rd2, %rd1);"

TEST(each_level_of_recursion_has_its_own_registers_and_variables)
{
	EXPECT(50, 0, 3, START_COUNT, COUNT_DOWN);
}

TEST(functions_may_call_each_other_with_swapped_arguments)
{
	EXPECT(40, 100, 1, "call (%rd5), ping, (%rd2, 100);",
	       ".func (.reg .b64 y) pong(.reg .b64 sum, .reg .b64 n);"
	       ".func (.reg .b64 y) ping(.reg .b64 n, .reg .b64 sum) { .reg .pred more; mov.u64 y, "
	       "sum;"
	       "setp.ne.u64 more, n, 0; @more call (y), pong, (sum, n); }"
	       ".func (.reg .b64 y) pong(.reg .b64 sum, .reg .b64 n) { sub.u64 n, n, 1; call (y), "
	       "ping, (n, sum); add.u64 y, y, 1; }");
}

TEST(the_stack_limit_bounds_recursion)
{
	const char *deep = "mov.u64 %rd2, 200;" START_COUNT "st.u64 [%rd1], %rd5;";
	FAULT(GW_CU_ILLEGAL_ADDRESS, "down: the stack overflows", deep, COUNT_DOWN);
	FAULT(GW_CU_ILLEGAL_ADDRESS, "the stack overflows", "call f;", ".func f() { call f; }");
	struct rig rig = rig_open(RIG_STEPPED(1));
	rig_must(&rig, set_limit, GW_CU_LIMIT_STACK, 4096);
	rig_run(&rig, rig_kernel(&rig, deep, COUNT_DOWN), 1);
	assert_int_equal(rig.words[0], 600);
	rig_close(&rig);
}

TEST(alloca_lasts_until_a_return_or_a_restore)
{
	EXPECT(40, 100, 1,
	       "alloca.u64 %rd3, 8; st.local.u64 [%rd3], %rd2; mov.u64 %rd5, 0;"
	       "A: stacksave.u64 %rd6; alloca.u64 %rd4, 200, 64; st.local.u64 [%rd4], 0; call f; "
	       "stackrestore.u64 %rd6;"
	       "add.u64 %rd5, %rd5, 1; setp.lt.u64 %p0, %rd5, 100; @%p0 bra A; ld.local.u64 %rd3, "
	       "[%rd3]; add.u64 %rd5, %rd5, %rd3;",
	       ".func f() { .reg .b64 p; alloca.u64 p, 300; st.local.u64 [p], 0; }");
	FAULT(GW_CU_ILLEGAL_ADDRESS, "the stack overflows", "alloca.u64 %rd3, -1;");
}

#define TABLE                                                        \
	".func (.reg .b64 y) same(.reg .b64 x) { mov.u64 y, x; }"    \
	".func (.reg .b64 y) less(.reg .b64 x) { sub.u64 y, x, 7; }" \
	".func none() {} .global .u64 table[3] = { same, less, none };"
#define CALL_RD3 "P: .callprototype (.reg .b64 _) _ (.reg .b64 _); call (%rd5), %rd3, (%rd2), P;"

TEST(an_indirect_call_takes_each_lane_to_its_own_function)
{
	EXPECT(40, 0, 1,
	       "and.b64 %rd4, %rd2, 1; mov.u64 %rd3, table; mad.lo.u64 %rd3, %rd4, 8, %rd3; "
	       "ld.global.u64 %rd3, [%rd3];" CALL_RD3 "mad.lo.u64 %rd5, %rd4, 7, %rd5;",
	       TABLE);
	FAULT(GW_CU_ILLEGAL_INSTRUCTION, "no function at 0x0", "mov.u64 %rd3, 0;" CALL_RD3, TABLE);
	FAULT(GW_CU_ILLEGAL_INSTRUCTION, "do not match those of none",
	      "mov.u64 %rd3, none;" CALL_RD3, TABLE);
}

#define HEAP \
	".extern .func (.param .b64 p) malloc(.param .b64 n); .extern .func free(.param .b64 p);"
#define ALLOCATE "call (%rd3), malloc, (24);"

TEST(the_heap_has_a_limit_and_its_allocations_have_bounds)
{
	EXPECT(70, 0, 1,
	       ALLOCATE "st.v2.u64 [%rd3], {0, %rd2}; bar.sync 0; ld.global.u64 %rd5, [%rd3+8]; "
			"call free, (%rd3); call free, (0);",
	       HEAP);
	EXPECT(1, 0, 0,
	       "call (%rd3), malloc, (5000000); call (%rd5), malloc, (5000000); st.u8 "
	       "[%rd3+4999999], 0;"
	       "call free, (%rd3); call (%rd3), malloc, (5000000); st.u8 [%rd3], 0;",
	       HEAP);
	FAULT(GW_CU_ILLEGAL_ADDRESS, "out of bounds", ALLOCATE "st.u8 [%rd3+24], 0;", HEAP);
	FAULT(GW_CU_ILLEGAL_ADDRESS, "out of bounds",
	      ALLOCATE "call free, (%rd3); st.u8 [%rd3], 0;", HEAP);
	FAULT(GW_CU_ILLEGAL_ADDRESS, "free already",
	      ALLOCATE "call free, (%rd3); call free, (%rd3);", HEAP);
}

#define VPRINTF ".extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 values);"

/* words[1] on are the values, words[100] on the format, and words[200] on "words". */
static void expect_printed(const char *format, const void *values, size_t bytes,
			   const char *expected, uint32_t count)
{
	char *text = NULL;
	size_t length;
	struct gw_softgpu_options options = { .stepped = true,
					      .output = open_memstream(&text, &length) };
	struct rig rig = rig_open(options);
	memcpy(&rig.words[2], values, bytes);
	memcpy(&rig.words[100], format, strlen(format) + 1);
	memcpy(&rig.words[200], "words", sizeof("words"));
	rig.words[1] = rig.address + 200 * sizeof(*rig.words);
	rig_run(&rig,
		rig_kernel(&rig,
			   "add.u64 %rd2, %rd0, 800; add.u64 %rd3, %rd0, 8; call (%r1), vprintf, "
			   "(%rd2, %rd3); st.u32 [%rd0], %r1;",
			   VPRINTF),
		1);
	assert_int_equal(rig.words[0], count);
	rig_close(&rig);
	fclose(options.output);
	assert_string_equal(text, expected);
	free(text);
}

TEST(printf_formats_as_the_c_library_does)
{
#define FORMAT "%-6.3s|%+05d %.2f %hhx %c %llu %*.*e 100%%\n"
	struct {
		int32_t d;
		double f;
		int32_t x, c;
		unsigned long long u;
		int32_t width, precision;
		double e;
	} v = { -12, 2.675, 0x1ff, 'q', 1ULL << 63, -12, 1, 1e100 };
	char expected[256];
	snprintf(expected, sizeof(expected), FORMAT, "words", v.d, v.f, (unsigned char)v.x, v.c,
		 v.u, v.width, v.precision, v.e);
	expect_printed(FORMAT, &v, sizeof(v), expected, 9);
}

TEST(printf_survives_what_it_does_not_understand)
{
	expect_printed("%s %s %n %5 \033[2J%", &(uint64_t){ 0 }, 8, "words (null) %n %5 ?[2J%", 2);
	FAULT(GW_CU_ILLEGAL_ADDRESS, "address 0x8 ", "call (%r1), vprintf, (8, 0);", VPRINTF);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_return_to_each_lanes_own_site),
		cmocka_unit_test(registers_and_numbers_may_stand_for_parameters),
		cmocka_unit_test(a_function_shares_the_modules_memory_and_the_blocks_barrier),
		cmocka_unit_test(each_level_of_recursion_has_its_own_registers_and_variables),
		cmocka_unit_test(functions_may_call_each_other_with_swapped_arguments),
		cmocka_unit_test(the_stack_limit_bounds_recursion),
		cmocka_unit_test(alloca_lasts_until_a_return_or_a_restore),
		cmocka_unit_test(an_indirect_call_takes_each_lane_to_its_own_function),
		cmocka_unit_test(the_heap_has_a_limit_and_its_allocations_have_bounds),
		cmocka_unit_test(printf_formats_as_the_c_library_does),
		cmocka_unit_test(printf_survives_what_it_does_not_understand),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
