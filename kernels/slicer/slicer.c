/* Runs the passes over each kernel, and puts the rewritten module together. */
#include "kernels/slicer/slicer.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/ptx/print.h"
#include "kernels/ptx/put.h"
#include "kernels/slicer/control.h"
#include "kernels/slicer/emit.h"

/* The least that has scoped loads, activemask and unaligned barriers. CUDA 10.0 takes both. */
enum {
	LEAST_VERSION = 63,
	LEAST_SM = 70
};

/* From here a kernel may take more than 4,096 bytes of parameters. */
#define LARGE_PARAMS_VERSION 81

const char *gw_class_name(enum gw_class class)
{
	static const char *const names[] = { "sliced", "guarded", "opaque" };
	return names[class];
}

uint64_t gw_context_bytes(const struct gw_sliced_kernel *kernel, uint32_t threads, uint32_t shared)
{
	return kernel->block_bytes + kernel->thread_bytes * gw_round_up(threads, 32) + shared;
}

uint32_t gw_dynamic_shared(const struct gw_sliced_kernel *kernel, enum gw_entry entry,
			   uint32_t shared, uint32_t place)
{
	if (entry == GW_ENTRY_DIRECT)
		return shared;
	shared += kernel->extra_shared;
	return kernel->wave_in_memory ? (uint32_t)gw_round_up(shared, GW_WAVE_PLACES) + place
				      : shared;
}

static const char *join(struct gw_pool *pool, const char *name, const char *suffix)
{
	char *text = gw_pool_new(pool, char, strlen(name) + strlen(suffix) + 1);
	if (text)
		stpcpy(stpcpy(text, name), suffix);
	return text;
}

static int describe(struct gw_pool *pool, const struct gw_ptx_function *function,
		    struct gw_sliced_kernel *kernel)
{
	kernel->name = join(pool, function->name, "");
	kernel->param_count = function->params.count;
	kernel->params = gw_pool_new(pool, struct gw_kernel_param, kernel->param_count);
	if (!kernel->name || !kernel->params)
		return -ENOMEM;
	uint64_t end = 0;
	for (uint32_t i = 0; i < kernel->param_count; i++) {
		const struct gw_ptx_variable *param = function->params.items[i];
		uint64_t offset = gw_round_up(end, param->align);
		end = GW_MIN(offset + param->bytes, INT32_MAX);
		kernel->params[i] =
			(struct gw_kernel_param){ (uint32_t)offset, (uint32_t)param->bytes,
						  gw_ptx_type_info(param->type)->family };
		if (param->is_array)
			kernel->params[i].family = 'b';
	}
	kernel->param_bytes = (uint32_t)end;
	const struct gw_ptx_tuning *required = gw_ptx_tuning(function, ".reqntid");
	for (uint32_t i = 0; required && i < 3; i++)
		kernel->required_block[i] = i < required->count ? required->values[i] : 1;
	return 0;
}

static int analyse(struct plan *plan)
{
	int result = gw_ptx_flow_build(plan->pool, plan->function, &plan->flow);
	plan->kernel->loops = plan->flow.loop_count;
	if (!result)
		result = gw_mark_blocks(plan);
	if (!result)
		result = gw_ptx_find_constants(plan->pool, plan->function, &plan->known);
	if (!result)
		result = gw_find_waits(plan);
	return result ? result : gw_plan_warps(plan);
}

static int plan_safepoints(struct plan *plan, const struct gw_ptx_function *original)
{
	int result = gw_ptx_find_divergence(plan->pool, &plan->flow, plan->known, GW_PTX_BLOCK,
					    NULL, &plan->in_block);
	if (!result)
		result = gw_place_safepoints(plan);
	if (!result)
		result = gw_pack_shared(plan, original);
	if (result || !plan->kernel->can[GW_SWITCH])
		return result;
	result = gw_ptx_liveness(plan->pool, &plan->flow, &plan->live_in);
	if (!result)
		result = gw_find_recipes(plan);
	if (!result)
		gw_size_context(plan);
	return result;
}

/* Starts afresh, since a guarded worker keeps the kernel's own barriers and most of its calls. */
static int plan_guarded(struct plan *plan, const struct gw_ptx_function *original)
{
	*plan = (struct plan){ .pool = plan->pool,
			       .slicing = plan->slicing,
			       .kernel = plan->kernel };
	if (gw_flatten(plan, original) < 0)
		return -ENOMEM;
	gw_classify(plan);
	return gw_pack_shared(plan, original);
}

static int make_plan(struct plan *plan, const struct gw_ptx_function *original)
{
	if (gw_flatten(plan, original) < 0)
		return -ENOMEM;
	gw_classify(plan);
	if (plan->kernel->class == GW_SLICED && analyse(plan) < 0)
		return -ENOMEM;
	if (plan->kernel->class == GW_SLICED)
		return plan_safepoints(plan, original);
	return plan->kernel->class == GW_GUARDED ? plan_guarded(plan, original) : 0;
}

static int add_entry(FILE *out, struct gw_pool *names, const struct plan *plan, enum gw_entry entry,
		     const char *suffix)
{
	plan->kernel->entries[entry] = join(names, plan->kernel->name, suffix);
	gw_emit_worker(out, plan, suffix, entry == GW_ENTRY_RESUME);
	return plan->kernel->entries[entry] ? 0 : -ENOMEM;
}

static int add_workers(FILE *out, struct gw_pool *names, const struct plan *plan)
{
	struct gw_sliced_kernel *kernel = plan->kernel;
	kernel->can[GW_DRAIN] = true;
	gw_emit_declarations(out, plan);
	/* Saved registers may point into the stack, and two entries' frames need not match. */
	if (!plan->local_rows && add_entry(out, names, plan, GW_ENTRY_WORKER, "$worker") < 0)
		return -ENOMEM;
	if (kernel->can[GW_SWITCH] && add_entry(out, names, plan, GW_ENTRY_RESUME, "$resume") < 0)
		return -ENOMEM;
	if (plan->local_rows)
		kernel->entries[GW_ENTRY_WORKER] = kernel->entries[GW_ENTRY_RESUME];
	return 0;
}

static int add_ragged(FILE *out, struct gw_pool *names, struct plan *plan,
		      const struct gw_ptx_function *original, const struct gw_sliced_kernel *bare)
{
	struct gw_sliced_kernel *ragged = gw_pool_new(names, struct gw_sliced_kernel, 1);
	if (!ragged)
		return -ENOMEM;
	*ragged = *bare;
	ragged->entries[GW_ENTRY_DIRECT] = plan->kernel->entries[GW_ENTRY_DIRECT];
	plan->kernel->ragged = ragged;
	plan->kernel = ragged;
	gw_demote(ragged, GW_GUARDED, plan->rows_line,
		  "its warp collectives are safe only in blocks whose x is a multiple of 32");
	int result = plan_guarded(plan, original);
	if (result || ragged->class == GW_OPAQUE)
		return result;
	ragged->can[GW_DRAIN] = true;
	gw_emit_declarations(out, plan);
	return add_entry(out, names, plan, GW_ENTRY_WORKER, "$ragged");
}

static bool has_room_for_wave(const struct slicing *slicing, const struct gw_sliced_kernel *kernel)
{
	uint32_t limit =
		slicing->module->version >= LARGE_PARAMS_VERSION && kernel->param_bytes > 4096
			? 32764
			: 4096;
	return gw_round_up(kernel->param_bytes, 8) + sizeof(struct gw_wave) <= limit;
}

static int rewrite_kernel(FILE *out, struct gw_pool *names, struct plan *plan,
			  const struct gw_ptx_function *original)
{
	struct gw_sliced_kernel *kernel = plan->kernel;
	kernel->wave_in_memory = !has_room_for_wave(plan->slicing, kernel);
	const struct gw_sliced_kernel bare = *kernel;
	if (make_plan(plan, original) < 0)
		return -ENOMEM;
	const char *leave_opaque = plan->slicing->options->leave_opaque;
	if (leave_opaque && !(kernel->reason = join(names, leave_opaque, "")))
		return -ENOMEM;

	bool untouched = kernel->class == GW_OPAQUE || kernel->wave_in_memory;
	kernel->entries[GW_ENTRY_DIRECT] = join(names, kernel->name, untouched ? "" : "$direct");
	if (untouched || original->address_taken)
		gw_ptx_print_function(out, original);
	if (!untouched)
		gw_emit_direct(out, plan, original);
	if (!kernel->entries[GW_ENTRY_DIRECT] ||
	    (kernel->class != GW_OPAQUE && add_workers(out, names, plan) < 0))
		return -ENOMEM;
	return kernel->class == GW_SLICED && plan->rows_line
		       ? add_ragged(out, names, plan, original, &bare)
		       : 0;
}

static int add_kernel(FILE *out, struct slicing *slicing, struct gw_sliced_module *sliced,
		      const struct gw_ptx_function *original)
{
	struct gw_pool scratch = { 0 };
	struct plan plan = { .pool = &scratch,
			     .slicing = slicing,
			     .kernel = &sliced->kernels[sliced->kernel_count++] };
	if (slicing->options->leave_opaque)
		gw_demote(plan.kernel, GW_OPAQUE, original->line, "");
	int result = describe(&sliced->pool, original, plan.kernel);
	if (!result)
		result = rewrite_kernel(out, &sliced->pool, &plan, original);
	gw_pool_free(&scratch);
	return result;
}

static int prepare(struct gw_ptx_module *module)
{
	if (module->sm < LEAST_SM)
		module->target = "sm_70";
	module->version = GW_MAX(module->version, LEAST_VERSION);
	int result = 0;
	for (uint32_t i = 0; i < module->function_count && !result; i++)
		result = gw_pin_arithmetic(module, module->functions[i]);
	return result;
}

static int rewrite(FILE *out, struct gw_ptx_module *module, const struct gw_slice_options *options,
		   struct gw_sliced_module *sliced)
{
	struct slicing slicing = { .module = module, .options = options };
	sliced->kernels =
		gw_pool_new(&sliced->pool, struct gw_sliced_kernel, module->function_count);
	if (!sliced->kernels || (!options->leave_opaque && prepare(module) < 0))
		return -ENOMEM;
	int result = gw_judge_callees(&slicing);
	gw_ptx_print_preamble(out, module);
	for (uint32_t i = 0; i < module->function_count && !result; i++) {
		const struct gw_ptx_function *function = module->functions[i];
		if (function->is_defined && function->is_entry)
			result = add_kernel(out, &slicing, sliced, function);
		else if (function->is_defined)
			gw_ptx_print_function(out, function);
	}
	gw_ptx_free(slicing.support);
	return result;
}

static int list_variables(const struct gw_ptx_variables *all, struct gw_sliced_module *sliced)
{
	sliced->variables = gw_pool_new(&sliced->pool, struct gw_module_variable, all->count);
	if (!sliced->variables)
		return -ENOMEM;
	for (uint32_t i = 0; i < all->count; i++) {
		const struct gw_ptx_variable *variable = all->items[i];
		if ((variable->space != GW_PTX_GLOBAL && variable->space != GW_PTX_CONST) ||
		    (variable->linkage && strcmp(variable->linkage, ".extern") == 0) ||
		    gw_ptx_type_info(variable->type)->family == 'o')
			continue;
		const char *name = join(&sliced->pool, variable->name, "");
		if (!name)
			return -ENOMEM;
		sliced->variables[sliced->variable_count++] =
			(struct gw_module_variable){ name, variable->bytes, variable->space };
	}
	return 0;
}

int gw_slice(const struct gw_ptx_text *files, size_t count, const struct gw_slice_options *options,
	     struct gw_sliced_module **module, struct gw_error *error)
{
	struct gw_ptx_module *parsed;
	int result = gw_ptx_link(files, count, &parsed, error);
	if (result)
		return result;
	struct gw_sliced_module *sliced = calloc(1, sizeof(*sliced));
	FILE *out = sliced ? gw_open_text(&sliced->ptx) : NULL;
	bool failed = !out || rewrite(out, parsed, options, sliced) < 0 || ferror(out);
	failed |= out && fclose(out) != 0;
	failed = failed || list_variables(&parsed->variables, sliced) < 0;
	if (!failed) {
		sliced->lines = parsed->lines;
		parsed->lines = (struct gw_ptx_lines){ 0 };
	}
	gw_ptx_free(parsed);
	if (failed) {
		gw_sliced_free(sliced);
		return gw_fail_memory(error);
	}
	*module = sliced;
	return 0;
}

void gw_sliced_free(struct gw_sliced_module *module)
{
	if (!module)
		return;
	free(module->ptx);
	gw_ptx_lines_free(&module->lines);
	gw_pool_free(&module->pool);
	free(module);
}
