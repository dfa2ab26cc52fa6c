/*
 * Keeps warp collectives from waiting for a lane that has returned or stopped.
 *
 * A collective disregards lanes that have exited, but in a worker they are alive. So where lanes
 * that run together may part, some for code with no collective left in it, they take a ballot, and
 * every later membermask is narrowed to those that stay.
 *
 * Any other divergence is a region, which ends where its lanes join again. One with no collective
 * is harmless. One with some is safe if the lanes that pass it by must next wait for their whole
 * warp: the kernel would then hang by itself, unless those collectives leave them out.
 */
#include "kernels/slicer/plan.h"

/* How many blocks past a region to look for the place where the whole warp waits. */
enum {
	FARTHEST = 64
};

struct region {
	unsigned marks;
	uint32_t line;	   /* of a collective that has a membermask, or 0 */
	uint32_t full_ops; /* the kinds of those whose mask may name every lane */
	bool unaligned;	   /* it has a barrier that may meet one at another instruction */
};

struct warps {
	struct plan *plan;
	bool *parts;		/* for each block */
	struct region *regions; /* by the block where each joins */
	uint32_t unsafe_line;
	bool may_vote; /* no lane waits for another that our own votes could hold up */
};

static uint32_t kind_of(const struct gw_ptx_instruction *collective)
{
	return 1U << collective->op % 32;
}

static bool is_aligned(const struct gw_ptx_instruction *barrier)
{
	return barrier->op == GW_OP_BAR || gw_ptx_has(barrier, "aligned");
}

static bool parts(const struct plan *plan, uint32_t index)
{
	const struct gw_ptx_instruction *jump = gw_ptx_block_jump(&plan->flow, index);
	const struct gw_ptx_indices *next = &plan->flow.blocks[index].successors;
	return jump && jump->op != GW_OP_BRX && next->count == 2 &&
	       gw_is_marked(plan, next->items[0], WARP_MATTERS) !=
		       gw_is_marked(plan, next->items[1], WARP_MATTERS);
}

static void find_join(struct plan *plan, uint32_t block)
{
	const struct gw_ptx_block *blocks = plan->flow.blocks;
	uint32_t last = block;
	while (plan->in_warp.blocks[last] && !plan->sites[last].join)
		last = blocks[last].post_dominator;
	uint32_t join = plan->in_warp.blocks[last] ? plan->sites[last].join : last;
	for (plan->sites[block].join = join; block != last; block = blocks[block].post_dominator)
		plan->sites[block].join = join;
}

static void describe(const struct plan *plan, uint32_t index, struct region *region)
{
	const struct gw_ptx_block *block = &plan->flow.blocks[index];
	region->marks |= plan->sites[index].marks;

	for (uint32_t i = block->first; i < block->end; i++) {
		const struct gw_ptx_instruction *at = &plan->function->body[i];
		region->unaligned |= gw_ptx_is_barrier(at) && !is_aligned(at);
		if (!gw_has_membermask(at))
			continue;
		region->line = region->line ? region->line : at->line;
		if (gw_ptx_names_all_lanes(plan->known, at) ||
		    !gw_ptx_known_of(plan->known, &at->operands[at->operand_count - 1]).constant)
			region->full_ops |= kind_of(at);
	}
}

/* The first place in the block where a lane waits, or may end a spin in the region; or NULL. */
static const struct gw_ptx_instruction *first_wait(const struct plan *plan,
						   const struct region *region, uint32_t index)
{
	const struct gw_ptx_block *block = &plan->flow.blocks[index];
	for (uint32_t i = block->first; i < block->end; i++) {
		const struct gw_ptx_instruction *at = &plan->function->body[i];
		bool stores = gw_ptx_op_info(at->op)->flags & GW_OPF_STORE || at->op == GW_OP_CALL;
		if (gw_ptx_is_barrier(at) || gw_is_collective(at) ||
		    (stores && region->marks & SPINS))
			return at;
	}
	return NULL;
}

/* Whether it waits for the whole warp, and cannot be met by lanes that are still in the region. */
static bool is_firm(const struct plan *plan, const struct region *region,
		    const struct gw_ptx_instruction *wait)
{
	if (gw_ptx_is_barrier(wait))
		return is_aligned(wait) || !region->unaligned;
	return gw_is_matrix(wait) ||
	       (gw_has_membermask(wait) && gw_ptx_names_all_lanes(plan->known, wait) &&
		!(region->full_ops & kind_of(wait)));
}

static bool is_listed(const uint32_t *list, uint32_t count, uint32_t block)
{
	while (count && list[count - 1] != block)
		count--;
	return count;
}

static bool ends_firmly(const struct warps *w, uint32_t join)
{
	const struct plan *plan = w->plan;
	uint32_t list[FARTHEST] = { join }, count = 1;
	for (uint32_t i = 0; i < count; i++) {
		const struct gw_ptx_instruction *wait =
			first_wait(plan, &w->regions[join], list[i]);
		const struct gw_ptx_indices *next = &plan->flow.blocks[list[i]].successors;
		bool back_inside = list[i] != join && plan->sites[list[i]].join == join;
		if (list[i] == plan->flow.exit || back_inside ||
		    (wait && !is_firm(plan, &w->regions[join], wait)))
			return false;
		for (uint32_t k = 0; !wait && k < next->count; k++) {
			if (is_listed(list, count, next->items[k]))
				continue;
			if (count == FARTHEST)
				return false;
			list[count++] = next->items[k];
		}
	}
	return true;
}

static bool narrows(const struct warps *w, uint32_t block)
{
	const struct gw_ptx_taint *taint = &w->plan->in_warp;
	return w->parts[block] && taint->branches[block] && !taint->blocks[block];
}

static void check_regions(struct warps *w)
{
	const struct plan *plan = w->plan;
	uint32_t narrowing = 0;
	for (uint32_t i = 0; i < plan->flow.block_count; i++) {
		const struct region *region = &w->regions[i];
		bool holds_votes =
			region->marks & (BARRIER | SPINS) && gw_is_marked(plan, i, WARP_MATTERS);
		if ((region->line || holds_votes) && !ends_firmly(w, i)) {
			w->unsafe_line = w->unsafe_line ? w->unsafe_line : region->line;
			w->may_vote = false;
		}
		if (narrows(w, i))
			narrowing = gw_ptx_block_jump(&plan->flow, i)->line;
	}
	if (!w->may_vote && !w->unsafe_line && plan->any_marks & MASKED)
		w->unsafe_line = narrowing;
}

static int attempt(struct warps *w, enum gw_ptx_among among)
{
	struct plan *plan = w->plan;
	const struct gw_ptx_flow *flow = &plan->flow;
	*w = (struct warps){ plan, w->parts,
			     gw_pool_new(plan->pool, struct region, flow->block_count), 0, true };
	if (!w->regions || gw_ptx_find_divergence(plan->pool, flow, plan->known, among, w->parts,
						  &plan->in_warp) < 0)
		return -ENOMEM;
	for (uint32_t i = 0; i < flow->block_count; i++)
		plan->sites[i].join = 0;
	for (uint32_t i = 0; i < flow->block_count; i++) {
		find_join(plan, i);
		if (plan->in_warp.blocks[i] && flow->blocks[i].reachable)
			describe(plan, i, &w->regions[plan->sites[i].join]);
	}
	check_regions(w);
	return 0;
}

static enum stop how_to_stop(const struct warps *w, uint32_t block)
{
	const struct plan *plan = w->plan;
	const struct region *region = &w->regions[plan->sites[block].join];
	if (!gw_is_marked(plan, block, WARP_WAITS) || gw_is_marked(plan, block, BARRIER))
		return THREAD;
	if (!w->may_vote)
		return NOBODY;
	if (!plan->in_warp.blocks[block] || gw_is_marked(plan, block, MATRIX))
		return WARP;
	return region->marks & (COLLECTIVE | BARRIER) ? NOBODY : THREAD_THEN_WARP;
}

static int settle(const struct warps *w)
{
	struct plan *plan = w->plan;
	for (uint32_t i = 0; i < plan->flow.block_count; i++)
		if (narrows(w, i) && w->may_vote)
			gw_mark(plan, i, NARROWS | COLLECTIVE);
	if (gw_flood(plan, AFTER_NARROWING, NARROWS, 0, false) < 0 ||
	    gw_flood(plan, WARP_WAITS, COLLECTIVE, BARRIER, true) < 0)
		return -ENOMEM;
	for (uint32_t i = 0; i < plan->flow.block_count; i++)
		plan->sites[i].may_stop = how_to_stop(w, i);
	return 0;
}

/*
 * Older code exchanges values through volatile shared memory with no collective, counting on the
 * lanes to be together. The ISA no longer promises that, but a stop would surely break it.
 */
static void keep_lockstep(struct plan *plan)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	for (uint32_t i = 0; i < plan->function->length; i++) {
		const struct gw_ptx_instruction *at = &plan->function->body[i];
		uint32_t block = flow->block_of[i], loop = flow->blocks[block].loop;
		if (at->op == GW_OP_LD && at->space != GW_PTX_GLOBAL &&
		    gw_ptx_has(at, "volatile") &&
		    (loop == GW_PTX_NONE || !gw_is_marked(plan, flow->loops[loop].header, SPINS)))
			gw_mark(plan, block, COLLECTIVE);
	}
}

int gw_plan_warps(struct plan *plan)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	keep_lockstep(plan);
	if (!(plan->any_marks & COLLECTIVE)) {
		for (uint32_t i = 0; i < flow->block_count; i++)
			plan->sites[i].may_stop = THREAD;
		return 0;
	}
	struct warps w = { .plan = plan,
			   .parts = gw_pool_new(plan->pool, bool, flow->block_count) };
	if (!w.parts || gw_flood(plan, WARP_MATTERS, COLLECTIVE, 0, true) < 0)
		return -ENOMEM;
	for (uint32_t i = 0; i < flow->block_count; i++)
		w.parts[i] = flow->blocks[i].reachable && parts(plan, i);
	if (attempt(&w, GW_PTX_WARP) < 0)
		return -ENOMEM;
	plan->rows_line = w.unsafe_line;
	if (plan->rows_line && attempt(&w, GW_PTX_ROW_WARP) < 0)
		return -ENOMEM;
	if (w.unsafe_line)
		gw_demote(plan->kernel, GW_GUARDED, w.unsafe_line,
			  "it has a warp collective that may count on other lanes having exited");
	return settle(&w);
}
