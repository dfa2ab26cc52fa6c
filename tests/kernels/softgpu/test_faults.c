/* What softgpu reports, refuses and rejects. */
#include "tests/kernels/softgpu/rig.h"

#define GLOBALS ".shared .align 8 .b8 s[256]; .const .b32 c[2];"
#define ODD "and.b32 %r2, %r0, 1; setp.ne.u32 %p0, %r2, 0;"
#define SECOND_WARP "setp.ge.u32 %p0, %r0, 32;"

static void expect_fault(const char *body, int result, const char *where, const char *what)
{
	rig_expect_fault((struct rig_source){ .body = body, GLOBALS }, result, where, what);
}

TEST(a_barrier_that_can_never_complete_is_reported)
{
	expect_fault(SECOND_WARP "\n@!%p0 barrier.sync 0;\n@%p0 barrier.sync 1;",
		     GW_CU_LAUNCH_FAILED, "kernel k, line 2, block (0,0,0), thread (0,0,0)",
		     "never complete: warp 1 waits at another barrier on line 3");
	expect_fault(ODD "\n@!%p0 barrier.sync 0;\n@%p0 barrier.sync 1;", GW_CU_LAUNCH_FAILED,
		     "line 3,", "wait at barrier 0 on line 2");
	expect_fault("bar.sync 0, 96;", GW_CU_LAUNCH_FAILED, "line 1,",
		     "96 threads of a block of 64");
}

TEST(a_collective_that_can_never_complete_is_reported)
{
	expect_fault(ODD "\n@%p0 vote.sync.any.pred %p1, %p0, -1;\nbarrier.sync 0;",
		     GW_CU_LAUNCH_FAILED, "line 2,",
		     "lane 0 of membermask 0xffffffff waits at barrier.sync on line 3");
	expect_fault(ODD "\n@%p0 vote.sync.any.pred %p1, %p0, -1;\nbar.warp.sync -1;",
		     GW_CU_LAUNCH_FAILED, "line 3,", "waits at vote.sync.any.pred on line 2");
	expect_fault("setp.eq.u32 %p0, %r0, 0; selp.b32 %r1, 3, -1, %p0; bar.warp.sync %r1;",
		     GW_CU_LAUNCH_FAILED, "thread (0,0,0)", "with another membermask");
}

TEST(a_stuck_warp_is_reported_while_another_spins)
{
	expect_fault(SECOND_WARP "A: @%p0 bra A;" ODD "@%p0 bar.warp.sync -1; barrier.sync 0;",
		     GW_CU_LAUNCH_FAILED, "thread (1,0,0)", "never complete");
}

TEST(an_aligned_barrier_must_be_one_instruction)
{
	const char *what = "aligned barrier is reached at different instructions";
	expect_fault(ODD "@%p0 bar.sync 0; @!%p0 bar.sync 0;", GW_CU_ILLEGAL_INSTRUCTION, "line 1,",
		     what);
	expect_fault(ODD "@%p0 bar.sync 1, 64; @!%p0 bar.sync 1, 64;", GW_CU_ILLEGAL_INSTRUCTION,
		     "line 1,", what);
	expect_fault(SECOND_WARP "@%p0 barrier.sync 0; @!%p0 barrier.sync.aligned 0;",
		     GW_CU_ILLEGAL_INSTRUCTION, "line 1,", what);
}

TEST(red_and_sync_do_not_share_a_barrier)
{
#define MIXED "@%p0 barrier.sync 0; @!%p0 barrier.red.popc.u32 %r1, 0, %p0;"
	expect_fault(ODD MIXED, GW_CU_ILLEGAL_INSTRUCTION, "line 1,", ".red is mixed with .sync");
	expect_fault(SECOND_WARP MIXED, GW_CU_ILLEGAL_INSTRUCTION, "line 1,",
		     ".red is mixed with .sync");
}

TEST(a_barriers_id_and_count_must_make_sense)
{
	const int result = GW_CU_ILLEGAL_INSTRUCTION;
	expect_fault("mov.u32 %r1, 16; bar.sync %r1;", result, "line 1,", "no barrier 16");
	expect_fault("mov.u32 %r1, 33; bar.sync 0, %r1;", result, "line 1,", "for 33 threads");
	expect_fault(SECOND_WARP "selp.u32 %r1, 64, 96, %p0; bar.sync 0, %r1;", result, "line 1,",
		     "another thread count");
	expect_fault(SECOND_WARP "A: @%p0 bra A; bar.arrive 1, 64;\nbar.arrive 1, 64;", result,
		     "line 2,", "again before");
	expect_fault("mov.u32 %r1, 0; bar.arrive 1, %r1;", result, "line 1,", "for 0 threads");
	expect_fault(ODD "@%p0 barrier.arrive 1, 64; @!%p0 barrier.sync 1, 64;", result, "line 1,",
		     "part only arrives");
}

TEST(before_sm_70_lanes_meet_only_at_one_instruction)
{
	struct rig_source source = { .body = ODD "@%p0 bar.warp.sync -1;\n@!%p0 bar.warp.sync -1;",
				     .header = RIG_OLD_HEADER };
	rig_expect_fault(source, GW_CU_LAUNCH_FAILED, "line 2,",
			 "waits at bar.warp.sync on line 1");
}

TEST(a_barrier_in_a_function_is_not_the_kernels_own)
{
	struct rig_source source = { .body = SECOND_WARP "@%p0 call f; @!%p0 bar.sync 0;",
				     ".func f() { bar.sync 0; }" };
	rig_expect_fault(source, GW_CU_ILLEGAL_INSTRUCTION, "line 1,", "different instructions");
}

TEST(a_lane_must_be_in_its_own_membermask)
{
	expect_fault(SECOND_WARP "\n@%p0 shfl.sync.idx.b32 %r1, %r0, 0, 31, 0xffffff7f;",
		     GW_CU_ILLEGAL_INSTRUCTION, "line 2, block (0,0,0), thread (39,0,0)",
		     "not in its own membermask 0xffffff7f");
}

TEST(every_space_has_bounds)
{
	const int result = GW_CU_ILLEGAL_ADDRESS;
	expect_fault("st.global.u64 [%rd1+130568], 0;", result, "thread (63,0,0)",
		     "8 bytes at global address");
	expect_fault("ld.u8 %r1, [%rd1+-1];", result, "thread (0,0,0)", "out of bounds");
	expect_fault("mov.u64 %rd2, 0; red.add.u32 [%rd2], 1;", result, "line 1,",
		     "global address 0x0 ");
	expect_fault("mov.u32 %r1, s; mad.lo.u32 %r1, %r0, 4, %r1; st.shared.u32 [%r1+4], 0;",
		     result, "thread (63,0,0)", "shared");
	expect_fault("cvta.shared.u64 %rd2, s; ld.shared.u32 %r1, [%rd2];", result, "line 1,",
		     "shared");
	expect_fault("cvta.shared.u64 %rd2, s; ld.global.u32 %r1, [%rd2];", result, "line 1,",
		     "global");
	expect_fault(".local .b32 l[3]; st.local.u32 [l+12], 0;", result, "line 1,", "local");
	expect_fault("ld.const.u32 %r1, [c+8];", result, "line 1,", "const");
	expect_fault("cvta.const.u64 %rd2, c; st.u32 [%rd2], 0;", result, "line 1,", "const");
	expect_fault("ld.param.u32 %r1, [tag+4];", result, "line 1,", "param");
}

TEST(accesses_must_be_aligned_to_their_whole_size)
{
	expect_fault("ld.v4.u32 {%r1, %r2, %r3, %r4}, [%rd1];", GW_CU_MISALIGNED_ADDRESS,
		     "16 bytes at global", "misaligned");
	expect_fault("atom.shared.add.u64 %rd2, [s+4], 1;", GW_CU_MISALIGNED_ADDRESS,
		     "8 bytes at shared", "misaligned");
}

TEST(freed_memory_faults)
{
	struct rig rig = rig_open(RIG_STEPPED(1));
	struct gw_cu_function *function =
		rig_kernel(&rig, "ld.u64 %rd2, [%rd0]; st.u32 [%rd2], 0;");
	rig_must(&rig, alloc, 4, &rig.words[0]);
	rig_run(&rig, function, 1);
	rig_must(&rig, free, rig.words[0]);
	rig_must(&rig, alloc, 4, &rig.words[1]);
	assert_int_equal(rig_try_run(&rig, function, 1), GW_CU_ILLEGAL_ADDRESS);
	rig_close(&rig);
}

TEST(traps_and_wild_branches_are_reported)
{
	expect_fault("setp.eq.u32 %p0, %r0, 50;\n@%p0 trap;", GW_CU_LAUNCH_FAILED,
		     "line 2, block (0,0,0), thread (50,0,0)", "trapped");
	expect_fault("T: .branchtargets A; brx.idx %r0, T; A:", GW_CU_ILLEGAL_INSTRUCTION,
		     "line 1,", "past the 1 targets");
}

static void record(struct gw_cu_stream *stream, int result, void *data)
{
	(void)stream;
	*(int *)data = result;
}

TEST(a_fault_is_sticky_and_reaches_pending_callbacks)
{
	struct rig rig = rig_open(RIG_STEPPED(1));
	struct gw_cu_function *spin = rig_kernel(&rig, "A: bra A;"),
			      *trap = rig_kernel(&rig, "trap;");
	struct gw_cu_function *write = rig_kernel(&rig, "st.u64 [%rd0], 1;");
	struct rig_shape one = { .blocks = 1, .threads = 1 };
	struct gw_cu_stream *other;
	int heard[3] = { -1, -1, -1 }, value;
	rig_must(&rig, stream_create, 0, &other);
	rig_must(&rig, stream_callback, rig.stream, record, &heard[0]);
	assert_int_equal(rig_launch(&rig, other, spin, one), 0);
	assert_int_equal(rig_launch(&rig, rig.stream, trap, one), 0);
	assert_int_equal(rig_launch(&rig, rig.stream, write, one), 0);
	rig_must(&rig, stream_callback, rig.stream, record, &heard[1]);
	rig_must(&rig, stream_callback, other, record, &heard[2]);

	const int fault = GW_CU_LAUNCH_FAILED;
	assert_false(gw_softgpu_step(rig.device, 100000));
	assert_memory_equal(heard, ((int[]){ GW_CU_SUCCESS, fault, fault }), sizeof(heard));
	assert_int_equal(rig.words[0], 0);
	assert_int_equal(rig_launch(&rig, rig.stream, write, one), fault);
	assert_int_equal(GW_CALL(rig.device, stream_synchronize, other), fault);
	assert_int_equal(GW_CALL(rig.device, attribute, GW_CU_SMS, &value), fault);
	assert_int_equal(GW_TRY(rig.device, &rig.error, host_free, rig.words), -ENOTRECOVERABLE);
	rig_close(&rig);
}

static void expect_failure(struct rig_source source, int result, const char *what)
{
	struct gw_gpu gpu = rig_gpu();
	gpu.limits.capability = 90;
	struct rig rig = rig_open_gpu(gpu, RIG_STEPPED(1));
	struct gw_cu_function *function;
	assert_int_equal(rig_try_kernel(&rig, source, &function), result);
	assert_contains(rig_why(&rig, result), what);
	rig_close(&rig);
}

#define REJECTED(what, ...) \
	expect_failure((struct rig_source){ .body = __VA_ARGS__ }, GW_CU_INVALID_PTX, what)
#define REFUSED(what, ...) \
	expect_failure((struct rig_source){ .body = __VA_ARGS__ }, GW_CU_NOT_SUPPORTED, what)

TEST(nonsense_does_not_compile)
{
	REJECTED("line 2: add.b32: a wrong type", "\nadd.b32 %r1, %r1, 1;");
	REJECTED("mul.s32: a wrong type, or a missing modifier", "mul.s32 %r1, %r1, 2;");
	REJECTED("unexpected .ftz", "add.ftz.s32 %r1, %r1, 1;");
	REJECTED("needs a rounding modifier", "cvt.f32.s32 %r1, %r1;");
	REJECTED("%rd1 is .b64, not .u32", "add.u32 %r1, %rd1, 1;");
	REJECTED("%r1 is .b32, not .pred", "selp.b32 %r1, 1, 2, %r1;");
	REJECTED("only mov and cvt read", "add.u32 %r1, %tid.x, 1;");
	REJECTED("%globaltimer has 64 bits", "mov.u32 %r1, %globaltimer;");
	REJECTED("only mov and cvta take", "add.u32 %r1, s, 4;", GLOBALS);
	REJECTED("s is in another state space", "cvta.global.u64 %rd2, s;", GLOBALS);
	REJECTED("an integer stands where a float must", "mov.f32 %r1, 1;");
	REJECTED("only global and shared", "ld.volatile.local.u32 %r1, [%rd1];");
	REJECTED("a barrier below 16", "bar.sync 16;");
	REJECTED("not a register", "barrier.red.popc.u32 _, 0, %p0;");
	REJECTED("needs a scope", "ld.relaxed.global.u32 %r1, [%rd1];");
	REJECTED("moves 2 values", "ld.v2.u32 %r1, [%rd1];");
	REJECTED("an operation that its type has", "red.max.b32 [%rd1], 1;");
	REJECTED("a comparison that its type has", "setp.lt.b32 %p0, %r1, 1;");
	REJECTED("s is in another state space", "ld.global.u32 %r1, [s];", GLOBALS);
	REJECTED("unexpected .sat", "add.sat.bf16 %h1, %h1, %h1;");
	REJECTED("needs .noftz", "red.add.f16 [%rd1], %h1;");
	REJECTED("v has no .z", ".reg .v2 .b32 v; mov.b32 v.z, 0;");
	REJECTED("v has 2 parts, not 4", ".reg .v2 .b32 v; ld.v4.b32 v, [%rd1];");
	REJECTED("cannot select .b8", "vadd.u32.u32.u32 %r1, %r1.b8, %r1;");
	REJECTED("copies 16 bytes", "cp.async.cg.shared.global [s], [%rd1], 8;", GLOBALS);
	REJECTED("moves 4 values", "ldmatrix.sync.aligned.m8n8.x4.b16 {%r1}, [%rd1];");
	REJECTED("f has 0 parameters", "call f, (%r1);", ".func f() {}");
	REJECTED("49156 bytes of shared memory",
		 ".shared .b32 big[12289]; st.shared.u32 [big], 0;");
	REJECTED("does not fit in constant memory", "", ".const .b8 big[65537];");
}

TEST(what_softgpu_lacks_is_refused_by_name)
{
	REFUSED("kernel k, line 2: mbarrier.inval.shared.b64: softgpu cannot run",
		"\nmbarrier.inval.shared.b64 [s];", GLOBALS);
	REFUSED("cp.async.mbarrier.arrive.shared.b64: softgpu cannot run",
		"cp.async.mbarrier.arrive.shared.b64 [s];", GLOBALS);
	REFUSED("barrier.cluster.arrive: softgpu cannot run", "barrier.cluster.arrive;");
	REFUSED("cvt.rn.satfinite.e4m3x2.f32: softgpu cannot run",
		"cvt.rn.satfinite.e4m3x2.f32 %h1, %r1, %r2;",
		.header = ".version 8.1 .target sm_89 .address_size 64 ");
	REFUSED("cannot run %pm0", "mov.u32 %r1, %pm0;");
	REFUSED("cannot run elsewhere", "call elsewhere;", ".extern .func elsewhere();");
}

TEST(a_refusal_spares_the_kernels_that_do_not_reach_it)
{
	struct rig rig = rig_open(RIG_STEPPED(1));
	rig_run(&rig,
		rig_kernel(&rig, "st.u64 [%rd0], 1;",
			   ".func f() { barrier.cluster.arrive; } .entry other() { call f; }"),
		1);
	assert_int_equal(rig.words[0], 1);
	rig_close(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_barrier_that_can_never_complete_is_reported),
		cmocka_unit_test(a_collective_that_can_never_complete_is_reported),
		cmocka_unit_test(a_stuck_warp_is_reported_while_another_spins),
		cmocka_unit_test(an_aligned_barrier_must_be_one_instruction),
		cmocka_unit_test(red_and_sync_do_not_share_a_barrier),
		cmocka_unit_test(a_barriers_id_and_count_must_make_sense),
		cmocka_unit_test(before_sm_70_lanes_meet_only_at_one_instruction),
		cmocka_unit_test(a_barrier_in_a_function_is_not_the_kernels_own),
		cmocka_unit_test(a_lane_must_be_in_its_own_membermask),
		cmocka_unit_test(every_space_has_bounds),
		cmocka_unit_test(accesses_must_be_aligned_to_their_whole_size),
		cmocka_unit_test(freed_memory_faults),
		cmocka_unit_test(traps_and_wild_branches_are_reported),
		cmocka_unit_test(a_fault_is_sticky_and_reaches_pending_callbacks),
		cmocka_unit_test(nonsense_does_not_compile),
		cmocka_unit_test(what_softgpu_lacks_is_refused_by_name),
		cmocka_unit_test(a_refusal_spares_the_kernels_that_do_not_reach_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
