/* Facts about basic blocks, and their spread along the edges between them. */
#include "kernels/slicer/plan.h"

void gw_mark(struct plan *plan, uint32_t block, unsigned marks)
{
	plan->sites[block].marks |= marks;
	plan->any_marks |= marks;
}

bool gw_is_marked(const struct plan *plan, uint32_t block, unsigned marks)
{
	return plan->sites[block].marks & marks;
}

static bool reads_carry(const struct gw_ptx_instruction *at)
{
	return at->op == GW_OP_ADDC || at->op == GW_OP_SUBC || at->op == GW_OP_MADC;
}

static void mark_block(struct plan *plan, uint32_t index)
{
	const struct gw_ptx_block *block = &plan->flow.blocks[index];
	bool carry_set = false;
	for (uint32_t i = block->first; i < block->end; i++) {
		const struct gw_ptx_instruction *at = &plan->function->body[i];
		gw_mark(plan, index,
			(gw_ptx_is_barrier(at) ? BARRIER : 0) | (gw_is_matrix(at) ? MATRIX : 0) |
				(gw_is_collective(at) ? COLLECTIVE : 0) |
				(gw_has_membermask(at) ? MASKED : 0) |
				(gw_writes_outside(plan->slicing, at) ? STORES : 0));
		if (!plan->first_store_line && gw_is_marked(plan, index, STORES))
			plan->first_store_line = at->line;
		plan->carries |= reads_carry(at) && !carry_set;
		carry_set |= at->guard == GW_PTX_NONE && gw_ptx_has(at, "cc");
	}
}

int gw_mark_blocks(struct plan *plan)
{
	plan->sites = gw_pool_new(plan->pool, struct site, plan->flow.block_count);
	if (!plan->sites)
		return -ENOMEM;
	for (uint32_t i = 0; i < plan->flow.block_count; i++)
		if (plan->flow.blocks[i].reachable)
			mark_block(plan, i);
	gw_mark(plan, 0, FIRST);
	gw_mark(plan, plan->flow.exit, LAST);
	return 0;
}

int gw_flood(struct plan *plan, enum mark mark, unsigned seeds, unsigned walls, bool backward)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	uint32_t *work = gw_pool_new(plan->pool, uint32_t, flow->block_count), count = 0;
	if (!work)
		return -ENOMEM;
	for (uint32_t i = 0; i < flow->block_count; i++)
		if (gw_is_marked(plan, i, seeds)) {
			gw_mark(plan, i, mark);
			work[count++] = i;
		}
	while (count) {
		uint32_t block = work[--count];
		const struct gw_ptx_indices *edges = backward ? &flow->blocks[block].predecessors
							      : &flow->blocks[block].successors;
		for (uint32_t i = 0; i < edges->count && !gw_is_marked(plan, block, walls); i++)
			if (!gw_is_marked(plan, edges->items[i], mark)) {
				gw_mark(plan, edges->items[i], mark);
				work[count++] = edges->items[i];
			}
	}
	return 0;
}
