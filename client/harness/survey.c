#include "client/harness/survey.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/ptx/print.h"
#include "kernels/runtime/files.h"
#include "kernels/runtime/program.h"
#include "kernels/slicer/control.h"

enum {
	USUAL_THREADS = 256
};

struct sides {
	const char *ptx; /* as it was written, unless it had to be linked */
	char *linked;
	struct gw_ptx_module *original;
	struct gw_footprints before, after;
};

static int assemble(struct sides *sides, const struct gw_gpu_limits *limits,
		    struct gw_survey *survey)
{
	char architecture[32];
	snprintf(architecture, sizeof(architecture), "sm_%u", limits->capability);
	/* Code for sm_90a runs on sm_90, but is assembled only under its own name. */
	const char *name =
		sides->original->sm == limits->capability ? sides->original->target : architecture;
	int result = gw_footprints_assemble(sides->ptx, name, &sides->before, &survey->caveat);
	if (result == -EINVAL)
		gw_error_prefix(&survey->caveat, "ptxas refuses it for %s", name);
	if (result)
		return result;
	result = gw_footprints_assemble(survey->module->ptx, name, &sides->after, &survey->caveat);
	survey->rewrite_refused = result == -EINVAL;
	if (survey->rewrite_refused)
		gw_error_prefix(&survey->caveat, "ptxas refuses giveway's rewrite of it for %s",
				name);
	return result;
}

/* A rewrite that cannot be read back has no figures, but its kernels are still worth showing. */
static int estimate(struct sides *sides, const struct gw_gpu_limits *limits,
		    struct gw_survey *survey, struct gw_error *error)
{
	const char *ptx = survey->module->ptx;
	struct gw_ptx_module *rewrite = NULL;
	struct gw_error why;
	int result = gw_ptx_parse(ptx, strlen(ptx), &rewrite, &why);
	if (result == -EFBIG)
		gw_error_set(&survey->caveat, "once rewritten, %s", why.text);
	if (result == -EINVAL && !survey->rewrite_refused)
		gw_error_set(&survey->caveat, "giveway's rewrite of it: %s", why.text);
	survey->rewrite_refused |= result == -EINVAL;
	survey->estimated = true;
	sides->before = sides->after = (struct gw_footprints){ 0 };
	bool failed = result == -ENOMEM ||
		      gw_footprints_estimate(sides->original, limits, &sides->before) < 0 ||
		      (rewrite && gw_footprints_estimate(rewrite, limits, &sides->after) < 0);
	gw_ptx_free(rewrite);
	return failed ? gw_fail_memory(error) : 0;
}

static void choose_block(const struct gw_ptx_function *function,
			 const struct gw_survey_options *options, struct gw_surveyed_kernel *kernel)
{
	const struct gw_ptx_tuning *required = gw_ptx_tuning(function, ".reqntid");
	uint32_t bound = gw_thread_bound(function), width = options->width;
	kernel->threads = options->threads;
	if (required || (bound && kernel->threads > bound) || !kernel->threads) {
		kernel->threads = bound ? bound : USUAL_THREADS;
		width = required ? required->values[0] : kernel->threads;
	}
	if (kernel->sliced->ragged && width % GW_WARP)
		kernel->sliced = kernel->sliced->ragged;
}

static struct gw_entry_cost cost_of(struct gw_footprints *footprints, const char *entry,
				    const struct gw_gpu_limits *limits, uint32_t threads,
				    uint32_t dynamic)
{
	const struct gw_footprint *found = entry ? gw_footprints_find(footprints, entry) : NULL;
	if (!found)
		return (struct gw_entry_cost){ 0 };
	struct gw_entry_cost cost = { true, *found,
				      gw_blocks_per_sm(limits, found, threads, dynamic) };
	cost.footprint.entry = entry;
	return cost;
}

static void add_costs(struct sides *sides, const struct gw_survey_options *options,
		      struct gw_surveyed_kernel *kernel)
{
	const struct gw_gpu_limits *limits = &options->gpu.limits;
	const struct gw_sliced_kernel *sliced = kernel->sliced;
	uint32_t shared = GW_MIN(options->shared, INT32_MAX);
	kernel->original = cost_of(&sides->before, sliced->name, limits, kernel->threads, shared);
	for (enum gw_entry entry = 0; entry < GW_ENTRIES; entry++) {
		uint32_t dynamic = gw_dynamic_shared(sliced, entry, shared, GW_WAVE_PLACES - 1);
		kernel->entries[entry] = cost_of(&sides->after, sliced->entries[entry], limits,
						 kernel->threads, dynamic);
		kernel->entries[entry].footprint.shared += dynamic - shared;
	}
}

/* The slicer lists kernels in the order of the module's functions. */
static void fill(struct sides *sides, const struct gw_survey_options *options,
		 struct gw_survey *survey)
{
	for (uint32_t i = 0, next = 0; i < sides->original->function_count; i++) {
		const struct gw_ptx_function *function = sides->original->functions[i];
		if (!function->is_entry || !function->is_defined)
			continue;
		struct gw_surveyed_kernel *kernel = &survey->kernels[next++];
		kernel->line = function->line;
		choose_block(function, options, kernel);
		add_costs(sides, options, kernel);
	}
}

static void forget_footprints(struct sides *sides)
{
	gw_pool_free(&sides->before.pool);
	gw_pool_free(&sides->after.pool);
}

static int measure(struct sides *sides, const struct gw_survey_options *options,
		   struct gw_survey *survey, struct gw_error *error)
{
	size_t bytes;
	FILE *out = sides->ptx || options->estimate ? NULL : open_memstream(&sides->linked, &bytes);
	if (out) {
		gw_ptx_print_module(out, sides->original);
		sides->ptx = fclose(out) == 0 ? sides->linked : NULL;
	}
	if (!options->estimate && !sides->ptx)
		return gw_fail_memory(error);
	if (!options->estimate && assemble(sides, &options->gpu.limits, survey) == 0)
		return 0;
	forget_footprints(sides);
	return estimate(sides, &options->gpu.limits, survey, error);
}

int gw_survey(const struct gw_ptx_text *files, uint32_t count,
	      const struct gw_survey_options *options, struct gw_survey *survey,
	      struct gw_error *error)
{
	struct gw_slice_options how = gw_slice_options_for(&options->gpu);
	struct sides sides = { 0 };
	if (count == 1)
		sides.ptx = files->text + gw_ptx_mark_bytes(files->text, files->length);
	*survey = (struct gw_survey){ 0 };
	int result = gw_slice_files(files, count, &how, &survey->module, error);
	if (result)
		return result;
	const struct gw_sliced_module *module = survey->module;
	survey->kernels =
		gw_pool_new(&survey->module->pool, struct gw_surveyed_kernel, module->kernel_count);
	if (!survey->kernels)
		return gw_fail_memory(error);
	for (uint32_t i = 0; i < module->kernel_count; i++)
		survey->kernels[i].sliced = &module->kernels[i];
	if (!module->kernel_count || gw_files_are_image(files, count, error))
		return 0;
	if (!(result = gw_ptx_link(files, count, &sides.original, error)))
		result = gw_blame_file(files, measure(&sides, options, survey, error), error);
	if (!result)
		fill(&sides, options, survey);
	forget_footprints(&sides);
	gw_ptx_free(sides.original);
	free(sides.linked);
	return result;
}

void gw_survey_free(struct gw_survey *survey)
{
	gw_sliced_free(survey->module);
}
