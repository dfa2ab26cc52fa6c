/* control.c: branches and exits. */
#include "kernels/softgpu/decode.h"

GW_HANDLER(gw_soft_jump)
{
	if (mask == warp->active)
		warp->pc = (uint32_t)op->offset;
	else
		gw_soft_park(warp, mask, (uint32_t)op->offset);
}

/* A jump whose target is a label, until the linker has seen them all. */
GW_HANDLER(gw_soft_branch)
{
	gw_soft_jump(warp, op, mask);
}

/* Into the branches that follow, of which the variant is the count. */
static GW_HANDLER(jump_indexed)
{
	gw_for_each_bit(lane, mask) {
		uint32_t index = (uint32_t)gw_soft_lanes(warp, op->rows[0])[lane];
		if (index >= op->variant) {
			gw_soft_fault(warp, op, lane, GW_CU_ILLEGAL_INSTRUCTION,
				      "index %u is past the %u targets", index, op->variant);
			return;
		}
		gw_soft_park(warp, 1U << lane, warp->pc + index);
	}
}

GW_HANDLER(gw_soft_exit)
{
	warp->live &= ~mask;
	warp->active &= ~mask;
	warp->rejoin = 0;
	gw_soft_settle_collectives(warp);
	gw_soft_settle_barriers(warp);
}

static GW_HANDLER(trap)
{
	gw_soft_fault(warp, op, gw_lowest_bit(mask), GW_CU_LAUNCH_FAILED, "the kernel trapped");
}

/* The ISA allows any time from none to twice what was asked, so the warp just gives up its turn. */
static GW_HANDLER(nap)
{
	warp->yielded = true;
	gw_soft_polled(warp);
}

static void emit_branch(struct gw_soft_decoder *decoder, const struct gw_ptx_operand *label)
{
	if (label->kind != GW_PTX_LABEL) {
		gw_soft_reject(decoder, "the target is not a label");
		return;
	}
	struct gw_soft_op op = decoder->blank;
	op.run = gw_soft_branch;
	op.offset = label->index;
	gw_soft_emit(decoder, op);
}

static void decode_branch(struct gw_soft_decoder *decoder)
{
	gw_soft_take(decoder, "uni");
	emit_branch(decoder, &decoder->in->operands[0]);
}

/* Lanes that the guard stops at the index fall through the branches, which have it too. */
static void decode_indexed(struct gw_soft_decoder *decoder)
{
	const struct gw_ptx_operand *operands = decoder->in->operands;
	gw_soft_take(decoder, "uni");
	if (operands[1].kind != GW_PTX_LABEL) {
		gw_soft_reject(decoder, "needs a list of targets");
		return;
	}
	const struct gw_ptx_operand *targets =
		&decoder->function->labels[operands[1].index].targets;
	decoder->blank.variant = targets->count;
	gw_soft_apply(decoder, jump_indexed, gw_soft_source(decoder, &operands[0], GW_PTX_U32), 0,
		      0);
	for (uint32_t i = 0; i < targets->count; i++)
		emit_branch(decoder, &targets->items[i]);
}

/* A function's label after its last stands for its end, where divergent returns meet. */
static void decode_return(struct gw_soft_decoder *decoder)
{
	gw_soft_take(decoder, "uni");
	decoder->blank.offset = decoder->function->label_count;
	gw_soft_apply(decoder, decoder->function->is_entry ? gw_soft_exit : gw_soft_branch, 0, 0,
		      0);
}

/* There is no profiler to tell. */
static void decode_event(struct gw_soft_decoder *decoder)
{
	gw_soft_take(decoder, "mask");
}

const struct gw_soft_form gw_soft_control_forms[] = {
	{ GW_OP_BRA, "", GW_UNTYPED, "", .decode = decode_branch },
	{ GW_OP_BRX, "idx", GW_UNTYPED, "", .decode = decode_indexed },
	{ GW_OP_RET, "", GW_UNTYPED, "", .decode = decode_return },
	{ GW_OP_EXIT, "", GW_UNTYPED, "", .run = gw_soft_exit },
	{ GW_OP_TRAP, "", GW_UNTYPED, "", .run = trap },
	{ GW_OP_NANOSLEEP, "", GW_TYPE(U32), "t", .run = nap },
	{ GW_OP_PMEVENT, "", GW_UNTYPED, "", .decode = decode_event },
	{ 0 },
};
