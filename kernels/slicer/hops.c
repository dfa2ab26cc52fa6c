/*
 * Plans the way from the start of a resume entry to each safepoint.
 *
 * ptxas has lanes join again only after code that has one way in. A jump straight into a divergent
 * loop would leave a warp in pieces for the rest of the block, resumed or not. So a thread comes in
 * as any other would, by the branch or loop header that each such stretch starts with, and only
 * there hops on.
 */
#include "kernels/slicer/plan.h"

enum {
	MOST_HOPS = 8
};

static bool heads_loop_around(const struct gw_ptx_flow *flow, uint32_t header, uint32_t block)
{
	uint32_t loop = flow->blocks[header].loop;
	return loop != GW_PTX_NONE && flow->loops[loop].header == header &&
	       gw_ptx_in_loop(flow, block, loop);
}

static bool starts_stretch_around(const struct plan *plan, uint32_t start, uint32_t block)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	const struct gw_ptx_block *first = &flow->blocks[start];
	return heads_loop_around(flow, start, block) ||
	       (plan->in_block.branches[start] && first->successors.count > 1 &&
		first->post_dominator != block && first->post_dominator != flow->exit);
}

/* The start of the innermost loop or divergent stretch that the block is in, or 0. */
static uint32_t find_outer(const struct plan *plan, const uint32_t *outer, uint32_t block)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	uint32_t start = flow->blocks[block].dominator;
	if (!starts_stretch_around(plan, start, block))
		start = outer[start];
	while (start && flow->blocks[start].loop != GW_PTX_NONE &&
	       !gw_ptx_in_loop(flow, block, flow->blocks[start].loop))
		start = outer[start];
	return start;
}

static int add_leg(struct plan *plan, uint32_t from, struct leg leg)
{
	struct site *site = &plan->sites[from];
	site->legs = gw_pool_grow(plan->pool, site->legs, site->leg_count, sizeof(leg));
	if (!site->legs)
		return -ENOMEM;
	site->legs[site->leg_count++] = leg;
	return 0;
}

/* A barrier or a vote joins the lanes by itself. */
static int plan_route(struct plan *plan, const uint32_t *outer, uint32_t goal)
{
	const struct site *site = &plan->sites[goal];
	bool apart = site->marks & STOPS_ALONE && site->stops != WARP;
	uint32_t next = goal;
	for (uint32_t hops = 0; apart && outer[next] && hops < MOST_HOPS; hops++) {
		if (add_leg(plan, outer[next], (struct leg){ goal, next }) < 0)
			return -ENOMEM;
		next = outer[next];
	}
	return add_leg(plan, 0, (struct leg){ goal, next });
}

int gw_plan_hops(struct plan *plan)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	uint32_t *outer = gw_pool_new(plan->pool, uint32_t, flow->block_count);
	int result = outer ? 0 : -ENOMEM;
	for (uint32_t i = flow->postorder.count - 1; !result && i-- > 0;) {
		uint32_t block = flow->postorder.items[i];
		outer[block] = find_outer(plan, outer, block);
		if (plan->sites[block].point)
			result = plan_route(plan, outer, block);
	}
	return result;
}
