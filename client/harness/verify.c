/* The runs of a verification: untouched, unsliced, and then preempted. */
#include <stdlib.h>
#include <string.h>

#include "client/harness/verifier.h"

enum {
	EAGER_RUNS = 12
};

int gw_verifier_build(struct verifier *v, struct gw_build *build, const struct gw_gpu *gpu,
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

/* Shaken PTX has notes of the user's lines, as a rewrite does. */
static void trace_lines(const struct verifier *v, const struct gw_build *build,
			struct gw_error *message)
{
	struct gw_sliced_module shaken = *v->rewrite.program->sliced;
	shaken.ptx = v->shaken_ptx;
	gw_program_trace_lines(shaken.ptx
				       ? &(struct gw_program){ .sliced = &shaken, .printed = true }
				       : build->program,
			       message);
}

static int blame(struct verifier *v, const struct gw_build *build, uint32_t seed)
{
	struct gw_error *error = &v->forcer.error;
	if (v->forcer.result != -ENOTRECOVERABLE && v->forcer.result != -ETIME)
		return gw_fail(v->error, v->forcer.result, "%s", error->text);
	v->out->hung = v->forcer.result == -ETIME;
	v->out->faulted = !v->out->hung;
	v->out->mismatch.seed = seed;
	trace_lines(v, build, error);
	const char *text = error->text + (strncmp(error->text, "kernel: ", 8) == 0 ? 8 : 0);
	if (build->launch.kernel->sliced->class != GW_OPAQUE)
		return conclude(v, GW_REWRITE_FAULT,
				"the untouched PTX runs, but not giveway's rewrite: %s", text);
	return conclude(v, GW_KERNEL_FAULT, "the untouched kernel faults%s: %s",
			v->shaken_ptx ? " when its threads run in another order" : "", text);
}

static uint64_t contexts_needed(const struct gw_gpu *gpu, const struct gw_launch *launch)
{
	uint64_t most = GW_MAX(gw_forcer_holds(gpu, launch, GW_ENTRY_WORKER),
			       gw_forcer_holds(gpu, launch, GW_ENTRY_RESUME));
	return GW_MIN(most, launch->blocks) *
	       gw_round_up(launch->context_bytes + 1, GW_CONTEXT_UNIT);
}

int gw_verifier_run(struct verifier *v, const struct gw_build *build, uint32_t seed,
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
		else if (!v->shaken_ptx)
			v->span = gw_forcer_direct(&v->forcer, &build->launch);
		else
			gw_forcer_direct(&v->forcer, &build->launch);
	}
	gw_forcer_close(&v->forcer);
	return v->forcer.result ? blame(v, build, seed)
				: gw_trial_read(&v->trial, build, snapshot, v->error);
}

static int run_untouched(struct verifier *v)
{
	const struct gw_files *files = v->options->files;
	int result;
	if (!(v->suspects = calloc(v->trial.region_count + 1, sizeof(*v->suspects))))
		return gw_fail_memory(v->error);
	if ((result = gw_ptx_link(files->items, files->count, &v->parsed, v->error)) ||
	    (result = gw_verifier_build(v, &v->untouched, v->options->gpu, files->items,
					files->count)))
		return result;
	return gw_verifier_run(v, &v->untouched, 0, &v->latest);
}

/* A GPU fuses and approximates as it likes, but softgpu does only what the text says. */
static int run_unsliced(struct verifier *v)
{
	int result = run_untouched(v);
	if (result || (result = gw_verifier_run(v, &v->rewrite, 0, &v->reference)))
		return result;
	v->out->ran_untouched = true;
	v->excuses = gw_find_excuses(v->parsed, v->rewrite.launch.kernel->sliced->name);
	for (size_t i = 0; i < v->trial.region_count; i++) {
		struct suspect suspect = examine(v, i, 0);
		if (suspect.difference.bytes && !v->out->untouched.bytes)
			gw_verifier_describe(v, i, suspect, &v->out->untouched);
		if (v->options->stepped && !v->excuses.may_fuse)
			v->suspects[i] = suspect;
	}
	return 0;
}

static int run_preempted(struct verifier *v, const struct gw_build *build)
{
	uint64_t before = count_preemptions(v);
	uint32_t seed = ++v->out->runs;
	int result = gw_verifier_run(v, build, seed, &v->latest);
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
	int result = gw_verifier_build(v, &v->eager, &v->eager_gpu, NULL, 0);
	if (result || !v->eager.launch.has_workers)
		return result;
	for (enum gw_technique i = 0; i < GW_TECHNIQUES; i++)
		v->eager.launch.can[i] &= v->rewrite.launch.can[i];
	uint64_t affordable = GW_MIN(EAGER_RUNS, SHORT_TICKS / (v->span + 1) + 1);
	for (uint64_t i = 0; i < affordable && !result && has_untried_technique(v); i++)
		result = run_preempted(v, &v->eager);
	return result;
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
	int result = gw_verifier_build(v, &v->rewrite, v->options->gpu, NULL, 0);
	if (result)
		return result;
	const struct gw_sliced_kernel *kernel = v->rewrite.launch.kernel->sliced;
	v->out->class = kernel->class;
	v->out->class_reason = gw_describe_reason(v->rewrite.program->sliced, kernel);
	if (kernel->class == GW_OPAQUE) {
		result = gw_verifier_run(v, &v->rewrite, 0, &v->kept);
		return result ? result
			      : conclude(v, GW_INCONCLUSIVE,
					 "no preemption happened: the kernel is opaque: %s",
					 v->out->class_reason.text);
	}
	result = run_unsliced(v);
	if (!result && runs_whole(v))
		result = gw_verifier_run(v, &v->rewrite, 0, &v->kept);
	for (uint32_t i = 0; i < v->options->seeds && !result && !runs_whole(v); i++)
		result = run_preempted(v, &v->rewrite);
	if (result || (result = run_eagerly(v)))
		return result;
	return gw_verifier_judge(v);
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

static struct verifier begin(const struct gw_verify_options *options, struct gw_verification *out,
			     struct gw_error *error)
{
	return (struct verifier){ .options = options,
				  .out = out,
				  .error = error,
				  .trial = { .device = options->device, .line = options->line } };
}

int gw_verify(const struct gw_verify_options *options, struct gw_verification *verification,
	      struct gw_error *error)
{
	struct verifier v = begin(options, verification, error);
	*verification = (struct gw_verification){ 0 };
	int result = investigate(&v);
	if (result >= 0 && v.kept.bytes && !v.forcer.result)
		result = gw_trial_store(&v.trial, &v.kept,
					verification->verdict == GW_REWRITE_FAULT, error);
	if (!verification->hung)
		release(&v);
	return GW_MIN(result, 0);
}

int gw_verify_fault(const struct gw_verify_options *options, struct gw_verification *verification,
		    struct gw_error *error)
{
	struct verifier v = begin(options, verification, error);
	int result = gw_verifier_build(&v, &v.rewrite, options->gpu, NULL, 0);
	if (!result)
		result = run_untouched(&v);
	for (uint32_t round = 0; round < count_shakes(&v) && !result; round++)
		result = gw_verifier_shake(&v, round);
	release(&v);
	return GW_MIN(result, 0);
}
