/* stack.c: each lane's stack, for recursion and alloca. It grows up from the fixed variables. */
#include <stdlib.h>

#include "kernels/softgpu/calls.h"

/* Returns the local address of fresh bytes, or 0 after a fault. */
static uint64_t grow(struct gw_soft_warp *warp, const struct gw_soft_op *op, uint32_t lane,
		     uint64_t bytes, uint64_t align)
{
	const struct gw_soft_grid *grid = warp->block->grid;
	uint64_t *top = &gw_soft_lanes(warp, GW_SOFT_STACK_ROW)[lane];
	uint64_t start = gw_round_up(*top, align), end = GW_SOFT_ORIGIN + grid->frame_bytes;
	if (start > end || bytes > end - start) {
		gw_soft_fault(warp, op, lane, GW_CU_ILLEGAL_ADDRESS,
			      "the stack overflows its %u bytes",
			      grid->frame_bytes - grid->program->frame_bytes);
		return 0;
	}
	*top = start + bytes;
	return start;
}

static bool make_room(struct gw_soft_warp *warp, uint64_t rows)
{
	if (rows <= warp->saved_rows)
		return true;
	size_t row = sizeof(struct gw_soft_row);
	struct gw_soft_row *saved = rows <= INT32_MAX ? aligned_alloc(row, 2 * rows * row) : NULL;
	if (!saved)
		return false;
	if (warp->saved)
		memcpy(saved, warp->saved, warp->saved_rows * row);
	free(warp->saved);
	warp->saved = saved;
	warp->saved_rows = 2 * (uint32_t)rows;
	return true;
}

/* A frame's rows, and after them the stack's top. */
static uint32_t rows_to_save(const struct gw_soft_frame *frame)
{
	return (frame->base - frame->first_row) / 2 + 2;
}

static uint64_t *cell_to_save(struct gw_soft_warp *warp, const struct gw_soft_frame *frame,
			      uint32_t index, uint32_t lane)
{
	uint32_t row = frame->first_row + 2 * index;
	return &gw_soft_lanes(warp, row <= frame->base ? row : GW_SOFT_STACK_ROW)[lane];
}

GW_HANDLER(gw_soft_push_frame)
{
	const struct gw_soft_frame *frame = op->detail;
	uint64_t *tops = gw_soft_lanes(warp, GW_SOFT_SAVED_ROW);
	gw_for_each_bit(lane, mask) {
		if (!make_room(warp, tops[lane] + rows_to_save(frame))) {
			gw_soft_fault(warp, op, lane, GW_CU_LAUNCH_FAILED,
				      "the host has no memory for the call");
			return;
		}
		for (uint32_t i = 0; i < rows_to_save(frame); i++)
			warp->saved[tops[lane]++].lanes[lane] = *cell_to_save(warp, frame, i, lane);
		gw_soft_lanes(warp, frame->base)[lane] =
			grow(warp, op, lane, frame->bytes, frame->align);
	}
}

GW_HANDLER(gw_soft_pop_frame)
{
	const struct gw_soft_frame *frame = op->detail;
	uint64_t *tops = gw_soft_lanes(warp, GW_SOFT_SAVED_ROW);
	gw_for_each_bit(lane, mask)
		for (uint32_t i = rows_to_save(frame); i-- > 0;)
			*cell_to_save(warp, frame, i, lane) = warp->saved[--tops[lane]].lanes[lane];
}

/* The offset is the alignment. */
static GW_HANDLER(allocate)
{
	const uint64_t *bytes = gw_soft_lanes(warp, op->rows[1]);
	gw_for_each_bit(lane, mask)
		gw_soft_lanes(warp, op->rows[0])[lane] =
			grow(warp, op, lane, bytes[lane] & op->type.mask, op->offset);
}

static void decode_alloca(struct gw_soft_decoder *decoder)
{
	const struct gw_ptx_instruction *in = decoder->in;
	decoder->blank.offset = GW_SOFT_SLOT;
	if (in->operand_count == 3) {
		const struct gw_ptx_operand *align = &in->operands[2];
		if (align->kind != GW_PTX_INTEGER || align->bits > 1 << 23 ||
		    __builtin_popcountll(align->bits) != 1)
			gw_soft_reject(decoder, "the alignment is not a power of two up to 2^23");
		decoder->blank.offset = GW_MAX(align->bits, GW_SOFT_SLOT);
	}
	gw_soft_apply(decoder, allocate, gw_soft_result(decoder, &in->operands[0], in->types[0]),
		      gw_soft_source(decoder, &in->operands[1], in->types[0]), 0);
}

static GW_HANDLER(save)
{
	gw_for_each_bit(lane, mask)
		gw_soft_lanes(warp, op->rows[0])[lane] =
			gw_soft_lanes(warp, GW_SOFT_STACK_ROW)[lane];
}

static GW_HANDLER(restore)
{
	uint64_t *tops = gw_soft_lanes(warp, GW_SOFT_STACK_ROW);
	gw_for_each_bit(lane, mask) {
		uint64_t top = gw_soft_lanes(warp, op->rows[0])[lane] & op->type.mask;
		if (top > tops[lane] ||
		    top < GW_SOFT_ORIGIN + warp->block->grid->program->frame_bytes)
			gw_soft_fault(warp, op, lane, GW_CU_ILLEGAL_ADDRESS,
				      "the address is not on the stack");
		tops[lane] = top;
	}
}

#define POINTERS (GW_TYPE(U32) | GW_TYPE(U64))

const struct gw_soft_form gw_soft_stack_forms[] = {
	{ GW_OP_ALLOCA, "", POINTERS, "", .decode = decode_alloca },
	{ GW_OP_STACKSAVE, "", POINTERS, "t", .run = save },
	{ GW_OP_STACKRESTORE, "", POINTERS, "t", .run = restore },
	{ 0 },
};
