/* trial.h: one random kernel, run untouched and then preempted, in a process of its own. */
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
	enum gw_class class;
	uint64_t evicted[GW_TECHNIQUES];
};

/* A crash, a hang and a failed assertion all end only the trial. It says why, unless `quiet`. */
struct trial trial_run(const struct gen_kernel *kernel, uint64_t seed, bool quiet);

#endif
