/* Puts the rewritten module together. */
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

/* From PTX 6.4, the target that workers need no longer has shfl and vote without .sync. */
static bool is_tied_to_its_target(const struct gw_ptx_module *module)
{
	for (uint32_t i = 0; i < module->function_count && module->version > LEAST_VERSION; i++)
		for (uint32_t k = 0; k < module->functions[i]->length && module->sm < LEAST_SM;
		     k++) {
			const struct gw_ptx_instruction *at = &module->functions[i]->body[k];
			if ((at->op == GW_OP_SHFL || at->op == GW_OP_VOTE) &&
			    !gw_ptx_has(at, "sync"))
				return true;
		}
	return false;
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

static int rewrite(FILE *out, struct gw_ptx_module *module, struct gw_slice_options options,
		   struct gw_sliced_module *sliced)
{
	struct slicing slicing = { .module = module, .options = &options };
	if (!options.leave_opaque && is_tied_to_its_target(module))
		options.leave_opaque = "its module has a shfl or a vote without .sync";
	sliced->kernels =
		gw_pool_new(&sliced->pool, struct gw_sliced_kernel, module->function_count);
	if (!sliced->kernels || (!options.leave_opaque && prepare(module) < 0))
		return -ENOMEM;
	int result = gw_judge_callees(&slicing);
	gw_ptx_print_preamble(out, module);
	for (uint32_t i = 0; i < module->function_count && !result; i++) {
		const struct gw_ptx_function *function = module->functions[i];
		if (function->is_defined && function->is_entry)
			result = gw_rewrite_kernel(out, &slicing, sliced, function);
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
		const char *name =
			gw_pool_string(&sliced->pool, variable->name, strlen(variable->name));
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
	bool failed = !out || rewrite(out, parsed, *options, sliced) < 0 || ferror(out);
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
