/* Whose fault a difference is, by the evidence of shaken runs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/harness/verifier.h"
#include "kernels/softgpu/softgpu.h"

const char *gw_verdict_name(enum gw_verdict verdict)
{
	static const char *const names[] = { "identical", "inconclusive", "order-dependent",
					     "kernel-fault", "rewrite-fault" };
	return names[verdict];
}

void gw_verifier_describe(const struct verifier *v, size_t region, struct suspect suspect,
			  struct gw_mismatch *mismatch)
{
	*mismatch = (struct gw_mismatch){ .offset = suspect.difference.first,
					  .bytes = suspect.difference.bytes,
					  .seed = suspect.seed };
	snprintf(mismatch->buffer, sizeof(mismatch->buffer), "%s", v->trial.regions[region].name);
}

/* The first suspect, or the first that is not explained; or SIZE_MAX. */
static size_t find_suspect(const struct verifier *v, bool unexplained)
{
	size_t found = SIZE_MAX;
	for (size_t i = 0; i < v->trial.region_count; i++) {
		const struct suspect *suspect = &v->suspects[i];
		if (suspect->difference.bytes && !(unexplained && suspect->explained) &&
		    (found == SIZE_MAX || suspect->seed < v->suspects[found].seed))
			found = i;
	}
	return found;
}

/*
 * Delays are up to several times a block's life, so that any resident block can overtake another.
 */
static struct gw_shake choose_shake(const struct verifier *v, uint32_t round)
{
	const struct gw_launch *launch = &v->rewrite.launch;
	uint32_t holds = gw_forcer_holds(v->options->gpu, launch, GW_ENTRY_DIRECT);
	uint64_t life = v->span / gw_divide_up(launch->blocks, holds) + 1000;
	uint64_t lives = round % 4 < 2 ? 2 : 8;
	uint64_t tick_ns = v->options->stepped ? GW_SOFTGPU_STEP_NS : GW_FORCER_TICK_NS;
	return (struct gw_shake){
		.salt = (uint32_t)gw_random_next(&(struct gw_random){ round }),
		.delay_ns = round ? (uint32_t)GW_MIN(lives * life * tick_ns, INT32_MAX) : 0,
		.backwards = round % 2 && v->out->class == GW_SLICED,
		.litter = round % SHAKES >= SHAKES - 2,
	};
}

/* Shaken runs are compared only with each other, as a GPU may give them other arithmetic. */
int gw_verifier_shake(struct verifier *v, uint32_t round)
{
	struct gw_shake shake = choose_shake(v, round);
	char *ptx = gw_shake(v->parsed, v->rewrite.launch.kernel->sliced->name, shake);
	if (!ptx)
		return gw_fail_memory(v->error);
	v->shaken_ptx = ptx;
	struct gw_build later = { 0 }, *shaken = round ? &later : &v->first_shaken;
	int result =
		gw_verifier_build(v, shaken, v->options->gpu,
				  &(struct gw_ptx_text){ "the shaken PTX", ptx, strlen(ptx) }, 1);
	if (!result)
		result = gw_verifier_run(v, shaken, 0, round ? &v->latest : &v->reference);
	for (size_t i = 0; i < v->trial.region_count && round && !result; i++) {
		struct suspect *suspect = &v->suspects[i];
		if (!suspect->difference.bytes || suspect->explained)
			continue;
		suspect->explained = examine(v, i, 0).difference.bytes;
		v->littered |= suspect->explained && shake.litter;
	}
	gw_build_free(&later);
	v->shaken_ptx = NULL;
	free(ptx);
	return result;
}

static int judge_difference(struct verifier *v)
{
	uint32_t rounds = count_shakes(v);
	for (uint32_t round = 0; round < rounds && find_suspect(v, true) != SIZE_MAX; round++) {
		int result = gw_verifier_shake(v, round);
		if (result)
			return result;
	}
	size_t ours = find_suspect(v, true),
	       region = ours == SIZE_MAX ? find_suspect(v, false) : ours;
	const char *name = v->trial.regions[region].name;
	gw_verifier_describe(v, region, v->suspects[region], &v->out->mismatch);
	const char *other = v->littered ? "memory that the kernel never wrote" : v->excuses.clock;
	if (ours == SIZE_MAX)
		return conclude(v, GW_ORDER_DEPENDENT,
				"%.200s also differs between runs of the untouched PTX with no "
				"preemption, so it depends on the order in which threads run%s%s",
				name, other ? " or on " : "", other ? other : "");
	if (v->excuses.clock)
		return conclude(v, GW_INCONCLUSIVE,
				"%.200s differs, but the kernel reads %s, which preemption changes",
				name, v->excuses.clock);
	return conclude(v, GW_REWRITE_FAULT,
			"%.200s differs %s, though the untouched PTX gave the same in %u orders: "
			"this looks like a fault of giveway's",
			name, v->suspects[region].seed ? "after preemption" : "in the rewrite",
			rounds);
}

int gw_verifier_judge(struct verifier *v)
{
	const struct gw_launch *launch = &v->rewrite.launch;
	if (find_suspect(v, false) != SIZE_MAX)
		return judge_difference(v);
	if (count_preemptions(v))
		return 0;
	const char *why = "it ended before any order was heard; try more blocks, or longer ones";
	if (!v->out->runs)
		why = "at this shape it runs whole";
	else if (launch->blocks == 1 && !launch->can[GW_SWITCH])
		why = "it can only drain, and has one block";
	else if (v->out->class == GW_GUARDED)
		why = "its blocks wait for later ones, so all of them have to run at once";
	return conclude(v, GW_INCONCLUSIVE, "no preemption happened: %s", why);
}
