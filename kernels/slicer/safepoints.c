/*
 * Chooses where threads poll and can stop, and which barriers become votes.
 *
 * Each loop that is not short gets one poll: at a barrier that every trip passes, or else at its
 * header. A barrier stays as cheap as it was unless a thread that will not come to it, having
 * returned or stopped, could leave the others waiting there.
 */
#include "kernels/slicer/plan.h"

/* Below this, working out a strip costs more than counting down on each trip. */
enum {
	SHORTEST_STRIP = 4,
	LONGEST_STRIP = 1 << 14
};

struct loop_facts {
	uint64_t weight;  /* instructions in a trip, with those of short loops inside */
	uint32_t barrier; /* a block that starts with one, and that every trip passes; or 0 */
	uint32_t uniform; /* a block of it that all threads run together; or 0 */
	bool interrupted; /* it has a barrier or a poll somewhere inside */
};

static bool starts_with_barrier(const struct gw_ptx_flow *flow, uint32_t index)
{
	const struct gw_ptx_block *block = &flow->blocks[index];
	return block->reachable && block->first < block->end &&
	       gw_ptx_is_barrier(&flow->function->body[block->first]);
}

static bool block_has(const struct gw_ptx_flow *flow, uint32_t index,
		      bool (*test)(const struct gw_ptx_instruction *))
{
	for (uint32_t i = flow->blocks[index].first; i < flow->blocks[index].end; i++)
		if (test(&flow->function->body[i]))
			return true;
	return false;
}

bool gw_writes_outside(const struct gw_ptx_instruction *at)
{
	bool stores = gw_ptx_op_info(at->op)->flags & GW_OPF_STORE ||
		      (at->op == GW_OP_WMMA && gw_ptx_has(at, "store"));
	return at->op == GW_OP_CALL ||
	       (stores && (at->space == GW_PTX_GLOBAL || at->space == GW_PTX_GENERIC));
}

typedef bool block_test(const struct plan *plan, uint32_t block);

/* Marks the blocks that are seeds, then spreads the mark along edges from those that let it. */
static bool *flood(const struct plan *plan, block_test *is_seed, block_test *passes_on,
		   bool backward)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	bool *marked = gw_pool_new(plan->pool, bool, flow->block_count);
	uint32_t *work = gw_pool_new(plan->pool, uint32_t, flow->block_count), count = 0;
	if (!marked || !work)
		return NULL;
	for (uint32_t i = 0; i < flow->block_count; i++)
		if ((marked[i] = is_seed(plan, i)))
			work[count++] = i;
	while (count) {
		uint32_t block = work[--count];
		const struct gw_ptx_indices *edges = backward ? &flow->blocks[block].predecessors
							      : &flow->blocks[block].successors;
		for (uint32_t i = 0; i < edges->count && passes_on(plan, block); i++)
			if (!marked[edges->items[i]]) {
				marked[edges->items[i]] = true;
				work[count++] = edges->items[i];
			}
	}
	return marked;
}

static bool has_collective(const struct plan *plan, uint32_t block)
{
	return block_has(&plan->flow, block, gw_is_collective);
}

static bool has_no_barrier(const struct plan *plan, uint32_t block)
{
	return !starts_with_barrier(&plan->flow, block);
}

static bool stops_threads_singly(const struct plan *plan, uint32_t block)
{
	return plan->sites[block].polls && has_no_barrier(plan, block);
}

static bool is_entry(const struct plan *plan, uint32_t block)
{
	(void)plan;
	return block == 0;
}

static bool writes_nothing(const struct plan *plan, uint32_t block)
{
	return !block_has(&plan->flow, block, gw_writes_outside);
}

static void gather(const struct plan *plan, struct loop_facts *facts)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	for (uint32_t i = 0; i < flow->block_count; i++) {
		const struct gw_ptx_block *block = &flow->blocks[i];
		if (block->loop == GW_PTX_NONE)
			continue;
		struct loop_facts *loop = &facts[block->loop];
		uint32_t latch = flow->loops[block->loop].latch;
		loop->weight += block->end - block->first;
		if (!starts_with_barrier(flow, i)) {
			if (!loop->uniform && !plan->divergent.blocks[i])
				loop->uniform = i;
			continue;
		}
		loop->interrupted = true;
		if (!loop->barrier && latch != GW_PTX_NONE && flow->loops[block->loop].natural &&
		    gw_ptx_dominates(flow, i, latch))
			loop->barrier = i;
	}
}

static void poll_loop(struct plan *plan, uint32_t header, struct loop_facts *facts,
		      const struct counted_loop *counted, bool collective_ahead)
{
	uint32_t interval = plan->options->poll_instructions;
	struct site site = { .polls = true, .weight = (uint32_t)GW_MIN(facts->weight, interval) };
	if (facts->barrier) {
		plan->sites[facts->barrier] = site;
		return;
	}
	site.warp_votes = collective_ahead;
	/* Lanes cannot vote at this header, and one that stopped alone would hang the collective.
	 */
	if (collective_ahead && plan->divergent.blocks[header]) {
		if (facts->uniform)
			plan->sites[facts->uniform] = site;
		facts->interrupted |= facts->uniform != 0;
		return;
	}
	uint64_t strip = gw_divide_up(interval, GW_MAX(site.weight, 1));
	if (counted->step && !facts->interrupted && strip >= SHORTEST_STRIP) {
		site.strip = (uint32_t)GW_MIN(strip, LONGEST_STRIP);
		site.loop = *counted;
	}
	plan->sites[header] = site;
	facts->interrupted = true;
}

static int poll_loops(struct plan *plan)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	struct loop_facts *facts = gw_pool_new(plan->pool, struct loop_facts, flow->loop_count);
	struct counted_loop *counted =
		gw_pool_new(plan->pool, struct counted_loop, flow->loop_count);
	bool *collective_ahead = flood(plan, has_collective, has_no_barrier, true);
	if (!facts || !counted || !collective_ahead || gw_find_counted_loops(plan, counted) < 0)
		return -ENOMEM;
	gather(plan, facts);
	for (uint32_t i = 0; i < flow->loop_count; i++) {
		const struct gw_ptx_loop *loop = &flow->loops[i];
		uint64_t whole = counted[i].most_trips * facts[i].weight;
		bool is_short = whole && whole <= plan->options->poll_instructions;
		if (!is_short)
			poll_loop(plan, loop->header, &facts[i], &counted[i],
				  collective_ahead[loop->header]);
		if (loop->parent == GW_PTX_NONE)
			continue;
		facts[loop->parent].weight += is_short ? whole : 0;
		facts[loop->parent].interrupted |= facts[i].interrupted;
	}
	return 0;
}

/* Unrolled code has no loop to poll in, so some of its barriers serve. */
static void poll_straight_code(struct plan *plan)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	uint32_t interval = plan->options->poll_instructions, last = 0;
	for (uint32_t i = 0; i < flow->block_count; i++) {
		const struct gw_ptx_block *block = &flow->blocks[i];
		if (starts_with_barrier(flow, i) && block->loop == GW_PTX_NONE &&
		    block->first - last >= interval)
			plan->sites[i] = (struct site){ .polls = true, .weight = interval };
		if (plan->sites[i].polls)
			last = block->first;
	}
}

static int choose_votes(struct plan *plan)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	bool *after_a_stop = flood(plan, stops_threads_singly, has_no_barrier, false);
	if (!after_a_stop)
		return -ENOMEM;
	/* Once one barrier is divergent, threads may pair any barrier with any other. */
	bool all = false;
	for (uint32_t i = 0; i < flow->block_count; i++)
		all |= starts_with_barrier(flow, i) && plan->divergent.blocks[i];
	for (uint32_t i = 0; i < flow->block_count; i++) {
		plan->sites[i].block_votes =
			starts_with_barrier(flow, i) && (all || after_a_stop[i]);
		plan->any_block_votes |= plan->sites[i].block_votes;
	}
	return 0;
}

static int number_points(struct plan *plan)
{
	struct gw_sliced_kernel *kernel = plan->kernel;
	bool *clean = flood(plan, is_entry, writes_nothing, false);
	if (!clean)
		return -ENOMEM;
	for (uint32_t i = 0; i < plan->flow.block_count; i++) {
		kernel->can[GW_SWITCH] |= plan->sites[i].polls;
		kernel->can[GW_FLUSH] |= plan->sites[i].polls && clean[i];
	}
	if (!kernel->can[GW_FLUSH])
		kernel->withheld[GW_FLUSH] = (struct gw_reason){ "it writes before every safepoint",
								 plan->function->line };
	if (!kernel->can[GW_SWITCH])
		kernel->withheld[GW_FLUSH] = kernel->withheld[GW_SWITCH] =
			(struct gw_reason){ "it has no safepoint", plan->function->line };
	for (uint32_t i = 0; i < plan->flow.block_count && kernel->can[GW_SWITCH]; i++)
		if (plan->sites[i].polls || plan->sites[i].block_votes)
			plan->sites[i].point = ++kernel->safepoints;
	return 0;
}

int gw_place_safepoints(struct plan *plan)
{
	if (poll_loops(plan) < 0)
		return -ENOMEM;
	poll_straight_code(plan);
	return choose_votes(plan) < 0 ? -ENOMEM : number_points(plan);
}
