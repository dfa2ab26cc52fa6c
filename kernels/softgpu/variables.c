/* variables.c: a module's global and constant variables. */
#include <string.h>

#include "kernels/softgpu/context.h"

#define CONSTANT_BYTES (64 << 10)

static bool has_storage(const struct gw_ptx_variable *variable)
{
	return (variable->space == GW_PTX_GLOBAL || variable->space == GW_PTX_CONST) &&
	       variable->bytes && !(variable->linkage && !strcmp(variable->linkage, ".extern"));
}

static int place(struct gw_soft_context *context, struct gw_soft_module *module,
		 const struct gw_ptx_variable *variable)
{
	if (variable->space == GW_PTX_CONST) {
		uint64_t start = gw_round_up(module->constant_bytes, GW_MAX(variable->align, 1));
		if (start > CONSTANT_BYTES || variable->bytes > CONSTANT_BYTES - start)
			return gw_soft_note(context, GW_CU_INVALID_PTX,
					    "line %u: %s does not fit in constant memory",
					    variable->line, variable->name);
		module->addresses[variable->id] = GW_SOFT_ORIGIN + start;
		module->constant_bytes = (uint32_t)(start + variable->bytes);
		return GW_CU_SUCCESS;
	}
	struct gw_soft_region *region =
		gw_soft_map(&context->machine.memory, GW_SOFT_VARIABLE, NULL, variable->bytes);
	if (!region)
		return gw_soft_note(context, GW_CU_OUT_OF_MEMORY,
				    "line %u: there is no memory for %s", variable->line,
				    variable->name);
	module->addresses[variable->id] = region->address;
	return GW_CU_SUCCESS;
}

static int place_bank(struct gw_soft_context *context, struct gw_soft_module *module)
{
	if (!module->constant_bytes)
		return GW_CU_SUCCESS;
	struct gw_soft_region *region = gw_soft_map(&context->machine.memory, GW_SOFT_VARIABLE,
						    NULL, module->constant_bytes);
	if (!region)
		return GW_CU_OUT_OF_MEMORY;
	module->constants = region->host;
	module->bank = region->address;
	return GW_CU_SUCCESS;
}

static uint64_t initial_value(const struct gw_soft_module *module,
			      const struct gw_ptx_operand *value, enum gw_ptx_type type)
{
	if (value->kind == GW_PTX_FUNCTION)
		return gw_soft_function_address(value->function);
	if (value->kind != GW_PTX_VARIABLE)
		return gw_soft_literal(value, type);
	return module->addresses[value->variable->id] + (uint64_t)value->offset +
	       (value->generic ? gw_soft_window(value->variable->space) : 0);
}

static int initialise(struct gw_soft_context *context, struct gw_soft_module *module,
		      const struct gw_ptx_variable *variable)
{
	uint64_t address = module->addresses[variable->id];
	char *host = variable->space == GW_PTX_CONST
			     ? module->constants + (address - GW_SOFT_ORIGIN)
			     : gw_soft_region_at(&context->machine.memory, address)->host;
	size_t size = gw_ptx_type_info(variable->type)->bytes;
	for (size_t i = 0; i < variable->value_count && (i + 1) * size <= variable->bytes; i++) {
		uint64_t value = initial_value(module, &variable->values[i], variable->type);
		if (variable->values[i].masked)
			value = value >> 8 * (variable->values[i].masked - 1) & 0xff;
		memcpy(host + i * size, &value, GW_MIN(size, sizeof(value)));
	}
	return GW_CU_SUCCESS;
}

static int release(struct gw_soft_context *context, struct gw_soft_module *module,
		   const struct gw_ptx_variable *variable)
{
	struct gw_soft_memory *memory = &context->machine.memory;
	if (variable->space == GW_PTX_GLOBAL && module->addresses[variable->id])
		gw_soft_unmap(memory, gw_soft_region_at(memory, module->addresses[variable->id]));
	return GW_CU_SUCCESS;
}

typedef int variable_step(struct gw_soft_context *context, struct gw_soft_module *module,
			  const struct gw_ptx_variable *variable);

/* A function may declare global and constant variables too. */
static int each_variable(struct gw_soft_context *context, struct gw_soft_module *module,
			 variable_step *step)
{
	const struct gw_ptx_module *ptx = module->ptx;
	int result = GW_CU_SUCCESS;
	for (uint32_t scope = 0; scope <= ptx->function_count; scope++) {
		const struct gw_ptx_variables *list =
			scope ? &ptx->functions[scope - 1]->variables : &ptx->variables;
		for (uint32_t i = 0; i < list->count && !result; i++)
			if (has_storage(list->items[i]))
				result = step(context, module, list->items[i]);
	}
	return result;
}

int gw_soft_load_variables(struct gw_soft_context *context, struct gw_soft_module *module)
{
	int result = each_variable(context, module, place);
	if (!result)
		result = place_bank(context, module);
	return result ? result : each_variable(context, module, initialise);
}

void gw_soft_free_variables(struct gw_soft_context *context, struct gw_soft_module *module)
{
	struct gw_soft_memory *memory = &context->machine.memory;
	each_variable(context, module, release);
	if (module->bank)
		gw_soft_unmap(memory, gw_soft_region_at(memory, module->bank));
}

int gw_soft_module_global(struct gw_device *device, struct gw_cu_module *module, const char *name,
			  uint64_t *address, size_t *bytes)
{
	struct gw_soft_context *context;
	int result = gw_soft_enter(device, &context);
	if (result)
		return gw_soft_leave(context, result);
	const struct gw_soft_module *loaded = &module->loaded;
	for (uint32_t i = 0; i < loaded->ptx->variables.count; i++) {
		module->next_variable %= loaded->ptx->variables.count;
		const struct gw_ptx_variable *variable =
			loaded->ptx->variables.items[module->next_variable++];
		if (!has_storage(variable) || strcmp(variable->name, name) != 0)
			continue;
		*address = loaded->addresses[variable->id];
		if (variable->space == GW_PTX_CONST)
			*address += loaded->bank - GW_SOFT_ORIGIN;
		*bytes = variable->bytes;
		return gw_soft_leave(context, GW_CU_SUCCESS);
	}
	return gw_soft_leave(context, gw_soft_note(context, GW_CU_NOT_FOUND,
						   "the module has no variable %s", name));
}
