/* Values that look more uniform than they are, and code that breaks if that is believed. */
#include "tests/kernels/random/writer.h"

/* Only constants are ever assigned to it. */
static struct value chosen_by_a_branch(struct writer *w, enum spread most)
{
	struct value test = gen_condition(w, most);
	const char *reg = gen_define(w, "mov.u32 #r, %u;", gen_below(w, 8)), *end = gen_label(w);
	if (gen_one_in(w, 2)) {
		gen_emit(w, "@%s mov.u32 %s, %u;", test.reg, reg, gen_below(w, 8));
	} else {
		gen_jump(w, test.reg, true, end);
		gen_emit(w, "mov.u32 %s, %u;", reg, gen_below(w, 8));
		gen_place(w, end);
	}
	return (struct value){ reg, test.spread };
}

/* Threads agree on it inside its loop, but leave at different trips. */
static struct value left_by_a_loop(struct writer *w, enum spread most)
{
	struct value limit = gen_value(w, most);
	const char *bound = gen_define(w, "and.b32 #r, %s, 3;", limit.reg);
	const char *reg = gen_define(w, "mov.u32 #r, 0;"), *top = gen_label(w);
	gen_place(w, top);
	gen_emit(w, "add.s32 %s, %s, 1;", reg, reg);
	gen_jump(w, gen_define(w, "setp.le.u32 #p, %s, %s;", reg, bound), true, top);
	return (struct value){ reg, limit.spread };
}

static struct value carried(struct writer *w, enum spread most)
{
	if (!gen_uses(w, GEN_CARRY))
		return (struct value){ 0 };
	struct value from = gen_value(w, most);
	const char *name = w->borrows ? "sub" : "add";
	gen_define(w, "%s.cc.u32 #r, %s, 0x80000000;", name,
		   gen_define(w, "shl.b32 #r, %s, 31;", from.reg));
	return (struct value){ gen_define(w, "%sc.u32 #r, 2, 0;", name), from.spread };
}

struct value gen_disguise(struct writer *w, enum spread most)
{
	static struct value (*const makers[])(struct writer *, enum spread) = {
		chosen_by_a_branch, chosen_by_a_branch, left_by_a_loop, carried
	};
	return gen_uses(w, GEN_DISGUISES) ? GEN_PICK(w, makers)(w, most) : (struct value){ 0 };
}

static void plain_loop(struct writer *w, const char *trips)
{
	const char *counter = gen_define(w, "mov.u32 #r, 0;"), *top = gen_label(w);
	gen_place(w, top);
	gen_mix(w, counter);
	gen_emit(w, "add.s32 %s, %s, 1;", counter, counter);
	gen_jump(w, gen_define(w, "setp.lt.u32 #p, %s, %s;", counter, trips), true, top);
}

static struct value index_test(struct writer *w, enum spread most)
{
	struct value test = gen_index_test(w, most);
	if (test.reg)
		test.reg = gen_define(w, "selp.u32 #r, 0, 5, %s;", test.reg);
	return test;
}

/*
 * A loop whose trips, or whether it runs, depend on one such value and on nothing else; and then
 * all have to meet. A vote or a barrier put into that loop would wait for threads that are past it.
 */
static void lure(struct writer *w)
{
	static struct value (*const makers[])(struct writer *, enum spread) = {
		gen_disguise, gen_disguise, gen_index,	    gen_index, index_test, index_test,
		gen_load_own, gen_load_own, gen_collective, gen_load,  gen_call
	};
	enum spread most = w->scope.spread < BY_WARP && gen_one_in(w, 4) ? BY_WARP : BY_LANE;
	struct value value = { 0 };
	while (!value.reg)
		value = GEN_PICK(w, makers)(w, most);
	const char *low = gen_define(w, "and.b32 #r, %s, 7;", value.reg), *end = gen_label(w);
	if (gen_one_in(w, 2)) {
		plain_loop(w, gen_define(w, "mad.lo.s32 #r, %s, 2, 1;", low));
	} else {
		gen_jump(w, gen_define(w, "setp.lt.u32 #p, %s, %u;", low, 1 + gen_below(w, 3)),
			 true, end);
		plain_loop(w, gen_define(w, "min.u32 #r, %%n, 12;"));
	}
	gen_place(w, end);
	/* The lanes have now run for different times, so they also poll at different trips. */
	if (gen_one_in(w, 3) && gen_barrier(w) && gen_one_in(w, 2))
		return;
	if (gen_one_in(w, 2))
		plain_loop(w, "3");
	value = gen_collective(w, BY_LANE);
	if (value.reg)
		gen_mix(w, value.reg);
}

/* Sometimes for only some warps, so that the slicer has to tell warps from lanes. */
bool gen_lure(struct writer *w)
{
	enum spread outer = w->scope.spread;
	if (outer == BY_LANE || w->scope.repeats > 8 || !gen_uses(w, GEN_DISGUISES))
		return false;
	const char *end = gen_label(w);
	struct value test = { 0 };
	if (outer < BY_WARP && gen_one_in(w, 2))
		test = gen_index_test(w, BY_WARP);
	if (test.reg) {
		gen_jump(w, test.reg, gen_one_in(w, 2), end);
		w->scope.spread = GW_MAX(outer, test.spread);
	}
	lure(w);
	w->scope.spread = outer;
	gen_place(w, end);
	return true;
}
