#include "kernels/runtime/program.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/ptx/print.h"

struct gw_slice_options gw_slice_options_for(const struct gw_gpu *gpu)
{
	const struct gw_gpu_polling *polling = &gpu->polling;
	return (struct gw_slice_options){
		.poll_instructions = polling->instructions,
		.listen_ns = (uint32_t)GW_MIN(polling->listen_ns, INT32_MAX),
		.report_ns = (uint32_t)GW_MIN(polling->report_ns, INT32_MAX),
	};
}

static int slice(struct gw_program *program, const char *ptx, size_t length,
		 const char *leave_opaque, struct gw_error *error)
{
	struct gw_slice_options options = gw_slice_options_for(program->gpu);
	options.leave_opaque = leave_opaque;
	gw_sliced_free(program->sliced);
	program->sliced = NULL;
	program->rewritten = !leave_opaque;
	struct gw_ptx_text file = { .text = ptx, .length = length };
	return gw_slice(&file, 1, &options, &program->sliced, error);
}

static int compile(struct gw_program *program, const char *ptx, size_t length,
		   struct gw_error *error)
{
	struct gw_device *device = program->device;
	struct gw_error ours;
	int result = slice(program, ptx, length, NULL, error);
	if (result || GW_CALL(device, compile, program->sliced->ptx, &program->image, &ours) == 0)
		return result;
	/* Most likely the fault is the client's, and the untouched text gives its own line. */
	if (GW_CALL(device, compile, ptx + gw_ptx_mark_bytes(ptx, length), &program->image,
		    error) != 0)
		return -EINVAL;
	gw_error_prefix(&ours, "the driver refused the rewrite of its module");
	return slice(program, ptx, length, ours.text, error);
}

int gw_program_compile(struct gw_device *device, const struct gw_gpu *gpu, const char *ptx,
		       size_t length, struct gw_program **program, struct gw_error *error)
{
	struct gw_program *made = calloc(1, sizeof(*made));
	if (!made)
		return gw_fail_memory(error);
	made->device = device;
	made->gpu = gpu;
	int result = compile(made, ptx, length, error);
	if (result)
		gw_program_free(made);
	else
		*program = made;
	return result;
}

/* A stack that grew at a launch would wait for the running workers, and so for ever. */
static int reserve_stack(struct gw_device *device, size_t bytes, struct gw_error *error)
{
	size_t limit = 0;
	int result = GW_TRY(device, error, get_limit, GW_CU_LIMIT_STACK, &limit);
	return result || limit >= bytes
		       ? result
		       : GW_TRY(device, error, set_limit, GW_CU_LIMIT_STACK, bytes);
}

static int prepare_entry(const struct gw_program *program, struct gw_loaded_entry *entry,
			 struct gw_error *error)
{
	struct gw_device *device = program->device;
	uint32_t local_bytes = 0;
	const struct {
		enum gw_cu_function_attribute which;
		uint32_t *value;
	} questions[] = {
		{ GW_CU_FUNCTION_REGISTERS, &entry->registers },
		{ GW_CU_FUNCTION_STATIC_SHARED, &entry->static_shared },
		{ GW_CU_FUNCTION_MAX_THREADS, &entry->max_threads },
		{ GW_CU_FUNCTION_LOCAL_BYTES, &local_bytes },
	};
	int result = 0;
	for (size_t i = 0; i < GW_COUNT(questions) && !result; i++) {
		int value = 0;
		result = GW_TRY(device, error, function_attribute, entry->function,
				questions[i].which, &value);
		*questions[i].value = (uint32_t)value;
	}
	int dynamic = (int)(program->gpu->limits.shared_per_block - entry->static_shared);
	if (!result)
		result = GW_TRY(device, error, function_set_attribute, entry->function,
				GW_CU_FUNCTION_MAX_DYNAMIC_SHARED, dynamic);
	/* An SM may have to empty to change its split between cache and shared memory: have one. */
	if (!result)
		result = GW_TRY(device, error, function_set_attribute, entry->function,
				GW_CU_FUNCTION_CARVEOUT, 100);
	return result ? result : reserve_stack(device, local_bytes, error);
}

static int note_refusal(struct gw_program *program, struct gw_loaded_kernel *kernel,
			struct gw_error *error)
{
	GW_CALL(program->device, describe, GW_CU_NOT_SUPPORTED, error);
	gw_program_trace_lines(program, error);
	kernel->refusal = gw_pool_string(&program->sliced->pool, error->text, strlen(error->text));
	return kernel->refusal ? 0 : gw_fail_memory(error);
}

static int load_kernel(struct gw_program *program, struct gw_loaded_kernel *kernel,
		       struct gw_error *error)
{
	int result = 0;
	for (enum gw_entry i = 0; i < GW_ENTRIES && kernel->sliced->entries[i] && !result; i++) {
		int found = GW_CALL(program->device, module_function, program->module,
				    kernel->sliced->entries[i], &kernel->entries[i].function);
		if (found == GW_CU_NOT_SUPPORTED)
			return note_refusal(program, kernel, error);
		result = gw_device_check(program->device, found, "module_function", error);
		if (!result)
			result = prepare_entry(program, &kernel->entries[i], error);
	}
	return result;
}

int gw_program_load(struct gw_program *program, struct gw_error *error)
{
	struct gw_sliced_module *sliced = program->sliced;
	program->kernels =
		gw_pool_new(&sliced->pool, struct gw_loaded_kernel, sliced->kernel_count);
	if (!program->kernels)
		return gw_fail_memory(error);
	int result = GW_TRY(program->device, error, module_load, program->image, &program->module);
	for (uint32_t i = 0; i < sliced->kernel_count && !result; i++) {
		program->kernels[i].program = program;
		program->kernels[i].sliced = &sliced->kernels[i];
		result = load_kernel(program, &program->kernels[i], error);
	}
	free(program->image);
	program->image = NULL;
	return result;
}

void gw_program_free(struct gw_program *program)
{
	if (!program)
		return;
	if (program->module)
		GW_CALL(program->device, module_unload, program->module);
	gw_sliced_free(program->sliced);
	free(program->image);
	free(program);
}

/* The note at the end of that line of the text, or 0 if it is a line of ours. */
static unsigned long source_line(const char *text, unsigned long line)
{
	for (; text && line > 1; line--)
		if ((text = strchr(text, '\n')))
			text++;
	const char *note =
		text ? memmem(text, strcspn(text, "\n"), GW_PTX_LINE_NOTE, strlen(GW_PTX_LINE_NOTE))
		     : NULL;
	return note ? strtoul(note + strlen(GW_PTX_LINE_NOTE), NULL, 10) : 0;
}

void gw_program_trace_lines(const struct gw_program *program, struct gw_error *message)
{
	struct gw_error traced = { "" };
	char *rest = message->text;
	for (char *word; program->rewritten && (word = strstr(rest, "line "));) {
		char *number = word + strlen("line "), *end;
		unsigned long line = source_line(program->sliced->ptx, strtoul(number, &end, 10));
		if (line && end > number)
			gw_error_set(&traced, "%s%.*s%lu", traced.text, (int)(number - rest), rest,
				     line);
		else
			gw_error_set(&traced, "%s%.*s%s", traced.text, (int)(end - rest), rest,
				     end > number ? " of the rewrite" : "");
		rest = end;
	}
	gw_error_set(message, "%s%s", traced.text, rest);
}
