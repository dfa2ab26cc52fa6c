/* Runs the passes over one kernel, and writes its entries. */
#include <string.h>

#include "kernels/ptx/print.h"
#include "kernels/slicer/control.h"
#include "kernels/slicer/emit.h"

enum {
	USUAL_PARAM_BYTES = 4096,
	LARGE_PARAM_BYTES = 32764,
	LARGE_PARAMS_VERSION = 81
};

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
		result = gw_plan_hops(plan);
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

/* A kernel that is over the usual limit shows that its driver has the larger one. */
static bool has_room_for_wave(const struct slicing *slicing, const struct gw_sliced_kernel *kernel)
{
	bool large = kernel->param_bytes > USUAL_PARAM_BYTES &&
		     slicing->module->version >= LARGE_PARAMS_VERSION;
	return gw_round_up(kernel->param_bytes, 8) + sizeof(struct gw_wave) <=
	       (large ? LARGE_PARAM_BYTES : USUAL_PARAM_BYTES);
}

static int rewrite(FILE *out, struct gw_pool *names, struct plan *plan,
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

int gw_rewrite_kernel(FILE *out, struct slicing *slicing, struct gw_sliced_module *sliced,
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
		result = rewrite(out, &sliced->pool, &plan, original);
	gw_pool_free(&scratch);
	return result;
}
