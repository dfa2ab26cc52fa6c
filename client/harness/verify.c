/*
 * The reference is the rewrite's unsliced entry, since its arithmetic is the workers'. A buffer
 * that any run leaves different is a suspect, and is our fault unless the untouched PTX, shaken
 * but never preempted, also leaves it different from one run to another.
 */
#include "client/harness/verify.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/harness/forcer.h"
#include "client/harness/shake.h"
#include "client/harness/trial.h"
#include "kernels/softgpu/softgpu.h"

enum {
	SHORT_TICKS = 2000000, /* a launch under this is cheap to run many more times */
	EAGER_RUNS = 12,
	SHAKES = 8,
	SHAKES_IF_SHORT = 24,
	CONCLUDED = 1, /* a step's result, when there is a verdict and no more to do */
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
	bool littered;		  /* in a run that explained a suspect */
	struct gw_forcer forcer;
};

const char *gw_verdict_name(enum gw_verdict verdict)
{
	static const char *const names[] = { "identical", "inconclusive", "order-dependent",
					     "kernel-fault", "rewrite-fault" };
	return names[verdict];
}

#define conclude(v, what, ...) \
	((v)->out->verdict = (what), gw_fail(&(v)->out->reason, CONCLUDED, __VA_ARGS__))

static int build(struct verifier *v, struct gw_build *build, const struct gw_gpu *gpu,
		 const struct gw_ptx_text *untouched, size_t count)
{
	const struct gw_files *files = v->options->files;
	struct gw_device *device = v->options->device;
	int result = untouched ? gw_program_compile_untouched(device, gpu, untouched, count,
							      &build->program, v->error)
			       : gw_program_compile(device, gpu, files->items, files->count,
						    &build->program, v->error);
	return result ? result : gw_trial_add(&v->trial, build, v->error);
}

static int blame(struct verifier *v, const struct gw_build *build, uint32_t seed)
{
	struct gw_error *error = &v->forcer.error;
	if (v->forcer.result != -ENOTRECOVERABLE && v->forcer.result != -ETIME)
		return gw_fail(v->error, v->forcer.result, "%s", error->text);
	v->out->hung = v->forcer.result == -ETIME;
	v->out->mismatch.seed = seed;
	gw_program_trace_lines(build->program, error);
	if (build->launch.kernel->sliced->class != GW_OPAQUE)
		return conclude(v, GW_REWRITE_FAULT,
				"the untouched PTX runs, but not giveway's rewrite: %s",
				error->text);
	return conclude(v, GW_KERNEL_FAULT, "the untouched kernel faults%s: %s",
			v->suspects ? " when its threads run in another order" : "", error->text);
}

static uint64_t contexts_needed(const struct gw_gpu *gpu, const struct gw_launch *launch)
{
	uint64_t most = GW_MAX(gw_forcer_holds(gpu, launch, GW_ENTRY_WORKER),
			       gw_forcer_holds(gpu, launch, GW_ENTRY_RESUME));
	return GW_MIN(most, launch->blocks) *
	       gw_round_up(launch->context_bytes + 1, GW_CONTEXT_UNIT);
}

/* Unsliced if the seed is 0. */
static int run(struct verifier *v, const struct gw_build *build, uint32_t seed,
	       struct gw_snapshot *snapshot)
{
	const struct gw_verify_options *options = v->options;
	struct gw_forcer_options how = { options->device, options->gpu, options->stepped, seed,
					 seed ? contexts_needed(options->gpu, &build->launch)
					      : GW_CONTEXT_UNIT };
	int result = gw_trial_reset(&v->trial, build, v->error);
	if (result)
		return result;
	if (gw_forcer_open(&v->forcer, how) == 0) {
		if (seed)
			gw_forcer_harass(&v->forcer, &build->launch, v->span, v->out->preemptions);
		else if (build == &v->rewrite)
			v->span = gw_forcer_direct(&v->forcer, &build->launch);
		else
			gw_forcer_direct(&v->forcer, &build->launch);
	}
	gw_forcer_close(&v->forcer);
	return v->forcer.result ? blame(v, build, seed)
				: gw_trial_read(&v->trial, build, snapshot, v->error);
}

static void describe(const struct verifier *v, size_t region, struct suspect suspect,
		     struct gw_mismatch *mismatch)
{
	*mismatch = (struct gw_mismatch){ .offset = suspect.difference.first,
					  .bytes = suspect.difference.bytes,
					  .seed = suspect.seed };
	snprintf(mismatch->buffer, sizeof(mismatch->buffer), "%s", v->trial.regions[region].name);
}

static struct suspect examine(const struct verifier *v, size_t region, uint32_t seed)
{
	return (struct suspect){ gw_trial_compare(&v->trial, region, &v->reference, &v->latest),
				 .seed = seed };
}

/* A GPU fuses and approximates as it likes, but softgpu does only what the text says. */
static int run_unsliced(struct verifier *v)
{
	const struct gw_files *files = v->options->files;
	int result;
	if ((result = gw_ptx_link(files->items, files->count, &v->parsed, v->error)) ||
	    (result = build(v, &v->untouched, v->options->gpu, files->items, files->count)) ||
	    (result = run(v, &v->untouched, 0, &v->latest)) ||
	    (result = run(v, &v->rewrite, 0, &v->reference)))
		return result;
	v->out->ran_untouched = true;
	v->excuses = gw_find_excuses(v->parsed, v->rewrite.launch.kernel->sliced->name);
	if (!(v->suspects = calloc(v->trial.region_count + 1, sizeof(*v->suspects))))
		return gw_fail_memory(v->error);
	for (size_t i = 0; i < v->trial.region_count; i++) {
		struct suspect suspect = examine(v, i, 0);
		if (suspect.difference.bytes && !v->out->untouched.bytes)
			describe(v, i, suspect, &v->out->untouched);
		if (v->options->stepped && !v->excuses.may_fuse)
			v->suspects[i] = suspect;
	}
	return 0;
}

static uint64_t count_preemptions(const struct verifier *v)
{
	const uint64_t *each = v->out->preemptions;
	return each[GW_DRAIN] + each[GW_FLUSH] + each[GW_SWITCH];
}

static int run_preempted(struct verifier *v, const struct gw_build *build)
{
	uint64_t before = count_preemptions(v);
	uint32_t seed = ++v->out->runs;
	int result = run(v, build, seed, &v->latest);
	if (result)
		return result;
	for (size_t i = 0; i < v->trial.region_count; i++)
		if (!v->suspects[i].difference.bytes)
			v->suspects[i] = examine(v, i, seed);
	if (count_preemptions(v) > before || !before) {
		struct gw_snapshot spare = v->kept;
		v->kept = v->latest;
		v->latest = spare;
	}
	return 0;
}

static bool has_untried_technique(const struct verifier *v)
{
	const struct gw_launch *launch = &v->rewrite.launch;
	for (enum gw_technique i = 0; i < GW_TECHNIQUES; i++)
		if (launch->can[i] && !v->out->preemptions[i] &&
		    (i != GW_DRAIN || launch->blocks > 1))
			return true;
	return false;
}

/* Blocks may be over before their first poll, so then try workers that poll at every chance. */
static int run_eagerly(struct verifier *v)
{
	if (v->out->class != GW_SLICED || v->span > SHORT_TICKS || !has_untried_technique(v))
		return 0;
	v->eager_gpu = *v->options->gpu;
	v->eager_gpu.polling = (struct gw_gpu_polling){ .instructions = 1 };
	int result = build(v, &v->eager, &v->eager_gpu, NULL, 0);
	if (result || !v->eager.launch.has_workers)
		return result;
	for (enum gw_technique i = 0; i < GW_TECHNIQUES; i++)
		v->eager.launch.can[i] &= v->rewrite.launch.can[i];
	uint64_t affordable = GW_MIN(EAGER_RUNS, SHORT_TICKS / (v->span + 1) + 1);
	for (uint64_t i = 0; i < affordable && !result && has_untried_technique(v); i++)
		result = run_preempted(v, &v->eager);
	return result;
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

/* Delays are up to twice a block's life, so that any resident block can overtake any other. */
static struct gw_shake choose_shake(const struct verifier *v, uint32_t round)
{
	const struct gw_launch *launch = &v->rewrite.launch;
	uint32_t holds = gw_forcer_holds(v->options->gpu, launch, GW_ENTRY_DIRECT);
	uint64_t life = v->span / gw_divide_up(launch->blocks, holds) + 1000;
	uint64_t tick_ns = v->options->stepped ? GW_SOFTGPU_STEP_NS : GW_FORCER_TICK_NS;
	return (struct gw_shake){
		.salt = (uint32_t)gw_random_next(&(struct gw_random){ round }),
		.delay_ns = round ? (uint32_t)GW_MIN(2 * life * tick_ns, INT32_MAX) : 0,
		.backwards = round % 2 && v->out->class == GW_SLICED,
		.litter = round % SHAKES >= SHAKES - 2,
	};
}

/* The first shaken run takes the reference's place, as a GPU may give it other arithmetic. */
static int run_shaken(struct verifier *v, uint32_t round)
{
	struct gw_shake shake = choose_shake(v, round);
	char *ptx = gw_shake(v->parsed, v->rewrite.launch.kernel->sliced->name, shake);
	if (!ptx)
		return gw_fail_memory(v->error);
	struct gw_build later = { 0 }, *shaken = round ? &later : &v->first_shaken;
	int result = build(v, shaken, v->options->gpu,
			   &(struct gw_ptx_text){ "the shaken PTX", ptx, strlen(ptx) }, 1);
	if (!result)
		result = run(v, shaken, 0, round ? &v->latest : &v->reference);
	for (size_t i = 0; i < v->trial.region_count && round && !result; i++) {
		struct suspect *suspect = &v->suspects[i];
		if (!suspect->difference.bytes || suspect->explained)
			continue;
		suspect->explained = examine(v, i, 0).difference.bytes;
		v->littered |= suspect->explained && shake.litter;
	}
	gw_build_free(&later);
	free(ptx);
	return result;
}

static int judge_difference(struct verifier *v)
{
	uint32_t rounds = v->span < SHORT_TICKS ? SHAKES_IF_SHORT : SHAKES;
	for (uint32_t round = 0; round < rounds && find_suspect(v, true) != SIZE_MAX; round++) {
		int result = run_shaken(v, round);
		if (result)
			return result;
	}
	size_t ours = find_suspect(v, true),
	       region = ours == SIZE_MAX ? find_suspect(v, false) : ours;
	const char *name = v->trial.regions[region].name;
	describe(v, region, v->suspects[region], &v->out->mismatch);
	if (ours == SIZE_MAX)
		return conclude(v, GW_ORDER_DEPENDENT,
				"%.200s also differs between runs of the untouched PTX with no "
				"preemption, so it depends on the order in which threads run%s",
				name,
				v->littered ? " or on memory that the kernel never wrote" : "");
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

static int judge(struct verifier *v)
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

/* Blocks that wait for each other may need more room than their workers leave. */
static bool runs_whole(const struct verifier *v)
{
	const struct gw_launch *launch = &v->rewrite.launch;
	const struct gw_gpu *gpu = v->options->gpu;
	return !launch->has_workers ||
	       (v->out->class == GW_GUARDED &&
		launch->blocks <= gw_forcer_holds(gpu, launch, GW_ENTRY_DIRECT) &&
		launch->blocks > gw_forcer_holds(gpu, launch, GW_ENTRY_WORKER));
}

static int investigate(struct verifier *v)
{
	int result = build(v, &v->rewrite, v->options->gpu, NULL, 0);
	if (result)
		return result;
	const struct gw_sliced_kernel *kernel = v->rewrite.launch.kernel->sliced;
	v->out->class = kernel->class;
	v->out->class_reason = gw_describe_reason(v->rewrite.program->sliced, kernel);
	if (kernel->class == GW_OPAQUE) {
		result = run(v, &v->rewrite, 0, &v->kept);
		return result ? result
			      : conclude(v, GW_INCONCLUSIVE,
					 "no preemption happened: the kernel is opaque: %s",
					 v->out->class_reason.text);
	}
	result = run_unsliced(v);
	if (!result && runs_whole(v))
		result = run(v, &v->rewrite, 0, &v->kept);
	for (uint32_t i = 0; i < v->options->seeds && !result && !runs_whole(v); i++)
		result = run_preempted(v, &v->rewrite);
	if (result || (result = run_eagerly(v)))
		return result;
	return judge(v);
}

static void release(struct verifier *v)
{
	struct gw_build *builds[] = { &v->rewrite, &v->eager, &v->untouched, &v->first_shaken };
	for (size_t i = 0; i < GW_COUNT(builds); i++)
		gw_build_free(builds[i]);
	gw_trial_close(&v->trial);
	gw_ptx_free(v->parsed);
	free(v->reference.bytes);
	free(v->latest.bytes);
	free(v->kept.bytes);
	free(v->suspects);
}

int gw_verify(const struct gw_verify_options *options, struct gw_verification *verification,
	      struct gw_error *error)
{
	struct verifier v = { .options = options,
			      .out = verification,
			      .error = error,
			      .trial = { .device = options->device, .line = options->line } };
	*verification = (struct gw_verification){ 0 };
	int result = investigate(&v);
	if (result >= 0 && v.kept.bytes && !v.forcer.result)
		result = gw_trial_store(&v.trial, &v.kept,
					verification->verdict == GW_REWRITE_FAULT, error);
	if (!verification->hung)
		release(&v);
	return GW_MIN(result, 0);
}
