/* Basic blocks and the edges between them. */
#include "kernels/ptx/flow.h"

int gw_ptx_indices_add(struct gw_pool *pool, struct gw_ptx_indices *list, uint32_t index)
{
	uint32_t *items = gw_pool_grow(pool, list->items, list->count, sizeof(*items));
	if (!items)
		return -ENOMEM;
	list->items = items;
	items[list->count++] = index;
	return 0;
}

bool gw_ptx_is_barrier(const struct gw_ptx_instruction *instruction)
{
	return (instruction->op == GW_OP_BAR || instruction->op == GW_OP_BARRIER) &&
	       !gw_ptx_has(instruction, "warp");
}

static bool is_jump(const struct gw_ptx_instruction *instruction)
{
	return gw_ptx_op_info(instruction->op)->flags & GW_OPF_JUMP;
}

const struct gw_ptx_instruction *gw_ptx_block_jump(const struct gw_ptx_flow *flow, uint32_t block)
{
	const struct gw_ptx_block *b = &flow->blocks[block];
	const struct gw_ptx_instruction *body = flow->function->body;
	return b->first < b->end && is_jump(&body[b->end - 1]) ? &body[b->end - 1] : NULL;
}

static void mark_target(const struct gw_ptx_operand *operand, bool written, void *targeted)
{
	(void)written;
	if (operand->kind == GW_PTX_LABEL)
		((bool *)targeted)[operand->index] = true;
}

/* Debug builds have a label on most lines, so only one that is jumped to starts a block. */
static bool *find_targets(struct gw_pool *pool, const struct gw_ptx_function *function)
{
	bool *targeted = gw_pool_new(pool, bool, function->label_count);
	for (uint32_t i = 0; targeted && i < function->length; i++)
		if (function->body[i].op == GW_OP_BRA)
			gw_ptx_visit(&function->body[i], mark_target, targeted);
	for (uint32_t i = 0; targeted && i < function->label_count; i++)
		for (uint32_t k = 0; k < function->labels[i].targets.count; k++)
			mark_target(&function->labels[i].targets.items[k], false, targeted);
	return targeted;
}

static int split(struct gw_pool *pool, struct gw_ptx_flow *flow)
{
	const struct gw_ptx_function *function = flow->function;
	bool *targeted = find_targets(pool, function);
	flow->block_of = gw_pool_new(pool, uint32_t, function->length);
	if (!targeted || !flow->block_of)
		return -ENOMEM;
	uint32_t block = 0;
	for (uint32_t i = 0; i < function->length; i++) {
		const struct gw_ptx_instruction *at = &function->body[i];
		block += i == 0 || is_jump(at - 1) || gw_ptx_is_barrier(at) ||
			 (at->op == GW_OP_LABEL && targeted[at->operands[0].index]);
		flow->block_of[i] = block;
	}
	flow->exit = block + 1;
	flow->block_count = block + 2;
	flow->blocks = gw_pool_new(pool, struct gw_ptx_block, flow->block_count);
	if (!flow->blocks)
		return -ENOMEM;
	for (uint32_t i = 0; i < function->length; i++) {
		flow->blocks[flow->block_of[i]].end = i + 1;
		flow->blocks[flow->block_of[i] + 1].first = i + 1;
	}
	flow->blocks[flow->exit].end = function->length;
	return 0;
}

static int connect(struct gw_pool *pool, struct gw_ptx_flow *flow, uint32_t from, uint32_t to)
{
	int result = gw_ptx_indices_add(pool, &flow->blocks[from].successors, to);
	return result ? result : gw_ptx_indices_add(pool, &flow->blocks[to].predecessors, from);
}

static int connect_jump(struct gw_pool *pool, struct gw_ptx_flow *flow, uint32_t block,
			const struct gw_ptx_instruction *jump)
{
	const struct gw_ptx_label *labels = flow->function->labels;
	if (jump->op == GW_OP_TRAP)
		return 0;
	if (jump->op != GW_OP_BRA && jump->op != GW_OP_BRX)
		return connect(pool, flow, block, flow->exit);
	struct gw_ptx_operand targets = { .items = jump->operands, .count = 1 };
	if (jump->op == GW_OP_BRX)
		targets = labels[jump->operands[1].index].targets;
	int result = 0;
	for (uint32_t i = 0; i < targets.count && !result; i++)
		result = connect(pool, flow, block,
				 flow->block_of[labels[targets.items[i].index].position]);
	return result;
}

int gw_ptx_flow_build(struct gw_pool *pool, const struct gw_ptx_function *function,
		      struct gw_ptx_flow *flow)
{
	*flow = (struct gw_ptx_flow){ .function = function };
	int result = split(pool, flow);
	for (uint32_t block = 0; !result && block < flow->exit; block++) {
		const struct gw_ptx_instruction *jump = gw_ptx_block_jump(flow, block);
		if (jump)
			result = connect_jump(pool, flow, block, jump);
		if (!result && (!jump || jump->guard != GW_PTX_NONE))
			result = connect(pool, flow, block, block + 1);
	}
	if (!result)
		result = gw_ptx_find_dominators(pool, flow);
	return result ? result : gw_ptx_find_loops(pool, flow);
}
