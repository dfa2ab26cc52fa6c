/* loader.c: the device table's modules. An image is PTX text that has been checked. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "kernels/softgpu/context.h"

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

static void free_function(struct gw_cu_function *function)
{
	if (function)
		gw_soft_program_free(&function->program);
	free(function);
}

void gw_soft_module_free(struct gw_soft_context *context, struct gw_cu_module *module)
{
	gw_soft_free_variables(context, &module->loaded);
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
	int result = gw_soft_load_variables(context, &module->loaded);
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
		module->next_function %= ptx->function_count;
		const struct gw_ptx_function *kernel = ptx->functions[module->next_function++];
		if (kernel->is_entry && kernel->is_defined && !strcmp(kernel->name, name))
			return gw_soft_leave(context,
					     find_function(context, module, kernel, function));
	}
	return gw_soft_leave(context, gw_soft_note(context, GW_CU_NOT_FOUND,
						   "the module has no kernel %s", name));
}
