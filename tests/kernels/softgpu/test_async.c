/* cp.async lands at the wait that covers it, and not before. */
#include "tests/kernels/softgpu/rig.h"

/*
 * Each thread has 32 bytes of shared memory at %r1, and 32 of global at %rd3 that start t, 10, 20.
 */
#define SETUP                                                                                    \
	".shared .align 16 .b8 s[2048]; mov.u32 %r1, s; mad.lo.u32 %r1, %r0, 32, %r1; "          \
	"mad.wide.u32 %rd3, %r0, 32, %rd0;"                                                      \
	"add.u64 %rd3, %rd3, 1024; cvt.u64.u32 %rd2, %r0; st.v2.u64 [%rd3], {%rd2, 10}; st.u64 " \
	"[%rd3+16], 20;"
#define FIRST "cp.async.cg.shared.global [%r1], [%rd3], 16;"
#define SECOND "cp.async.ca.shared.global [%r1+16], [%rd3+16], 8;"
#define COMMIT "cp.async.commit_group;"
#define WAIT "cp.async.wait_all;"
#define READ_FIRST "ld.shared.v2.u64 {%rd4, %rd5}, [%r1]; add.u64 %rd5, %rd5, %rd4;"

#define FAULT(result, what, text)                                                               \
	rig_expect_fault((struct rig_source){ .body = SETUP text }, GW_CU_##result, "kernel k", \
			 what)
#define TOO_SOON(body) FAULT(ILLEGAL_INSTRUCTION, "the cp.async on line 1 is still to write", body)

TEST(a_wait_covers_all_but_the_latest_groups)
{
	EXPECT(64, 10, 1, SETUP FIRST WAIT READ_FIRST);
	EXPECT(64, 10, 1, SETUP FIRST COMMIT SECOND COMMIT "cp.async.wait_group 1;" READ_FIRST);
	EXPECT(64, 10, 1, SETUP FIRST COMMIT COMMIT COMMIT "cp.async.wait_group 2;" READ_FIRST);
	TOO_SOON(SECOND COMMIT FIRST COMMIT "cp.async.wait_group 1;\n" READ_FIRST);
	TOO_SOON(FIRST "cp.async.wait_group 0;\n" READ_FIRST);
}

TEST(nothing_else_completes_a_copy)
{
	TOO_SOON(FIRST COMMIT "bar.sync 0; fence.sc.gpu;" READ_FIRST);
	TOO_SOON(FIRST "st.shared.u8 [%r1+15], 0;");
	TOO_SOON(FIRST "cvt.u64.u32 %rd4, %r1; cvta.shared.u64 %rd4, %rd4; red.add.u32 [%rd4], 1;");
	TOO_SOON(FIRST "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r2}, [%r1];");
	TOO_SOON(FIRST "setp.eq.u32 %p0, %r0, 7; @!%p0 " WAIT READ_FIRST);
	TOO_SOON(FIRST "setp.eq.u32 %p0, %r0, 0; @%p0 exit;" WAIT
		       "bar.sync 0; ld.shared.u32 %r2, [s];");
}

TEST(the_bytes_beside_a_pending_copy_are_free)
{
	EXPECT(64, 5, 0,
	       SETUP SECOND
	       "st.shared.u64 [%r1+8], 5; st.shared.u8 [%r1+24], 0; ld.shared.u64 %rd5, [%r1+8];");
}

TEST(bytes_that_are_not_read_become_zero)
{
	EXPECT(64, 0, 1, SETUP "cp.async.cg.shared.global [%r1], [%rd3], 16, 5;" WAIT READ_FIRST);
	EXPECT(64, 0, 0,
	       SETUP "mov.u64 %rd6, 0; cp.async.cg.shared.global [%r1], [%rd6], 16, %r15;" WAIT
		       READ_FIRST);
	EXPECT(64, 10, 1,
	       SETUP "setp.lt.u32 %p0, %r0, 9; createpolicy.fractional.L2::evict_last.b64 %rd6;"
		     "cp.async.cg.shared.global.L2::cache_hint [%r1], [%rd3], 16, %p0, %rd6;" WAIT
			     READ_FIRST "add.u64 %rd2, %rd2, 10; @%p0 add.u64 %rd5, %rd5, %rd2;");
}

TEST(what_the_isa_leaves_undefined_is_reported)
{
	FAULT(ILLEGAL_INSTRUCTION, "changed while it was pending", FIRST "st.u8 [%rd3+9], 1;" WAIT);
	FAULT(ILLEGAL_INSTRUCTION, "the same group writes the same bytes",
	      FIRST "cp.async.ca.shared.global [%r1+12], [%rd3], 4;");
	FAULT(ILLEGAL_INSTRUCTION, "255 copies", "A:" FIRST COMMIT "bra A;");
	FAULT(ILLEGAL_INSTRUCTION, "more than the copy's",
	      "mov.u32 %r2, 5; cp.async.ca.shared.global [%r1], [%rd3], 4, %r2;");
	FAULT(MISALIGNED_ADDRESS, "at global", "cp.async.ca.shared.global [%r1], [%rd3+4], 8;");
	FAULT(ILLEGAL_ADDRESS, "at shared", "cp.async.ca.shared.global [%r1+32], [%rd3], 4;");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wait_covers_all_but_the_latest_groups),
		cmocka_unit_test(nothing_else_completes_a_copy),
		cmocka_unit_test(the_bytes_beside_a_pending_copy_are_free),
		cmocka_unit_test(bytes_that_are_not_read_become_zero),
		cmocka_unit_test(what_the_isa_leaves_undefined_is_reported),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
