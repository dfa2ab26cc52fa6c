/* Loops. Each ends within a known number of trips, and its body has the spread of that number. */
#include "tests/kernels/random/loop.h"

static bool plan_loop(struct writer *w, struct loop *loop)
{
	static const uint32_t lengths[] = { 3, 3, 7, 7, 15, 31, 63 };
	uint32_t most = GEN_PICK(w, lengths);
	while (most * w->scope.repeats > w->most_repeats)
		most /= 2;
	*loop = (struct loop){ .outer = w->scope, .most_trips = most, .top = gen_label(w) };
	loop->next.label = gen_label(w);
	loop->end.label = gen_label(w);
	return most > 1;
}

static void enter(struct writer *w, struct loop *loop)
{
	loop->spread = GW_MAX(loop->spread, w->scope.spread);
	loop->end = (struct target){ loop->end.label, loop->spread, w->scope.targets };
	loop->next = (struct target){ loop->next.label, loop->spread, &loop->end };
	w->scope.spread = loop->spread;
	w->scope.targets = &loop->next;
	w->scope.repeats *= loop->most_trips;
	w->scope.keeps_warps = true;
}

/* Sometimes with a way in that misses the top. */
static const char *side_door(struct writer *w, const struct loop *loop)
{
	if (!gen_one_in(w, 3) || !gen_uses(w, GEN_IRREDUCIBLE))
		return NULL;
	const char *label = gen_label(w);
	gen_jump(w, gen_condition(w, loop->spread).reg, true, label);
	return label;
}

static void write_body(struct writer *w, const struct loop *loop, const char *door)
{
	gen_block(w, loop->spread);
	if (door) {
		gen_place(w, door);
		gen_block(w, loop->spread);
	}
	gen_place(w, loop->next.label);
}

static void go_round(struct writer *w, const struct loop *loop, const char *test, bool if_true)
{
	if (gen_one_in(w, 6) && gen_uses(w, GEN_TABLES)) {
		const char *table = gen_label(w);
		gen_emit(w, "%s: .branchtargets %s, %s;", table, loop->end.label, loop->top);
		gen_emit(w, "brx.idx %s, %s;",
			 gen_define(w, "selp.u32 #r, %d, %d, %s;", if_true, !if_true, test), table);
	} else if (gen_one_in(w, 3)) {
		gen_jump(w, test, !if_true, loop->end.label);
		gen_emit(w, "bra.uni %s;", loop->top);
	} else {
		gen_jump(w, test, if_true, loop->top);
	}
}

static void latch(struct writer *w, const struct loop *loop, bool tests, bool steps)
{
	const char *tested = loop->counter.reg, *test = NULL;
	bool repeats_if = true;
	if (tests && loop_has(loop, TESTS_EARLY))
		test = loop_compare(w, loop, tested, &repeats_if);
	else if (tests && loop_has(loop, TESTS_OLD_VALUE))
		tested = loop_copy(w, loop, tested);
	if (steps)
		loop_step(w, loop);
	if (!tests) {
		gen_emit(w, "bra.uni %s;", loop->top);
		return;
	}
	test = test ? test : loop_compare(w, loop, tested, &repeats_if);
	if (loop_has(loop, TEST_IS_USED))
		gen_emit(w, "@%s add.s32 %%sum, %%sum, 3;", test);
	go_round(w, loop, test, repeats_if);
}

/* Threads that part ways here each go round by a latch of their own, after as many trips. */
static void two_latches(struct writer *w, const struct loop *loop, bool tests, bool steps)
{
	struct value test = gen_condition(w, gen_spread(w));
	const char *other = gen_label(w), *last = gen_label(w);
	struct gw_random same = w->random;
	gen_jump(w, test.reg, true, other);
	latch(w, loop, tests, steps);
	gen_emit(w, "bra.uni %s;", last);
	gen_place(w, other);
	w->scope.targets = NULL;
	gen_block(w, test.spread);
	struct gw_random later = w->random;
	w->random = same;
	latch(w, loop, tests, steps);
	w->random = later;
	gen_place(w, last);
}

static const char *narrow_counter(struct writer *w, const struct loop *loop)
{
	return loop->bits == 32 ? loop->counter.reg
				: gen_define(w, "cvt.u32.u64 #r, %s;", loop->counter.reg);
}

bool gen_counted_loop(struct writer *w)
{
	struct loop loop;
	if (!plan_loop(w, &loop))
		return false;
	loop_choose_count(w, &loop);
	bool repeats_if, tests_first = gen_one_in(w, 5), steps_first = loop_has(&loop, STEPS_FIRST);
	if (!tests_first && gen_one_in(w, 2)) {
		const char *test = loop_compare(w, &loop, loop.counter.reg, &repeats_if);
		gen_jump(w, test, !repeats_if, loop.end.label);
	}
	enter(w, &loop);
	const char *door = loop.bits == 32 ? side_door(w, &loop) : NULL;
	gen_place(w, loop.top);
	if (tests_first) {
		const char *test = loop_compare(w, &loop, loop.counter.reg, &repeats_if);
		gen_jump(w, test, !repeats_if, loop.end.label);
	}
	if (steps_first)
		loop_step(w, &loop);
	if (!gen_one_in(w, 4))
		w->scope.counter = (struct value){ narrow_counter(w, &loop), loop.counter.spread };
	write_body(w, &loop, door);
	loop_meddle(w, &loop);
	if (gen_one_in(w, 5) && gen_uses(w, GEN_JUMPS))
		two_latches(w, &loop, !tests_first, !steps_first);
	else
		latch(w, &loop, !tests_first, !steps_first);
	gen_place(w, loop.end.label);
	w->scope = loop.outer;
	if (gen_one_in(w, 2))
		gen_keep(w, (struct value){ narrow_counter(w, &loop), loop.counter.spread });
	return true;
}

bool gen_sweep_loop(struct writer *w)
{
	struct loop loop;
	if (!plan_loop(w, &loop) || !gen_uses(w, GEN_SWEEPS))
		return false;
	struct sweep sweep = gen_sweep(w, loop.most_trips);
	loop.spread = sweep.spread;
	enter(w, &loop);
	gen_place(w, loop.top);
	w->scope.counter = (struct value){ sweep.counter, BY_LANE };
	write_body(w, &loop, NULL);
	gen_emit(w, "add.s32 %s, %s, %s;", sweep.counter, sweep.counter, sweep.stride);
	const char *type = gen_word(w, "s32|u32");
	go_round(w, &loop,
		 gen_define(w, "setp.lt.%s #p, %s, %u;", type, sweep.counter, sweep.bound), true);
	gen_place(w, loop.end.label);
	w->scope = loop.outer;
	return true;
}

/* With next to nothing inside, which is where a slicer works hardest to keep its polls out. */
bool gen_tight_loops(struct writer *w)
{
	int statements_left = w->statements_left;
	if (w->scope.repeats > 4 || !gen_has(w, GEN_ODD_LOOPS))
		return false;
	w->statements_left = 0;
	for (int i = 0; i < 4; i++) {
		bool was_muted = gen_begin_part(w);
		gen_counted_loop(w);
		w->muted = was_muted;
	}
	w->statements_left = statements_left;
	return true;
}

/* It shifts its fuel away. A vote or a barrier can keep those who have none going with the rest. */
bool gen_data_loop(struct writer *w)
{
	struct loop loop;
	if (!plan_loop(w, &loop) || !gen_uses(w, GEN_DATA_LOOPS))
		return false;
	bool block_votes = w->scope.spread == BY_BLOCK && gen_one_in(w, 2) &&
			   gen_has(w, GEN_REDUCTIONS) && gen_may_sync(w);
	bool warp_votes = !block_votes && w->scope.spread <= BY_WARP && gen_one_in(w, 2) &&
			  gen_has(w, GEN_COLLECTIVES) && gen_may_sync(w);
	struct value from = gen_value(w, block_votes || warp_votes ? BY_LANE : gen_spread(w));
	loop.most_trips = GW_MIN(loop.most_trips, 31);
	loop.spread = block_votes ? BY_BLOCK : warp_votes ? BY_WARP : from.spread;
	const char *fuel = gen_define(w, "mul.lo.u32 #r, %s, 0x9e3779b9;", from.reg);
	gen_emit(w, "shr.u32 %s, %s, %u;", fuel, fuel, 32 - loop.most_trips);
	enter(w, &loop);
	const char *door = side_door(w, &loop);
	gen_place(w, loop.top);
	w->scope.counter = (struct value){ fuel, GW_MAX(loop.spread, from.spread) };
	write_body(w, &loop, door);
	gen_emit(w, "shr.u32 %s, %s, %s;", fuel, fuel,
		 gen_define(w, "add.s32 #r, %s, 1;", gen_define(w, "and.b32 #r, %s, 1;", fuel)));
	const char *test = gen_define(w, "setp.ne.u32 #p, %s, 0;", fuel);
	if (block_votes && gen_uses(w, GEN_REDUCTIONS))
		test = gen_define(w, "bar.red.or.pred #p, 0, %s;", test);
	else if (warp_votes && gen_uses(w, GEN_COLLECTIVES))
		test = gen_define(w, "vote.sync.any.pred #p, %s, -1;", test);
	go_round(w, &loop, test, true);
	gen_place(w, loop.end.label);
	w->scope = loop.outer;
	return true;
}
