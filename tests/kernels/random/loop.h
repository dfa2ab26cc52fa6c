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

static inline bool sometimes(struct writer *w, const struct loop *loop, uint32_t odds)
{
	return loop->odd && gen_one_in(w, odds);
}

/* counters.c */
void loop_choose_count(struct writer *w, struct loop *loop);
const char *loop_copy(struct writer *w, const struct loop *loop, const char *operand);
void loop_step(struct writer *w, const struct loop *loop);
void loop_meddle(struct writer *w, const struct loop *loop);
const char *loop_compare(struct writer *w, const struct loop *loop, const char *counter,
			 bool *repeats_if);

#endif
