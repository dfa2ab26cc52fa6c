/* Runs the passes over each kernel, and puts the rewritten module together. */
#include "kernels/slicer/slicer.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/ptx/print.h"
#include "kernels/ptx/put.h"
#include "kernels/slicer/emit.h"

/* The least that has scoped loads, activemask and unaligned barriers. CUDA 10.0 takes both. */
enum {
	LEAST_VERSION = 63,
	LEAST_SM = 70
};

const char *gw_class_name(enum gw_class class)
{
	static const char *const names[] = { "sliced", "guarded", "opaque" };
	return names[class];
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
	if (!result)
		result = gw_ptx_liveness(plan->pool, &plan->flow, &plan->live_in);
	if (!result)
		result = gw_ptx_taint(plan->pool, &plan->flow, gw_ptx_varies, &plan->divergent);
	if (result)
		return result;
	plan->kernel->loops = plan->flow.loop_count;
	plan->sites = gw_pool_new(plan->pool, struct site, plan->flow.block_count);
	return plan->sites ? gw_classify(plan) : -ENOMEM;
}

static int name_entries(struct gw_pool *pool, const struct plan *plan)
{
	struct gw_sliced_kernel *kernel = plan->kernel;
	for (enum gw_entry entry = 0; entry < GW_ENTRIES; entry++)
		if (!(kernel->entries[entry] = join(pool, kernel->name, gw_entry_suffix(entry))))
			return -ENOMEM;
	if (!kernel->can[GW_SWITCH])
		kernel->entries[GW_ENTRY_RESUME] = NULL;
	/* Saved registers may point into the stack, and two entries' frames need not match. */
	else if (plan->local_rows)
		kernel->entries[GW_ENTRY_WORKER] = kernel->entries[GW_ENTRY_RESUME];
	return 0;
}

static int emit_entries(FILE *out, struct gw_pool *names, struct plan *plan)
{
	struct gw_sliced_kernel *kernel = plan->kernel;
	kernel->can[GW_DRAIN] = true;
	gw_emit_direct(out, plan);
	if (kernel->class == GW_SLICED && gw_place_safepoints(plan) < 0)
		return -ENOMEM;
	if (gw_lay_out(plan) < 0 || name_entries(names, plan) < 0)
		return -ENOMEM;
	if (kernel->entries[GW_ENTRY_WORKER] != kernel->entries[GW_ENTRY_RESUME])
		gw_emit_worker(out, plan, false);
	if (kernel->entries[GW_ENTRY_RESUME])
		gw_emit_worker(out, plan, true);
	return 0;
}

static int rewrite_kernel(FILE *out, struct gw_sliced_module *sliced, struct plan *plan)
{
	struct gw_sliced_kernel *kernel = plan->kernel;
	struct gw_ptx_function *function = plan->function;
	int result = describe(&sliced->pool, function, kernel);
	if (plan->options->leave_opaque) {
		const char *reason = join(&sliced->pool, plan->options->leave_opaque, "");
		gw_demote(kernel, GW_OPAQUE, function->line, reason);
	} else if (!result) {
		result = gw_pin_arithmetic(plan->module, function);
	}
	if (!result)
		result = analyse(plan);
	if (result)
		return result;
	if (kernel->class != GW_OPAQUE)
		return emit_entries(out, &sliced->pool, plan);
	kernel->entries[GW_ENTRY_DIRECT] = kernel->name;
	gw_ptx_print_function(out, function);
	return 0;
}

static int rewrite(FILE *out, struct gw_ptx_module *module, const struct gw_slice_options *options,
		   struct gw_sliced_module *sliced)
{
	if (!options->leave_opaque && module->sm < LEAST_SM)
		module->target = "sm_70";
	if (!options->leave_opaque)
		module->version = GW_MAX(module->version, LEAST_VERSION);
	gw_ptx_print_preamble(out, module);

	sliced->kernels =
		gw_pool_new(&sliced->pool, struct gw_sliced_kernel, module->function_count);
	int result = sliced->kernels ? 0 : -ENOMEM;
	for (uint32_t i = 0; i < module->function_count && !result; i++) {
		struct gw_ptx_function *function = module->functions[i];
		struct gw_pool scratch = { 0 };
		struct plan plan = {
			.pool = &scratch, .options = options, .module = module, .function = function
		};
		if (function->is_defined && function->is_entry) {
			plan.kernel = &sliced->kernels[sliced->kernel_count++];
			result = rewrite_kernel(out, sliced, &plan);
		} else if (function->is_defined) {
			result = options->leave_opaque ? 0 : gw_pin_arithmetic(module, function);
			gw_ptx_print_function(out, function);
		}
		gw_pool_free(&scratch);
	}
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
