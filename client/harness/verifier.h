/*
 * verifier.h: what verify.c and verdict.c share.
 *
 * The reference is the rewrite's unsliced entry, since its arithmetic is the workers'. A buffer
 * that any run leaves different is a suspect, and is our fault unless the untouched PTX, shaken
 * but never preempted, also leaves it different from one run to another.
 *
 * Steps return 0, CONCLUDED, or a negative errno value with `error` set.
 */
#ifndef GW_HARNESS_VERIFIER_H
#define GW_HARNESS_VERIFIER_H

#include "client/harness/forcer.h"
#include "client/harness/shake.h"
#include "client/harness/trial.h"
#include "client/harness/verify.h"

enum {
	SHAKES = 8,	      /* rounds, to try every kind */
	CONCLUDED = 1,	      /* there is a verdict, and no more to do */
	SHORT_TICKS = 2000000 /* a launch under this is cheap to run many more times */
};

struct suspect {
	struct gw_difference difference;
	uint32_t seed;
	bool explained;
};

struct verifier {
	const struct gw_verify_options *options;
	struct gw_verification *out;
	struct gw_error *error;

	struct gw_trial trial;
	struct gw_ptx_module *parsed;
	struct gw_excuses excuses;
	struct gw_gpu eager_gpu;
	struct gw_build rewrite, eager, untouched, first_shaken;
	struct gw_snapshot reference, latest, kept;
	struct suspect *suspects; /* for each region */
	uint64_t span;		  /* ticks, of the reference */
	char *shaken_ptx;	  /* while that is being run */
	bool littered;		  /* in a run that explained a suspect */
	struct gw_forcer forcer;
};

#define conclude(v, what, ...) \
	((v)->out->verdict = (what), gw_fail(&(v)->out->reason, CONCLUDED, __VA_ARGS__))

static inline struct suspect examine(const struct verifier *v, size_t region, uint32_t seed)
{
	return (struct suspect){ gw_trial_compare(&v->trial, region, &v->reference, &v->latest),
				 .seed = seed };
}

static inline uint64_t count_preemptions(const struct verifier *v)
{
	const uint64_t *each = v->out->preemptions;
	return each[GW_DRAIN] + each[GW_FLUSH] + each[GW_SWITCH];
}

static inline uint32_t count_shakes(const struct verifier *v)
{
	return v->span < SHORT_TICKS ? 3 * SHAKES : SHAKES;
}

/* Of the user's files, rewritten; or of `untouched` as it is, if that is not NULL. */
int gw_verifier_build(struct verifier *v, struct gw_build *build, const struct gw_gpu *gpu,
		      const struct gw_ptx_text *untouched, size_t count);

/* Unsliced if the seed is 0. Concludes if the run faults or hangs. */
int gw_verifier_run(struct verifier *v, const struct gw_build *build, uint32_t seed,
		    struct gw_snapshot *snapshot);

void gw_verifier_describe(const struct verifier *v, size_t region, struct suspect suspect,
			  struct gw_mismatch *mismatch);

/* Runs the untouched PTX in another order. The first round's results replace the reference. */
int gw_verifier_shake(struct verifier *v, uint32_t round);

/* After the preempted runs. Returns 0 if they were identical. */
int gw_verifier_judge(struct verifier *v);

#endif
