/* link.c: lays out what a kernel reaches, and decodes it into one program. */
#include <stdlib.h>

#include "kernels/softgpu/decode.h"

#define MAX_CALL_DEPTH 256
#define MAX_PARAM_BYTES 32764

struct linker {
	struct gw_soft_decoder decoder;
	struct gw_soft_program *program;
	uint32_t dynamic_align;
	uint64_t params, shared, local;
	bool placing_calls;
};

static void place(struct linker *linker, const struct gw_ptx_variable *variable, uint64_t *end)
{
	if (linker->decoder.offsets[variable->id])
		return;
	uint64_t start = gw_round_up(*end, GW_MAX(variable->align, 1));
	linker->decoder.offsets[variable->id] = (uint32_t)(GW_SOFT_ORIGIN + start);
	*end = start + GW_MIN(variable->bytes, UINT32_MAX);
}

/* As on a GPU, a variable that no instruction mentions takes no room. */
static void place_mentioned(const struct gw_ptx_operand *operand, bool written, void *data)
{
	(void)written;
	struct linker *linker = data;
	if (operand->kind != GW_PTX_VARIABLE)
		return;
	const struct gw_ptx_variable *variable = operand->variable;
	if (variable->space == GW_PTX_SHARED && !variable->bytes)
		linker->dynamic_align = GW_MAX(linker->dynamic_align, variable->align);
	else if (variable->space == GW_PTX_SHARED)
		place(linker, variable, &linker->shared);
	else if (variable->space == (linker->placing_calls ? GW_PTX_PARAM : GW_PTX_LOCAL))
		place(linker, variable, &linker->local);
}

static void place_all(struct linker *linker, const struct gw_ptx_variables *list, uint64_t *end)
{
	for (uint32_t i = 0; i < list->count; i++)
		if (list->items[i]->space == GW_PTX_PARAM)
			place(linker, list->items[i], end);
}

static void place_bodies(struct linker *linker)
{
	for (uint32_t i = 0; i < linker->program->function_count; i++)
		for (uint32_t j = 0; j < linker->program->functions[i]->length; j++)
			gw_ptx_visit(&linker->program->functions[i]->body[j], place_mentioned,
				     linker);
}

static int check_size(struct linker *linker, const char *what, uint64_t bytes, uint64_t limit)
{
	const struct gw_ptx_function *kernel = linker->program->kernel;
	if (bytes <= limit)
		return 0;
	return gw_fail(linker->decoder.error, -EINVAL,
		       "line %u: %s has %llu bytes of %s, and the limit is %llu", kernel->line,
		       kernel->name, (unsigned long long)bytes, what, (unsigned long long)limit);
}

static int lay_out(struct linker *linker)
{
	struct gw_soft_program *program = linker->program;
	const struct gw_ptx_variables *params = &program->kernel->params;
	program->param_offsets = gw_pool_new(&program->pool, uint32_t, params->count + 1);
	if (!program->param_offsets)
		return gw_fail_memory(linker->decoder.error);
	place_all(linker, params, &linker->params);
	for (uint32_t i = 0; i < params->count; i++)
		program->param_offsets[i] =
			linker->decoder.offsets[params->items[i]->id] - GW_SOFT_ORIGIN;

	place_bodies(linker);
	program->local_bytes = (uint32_t)linker->local;
	linker->placing_calls = true;
	place_bodies(linker);
	for (uint32_t i = 0; i < linker->program->function_count; i++) {
		place_all(linker, &linker->program->functions[i]->params, &linker->local);
		place_all(linker, &linker->program->functions[i]->returns, &linker->local);
	}
	linker->shared = gw_round_up(linker->shared, GW_MAX(linker->dynamic_align, 1));
	program->param_bytes = (uint32_t)linker->params;
	program->shared_bytes = (uint32_t)linker->shared;
	program->frame_bytes = (uint32_t)linker->local;

	int status = check_size(linker, "parameters", linker->params, MAX_PARAM_BYTES);
	if (!status)
		status = check_size(linker, "shared memory", linker->shared, GW_SOFT_STATIC_SHARED);
	return status ? status
		      : check_size(linker, "local memory", linker->local, GW_SOFT_LOCAL_BYTES);
}

/* Callees come first, so lanes in a call have the lower pc, and the others wait for them. */
static void reach(struct linker *linker, const struct gw_ptx_function *function, uint32_t depth)
{
	struct gw_soft_frame *frame = &linker->decoder.frames[function->id];
	if (frame->state != GW_SOFT_UNSEEN || !function->is_defined || depth > MAX_CALL_DEPTH)
		return;
	frame->state = GW_SOFT_ENTERED;
	for (uint32_t i = 0; i < function->length; i++) {
		if (function->body[i].op != GW_OP_CALL)
			continue;
		const struct gw_ptx_operand *callee = gw_ptx_callee(&function->body[i]);
		if (callee->kind == GW_PTX_FUNCTION && !callee->function->is_entry)
			reach(linker, callee->function, depth + 1);
	}
	linker->program->functions[linker->program->function_count++] = function;
}

/* With `lenient`, passes over what only softgpu cannot run. */
static int decode_function(struct gw_soft_decoder *decoder, const struct gw_ptx_function *function,
			   bool lenient)
{
	struct gw_soft_program *program = decoder->program;
	struct gw_soft_frame *frame = &decoder->frames[function->id];
	uint32_t *labels = gw_pool_new(&decoder->scratch, uint32_t, function->label_count + 1);
	if (!labels)
		return gw_fail_memory(decoder->error);
	int status = gw_soft_allocate_rows(decoder, function);
	decoder->function = function;
	frame->entry = program->op_count;
	for (uint32_t i = 0; i < function->length && !status; i++) {
		const struct gw_ptx_instruction *in = &function->body[i];
		if (in->op == GW_OP_LABEL)
			labels[in->operands[0].index] = program->op_count;
		else if (in->op != GW_OP_PRAGMA)
			status = gw_soft_decode(decoder, in);
		if (lenient && status == -ENOTSUP)
			status = 0;
	}
	if (status || lenient)
		return status;

	static const struct gw_ptx_instruction end = { .op = GW_OP_RET,
						       .spelling = "ret",
						       .guard = GW_PTX_NONE };
	status = gw_soft_decode(decoder, &end);
	for (uint32_t pc = frame->entry; pc < program->op_count; pc++)
		if (program->ops[pc].run == gw_soft_branch)
			program->ops[pc].offset = labels[program->ops[pc].offset];
	frame->state = GW_SOFT_LINKED;
	return status;
}

static int begin(struct gw_soft_decoder *decoder)
{
	const struct gw_ptx_module *ptx = decoder->program->module->ptx;
	decoder->program->row_count = GW_SOFT_FIXED_ROWS;
	decoder->frames =
		gw_pool_new(&decoder->scratch, struct gw_soft_frame, ptx->function_count + 1);
	decoder->offsets = gw_pool_new(&decoder->scratch, uint32_t, ptx->variable_ids + 1);
	return decoder->frames && decoder->offsets ? 0 : gw_fail_memory(decoder->error);
}

/* Moves the ops out of the scratch pool, and spreads each constant over a row. */
static int finish(struct gw_soft_decoder *decoder)
{
	struct gw_soft_program *program = decoder->program;
	struct gw_soft_op *ops = gw_pool_new(&program->pool, struct gw_soft_op, program->op_count);
	program->constants =
		aligned_alloc(sizeof(struct gw_soft_row),
			      (decoder->constant_count + 1) * sizeof(struct gw_soft_row));
	if (!ops || !program->constants)
		return gw_fail_memory(decoder->error);
	for (uint32_t pc = 0; pc < program->op_count; pc++)
		ops[pc] = program->ops[pc];
	program->ops = ops;
	program->entry = decoder->frames[program->kernel->id].entry;
	for (uint32_t i = 0; i < decoder->constant_count; i++)
		for (size_t lane = 0; lane < GW_WARP; lane++)
			program->constants[i].lanes[lane] = decoder->constants[i];
	return 0;
}

static int link_kernel(struct linker *linker)
{
	struct gw_soft_decoder *decoder = &linker->decoder;
	int status = begin(decoder);
	if (status)
		return status;
	linker->program->functions =
		gw_pool_new(&linker->program->pool, const struct gw_ptx_function *,
			    decoder->program->module->ptx->function_count);
	if (!linker->program->functions)
		return gw_fail_memory(decoder->error);
	reach(linker, decoder->program->kernel, 0);
	status = lay_out(linker);
	for (uint32_t i = 0; i < linker->program->function_count && !status; i++)
		status = decode_function(decoder, linker->program->functions[i], false);
	return status ? status : finish(decoder);
}

int gw_soft_link(const struct gw_soft_module *module, const struct gw_ptx_function *kernel,
		 struct gw_soft_program *program, struct gw_error *error)
{
	*program = (struct gw_soft_program){ .module = module, .kernel = kernel };
	struct linker linker = { .decoder = { .program = program, .error = error },
				 .program = program };
	int status = link_kernel(&linker);
	gw_pool_free(&linker.decoder.scratch);
	if (status)
		gw_soft_program_free(program);
	return status;
}

int gw_soft_check(struct gw_ptx_module *ptx, struct gw_error *error)
{
	struct gw_soft_module module = { .ptx = ptx };
	struct gw_soft_program program = { .module = &module };
	struct gw_soft_decoder decoder = { .program = &program, .error = error };
	int status = begin(&decoder);
	for (uint32_t i = 0; i < ptx->function_count && !status; i++) {
		program.ops = NULL;
		program.op_count = 0;
		status = decode_function(&decoder, ptx->functions[i], true);
	}
	gw_pool_free(&decoder.scratch);
	gw_pool_free(&program.pool);
	return status;
}

void gw_soft_program_free(struct gw_soft_program *program)
{
	gw_pool_free(&program->pool);
	free(program->constants);
}
