/* A counted loop's counter: its type, stride and bound, and how it is stepped and tested. */
#include <inttypes.h>

#include "tests/kernels/random/loop.h"

enum {
	MOST_OFFSET = 63
};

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

const char *loop_copy(struct writer *w, const struct loop *loop, const char *operand)
{
	return gen_define(w, "mov.u%d #%c, %s;", loop->bits, loop->kind, operand);
}

/* Where the counter starts: often so that it only just stays in its type, or crosses a sign. */
static uint64_t choose_origin(struct writer *w, const struct loop *loop)
{
	uint64_t travel = loop->most_stride * (loop->most_trips + 3) + MOST_OFFSET;
	uint64_t half = UINT64_C(1) << (loop->bits - 1), lowest = loop->family == 's' ? half : 0;
	uint64_t room = 2 * loop->most_stride + MOST_OFFSET;
	uint64_t near = gw_random_next(&w->random) % (loop->most_stride * loop->most_trips + 1);
	if (!loop_has(loop, NEAR_A_LIMIT))
		return loop->down ? travel : loop->family == 's' ? 0 : room;
	if (loop->relation == UNEQUAL)
		return gen_below(w, 2) * half + (loop->down ? near : -near);
	if (gen_one_in(w, 2))
		return lowest + half + (loop->down ? near : -near);
	return loop->down ? lowest + travel : lowest - 1 - travel;
}

static void choose_stride(struct writer *w, struct loop *loop, enum spread most)
{
	static const uint32_t strides[] = { 1, 1, 1, 1, 2, 3, 4, 32, 1000, 1 << 16, 1 << 24 };
	loop->most_stride = GEN_PICK(w, strides);
	if (loop->bits == 64 && gen_one_in(w, 4))
		loop->most_stride <<= 32;
	loop->stride = literal(w, loop, loop->down ? -loop->most_stride : loop->most_stride);
	if (!gen_one_in(w, 4) && !loop_has(loop, OWN_STRIDES))
		return;
	struct value from = gen_value(w, most);
	const char *extra = small(w, loop, from, 7);
	loop->stride = arithmetic(w, loop, loop->down ? "sub" : "add", loop->stride, extra);
	loop->most_stride += 7;
	loop->counter.spread = from.spread;
}

/*
 * The bound is a number of strides from the start, so threads may agree on that and not on these.
 */
static void bound_by_trips(struct writer *w, struct loop *loop, enum spread most)
{
	choose_stride(w, loop, loop_has(loop, OWN_STRIDES) ? BY_LANE : most);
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
	loop->counter.reg = loop_copy(w, loop, start);
	if (*start != '%' && *trips != '%' && *loop->stride != '%')
		loop->bound = literal(w, loop, origin);
	else
		loop->bound = gen_define(w, "mad.lo.s%d #%c, %s, %s, %s;", loop->bits, loop->kind,
					 trips, loop->stride, start);
	if (loop->relation == BEFORE && loop_has(loop, UNEVEN_BOUND)) {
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
	loop->counter.reg = loop_copy(w, loop, loop->bound);
	loop->spread = GW_MAX(loop->counter.spread, count.spread);
}

/* A predicate that equals `*repeats_if` while the loop goes on. */
const char *loop_compare(struct writer *w, const struct loop *loop, const char *counter,
			 bool *repeats_if)
{
	static const char *const names[][6] = { { "lt", "le", "ge", "gt", "ne", "eq" },
						{ "lo", "ls", "hs", "hi", "ne", "eq" } };
	bool swapped = loop_has(loop, BOUND_FIRST), wraps = loop->relation == UNTIL_WRAPPED;
	uint32_t which = loop->relation != BEFORE;
	if ((loop->down != wraps) != swapped)
		which = 3 - which;
	*repeats_if = !gen_one_in(w, 3);
	if (!*repeats_if)
		which ^= 2;
	if (loop->relation == UNEQUAL)
		which = *repeats_if ? 4 : 5;
	if (loop_has(loop, TESTS_A_SUM) && loop->relation <= UP_TO)
		counter = arithmetic(w, loop, "add", counter, loop->stride);
	if (loop_has(loop, TESTS_A_COPY))
		counter = loop_copy(w, loop, counter);
	return gen_define(w, "setp.%s.%c%d #p, %s, %s;",
			  names[loop->family == 'u' && loop_has(loop, UNSIGNED_NAMES)][which],
			  loop->family, loop->bits, swapped ? loop->bound : counter,
			  swapped ? counter : loop->bound);
}

void loop_step(struct writer *w, const struct loop *loop)
{
	const char *counter = loop->counter.reg;
	if (loop_has(loop, STEPS_BY_COPY))
		gen_emit(w, "mov.u%d %s, %s;", loop->bits, counter,
			 arithmetic(w, loop, "add", counter, loop->stride));
	else if (loop_has(loop, STRIDE_FIRST))
		gen_emit(w, "add.s%d %s, %s, %s;", loop->bits, counter, loop->stride, counter);
	else if (*loop->stride == '-' && loop_has(loop, SUBTRACTS))
		gen_emit(w, "sub.s%d %s, %s, %s;", loop->bits, counter, counter, loop->stride + 1);
	else
		gen_emit(w, "add.s%d %s, %s, %s;", loop->bits, counter, counter, loop->stride);
}

/* Makes it only look counted: now and then the counter skips ahead, or the bound comes closer. */
void loop_meddle(struct writer *w, const struct loop *loop)
{
	if (loop->relation != BEFORE || !(loop_has(loop, SKIPS) || loop_has(loop, BOUND_MOVES)))
		return;
	const char *test = gen_condition(w, loop->spread).reg, *counter = loop->counter.reg;
	if (*loop->bound == '%' && loop_has(loop, BOUND_MOVES))
		gen_emit(w, "@%s mov.u%d %s, %s;", test, loop->bits, loop->bound, counter);
	else
		gen_emit(w, "@%s add.s%d %s, %s, %s;", test, loop->bits, counter, counter,
			 loop->stride);
}

void loop_choose_count(struct writer *w, struct loop *loop)
{
	enum spread most = gen_spread(w);
	for (uint32_t count = gen_below(w, 4); count && gen_uses(w, GEN_ODD_LOOPS); count /= 2)
		loop->quirks |= 1U << gen_below(w, QUIRKS);
	loop->bits = gen_one_in(w, 4) ? 64 : 32;
	loop->kind = loop->bits == 64 ? 'd' : 'r';
	loop->family = *gen_word(w, "s|u");
	loop->down = gen_one_in(w, 3) || loop_has(loop, SUBTRACTS);
	loop->relation = gen_one_in(w, 3) ? BEFORE : gen_below(w, UNTIL_WRAPPED);
	if (loop_has(loop, SKIPS) || loop_has(loop, BOUND_MOVES) || loop_has(loop, UNEVEN_BOUND))
		loop->relation = BEFORE;
	if (loop_has(loop, WRAPS))
		loop->relation = UNTIL_WRAPPED;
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
