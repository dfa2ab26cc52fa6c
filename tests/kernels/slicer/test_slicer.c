/* What the slicer decides, and that ptxas takes what it writes. */
#include <stdio.h>

#include "kernels/slicer/slicer.h"
#include "kernels/workloads/workload.h"
#include "tests/support/test.h"

static const struct gw_slice_options options = { .poll_instructions = 1024,
						 .listen_ns = 4000,
						 .report_ns = 100000 };

static struct gw_sliced_module *slice(const char *ptx)
{
	struct gw_sliced_module *module;
	struct gw_error error;
	struct gw_ptx_text file = { .text = ptx, .length = strlen(ptx) };
	assert_ok(gw_slice(&file, 1, &options, &module, &error), &error);
	return module;
}

/* The body starts on line 5. n is uniform, t is not, and `at` is a global address. */
static struct gw_sliced_module *slice_body(const char *before, const char *body)
{
	char ptx[4096];
	snprintf(ptx, sizeof(ptx),
		 ".version 7.4\n.target sm_80\n.address_size 64 %s\n"
		 ".entry k(.param .u64 P, .param .u32 N) { .reg .pred p; .reg .b32 n, t, i, x; "
		 ".reg .f32 a, b, c, m; .reg .b64 at; ld.param.u32 n, [N]; ld.param.u64 at, [P]; "
		 "mov.u32 t, %%tid.x; mov.u32 i, 0;\n%s\nret; }\n",
		 before, body);
	return slice(ptx);
}

static void assert_class(const char *before, const char *body, enum gw_class class,
			 const char *reason)
{
	struct gw_sliced_module *module = slice_body(before, body);
	const struct gw_sliced_kernel *kernel = module->kernels;
	if (kernel->class != class)
		fail_msg("%s is %s: %s", body, gw_class_name(kernel->class), kernel->reason);
	if (reason)
		assert_contains(kernel->reason, reason);
	assert_int_equal(kernel->can[GW_DRAIN], class != GW_OPAQUE);
	assert_true(class == GW_SLICED || !(kernel->can[GW_FLUSH] || kernel->can[GW_SWITCH]));
	gw_sliced_free(module);
}

#define REPEAT "add.s32 i, i, 1; setp.lt.u32 p, i, n; @p bra L;"

TEST(a_loop_that_ends_on_what_others_write_is_guarded)
{
	assert_class("", "L: atom.global.cas.b32 x, [at], 0, 1; setp.ne.u32 p, x, 0; @p bra L;",
		     GW_GUARDED, "wait");
	assert_class("", "L: ld.acquire.gpu.u32 x, [at]; setp.eq.u32 p, x, 0; @p bra L;",
		     GW_GUARDED, "wait");
	assert_class("", "L: membar.gl; ld.global.u32 x, [at]; setp.eq.u32 p, x, 0; @p bra L;",
		     GW_GUARDED, "wait");
	assert_class("", "L: ld.global.cg.u32 x, [at]; setp.eq.u32 p, x, 0; @p bra L;", GW_GUARDED,
		     "wait");
	assert_class("", "L: nanosleep.u32 20;" REPEAT, GW_GUARDED, "wait");
	assert_class(".func f() { membar.gl; ret; }", "L: call f;" REPEAT, GW_GUARDED, "function");
	assert_class(".shared .u32 s;",
		     "L: ld.volatile.global.u32 x, [at]; st.shared.u32 [s], x; bar.sync 0;"
		     "ld.shared.u32 i, [s]; setp.eq.u32 p, i, 0; @p bra L;",
		     GW_GUARDED, "wait");
}

TEST(a_loop_that_only_counts_with_atomics_is_sliced)
{
	assert_class("", "L: atom.global.add.u32 x, [at], 1; st.global.u32 [at+4], x;" REPEAT,
		     GW_SLICED, NULL);
}

TEST(a_collective_is_sliced_only_if_every_thread_reaches_it)
{
	assert_class("", "setp.gt.u32 p, n, 9; @p ret; shfl.sync.idx.b32 x, t, 0, 31, -1;",
		     GW_SLICED, NULL);
	assert_class("", "setp.gt.u32 p, t, 9; @p ret; shfl.sync.idx.b32 x, t, 0, 31, -1;",
		     GW_GUARDED, "collective");
}

TEST(state_that_cannot_be_saved_is_guarded)
{
	assert_class("", "frobnicate.u32 x, t;", GW_GUARDED, "state");
	assert_class("", "cp.async.commit_group;", GW_GUARDED, "state");
	assert_class("", "bar.sync 1, 64;", GW_GUARDED, "barrier");
	assert_class("", "add.cc.u32 x, t, n; bar.sync 0; addc.u32 x, t, n;", GW_GUARDED, "carry");
	assert_class("", "add.cc.u32 x, t, n; addc.u32 x, t, n;", GW_SLICED, NULL);
	assert_class(".func f() { bar.sync 0; ret; }", "call f;", GW_GUARDED, "function");
}

TEST(what_needs_its_real_grid_is_opaque)
{
	assert_class("", "mov.u32 x, %envreg1;", GW_OPAQUE, "whole grid");
	assert_class("", "mov.u32 x, %cluster_ctarank;", GW_OPAQUE, "clusters");
	assert_class(".func f() { .reg .b32 r; mov.u32 r, %ctaid.x; ret; }", "call f;", GW_OPAQUE,
		     "index");
	assert_class(".extern .func f();", "call f;", GW_OPAQUE, "outside");
}

TEST(shared_memory_at_its_limit_is_opaque)
{
	assert_class(".shared .b8 s[49088];", "mov.u32 x, s;", GW_SLICED, NULL);
	assert_class(".shared .b8 s[49089];", "mov.u32 x, s;", GW_OPAQUE, "shared memory");
}

TEST(the_reason_has_its_line)
{
	struct gw_sliced_module *module = slice_body("", "mov.u32 x, 1;\n\nbar.sync 1;");
	assert_int_equal(module->kernels->reason_line, 7);
	gw_sliced_free(module);
}

static void assert_techniques(const char *body, bool can_flush, bool can_switch)
{
	struct gw_sliced_module *module = slice_body("", body);
	assert_int_equal(module->kernels->can[GW_FLUSH], can_flush);
	assert_int_equal(module->kernels->can[GW_SWITCH], can_switch);
	gw_sliced_free(module);
}

TEST(a_kernel_that_writes_before_every_safepoint_cannot_flush)
{
	assert_techniques("L: " REPEAT "st.global.u32 [at], i;", true, true);
	assert_techniques("st.global.u32 [at], i; L: " REPEAT, false, true);
	assert_techniques("st.u32 [at], i; L: " REPEAT, false, true);
	assert_techniques("red.global.add.u32 [at], 1; L: " REPEAT, false, true);
}

TEST(a_short_loop_is_left_alone)
{
	assert_techniques("L: add.s32 i, i, 1; setp.ne.s32 p, i, 16; @p bra L;", false, false);
	assert_techniques("L: add.s32 i, i, 1; setp.ne.s32 p, i, 16000; @p bra L;", true, true);
}

static bool writes(const char *body, const char *text)
{
	struct gw_sliced_module *module = slice_body("", body);
	bool found = strstr(module->ptx, text);
	gw_sliced_free(module);
	return found;
}

TEST(uniform_barriers_stay_cheap)
{
	assert_false(writes("L: bar.sync 0;" REPEAT, "popc"));
	assert_true(writes("setp.gt.u32 p, t, 9; @p ret; L: bar.sync 0;" REPEAT, "popc"));
	assert_true(writes("L: " REPEAT "bar.sync 0;", "popc"));
}

TEST(a_product_with_one_use_is_fused)
{
	assert_true(writes("mul.f32 m, a, b; add.f32 c, c, m;", "fma.rn.f32 c, a, b, c;"));
	assert_true(writes("mul.f32 m, a, b; sub.f32 c, c, m;", "neg.f32 m, a;"));
	assert_true(writes("mul.f32 m, a, b; sub.f32 c, c, m;", "fma.rn.f32 c, m, b, c;"));
	assert_true(writes("mul.f32 m, a, b; sub.f32 c, m, c;", "neg.f32 m, c;"));
	assert_true(writes("mul.f32 m, a, b; sub.f32 c, m, c;", "fma.rn.f32 c, a, b, m;"));
}

TEST(any_other_product_is_rounded)
{
	static const char *const bodies[] = {
		"mul.f32 m, a, b; add.f32 c, c, m; st.global.f32 [at], m;",
		"mul.f32 m, a, b; bar.sync 0; add.f32 c, c, m;",
		"mul.f32 m, a, b; mov.f32 a, c; add.f32 c, c, m;",
		"mul.rn.f32 m, a, b; add.f32 c, c, m;",
	};
	for (size_t i = 0; i < GW_COUNT(bodies); i++) {
		assert_true(writes(bodies[i], "mul.rn.f32 m, a, b;"));
		assert_true(writes(bodies[i], "add.rn.f32 c, c, m;"));
		assert_false(writes(bodies[i], "fma"));
	}
}

TEST(the_header_is_raised_only_as_far_as_every_supported_driver_goes)
{
	struct gw_sliced_module *module = slice(".version 6.0\n.target sm_52\n.address_size 64\n");
	assert_contains(module->ptx, ".version 6.3\n.target sm_70\n");
	gw_sliced_free(module);
	assert_true(writes("", ".version 7.4\n.target sm_80\n"));
}

/* As relocatable code, which is what the driver's linker makes of PTX. */
static void assert_assembles(const char *ptx)
{
	static const int targets[] = { 75, 87, 90 };
	struct test_path path = test_scratch("rewritten.ptx");
	struct gw_sliced_module *module = slice(ptx);
	test_write(path.text, module->ptx, strlen(module->ptx));
	gw_sliced_free(module);
	for (size_t i = 0; i < GW_COUNT(targets); i++) {
		char command[2048];
		snprintf(command, sizeof(command),
			 "'%s/bin/ptxas' -Werror --compile-only -arch=sm_%d '%s' -o /dev/null",
			 getenv("GW_CUDA_HOME"), targets[i], path.text);
		assert_int_equal(system(command), 0);
	}
}

TEST(ptxas_takes_every_rewrite)
{
	const char *toolkit = getenv("GW_CUDA_HOME");
	struct gw_error error;
	if (!toolkit || !*toolkit)
		skip();
	for (size_t i = 0; i < GW_WORKLOADS; i++) {
		struct gw_workload_instance *instance;
		assert_ok(gw_workload_prepare(gw_workloads[i], 1, 1, 1, &instance, &error), &error);
		assert_assembles(instance->ptx);
		gw_workload_free(instance);
	}
	char *shapes = test_read(test_built("ptx/tests/kernels/runtime/shapes.ptx").text, NULL);
	assert_assembles(shapes);
	free(shapes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_loop_that_ends_on_what_others_write_is_guarded),
		cmocka_unit_test(a_loop_that_only_counts_with_atomics_is_sliced),
		cmocka_unit_test(a_collective_is_sliced_only_if_every_thread_reaches_it),
		cmocka_unit_test(state_that_cannot_be_saved_is_guarded),
		cmocka_unit_test(what_needs_its_real_grid_is_opaque),
		cmocka_unit_test(shared_memory_at_its_limit_is_opaque),
		cmocka_unit_test(the_reason_has_its_line),
		cmocka_unit_test(a_kernel_that_writes_before_every_safepoint_cannot_flush),
		cmocka_unit_test(a_short_loop_is_left_alone),
		cmocka_unit_test(uniform_barriers_stay_cheap),
		cmocka_unit_test(a_product_with_one_use_is_fused),
		cmocka_unit_test(any_other_product_is_rounded),
		cmocka_unit_test(the_header_is_raised_only_as_far_as_every_supported_driver_goes),
		cmocka_unit_test(ptxas_takes_every_rewrite),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
