/*
 * `giveway verify` as a user runs it. tests/client/harness/test_verify.c gives it faults of ours.
 */
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/client/cli/inputs.h"
#include "tests/client/cli/program.h"

enum {
	THREADS = 64
};

/* With 64 threads a block, and 64 KiB in the scratch file "out". */
static struct test_result verify_with(const char *kernel, const char *grid, const char *n,
				      const char *more, const char *yet_more)
{
	unlink(test_scratch("out").text);
	return test_giveway("verify", "--device", "soft",
			    test_built("ptx/tests/client/cli/launches.ptx").text, kernel, "--grid",
			    grid, "--block", "64", test_argument("out:", "out", ":64KiB").text, n,
			    more, yet_more);
}

#define verify(...) verify_with(__VA_ARGS__, NULL)

static json_t *judged(const char *kernel, const char *grid, const char *n, const char *verdict)
{
	bool identical = strcmp(verdict, "identical") == 0;
	/* Not every run has the order that a race needs. */
	const char *seeds = strstr(kernel, "rac") ? "--seeds=20" : NULL;
	json_t *json = test_json(verify_with(kernel, grid, n, "--json", seeds), !identical);
	assert_string_equal(test_text(json, "verdict"), verdict);
	assert_ptr_equal(test_member(json, "identical"), json_boolean(identical));
	assert_ptr_equal(test_member(json, "order_dependent"),
			 json_boolean(strcmp(verdict, "order-dependent") == 0));
	return json;
}

static void assert_words(const char *name, const uint32_t *expected, size_t count)
{
	size_t length;
	char *contents = test_read(test_scratch(name).text, &length);
	assert_true(length >= count * sizeof(*expected));
	assert_memory_equal(contents, expected, count * sizeof(*expected));
	free(contents);
}

static void loop_is_preempted_every_way(uint32_t blocks, uint32_t trips)
{
	char grid[16], n[16];
	snprintf(grid, sizeof(grid), "%u", blocks);
	snprintf(n, sizeof(n), "u32:%u", trips);
	json_t *json = judged("loop", grid, n, "identical");
	assert_string_equal(test_text(json, "class"), "sliced");
	assert_int_equal(test_number(json, "preemptions.drain") > 0, blocks > 1);
	assert_true(test_number(json, "preemptions.flush") > 0);
	assert_true(test_number(json, "preemptions.switch") > 0);
	assert_true(json_is_true(test_member(json, "untouched.identical")));
	json_decref(json);

	static uint32_t expected[128 * THREADS];
	for (uint32_t place = 0; place < blocks * THREADS; place++) {
		expected[place] = place;
		for (uint32_t i = 0; i < trips; i++)
			expected[place] = (expected[place] ^ i) * 2654435761U + 12345;
	}
	assert_words("out", expected, (size_t)blocks * THREADS);
}

TEST(launches_of_any_size_are_preempted_by_every_technique)
{
	loop_is_preempted_every_way(1, 8);
	loop_is_preempted_every_way(3, 8);
	loop_is_preempted_every_way(128, 8);
	loop_is_preempted_every_way(1, 10000);
	loop_is_preempted_every_way(24, 500);
}

TEST(the_same_command_gives_the_same_runs)
{
	struct test_result first = verify("loop", "9", "u32:500", "--seeds=7");
	assert_int_equal(first.status, 0);
	assert_contains(first.out, "identical");
	assert_contains(first.out, " 7\n");
	assert_string_equal(first.out, verify("loop", "9", "u32:500", "--seeds=7").out);
}

static void only_drains(const char *kernel, const char *grid, const char *class)
{
	json_t *json = judged(kernel, grid, "u32:0", "identical");
	assert_string_equal(test_text(json, "class"), class);
	assert_true(test_number(json, "preemptions.drain") > 0);
	assert_int_equal(test_number(json, "preemptions.flush"), 0);
	assert_int_equal(test_number(json, "preemptions.switch"), 0);
	json_decref(json);
}

TEST(a_kernel_with_no_safepoint_is_drained)
{
	only_drains("straight", "2", "sliced");
	only_drains("straight", "200", "sliced");
}

TEST(a_guarded_kernel_is_drained_between_waves)
{
	only_drains("look_back", "4", "guarded");
	only_drains("look_back", "60", "guarded");
	assert_words("out", (uint32_t[]){ 1, 2, 3, 4, 5 }, 5);
}

static void is_inconclusive(const char *kernel, const char *grid, const char *why)
{
	json_t *json = judged(kernel, grid, "u32:0", "inconclusive");
	assert_contains(test_text(json, "reason"), why);
	assert_int_equal(test_number(json, "preemptions.drain"), 0);
	json_decref(json);
}

TEST(no_preemption_is_inconclusive)
{
	is_inconclusive("straight", "1", "has one block");
	assert_words("out", (uint32_t[]){ 1, 2, 3 }, 3);
	is_inconclusive("all_meet", "6", "wait for later ones");
	assert_words("out", (uint32_t[]){ 6 }, 1);
}

TEST(an_opaque_kernel_runs_and_is_inconclusive)
{
	struct test_path path = test_write_text(
		"full.ptx", TEST_PTX_HEADER ".visible .entry full(.param .u64 out) {\n"
					    ".reg .b64 at; .reg .b32 x; ld.param.u64 at, [out];\n"
					    "mov.u32 x, 7; st.u32 [at], x; ret; }\n");
#ifdef GW_HAVE_TOOLKIT
	char command[1200];
	snprintf(command, sizeof(command),
		 "\"$GW_CUDA_HOME/bin/nvcc\" -fatbin -arch=compute_75 '%s' -o '%s.fatbin'",
		 path.text, path.text);
	assert_int_equal(system(command), 0);
	struct test_result result = test_giveway(
		"verify", "--device=soft", test_scratch("full.ptx.fatbin").text, "full", "--grid=8",
		"--block=1", test_argument("out:", "out", ":4").text);
	assert_refusal(result, 1, "inconclusive: no preemption happened: the kernel is opaque");
	assert_words("out", (uint32_t[]){ 7 }, 1);
#else
	(void)path;
	skip();
#endif
}

TEST(atomics_alone_are_no_excuse)
{
	json_decref(judged("integer_atomics", "12", "u32:300", "identical"));
	json_decref(judged("exact_float_atomics", "12", "u32:300", "identical"));
}

static void depends_on_order(const char *kernel, const char *grid, const char *n, const char *why)
{
	json_t *json = judged(kernel, grid, n, "order-dependent");
	assert_contains(test_text(json, "reason"), why);
	assert_string_equal(test_text(json, "difference.buffer"), test_scratch("out").text);
	assert_int_equal(access(test_scratch("out").text, F_OK), 0);
	json_decref(json);
}

TEST(a_kernel_that_depends_on_order_is_not_our_fault)
{
	depends_on_order("float_atomics", "12", "u32:300", "the order in which threads run");
	depends_on_order("slots", "12", "u32:300", "the order in which threads run");
	depends_on_order("uneven_race", "6", "u32:600", "the order in which threads run");
	depends_on_order("stale_shared", "40", "u32:0", "memory that the kernel never wrote");
}

TEST(fused_arithmetic_is_reported_but_is_no_fault)
{
	json_t *json = judged("fused", "8", "u32:0", "identical");
	assert_true(json_is_false(test_member(json, "untouched.identical")));
	assert_true(test_number(json, "untouched.bytes") > 0);
	json_decref(json);
	assert_contains(verify("fused", "8", "u32:0", NULL).out, "the untouched PTX differs in");
}

TEST(a_fault_of_the_kernels_own_is_named_and_writes_nothing)
{
	json_t *json = judged("overrun", "4", "u32:16200", "kernel-fault");
	assert_contains(test_text(json, "reason"), "launches.ptx: line ");
	assert_int_equal(access(test_scratch("out").text, F_OK), -1);
	json_decref(json);
}

TEST(so_is_a_fault_that_needs_a_race)
{
	json_t *json = judged("racy_overrun", "6", "u32:600", "kernel-fault");
	assert_contains(test_text(json, "reason"), "in another order");
	assert_contains(test_text(json, "reason"), "launches.ptx: line ");
	json_decref(json);
}

TEST(variables_start_afresh_in_every_run)
{
	struct test_argument total = test_argument("total=out:", "total", "");
	assert_int_equal(verify("variables", "10", "u32:0", total.text).status, 0);
	assert_words("total", (uint32_t[]){ 100 + 10 * THREADS / 4 * (1 + 2 + 3 + 4) }, 1);

	test_write(test_scratch("total").text, &(uint32_t){ 5 }, 4);
	total = test_argument("total=inout:", "total", "");
	assert_int_equal(verify("variables", "10", "u32:0", total.text).status, 0);
	assert_words("total", (uint32_t[]){ 5 + 10 * THREADS / 4 * (1 + 2 + 3 + 4) }, 1);
}

TEST(files_are_linked_and_variables_set)
{
	test_write_linked_pair();
	struct test_result result = test_giveway(
		"verify", "--device=soft", test_scratch("caller.ptx").text, "outer", "--grid=9",
		"--block=4", test_argument("link:", "callee.ptx", "").text, "factor=u32:10",
		"table=bytes:07", test_argument("seen=out:", "seen", ":12").text);
	assert_int_equal(result.status, 0);
	assert_words("seen", (uint32_t[]){ 70, 20, 30 }, 3);
}

TEST(a_wrong_launch_is_named)
{
	assert_refusal(verify("lop", "1", "u32:1", NULL), 1, "no kernel 'lop'");
	assert_refusal(verify("loop", "1", "f32:1", NULL), 1, "argument 2 is 'f32:1'");
	assert_refusal(verify("loop", "1", NULL, NULL), 1, "takes 2 arguments");
	assert_refusal(verify("loop", "0", "u32:1", NULL), 1, "the grid's x is 0");
	assert_refusal(verify("loop", "1", "u32:1", "sum=u32:1"), 1, "no variable 'sum'");
	assert_refusal(verify("loop", "1", "u32:1", "total=f64:1"), 1, "the variable only 4");
	assert_refusal(verify("loop", "1", "u32:1", "link:no/such"), 1, "cannot read no/such");
	assert_refusal(verify("loop", "1", "u32:1", "--seeds=0"), 2, "--seeds");
	assert_refusal(verify("loop", "1", "u32:1", "--device=gpu"), 2, "auto, cuda or soft");
	assert_refusal(verify("loop", "1", "u32:1", "--gpu=no/such"), 2, "--gpu");
	assert_refusal(test_giveway("verify", "a.ptx", "loop"), 2, "--grid and --block");
	assert_int_equal(access(test_scratch("out").text, F_OK), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(launches_of_any_size_are_preempted_by_every_technique),
		cmocka_unit_test(the_same_command_gives_the_same_runs),
		cmocka_unit_test(a_kernel_with_no_safepoint_is_drained),
		cmocka_unit_test(a_guarded_kernel_is_drained_between_waves),
		cmocka_unit_test(no_preemption_is_inconclusive),
		cmocka_unit_test(an_opaque_kernel_runs_and_is_inconclusive),
		cmocka_unit_test(atomics_alone_are_no_excuse),
		cmocka_unit_test(a_kernel_that_depends_on_order_is_not_our_fault),
		cmocka_unit_test(fused_arithmetic_is_reported_but_is_no_fault),
		cmocka_unit_test(a_fault_of_the_kernels_own_is_named_and_writes_nothing),
		cmocka_unit_test(so_is_a_fault_that_needs_a_race),
		cmocka_unit_test(variables_start_afresh_in_every_run),
		cmocka_unit_test(files_are_linked_and_variables_set),
		cmocka_unit_test(a_wrong_launch_is_named),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
