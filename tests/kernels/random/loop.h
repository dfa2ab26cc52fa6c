/* loop.h: a loop that is being written. */
#ifndef GW_TESTS_RANDOM_LOOP_H
#define GW_TESTS_RANDOM_LOOP_H

#include "tests/kernels/random/writer.h"

enum relation {
	BEFORE, /* the bound, in the direction of travel */
	UP_TO,
	UNEQUAL,
	UNTIL_WRAPPED /* as in for (unsigned i = n; i <= n; i--) */
};

/* What sets a loop apart from the usual. It has few, or one would hide another from the slicer. */
enum quirk {
	NEAR_A_LIMIT,
	WRAPS,
	OWN_STRIDES,
	UNEVEN_BOUND,
	BOUND_FIRST,
	TESTS_A_COPY,
	TESTS_A_SUM,
	TESTS_EARLY,
	TESTS_OLD_VALUE,
	TEST_IS_USED,
	UNSIGNED_NAMES,
	STEPS_FIRST,
	STEPS_BY_COPY,
	STRIDE_FIRST,
	SUBTRACTS,
	SKIPS,
	BOUND_MOVES,
	QUIRKS
};

struct loop {
	struct scope outer;
	struct target next, end;
	const char *top;
	enum spread spread;
	uint32_t most_trips;

	uint32_t quirks;
	int bits;
	char family, kind; /* 's' or 'u'; and 'r' or 'd', for gen_define() */
	bool down, at_least_once;
	enum relation relation;
	struct value counter;
	const char *stride, *bound;
	uint64_t most_stride;
};

static inline bool loop_has(const struct loop *loop, enum quirk quirk)
{
	return loop->quirks >> quirk & 1;
}

/* counters.c */
void loop_choose_count(struct writer *w, struct loop *loop);
const char *loop_copy(struct writer *w, const struct loop *loop, const char *operand);
void loop_step(struct writer *w, const struct loop *loop);
void loop_meddle(struct writer *w, const struct loop *loop);
const char *loop_compare(struct writer *w, const struct loop *loop, const char *counter,
			 bool *repeats_if);

#endif
