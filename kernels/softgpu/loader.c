/* loader.c: the device table's modules. An image is PTX text that has been checked. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "kernels/softgpu/context.h"

#define CONSTANT_BYTES (64 << 10)

static int result_of(int status)
{
	if (status == -ENOMEM)
		return GW_CU_OUT_OF_MEMORY;
	return status == -ENOTSUP ? GW_CU_NOT_SUPPORTED : GW_CU_INVALID_PTX;
}

static int check(const char *text, uint32_t capability, struct gw_error *error)
{
	struct gw_ptx_module *ptx;
	int status = gw_ptx_parse(text, strlen(text), &ptx, error);
	if (status)
		return status;
	if (ptx->sm > capability)
		status = gw_fail(error, -EINVAL, "the target is %s, and the GPU only sm_%u",
				 ptx->target, capability);
	else
		status = gw_soft_check(ptx, error);
	gw_ptx_free(ptx);
	return status;
}

int gw_soft_compile(struct gw_device *device, const char *ptx, void **image, struct gw_error *log)
{
	struct gw_soft_context *context;
	int result = gw_soft_enter(device, &context);
	if (gw_soft_leave(context, result)) {
		GW_CALL(device, describe, result, log);
		return result;
	}
	int status = check(ptx, context->gpu.limits.capability, log);
	if (!status && !(*image = strdup(ptx)))
		status = gw_fail_memory(log);
	if (!status)
		return GW_CU_SUCCESS;
	gw_soft_enter(device, &context);
	return gw_soft_leave(context, gw_soft_note(context, result_of(status), "%s", log->text));
}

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

static void free_function(struct gw_cu_function *function)
{
	if (function)
		gw_soft_program_free(&function->program);
	free(function);
}

void gw_soft_module_free(struct gw_soft_context *context, struct gw_cu_module *module)
{
	struct gw_soft_memory *memory = &context->machine.memory;
	each_variable(context, &module->loaded, release);
	if (module->loaded.bank)
		gw_soft_unmap(memory, gw_soft_region_at(memory, module->loaded.bank));
	for (uint32_t i = 0; i < module->loaded.ptx->function_count; i++)
		free_function(module->functions[i]);
	gw_list_remove(&module->link);
	gw_ptx_free(module->loaded.ptx);
}

/* The module lives in the pool of its PTX, which this takes over. */
static int install(struct gw_soft_context *context, struct gw_ptx_module *ptx,
		   struct gw_cu_module **installed)
{
	struct gw_cu_module *module = gw_pool_new(&ptx->pool, struct gw_cu_module, 1);
	struct gw_cu_function **functions =
		gw_pool_new(&ptx->pool, struct gw_cu_function *, ptx->function_count + 1);
	uint64_t *addresses = gw_pool_new(&ptx->pool, uint64_t, ptx->variable_ids + 1);
	if (!module || !functions || !addresses) {
		gw_ptx_free(ptx);
		return GW_CU_OUT_OF_MEMORY;
	}
	*module = (struct gw_cu_module){ .loaded = { .ptx = ptx, .addresses = addresses },
					 .functions = functions };
	gw_list_append(&context->modules, &module->link);
	int result = each_variable(context, &module->loaded, place);
	if (!result)
		result = place_bank(context, &module->loaded);
	if (!result)
		result = each_variable(context, &module->loaded, initialise);
	if (result)
		gw_soft_module_free(context, module);
	else
		*installed = module;
	return result;
}

static void hold(int64_t ns)
{
	struct timespec left = { ns / 1000000000, ns % 1000000000 };
	while (nanosleep(&left, &left) < 0 && errno == EINTR)
		continue;
}

int gw_soft_module_load(struct gw_device *device, const void *image, struct gw_cu_module **module)
{
	struct gw_ptx_module *ptx = NULL;
	struct gw_error error;
	int status = gw_ptx_parse(image, strlen(image), &ptx, &error);

	struct gw_soft_context *context;
	int result = gw_soft_enter(device, &context);
	if (!result)
		result = gw_soft_quiesce(context, "module_load");
	if (!result && status)
		result = gw_soft_note(context,
				      status == -ENOMEM ? GW_CU_OUT_OF_MEMORY : GW_CU_INVALID_IMAGE,
				      "%s", error.text);
	if (result || status) {
		gw_ptx_free(ptx);
		return gw_soft_leave(context, result);
	}
	if (!context->machine.stepped)
		hold(context->gpu.costs.load_ns);
	return gw_soft_leave(context, install(context, ptx, module));
}

int gw_soft_module_unload(struct gw_device *device, struct gw_cu_module *module)
{
	struct gw_soft_context *context;
	int result = gw_soft_enter(device, &context);
	if (!result && !(result = gw_soft_quiesce(context, "module_unload")))
		gw_soft_module_free(context, module);
	return gw_soft_leave(context, result);
}

static int link_function(const struct gw_gpu_limits *limits, const struct gw_soft_module *module,
			 const struct gw_ptx_function *kernel, struct gw_cu_function **linked,
			 struct gw_error *error)
{
	struct gw_cu_function *function = calloc(1, sizeof(*function));
	if (!function)
		return gw_fail_memory(error);
	int status = gw_soft_link(module, kernel, &function->program, error);
	if (status) {
		free(function);
		return status;
	}
	if (gw_soft_size_function(limits, function)) {
		free_function(function);
		return gw_fail_memory(error);
	}
	function->carveout = -1;
	*linked = function;
	return 0;
}

/* Links without the lock, which a launch may want meanwhile. */
static int find_function(struct gw_soft_context *context, struct gw_cu_module *module,
			 const struct gw_ptx_function *kernel, struct gw_cu_function **function)
{
	struct gw_cu_function **known = &module->functions[kernel->id], *linked = NULL;
	if (!*known) {
		struct gw_error error;
		pthread_mutex_unlock(&context->lock);
		int status = link_function(&context->gpu.limits, &module->loaded, kernel, &linked,
					   &error);
		pthread_mutex_lock(&context->lock);
		if (status)
			return gw_soft_note(context, result_of(status), "kernel %.160s, %s",
					    kernel->name, error.text);
	}
	if (*known)
		free_function(linked);
	else
		*known = linked;
	*function = *known;
	return GW_CU_SUCCESS;
}

int gw_soft_module_function(struct gw_device *device, struct gw_cu_module *module, const char *name,
			    struct gw_cu_function **function)
{
	struct gw_soft_context *context;
	int result = gw_soft_enter(device, &context);
	if (result)
		return gw_soft_leave(context, result);
	const struct gw_ptx_module *ptx = module->loaded.ptx;
	for (uint32_t i = 0; i < ptx->function_count; i++) {
		const struct gw_ptx_function *kernel = ptx->functions[i];
		if (kernel->is_entry && kernel->is_defined && !strcmp(kernel->name, name))
			return gw_soft_leave(context,
					     find_function(context, module, kernel, function));
	}
	return gw_soft_leave(context, gw_soft_note(context, GW_CU_NOT_FOUND,
						   "the module has no kernel %s", name));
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
		const struct gw_ptx_variable *variable = loaded->ptx->variables.items[i];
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
