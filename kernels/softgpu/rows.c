/*
 * rows.c: which row holds each register. Most registers are written and last read with no label
 * between. Those share rows, which keeps a warp in the CPU's cache. The others have a row each, and
 * so keep their poison until they are written.
 */
#include "kernels/softgpu/decode.h"

/* Where a register is mentioned. */
struct lifetime {
	uint32_t first, last; /* positions, from 1 */
	bool lasting;	      /* it may hold a value at a label */
};

struct allocator {
	struct lifetime *lifetimes;
	uint32_t *rows, *spare;
	uint32_t spare_count, row_count;
	uint32_t position, label; /* of this instruction, and of the last label before it */
	bool guarded;
};

static void note_mention(const struct gw_ptx_operand *operand, bool written, void *data)
{
	struct allocator *allocator = data;
	if (operand->kind != GW_PTX_REGISTER)
		return;
	struct lifetime *life = &allocator->lifetimes[operand->index];
	if (!life->first)
		life->first = allocator->position;
	life->last = allocator->position;
	if (life->first < allocator->label ||
	    (life->first == allocator->position && (!written || allocator->guarded)))
		life->lasting = true;
}

static void take_row(const struct gw_ptx_operand *operand, bool written, void *data)
{
	(void)written;
	struct allocator *allocator = data;
	if (operand->kind != GW_PTX_REGISTER || allocator->rows[operand->index])
		return;
	allocator->rows[operand->index] = allocator->spare_count
						  ? allocator->spare[--allocator->spare_count]
						  : 2 * allocator->row_count++;
}

static void release_row(const struct gw_ptx_operand *operand, bool written, void *data)
{
	(void)written;
	struct allocator *allocator = data;
	if (operand->kind != GW_PTX_REGISTER)
		return;
	struct lifetime *life = &allocator->lifetimes[operand->index];
	if (!life->lasting && life->last == allocator->position) {
		allocator->spare[allocator->spare_count++] = allocator->rows[operand->index];
		life->last = 0;
	}
}

static void visit_registers(const struct gw_ptx_instruction *in, gw_ptx_visitor *visit,
			    struct allocator *allocator)
{
	struct gw_ptx_operand guard = { .kind = GW_PTX_REGISTER, .index = in->guard };
	allocator->guarded = in->guard != GW_PTX_NONE;
	if (allocator->guarded)
		visit(&guard, false, allocator);
	gw_ptx_visit(in, visit, allocator);
}

static void keep_parameters(const struct gw_ptx_variables *list, struct lifetime *lifetimes)
{
	for (uint32_t i = 0; i < list->count; i++)
		if (list->items[i]->space == GW_PTX_REG)
			lifetimes[list->items[i]->reg].lasting = true;
}

int gw_soft_allocate_rows(struct gw_soft_decoder *decoder, const struct gw_ptx_function *function)
{
	uint32_t count = function->register_count;
	struct allocator allocator = {
		.lifetimes = gw_pool_new(&decoder->scratch, struct lifetime, count + 1),
		.rows = gw_pool_new(&decoder->scratch, uint32_t, count + 1),
		.spare = gw_pool_new(&decoder->scratch, uint32_t, count + 1),
		.row_count = decoder->program->row_count,
	};
	if (!allocator.lifetimes || !allocator.rows || !allocator.spare)
		return gw_fail_memory(decoder->error);
	keep_parameters(&function->params, allocator.lifetimes);
	keep_parameters(&function->returns, allocator.lifetimes);
	for (uint32_t i = 0; i < function->length; i++) {
		allocator.position = i + 1;
		if (function->body[i].op == GW_OP_LABEL)
			allocator.label = allocator.position;
		visit_registers(&function->body[i], note_mention, &allocator);
	}
	for (uint32_t i = 0; i < count; i++) {
		uint32_t parts = gw_soft_parts(&function->registers[i]);
		if ((allocator.lifetimes[i].lasting |= parts > 1)) {
			allocator.rows[i] = 2 * allocator.row_count;
			allocator.row_count += parts;
		}
	}
	for (uint32_t i = 0; i < function->length; i++) {
		allocator.position = i + 1;
		visit_registers(&function->body[i], take_row, &allocator);
		visit_registers(&function->body[i], release_row, &allocator);
	}
	struct gw_soft_frame *frame = &decoder->frames[function->id];
	frame->rows = allocator.rows;
	frame->first_row = 2 * decoder->program->row_count;
	frame->link = 2 * allocator.row_count;
	frame->base = frame->link + 2;
	decoder->program->row_count = allocator.row_count + 2;
	return 0;
}
