/*
 * Recognises the loop that makes any atomic operation out of compare-and-swap.
 *
 * It goes round again only if the word has changed since the last trip. So it looks like a wait,
 * but a thread that is left alone gets through it in two trips.
 */
#include "kernels/slicer/plan.h"

enum {
	LONGEST_RETRY = 128
};

struct span {
	const struct gw_ptx_instruction *first, *end;
	uint32_t wanted, writes;
};

static void count_write(const struct gw_ptx_operand *operand, bool written, void *data)
{
	struct span *span = data;
	span->writes +=
		written && operand->kind == GW_PTX_REGISTER && operand->index == span->wanted;
}

/* NULL unless there is exactly one, with no guard. */
static const struct gw_ptx_instruction *only_writer(struct span *span, uint32_t reg)
{
	const struct gw_ptx_instruction *writer = NULL;
	span->wanted = reg;
	span->writes = 0;
	for (const struct gw_ptx_instruction *at = span->first; at < span->end; at++) {
		gw_ptx_visit(at, count_write, span);
		writer = span->writes && !writer ? at : writer;
	}
	return writer && span->writes == 1 && writer->guard == GW_PTX_NONE ? writer : NULL;
}

static bool is(const struct gw_ptx_operand *operand, const struct gw_ptx_operand *reg)
{
	return operand->kind == GW_PTX_REGISTER && reg->kind == GW_PTX_REGISTER &&
	       operand->index == reg->index;
}

/* Whether the loop is the text from its header to its latch. */
static bool is_compact(const struct gw_ptx_flow *flow, uint32_t index)
{
	const struct gw_ptx_loop *loop = &flow->loops[index];
	if (!loop->natural || !loop->innermost || loop->latch == GW_PTX_NONE ||
	    flow->blocks[loop->latch].end - flow->blocks[loop->header].first > LONGEST_RETRY)
		return false;
	for (uint32_t block = loop->header; block <= loop->latch; block++)
		for (uint32_t i = 0; i < flow->blocks[block].successors.count; i++) {
			uint32_t next = flow->blocks[block].successors.items[i];
			if (flow->blocks[next].loop == index &&
			    (next < loop->header || next > loop->latch))
				return false;
		}
	return loop->header <= loop->latch;
}

/* Whether the swap expects what it found on the last trip, and the comparison is of those two. */
static bool retries(const struct gw_ptx_flow *flow, struct span *span,
		    const struct gw_ptx_instruction *compare, uint32_t found)
{
	const struct gw_ptx_operand *result = &compare->operands[found];
	const struct gw_ptx_operand *expected = &compare->operands[3 - found];
	if (result->kind != GW_PTX_REGISTER || expected->kind != GW_PTX_REGISTER)
		return false;
	const struct gw_ptx_instruction *body = flow->function->body;
	const struct gw_ptx_instruction *swap = only_writer(span, result->index);
	const struct gw_ptx_instruction *copy = only_writer(span, expected->index);
	if (!swap || !copy || swap->op != GW_OP_ATOM || !gw_ptx_has(swap, "cas") ||
	    swap->operands[1].kind != GW_PTX_ADDRESS || !is(&swap->operands[2], expected) ||
	    copy->op != GW_OP_MOV || !is(&copy->operands[1], result))
		return false;
	const struct gw_ptx_operand *base = swap->operands[1].items;
	uint32_t last = flow->block_of[span->end - 1 - body];
	span->writes = 0;
	if (base->kind == GW_PTX_REGISTER)
		only_writer(span, base->index);
	return !span->writes && swap < compare && (copy < swap || copy > compare) &&
	       gw_ptx_dominates(flow, flow->block_of[swap - body],
				flow->block_of[compare - body]) &&
	       gw_ptx_dominates(flow, flow->block_of[compare - body], last) &&
	       gw_ptx_dominates(flow, flow->block_of[copy - body], last);
}

bool gw_only_retries(const struct gw_ptx_flow *flow, uint32_t index)
{
	const struct gw_ptx_loop *loop = &flow->loops[index];
	if (!is_compact(flow, index))
		return false;
	const struct gw_ptx_instruction *jump = gw_ptx_block_jump(flow, loop->latch);
	if (!jump || jump->op != GW_OP_BRA || jump->guard == GW_PTX_NONE)
		return false;
	struct span span = { .first = &flow->function->body[flow->blocks[loop->header].first],
			     .end = jump + 1 };
	const struct gw_ptx_instruction *compare = only_writer(&span, jump->guard);
	return compare && compare->op == GW_OP_SETP && compare->operand_count == 3 &&
	       compare->operands[0].kind == GW_PTX_REGISTER && gw_ptx_is_plain_integer(compare) &&
	       gw_ptx_has(compare, jump->guard_negated ? "eq" : "ne") &&
	       (retries(flow, &span, compare, 1) || retries(flow, &span, compare, 2));
}
