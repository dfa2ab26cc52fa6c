/*
 * collective.c: what the lanes of a warp do together. Lanes meet if their ops are of one kind and
 * have the same membermask, from sm_70 on even at different instructions, so each uses its own op's
 * operands.
 */
#include <string.h>

#include "kernels/softgpu/decode.h"

/* The operands. The op's offset is the row of a second result. */
enum {
	RESULT,
	VALUE,
	LANE,
	CLAMP,
	MEMBERS
};

enum kind {
	SYNC,
	CONVERGE, /* the whole warp, at one instruction */
	UP,
	DOWN,
	BUTTERFLY,
	INDEX,
	ALL,
	ANY,
	UNIFORM,
	BALLOT,
	MATCH_ANY,
	MATCH_ALL,
	ADD,
	MIN,
	MAX,
	AND,
	OR,
	XOR
};

struct meeting {
	struct gw_soft_warp *warp;
	const struct gw_soft_op *ops[GW_WARP];
	uint64_t values[GW_WARP];
	uint32_t lanes;
};

static uint64_t operand(const struct gw_soft_warp *warp, const struct gw_soft_op *op, int which,
			uint32_t lane)
{
	return gw_soft_lanes(warp, op->rows[which])[lane];
}

static uint32_t members_of(const struct gw_soft_warp *warp, uint32_t lane)
{
	return (uint32_t)operand(warp, gw_soft_op_of(warp, lane), MEMBERS, lane);
}

static void give(const struct meeting *meeting, uint32_t lane, uint64_t result, bool second)
{
	gw_soft_lanes(meeting->warp, (uint32_t)meeting->ops[lane]->offset)[lane] = second;
	gw_soft_lanes(meeting->warp, meeting->ops[lane]->rows[RESULT])[lane] = result;
}

static void shuffle(const struct meeting *meeting, enum kind kind, int32_t lane)
{
	const struct gw_soft_op *op = meeting->ops[lane];
	int32_t b = (int32_t)(operand(meeting->warp, op, LANE, (uint32_t)lane) & 31);
	int32_t c = (int32_t)(operand(meeting->warp, op, CLAMP, (uint32_t)lane) & 0x1f1f);
	int32_t segment = c >> 8, first = lane & segment, bound = first | (c & 31 & ~segment);
	int32_t from = first | (b & ~segment);
	if (kind != INDEX)
		from = kind == UP ? lane - b : kind == DOWN ? lane + b : lane ^ b;
	bool valid = kind == UP ? from >= bound : from <= bound;
	if (!valid)
		from = lane;
	give(meeting, (uint32_t)lane,
	     meeting->lanes >> from & 1 ? meeting->values[from] : GW_SOFT_POISON, valid);
}

static uint32_t lanes_with(const struct meeting *meeting, uint64_t value)
{
	uint32_t lanes = 0;
	gw_for_each_bit(lane, meeting->lanes)
		lanes |= (uint32_t)(meeting->values[lane] == value) << lane;
	return lanes;
}

static uint64_t fold(const struct gw_soft_op *op, uint64_t a, uint64_t b)
{
	switch (op->variant) {
	case ADD:
		return a + b;
	case MIN:
		return gw_soft_rank(op->type, a) < gw_soft_rank(op->type, b) ? a : b;
	case MAX:
		return gw_soft_rank(op->type, a) > gw_soft_rank(op->type, b) ? a : b;
	case AND:
		return a & b;
	case OR:
		return a | b;
	default:
		return a ^ b;
	}
}

/* For the kinds that give every lane the same. */
static uint64_t common_result(const struct meeting *meeting, uint32_t first)
{
	uint64_t result = meeting->values[first];
	switch (meeting->ops[first]->variant) {
	case ALL:
		return !lanes_with(meeting, false);
	case ANY:
		return lanes_with(meeting, true) != 0;
	case UNIFORM:
		return lanes_with(meeting, result) == meeting->lanes;
	case BALLOT:
		return lanes_with(meeting, true);
	case MATCH_ALL:
		return lanes_with(meeting, result) == meeting->lanes ? meeting->lanes : 0;
	default:
		gw_for_each_bit(lane, meeting->lanes & (meeting->lanes - 1))
			result = fold(meeting->ops[first], result, meeting->values[lane]);
		return result;
	}
}

static void exchange(const struct meeting *meeting, uint32_t first)
{
	enum kind kind = meeting->ops[first]->variant;
	if (kind >= UP && kind <= INDEX) {
		gw_for_each_bit(lane, meeting->lanes)
			shuffle(meeting, kind, (int32_t)lane);
	} else if (kind == MATCH_ANY) {
		gw_for_each_bit(lane, meeting->lanes)
			give(meeting, lane, lanes_with(meeting, meeting->values[lane]), false);
	} else if (kind == CONVERGE && meeting->lanes != UINT32_MAX) {
		gw_soft_fault(meeting->warp, meeting->ops[first], first, GW_CU_ILLEGAL_INSTRUCTION,
			      "needs all 32 lanes, and lane %u has exited or never was",
			      gw_lowest_bit(~meeting->lanes));
	} else if (kind > CONVERGE) {
		uint64_t result = common_result(meeting, first);
		gw_for_each_bit(lane, meeting->lanes)
			give(meeting, lane, result, result != 0);
	}
}

/* Fills in the lanes that wait with this one, and returns those that it still waits for. */
static uint32_t gather(struct gw_soft_warp *warp, uint32_t first, struct meeting *meeting)
{
	const struct gw_soft_op *ours = gw_soft_op_of(warp, first);
	uint32_t members = members_of(warp, first);
	bool aligned =
		ours->variant == CONVERGE || warp->block->grid->program->module->ptx->sm < 70;
	meeting->warp = warp;
	meeting->lanes = 1U << first;
	meeting->ops[first] = ours;
	meeting->values[first] = operand(warp, ours, VALUE, first) & ours->type.mask;
	gw_for_each_bit(lane, members & warp->syncing & ~meeting->lanes) {
		const struct gw_soft_op *op = gw_soft_op_of(warp, lane);
		if ((aligned && op != ours) || op->variant != ours->variant ||
		    op->source->types[0] != ours->source->types[0] ||
		    (uint32_t)operand(warp, op, MEMBERS, lane) != members)
			continue;
		meeting->lanes |= 1U << lane;
		meeting->ops[lane] = op;
		meeting->values[lane] = operand(warp, op, VALUE, lane) & op->type.mask;
	}
	return members & warp->live & ~meeting->lanes;
}

void gw_soft_settle_collectives(struct gw_soft_warp *warp)
{
	struct meeting meeting;
	for (uint32_t left = warp->syncing; left; left &= ~meeting.lanes) {
		uint32_t first = gw_lowest_bit(left);
		if (gather(warp, first, &meeting))
			continue;
		exchange(&meeting, first);
		warp->syncing &= ~meeting.lanes;
		gw_for_each_bit(lane, meeting.lanes)
			warp->pcs[lane]++;
	}
}

/* A lane at a barrier waits for its whole warp, so it will not come either. */
void gw_soft_check_collectives(struct gw_soft_warp *warp)
{
	if (!warp->syncing)
		return;
	struct meeting meeting;
	uint32_t lane = gw_lowest_bit(warp->syncing);
	uint32_t absent = gw_lowest_bit(gather(warp, lane, &meeting));
	const struct gw_ptx_instruction *there = gw_soft_op_of(warp, absent)->source;
	bool other_mask =
		warp->syncing >> absent & 1 && members_of(warp, absent) != members_of(warp, lane);
	gw_soft_fault(warp, gw_soft_op_of(warp, lane), lane, GW_CU_LAUNCH_FAILED,
		      "can never complete: lane %u of membermask 0x%08x waits at %s on line %u%s",
		      absent, members_of(warp, lane), there->spelling, there->line,
		      other_mask ? " with another membermask" : "");
}

static GW_HANDLER(meet)
{
	const uint64_t *members = gw_soft_lanes(warp, op->rows[MEMBERS]);
	gw_for_each_bit(lane, mask) {
		if (!(members[lane] >> lane & 1)) {
			gw_soft_fault(warp, op, lane, GW_CU_ILLEGAL_INSTRUCTION,
				      "lane %u is not in its own membermask 0x%08x", lane,
				      (uint32_t)members[lane]);
			return;
		}
	}
	gw_soft_park(warp, mask, warp->pc - 1);
	warp->syncing |= mask;
	gw_soft_settle_collectives(warp);
}

static GW_HANDLER(converge)
{
	if (mask != UINT32_MAX)
		meet(warp, op, mask);
}

void gw_soft_emit_aligned(struct gw_soft_decoder *decoder, struct gw_soft_op op)
{
	struct gw_soft_op wait = decoder->blank;
	wait.run = converge;
	wait.variant = CONVERGE;
	wait.rows[MEMBERS] = gw_soft_constant(decoder, UINT32_MAX);
	if (!gw_soft_take(decoder, "sync") ||
	    (!gw_soft_take(decoder, "aligned") && decoder->program->module->ptx->version >= 63))
		gw_soft_reject(decoder, "needs .sync.aligned");
	gw_soft_emit(decoder, wait);
	gw_soft_emit(decoder, op);
}

/* Without .sync there is no membermask, and the lanes that happen to run together meet. */
static GW_HANDLER(meet_as_they_are)
{
	gw_for_each_bit(lane, mask)
		gw_soft_lanes(warp, op->rows[MEMBERS])[lane] = mask;
	meet(warp, op, mask);
}

static void decode_collective(struct gw_soft_decoder *decoder)
{
	const struct gw_ptx_instruction *in = decoder->in;
	const char *letters = decoder->form->operands;
	size_t count = strlen(letters);
	const struct gw_ptx_module *ptx = decoder->program->module->ptx;
	bool syncs = gw_soft_take(decoder, "sync");
	if (!syncs && ((ptx->sm >= 70 && ptx->version >= 64) ||
		       (in->op != GW_OP_SHFL && in->op != GW_OP_VOTE)))
		gw_soft_reject(decoder, "needs .sync");
	if (decoder->status || !gw_soft_expect(decoder, count - !syncs))
		return;
	struct gw_soft_op op = decoder->blank;
	op.run = syncs ? meet : meet_as_they_are;
	op.rows[MEMBERS] = syncs ? gw_soft_source(decoder, &in->operands[count - 1], GW_PTX_U32)
				 : gw_soft_temporary(decoder);
	for (size_t i = VALUE; i + 1 < count; i++)
		op.rows[i] = gw_soft_source(decoder, &in->operands[i],
					    letters[i] == 'p' ? GW_PTX_PRED : in->types[0]);
	if (in->op == GW_OP_VOTE)
		op.type.mask = 1;
	const struct gw_ptx_operand *result = &in->operands[0];
	if (result->kind == GW_PTX_PAIR) {
		op.offset = gw_soft_result(decoder, &result->items[1], GW_PTX_PRED);
		result = &result->items[0];
	}
	if (count > 1)
		op.rows[RESULT] = gw_soft_result(decoder, result,
						 letters[0] == 'u' ? GW_PTX_U32 : in->types[0]);
	gw_soft_emit(decoder, op);
}

#define B32 GW_TYPE(B32)

const struct gw_soft_form gw_soft_collective_forms[] = {
	{ GW_OP_BAR, "warp", GW_UNTYPED, "u", NULL, decode_collective, SYNC },
	{ GW_OP_SHFL, "up", B32, "ttttu", NULL, decode_collective, UP },
	{ GW_OP_SHFL, "down", B32, "ttttu", NULL, decode_collective, DOWN },
	{ GW_OP_SHFL, "bfly", B32, "ttttu", NULL, decode_collective, BUTTERFLY },
	{ GW_OP_SHFL, "idx", B32, "ttttu", NULL, decode_collective, INDEX },
	{ GW_OP_VOTE, "all", GW_TYPE(PRED), "tpu", NULL, decode_collective, ALL },
	{ GW_OP_VOTE, "any", GW_TYPE(PRED), "tpu", NULL, decode_collective, ANY },
	{ GW_OP_VOTE, "uni", GW_TYPE(PRED), "tpu", NULL, decode_collective, UNIFORM },
	{ GW_OP_VOTE, "ballot", B32, "tpu", NULL, decode_collective, BALLOT },
	{ GW_OP_MATCH, "any", GW_LONG_BITS, "utu", NULL, decode_collective, MATCH_ANY },
	{ GW_OP_MATCH, "all", GW_LONG_BITS, "utu", NULL, decode_collective, MATCH_ALL },
	{ GW_OP_REDUX, "add", GW_INT32, "ttu", NULL, decode_collective, ADD },
	{ GW_OP_REDUX, "min", GW_INT32, "ttu", NULL, decode_collective, MIN },
	{ GW_OP_REDUX, "max", GW_INT32, "ttu", NULL, decode_collective, MAX },
	{ GW_OP_REDUX, "and", B32, "ttu", NULL, decode_collective, AND },
	{ GW_OP_REDUX, "or", B32, "ttu", NULL, decode_collective, OR },
	{ GW_OP_REDUX, "xor", B32, "ttu", NULL, decode_collective, XOR },
	{ 0 },
};
