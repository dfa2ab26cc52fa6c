/* layout.c: where the variables lie that a kernel reaches. */
#include "kernels/softgpu/decode.h"

#define MAX_PARAM_BYTES 32764
#define RETURN_ADDRESS_BYTES 8 /* so that even an empty frame uses up the stack */

struct layout {
	struct gw_soft_decoder *decoder;
	struct gw_soft_program *program;
	uint32_t dynamic_align;
	uint64_t params, shared, local, stack;
	bool placing_calls;
};

static void place(struct layout *layout, const struct gw_ptx_variable *variable, uint64_t *end)
{
	if (layout->decoder->offsets[variable->id])
		return;
	uint64_t start = gw_round_up(*end, GW_MAX(variable->align, 1));
	layout->decoder->offsets[variable->id] = (uint32_t)(GW_SOFT_ORIGIN + start);
	*end = start + GW_MIN(variable->bytes, UINT32_MAX);
}

static void place_local(struct layout *layout, const struct gw_ptx_variable *variable)
{
	struct gw_soft_frame *frame =
		variable->owner ? &layout->decoder->frames[variable->owner->id] : NULL;
	if (!frame || !frame->stacked) {
		place(layout, variable, &layout->local);
		return;
	}
	uint64_t end = frame->bytes;
	place(layout, variable, &end);
	layout->decoder->stacked[variable->id] = true;
	frame->bytes = (uint32_t)GW_MIN(end, GW_SOFT_LOCAL_BYTES + 1);
	frame->align = GW_MAX(frame->align, variable->align);
}

/* As on a GPU, a variable that no instruction mentions takes no room. */
static void place_mentioned(const struct gw_ptx_operand *operand, bool written, void *data)
{
	(void)written;
	struct layout *layout = data;
	if (operand->kind != GW_PTX_VARIABLE)
		return;
	const struct gw_ptx_variable *variable = operand->variable;
	if (variable->space == GW_PTX_SHARED && !variable->bytes)
		layout->dynamic_align = GW_MAX(layout->dynamic_align, variable->align);
	else if (variable->space == GW_PTX_SHARED)
		place(layout, variable, &layout->shared);
	else if (variable->space == GW_PTX_LOCAL)
		place_local(layout, variable);
	/* What a call passes is not needed while another runs, so it can do without the stack. */
	else if (variable->space == GW_PTX_PARAM && layout->placing_calls)
		place(layout, variable, &layout->local);
}

static void place_formals(struct layout *layout, const struct gw_ptx_variables *list)
{
	for (uint32_t i = 0; i < list->count; i++)
		if (list->items[i]->space == GW_PTX_PARAM)
			place_local(layout, list->items[i]);
}

static void finish_frame(struct layout *layout, const struct gw_ptx_function *function)
{
	struct gw_soft_frame *frame = &layout->decoder->frames[function->id];
	place_formals(layout, &function->params);
	place_formals(layout, &function->returns);
	if (!frame->stacked)
		return;
	frame->bytes += RETURN_ADDRESS_BYTES;
	frame->align = GW_MAX(frame->align, RETURN_ADDRESS_BYTES);
	layout->stack += (uint64_t)frame->bytes + frame->align;
}

static void place_bodies(struct layout *layout)
{
	for (uint32_t i = 0; i < layout->program->function_count; i++)
		for (uint32_t j = 0; j < layout->program->functions[i]->length; j++)
			gw_ptx_visit(&layout->program->functions[i]->body[j], place_mentioned,
				     layout);
}

static int check_size(struct layout *layout, const char *what, uint64_t bytes, uint64_t limit)
{
	const struct gw_ptx_function *kernel = layout->program->kernel;
	if (bytes <= limit)
		return 0;
	return gw_fail(layout->decoder->error, -EINVAL,
		       "line %u: %s has %llu bytes of %s, and the limit is %llu", kernel->line,
		       kernel->name, (unsigned long long)bytes, what, (unsigned long long)limit);
}

static int check_sizes(struct layout *layout)
{
	int status = check_size(layout, "parameters", layout->params, MAX_PARAM_BYTES);
	if (!status)
		status = check_size(layout, "shared memory", layout->shared, GW_SOFT_STATIC_SHARED);
	return status ? status
		      : check_size(layout, "local memory", layout->local + layout->stack,
				   GW_SOFT_LOCAL_BYTES);
}

int gw_soft_lay_out(struct gw_soft_decoder *decoder)
{
	struct gw_soft_program *program = decoder->program;
	struct layout layout = { .decoder = decoder, .program = program };
	const struct gw_ptx_variables *params = &program->kernel->params;
	program->param_offsets = gw_pool_new(&program->pool, uint32_t, params->count + 1);
	if (!program->param_offsets)
		return gw_fail_memory(decoder->error);
	for (uint32_t i = 0; i < params->count; i++) {
		place(&layout, params->items[i], &layout.params);
		program->param_offsets[i] = decoder->offsets[params->items[i]->id] - GW_SOFT_ORIGIN;
	}

	place_bodies(&layout);
	program->local_bytes = (uint32_t)layout.local;
	for (uint32_t i = 0; i + 1 < program->function_count; i++)
		finish_frame(&layout, program->functions[i]);
	layout.placing_calls = true;
	place_bodies(&layout);
	layout.shared = gw_round_up(layout.shared, GW_MAX(layout.dynamic_align, 1));
	program->param_bytes = (uint32_t)layout.params;
	program->shared_bytes = (uint32_t)layout.shared;
	program->frame_bytes = (uint32_t)layout.local;
	program->stack_bytes += (uint32_t)layout.stack;
	return check_sizes(&layout);
}
