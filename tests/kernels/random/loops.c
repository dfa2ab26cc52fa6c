/* Loops. Each ends within a known number of trips, and its body has the spread of that number. */
#include <inttypes.h>

#include "tests/kernels/random/writer.h"

enum relation {
	BEFORE, /* the bound, in the direction of travel */
	UP_TO,
	UNEQUAL,
	UNTIL_WRAPPED /* as in for (unsigned i = n; i <= n; i--) */
};

enum {
	LONGEST_STRIDE = 1 << 17,
	MOST_OFFSET = 63
};

struct loop {
	struct scope outer;
	struct target next, end;
	const char *top;
	enum spread spread;
	uint32_t most_trips;

	bool odd; /* not as a compiler would usually have it */
	int bits;
	char family, kind; /* 's' or 'u'; and 'r' or 'd', for gen_define() */
	bool down, at_least_once;
	enum relation relation;
	struct value counter;
	const char *stride, *bound;
	uint32_t most_stride;
};

static bool sometimes(struct writer *w, const struct loop *loop, uint32_t odds)
{
	return loop->odd && gen_one_in(w, odds);
}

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

static const char *widen(struct writer *w, const struct loop *loop, const char *reg)
{
	return loop->bits == 32 ? reg : gen_define(w, "cvt.u64.u32 #d, %s;", reg);
}

static const char *small(struct writer *w, const struct loop *loop, struct value value,
			 uint32_t mask)
{
	return widen(w, loop, gen_define(w, "and.b32 #r, %s, %u;", value.reg, mask));
}

static const char *literal(struct writer *w, const struct loop *loop, uint64_t value)
{
	return gen_format(w, "%" PRId64, loop->bits == 32 ? (int32_t)value : (int64_t)value);
}

static const char *arithmetic(struct writer *w, const struct loop *loop, const char *name,
			      const char *a, const char *b)
{
	return gen_define(w, "%s.s%d #%c, %s, %s;", name, loop->bits, loop->kind, a, b);
}

static const char *copy(struct writer *w, const struct loop *loop, const char *operand)
{
	return gen_define(w, "mov.u%d #%c, %s;", loop->bits, loop->kind, operand);
}

/* Where the counter starts: often so that it only just stays in its type, or crosses a sign. */
static uint64_t choose_origin(struct writer *w, const struct loop *loop)
{
	uint64_t travel = (uint64_t)loop->most_stride * (loop->most_trips + 3) + MOST_OFFSET;
	uint64_t half = UINT64_C(1) << (loop->bits - 1), lowest = loop->family == 's' ? half : 0;
	uint64_t room = 2 * (uint64_t)loop->most_stride + MOST_OFFSET;
	uint64_t near = gen_below(w, loop->most_stride * loop->most_trips + 1);
	if (!sometimes(w, loop, 2))
		return loop->down ? travel : loop->family == 's' ? 0 : room;
	if (loop->relation == UNEQUAL)
		return gen_below(w, 2) * half + (loop->down ? near : -near);
	if (gen_one_in(w, 2))
		return lowest + half + (loop->down ? near : -near);
	return loop->down ? lowest + travel : lowest - 1 - travel;
}

static void choose_stride(struct writer *w, struct loop *loop, enum spread most)
{
	static const uint32_t strides[] = { 1, 1, 1, 1, 2, 3, 4, 32, 1000, LONGEST_STRIDE };
	loop->most_stride = GEN_PICK(w, strides);
	loop->stride =
		literal(w, loop, loop->down ? -(uint64_t)loop->most_stride : loop->most_stride);
	if (!gen_one_in(w, 3))
		return;
	struct value from = gen_value(w, most);
	const char *extra = small(w, loop, from, 7);
	loop->stride = arithmetic(w, loop, loop->down ? "sub" : "add", loop->stride, extra);
	loop->most_stride += 7;
	loop->counter.spread = from.spread;
}

/* The bound is a number of strides from the start, so threads may agree on that and not on these.
 */
static void bound_by_trips(struct writer *w, struct loop *loop, enum spread most)
{
	choose_stride(w, loop, sometimes(w, loop, 3) ? BY_LANE : most);
	uint64_t origin = choose_origin(w, loop);
	const char *start = literal(w, loop, origin), *trips;
	if (gen_one_in(w, 3)) {
		struct value offset = gen_value(w, gen_one_in(w, 2) ? BY_LANE : most);
		start = arithmetic(w, loop, "add", small(w, loop, offset, MOST_OFFSET), start);
		loop->counter.spread = GW_MAX(loop->counter.spread, offset.spread);
	}
	if (gen_one_in(w, 4)) {
		uint32_t count = 1 + gen_below(w, loop->most_trips);
		trips = gen_format(w, "%u", count);
		origin += (loop->down ? -(uint64_t)count : count) * loop->most_stride;
	} else {
		struct value count = gen_value(w, most);
		trips = small(w, loop, count, loop->most_trips);
		loop->spread = count.spread;
		if (loop->at_least_once)
			trips = arithmetic(w, loop, "max", trips, "1");
	}
	loop->counter.reg = copy(w, loop, start);
	if (*start != '%' && *trips != '%' && *loop->stride != '%')
		loop->bound = literal(w, loop, origin);
	else
		loop->bound = gen_define(w, "mad.lo.s%d #%c, %s, %s, %s;", loop->bits, loop->kind,
					 trips, loop->stride, start);
	if (loop->relation == BEFORE && sometimes(w, loop, 3)) {
		loop->bound = arithmetic(w, loop, "add", loop->bound, loop->down ? "1" : "-1");
		loop->spread = GW_MAX(loop->spread, loop->counter.spread);
	}
}

/* A grid-stride loop: one bound for all, and each thread starts at its own place. */
static void bound_for_all(struct writer *w, struct loop *loop, enum spread most)
{
	choose_stride(w, loop, most);
	struct value offset = gen_value(w, most);
	const char *origin = literal(w, loop, choose_origin(w, loop));
	const char *ahead = small(w, loop, offset, MOST_OFFSET);
	loop->counter.reg = arithmetic(w, loop, loop->down ? "sub" : "add", origin, ahead);
	loop->bound = gen_define(w, "mad.lo.s%d #%c, %s, %u, %s;", loop->bits, loop->kind,
				 loop->stride, loop->most_trips, origin);
	loop->spread = GW_MAX(loop->counter.spread, offset.spread);
}

/* The counter moves away from its bound, and ends the loop by coming round from the other side. */
static void bound_by_wrapping(struct writer *w, struct loop *loop, enum spread most)
{
	choose_stride(w, loop, most);
	struct value count = gen_value(w, most);
	uint64_t lowest = loop->family == 's' ? UINT64_C(1) << (loop->bits - 1) : 0;
	const char *trips = small(w, loop, count, loop->most_trips);
	const char *travel = arithmetic(w, loop, "mul.lo", trips, loop->stride);
	loop->bound = arithmetic(w, loop, "sub", literal(w, loop, lowest - !loop->down), travel);
	loop->counter.reg = copy(w, loop, loop->bound);
	loop->spread = GW_MAX(loop->counter.spread, count.spread);
}

/* A predicate that equals `*repeats_if` while the loop goes on. */
static const char *compare(struct writer *w, const struct loop *loop, const char *counter,
			   bool *repeats_if)
{
	static const char *const names[][6] = { { "lt", "le", "ge", "gt", "ne", "eq" },
						{ "lo", "ls", "hs", "hi", "ne", "eq" } };
	bool swapped = sometimes(w, loop, 3), wraps = loop->relation == UNTIL_WRAPPED;
	uint32_t which = loop->relation != BEFORE;
	if ((loop->down != wraps) != swapped)
		which = 3 - which;
	*repeats_if = !gen_one_in(w, 3);
	if (!*repeats_if)
		which ^= 2;
	if (loop->relation == UNEQUAL)
		which = *repeats_if ? 4 : 5;
	if (sometimes(w, loop, 5))
		counter = copy(w, loop, counter);
	return gen_define(w, "setp.%s.%c%d #p, %s, %s;",
			  names[loop->family == 'u' && sometimes(w, loop, 4)][which], loop->family,
			  loop->bits, swapped ? loop->bound : counter,
			  swapped ? counter : loop->bound);
}

static void step(struct writer *w, const struct loop *loop)
{
	const char *counter = loop->counter.reg;
	if (sometimes(w, loop, 5))
		gen_emit(w, "mov.u%d %s, %s;", loop->bits, counter,
			 arithmetic(w, loop, "add", counter, loop->stride));
	else if (sometimes(w, loop, 5))
		gen_emit(w, "add.s%d %s, %s, %s;", loop->bits, counter, loop->stride, counter);
	else if (*loop->stride == '-' && sometimes(w, loop, 2))
		gen_emit(w, "sub.s%d %s, %s, %s;", loop->bits, counter, counter, loop->stride + 1);
	else
		gen_emit(w, "add.s%d %s, %s, %s;", loop->bits, counter, counter, loop->stride);
}

/* Makes it only look counted: now and then the counter skips ahead, or the bound comes closer. */
static void meddle(struct writer *w, const struct loop *loop)
{
	if (loop->relation != BEFORE || !sometimes(w, loop, 5))
		return;
	const char *test = gen_condition(w, loop->spread).reg, *counter = loop->counter.reg;
	if (*loop->bound == '%' && gen_one_in(w, 2))
		gen_emit(w, "@%s mov.u%d %s, %s;", test, loop->bits, loop->bound, counter);
	else
		gen_emit(w, "@%s add.s%d %s, %s, %s;", test, loop->bits, counter, counter,
			 loop->stride);
}

static void latch(struct writer *w, const struct loop *loop, bool tests, bool steps)
{
	const char *tested = loop->counter.reg, *test = NULL;
	bool repeats_if = true, early = tests && steps && sometimes(w, loop, 4);
	if (early && gen_one_in(w, 2))
		test = compare(w, loop, tested, &repeats_if);
	else if (early)
		tested = copy(w, loop, tested);
	if (steps)
		step(w, loop);
	if (!tests) {
		gen_emit(w, "bra.uni %s;", loop->top);
		return;
	}
	test = test ? test : compare(w, loop, tested, &repeats_if);
	if (sometimes(w, loop, 6))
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

static void choose_count(struct writer *w, struct loop *loop)
{
	enum spread most = gen_spread(w);
	loop->odd = gen_one_in(w, 2) && gen_uses(w, GEN_ODD_LOOPS);
	loop->bits = gen_one_in(w, 4) ? 64 : 32;
	loop->kind = loop->bits == 64 ? 'd' : 'r';
	loop->family = *gen_word(w, "s|u");
	loop->down = gen_one_in(w, 3);
	loop->relation = gen_one_in(w, 3) ? BEFORE : gen_below(w, UNTIL_WRAPPED + loop->odd);
	loop->at_least_once = loop->relation == UNEQUAL;
	if (loop->relation == UNTIL_WRAPPED)
		bound_by_wrapping(w, loop, most);
	else if (loop->relation != UNEQUAL && gen_one_in(w, 3))
		bound_for_all(w, loop, most);
	else
		bound_by_trips(w, loop, most);
	loop->spread = GW_MAX(loop->spread, w->scope.spread);
	loop->counter.spread = GW_MAX(loop->counter.spread, loop->spread);
}

bool gen_counted_loop(struct writer *w)
{
	struct loop loop;
	if (!plan_loop(w, &loop))
		return false;
	choose_count(w, &loop);
	bool repeats_if, tests_first = gen_one_in(w, 4), steps_first = sometimes(w, &loop, 4);
	if (!tests_first && gen_one_in(w, 2)) {
		const char *test = compare(w, &loop, loop.counter.reg, &repeats_if);
		gen_jump(w, test, !repeats_if, loop.end.label);
	}
	const char *door = loop.bits == 32 ? side_door(w, &loop) : NULL;
	enter(w, &loop);
	gen_place(w, loop.top);
	if (tests_first) {
		const char *test = compare(w, &loop, loop.counter.reg, &repeats_if);
		gen_jump(w, test, !repeats_if, loop.end.label);
	}
	if (steps_first)
		step(w, &loop);
	if (!gen_one_in(w, 4))
		w->scope.counter = (struct value){ narrow_counter(w, &loop), loop.counter.spread };
	write_body(w, &loop, door);
	meddle(w, &loop);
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
	const char *door = side_door(w, &loop);
	enter(w, &loop);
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
