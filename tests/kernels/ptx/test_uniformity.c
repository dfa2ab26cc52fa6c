#include "kernels/ptx/taint.h"
#include "tests/kernels/ptx/texts.h"
#include "tests/support/test.h"

#define VARYING "mov.u32 %r7, %tid.x; setp.eq.u32 %p1, %r7, 0;"
#define UNIFORM "mov.u32 %r7, %ctaid.x; setp.eq.u32 %p1, %r7, 0;"

static struct gw_ptx_taint taint_among(const struct analysed *made, enum gw_ptx_among among)
{
	struct gw_pool *pool = &made->module->pool;
	struct gw_ptx_known *known;
	struct gw_ptx_taint taint;
	assert_int_equal(gw_ptx_find_constants(pool, made->function, &known), 0);
	assert_int_equal(gw_ptx_find_divergence(pool, &made->flow, known, among, NULL, &taint), 0);
	return taint;
}

static struct gw_ptx_taint taint_of(const struct analysed *made)
{
	return taint_among(made, GW_PTX_BLOCK);
}

static bool r1_varies(const char *text)
{
	struct analysed made = analyse(text);
	bool varies = taint_of(&made).registers[register_named(made.function, "%r1")];
	gw_ptx_free(made.module);
	return varies;
}

/* Whether only some threads reach the label `here`, or some more often than others. */
static bool here_diverges(const char *text)
{
	struct analysed made = analyse(text);
	bool diverges = taint_of(&made).blocks[block_at(&made, "here")];
	gw_ptx_free(made.module);
	return diverges;
}

TEST(the_blocks_shape_and_place_are_uniform_and_a_threads_are_not)
{
	assert_false(r1_varies(KERNEL("mov.u32 %r1, %ntid.x;")));
	assert_false(r1_varies(KERNEL("mov.u32 %r1, %nctaid.y;")));
	assert_true(r1_varies(KERNEL("mov.u32 %r1, %laneid;")));
	assert_true(r1_varies(KERNEL("mov.u32 %r1, %clock;")));
}

TEST(only_memory_that_cannot_change_gives_uniform_loads)
{
	assert_false(r1_varies(KERNEL("ld.param.u32 %r1, [p];")));
	assert_false(r1_varies(KERNEL("ld.param.u64 %rd1, [p]; ld.global.nc.u32 %r1, [%rd1];")));
	assert_true(r1_varies(KERNEL("ld.param.u64 %rd1, [p]; ld.global.u32 %r1, [%rd1];")));
	assert_true(r1_varies(KERNEL(VARYING "ld.const.u32 %r1, [%r7];")));
	assert_true(r1_varies(KERNEL("{ .param .b32 result; ld.param.u32 %r1, [result]; }")));
	assert_true(r1_varies(HEADER
			      ".func f(.param .b32 a) { .reg .b32 %r1; ld.param.u32 %r1, [a]; }"));
}

TEST(atomics_warp_collectives_and_carries_vary)
{
	assert_true(r1_varies(KERNEL("atom.global.add.u32 %r1, [%rd1], 1;")));
	assert_true(r1_varies(KERNEL("activemask.b32 %r1;")));
	assert_true(r1_varies(KERNEL("shfl.sync.up.b32 %r1|%p1, 1, 1, 0, -1;")));
	assert_true(r1_varies(KERNEL(VARYING "add.cc.u32 %r2, %r7, -1; addc.u32 %r1, 0, 0;")));
}

/* Each text is tried after a predicate that varies, and after one that does not. */
#define assert_follows_predicate(question, statements)              \
	do {                                                        \
		assert_true(question(KERNEL(VARYING statements)));  \
		assert_false(question(KERNEL(UNIFORM statements))); \
	} while (0)

TEST(variation_spreads_through_operands_guards_and_back_edges)
{
	assert_follows_predicate(r1_varies, "selp.b32 %r2, 1, 2, %p1; add.u32 %r1, %r2, 1;");
	assert_follows_predicate(r1_varies, "@%p1 mov.u32 %r1, 1;");
	assert_follows_predicate(r1_varies, "L: mov.u32 %r1, %r2; mov.u32 %r2, %r7; @%p2 bra L;");
}

TEST(a_value_set_under_a_divergent_branch_varies)
{
	assert_follows_predicate(r1_varies, "@%p1 bra L; mov.u32 %r1, 1; L: ret;");
	assert_follows_predicate(r1_varies, "L: add.u32 %r1, %r1, 1; @%p1 bra L;");
	assert_follows_predicate(r1_varies, "@%p1 bra L; @%p2 bra L; mov.u32 %r1, 1; L: ret;");
}

TEST(control_is_uniform_again_where_the_paths_meet)
{
	assert_follows_predicate(here_diverges, "@%p1 bra L; here: bar.sync 0; L: ret;");
	assert_false(here_diverges(KERNEL(VARYING "@%p1 bra here; mov.u32 %r1, 1; here: ret;")));
	assert_false(here_diverges(KERNEL(VARYING "L: @%p1 bra L; here: bar.sync 0;")));
}

TEST(everything_after_a_divergent_return_diverges)
{
	assert_follows_predicate(here_diverges, "@%p1 ret; bar.sync 0; here: bar.sync 0;");
	assert_follows_predicate(r1_varies, "@%p1 exit; bar.sync 0; mov.u32 %r1, 1;");
}

TEST(a_jump_table_diverges_with_its_index)
{
	assert_follows_predicate(here_diverges, "T: .branchtargets here, L; brx.idx %r7, T;"
						"here: mov.u32 %r1, 1; L: ret;");
}

TEST(divergence_is_found_in_a_loop_that_never_ends)
{
	assert_follows_predicate(
		r1_varies, "L: @%p1 bra L; bar.sync 0; bar.sync 0; add.u32 %r1, %r1, 1; bra L;");
}

static bool splits(const char *text, enum gw_ptx_among among)
{
	struct analysed made = analyse(text);
	bool varies = taint_among(&made, among).registers[register_named(made.function, "%p1")];
	gw_ptx_free(made.module);
	return varies;
}

#define splits_row(statements) splits(KERNEL("mov.u32 %r1, %tid.x;" statements), GW_PTX_ROW_WARP)
#define GLOBAL_INDEX(size) \
	"mov.u32 %r2, %ctaid.x; mov.u32 %r3, " size "; mad.lo.s32 %r4, %r2, %r3, %r1;"

TEST(a_test_between_two_warps_splits_neither)
{
	assert_false(splits_row("setp.lt.u32 %p1, %r1, 64;"));
	assert_false(splits_row("setp.gt.u32 %p1, %r1, 63;"));
	assert_false(splits_row("setp.gt.u32 %p1, 64, %r1;"));
	assert_true(splits_row("setp.lt.u32 %p1, %r1, 63;"));
	assert_true(splits_row("setp.gt.u32 %p1, %r1, 64;"));
	assert_true(splits_row("setp.eq.u32 %p1, %r1, 64;"));
	assert_true(splits(KERNEL("mov.u32 %r1, %tid.x; setp.lt.u32 %p1, %r1, 64;"), GW_PTX_WARP));
}

TEST(a_warps_number_is_the_same_for_its_lanes)
{
	assert_false(splits_row("shr.u32 %r2, %r1, 5; setp.eq.u32 %p1, %r2, 1;"));
	assert_true(splits_row("shr.u32 %r2, %r1, 4; setp.eq.u32 %p1, %r2, 1;"));
	assert_true(
		splits_row("add.u32 %r3, %r1, 1; shr.u32 %r2, %r3, 5; setp.eq.u32 %p1, %r2, 1;"));
	assert_false(splits_row(GLOBAL_INDEX("%ntid.x") "setp.lt.s32 %p1, %r4, 96;"));
	assert_true(splits_row(GLOBAL_INDEX("%ntid.y") "setp.lt.s32 %p1, %r4, 96;"));
}

TEST(a_vote_is_the_same_for_all_who_took_part)
{
	assert_false(splits(KERNEL("ld.u32 %r1, [0]; setp.eq.u32 %p2, %r1, 0;"
				   "vote.sync.any.pred %p1, %p2, -1;"),
			    GW_PTX_WARP));
	assert_true(splits(KERNEL("vote.sync.any.pred %p1, %p2, -1;"), GW_PTX_BLOCK));
	assert_true(splits(KERNEL("vote.sync.any.pred %p1, %p2, %r1;"), GW_PTX_WARP));
	assert_false(r1_varies(KERNEL(VARYING "bar.red.popc.u32 %r1, 0, %p1;")));
	assert_true(r1_varies(KERNEL(VARYING "bar.red.popc.u32 %r1, 0, 32, %p1;")));
}

TEST(a_trap_leaves_the_other_threads_together)
{
	assert_false(here_diverges(KERNEL(VARYING "@%p1 bra here; trap; here: bar.sync 0;")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_blocks_shape_and_place_are_uniform_and_a_threads_are_not),
		cmocka_unit_test(only_memory_that_cannot_change_gives_uniform_loads),
		cmocka_unit_test(atomics_warp_collectives_and_carries_vary),
		cmocka_unit_test(variation_spreads_through_operands_guards_and_back_edges),
		cmocka_unit_test(a_value_set_under_a_divergent_branch_varies),
		cmocka_unit_test(control_is_uniform_again_where_the_paths_meet),
		cmocka_unit_test(everything_after_a_divergent_return_diverges),
		cmocka_unit_test(a_jump_table_diverges_with_its_index),
		cmocka_unit_test(divergence_is_found_in_a_loop_that_never_ends),
		cmocka_unit_test(a_test_between_two_warps_splits_neither),
		cmocka_unit_test(a_warps_number_is_the_same_for_its_lanes),
		cmocka_unit_test(a_vote_is_the_same_for_all_who_took_part),
		cmocka_unit_test(a_trap_leaves_the_other_threads_together),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
