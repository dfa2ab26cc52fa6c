/* trial.h: random kernels, each run untouched and then preempted, in a process apart. */
#ifndef GW_TESTS_RANDOM_TRIAL_H
#define GW_TESTS_RANDOM_TRIAL_H

#include "tests/kernels/random/kernel.h"

enum trial_stage {
	TRIAL_UNTOUCHED, /* a failure here is the generator's or softgpu's */
	TRIAL_REWRITE,
	TRIAL_DIRECT,
	TRIAL_PREEMPTED,
	TRIAL_PASSED
};

struct trial {
	enum trial_stage stage; /* how far it got */
	uint64_t features;
	enum gw_class class;
	uint64_t evicted[GW_TECHNIQUES];
};

struct trials {
	uint64_t first_seed;
	uint32_t count;
	const struct gen_cuts *cuts; /* or NULL */
	bool quiet;
};

/*
 * Stops at the first that fails, by a crash, a hang or an assertion, and prints why. Fills in that
 * one's result too, and returns how many passed before it.
 */
uint32_t trials_run(struct trials trials, struct trial *results);

#endif
