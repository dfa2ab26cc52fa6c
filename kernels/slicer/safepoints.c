/*
 * Chooses where threads poll and can stop, and which barriers become votes.
 *
 * Each loop that is not short gets one poll: between strips of trips if it is counted, or else at
 * a barrier that every trip passes, or else at its header. A barrier stays as cheap as it was
 * unless a thread that will not come to it, having returned or stopped, could leave the others
 * waiting there.
 */
#include "kernels/slicer/plan.h"

/* Below this, working out a strip costs more than counting down on each trip. */
enum {
	SHORTEST_STRIP = 4,
	LONGEST_STRIP = 1 << 12
};

struct loop_facts {
	uint64_t weight;  /* instructions in a trip, with those of short loops inside */
	uint32_t barrier; /* a block that starts with one, and that every trip passes; or 0 */
	uint32_t passed;  /* a block where threads may stop, and that every trip passes; or 0 */
	uint32_t any;	  /* a block where threads may stop; or 0 */
	bool polls;	  /* somewhere inside */
};

static uint32_t interval(const struct plan *plan)
{
	return plan->slicing->options->poll_instructions;
}

static bool is_on_every_trip(const struct gw_ptx_flow *flow, uint32_t block)
{
	const struct gw_ptx_loop *loop = &flow->loops[flow->blocks[block].loop];
	return block == loop->header || (loop->natural && loop->latch != GW_PTX_NONE &&
					 gw_ptx_dominates(flow, block, loop->latch));
}

static void gather(struct plan *plan, struct loop_facts *facts)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	for (uint32_t i = flow->block_count; i-- > 0;) {
		const struct gw_ptx_block *block = &flow->blocks[i];
		if (block->loop == GW_PTX_NONE)
			continue;
		struct loop_facts *loop = &facts[block->loop];
		loop->weight += block->end - block->first;
		if (gw_is_marked(plan, i, STORES) && is_on_every_trip(flow, i))
			gw_mark(plan, flow->loops[block->loop].header, STORES_EACH_TRIP);
		if (!plan->sites[i].may_stop)
			continue;
		loop->any = i;
		if (is_on_every_trip(flow, i))
			*(gw_is_marked(plan, i, BARRIER) ? &loop->barrier : &loop->passed) = i;
	}
}

static bool is_clean(const struct gw_ptx_taint *taint, const struct gw_ptx_operand *operand)
{
	return !operand || operand->kind != GW_PTX_REGISTER || !taint->registers[operand->index];
}

/* Whether threads that enter the loop together end each strip together. */
static bool strips_agree(const struct gw_ptx_taint *taint, uint32_t header,
			 const struct counted_loop *loop)
{
	return !taint->blocks[header] && !taint->registers[loop->base] &&
	       is_clean(taint, loop->bound) && is_clean(taint, loop->term) &&
	       is_clean(taint, loop->stride);
}

static bool has_divergent_barrier(const struct plan *plan)
{
	for (uint32_t i = 0; i < plan->flow.block_count; i++)
		if (gw_is_marked(plan, i, BARRIER) && plan->in_block.blocks[i])
			return true;
	return false;
}

/* Each trip's barrier has just found all the threads running, so they can afford one more. */
static enum stop how_strips_stop(const struct plan *plan, uint32_t header,
				 const struct loop_facts *facts, const struct counted_loop *loop)
{
	enum stop stop = plan->sites[header].may_stop;
	if (gw_is_marked(plan, plan->flow.block_of[loop->jump], NARROWS))
		return NOBODY;
	if (facts->barrier && !plan->barriers_diverge)
		return !plan->waits.why && strips_agree(&plan->in_block, header, loop) ? BLOCK
										       : NOBODY;
	return stop == WARP && !strips_agree(&plan->in_warp, header, loop) ? NOBODY : stop;
}

static void poll_at(struct plan *plan, uint32_t block, enum stop stops, uint64_t weight)
{
	plan->sites[block].stops = stops;
	plan->sites[block].weight = (uint32_t)GW_MIN(weight, interval(plan));
}

/* Returns whether every trip is sure to come to a poll. */
static bool poll_loop(struct plan *plan, uint32_t header, const struct loop_facts *facts,
		      const struct counted_loop *counted)
{
	uint64_t strip = gw_divide_up(interval(plan), facts->weight);
	enum stop stops = counted->bound && !facts->polls && strip >= SHORTEST_STRIP
				  ? how_strips_stop(plan, header, facts, counted)
				  : NOBODY;
	if (stops) {
		poll_at(plan, header, stops, facts->weight);
		plan->sites[header].strip = (uint32_t)GW_MIN(strip, LONGEST_STRIP);
		plan->sites[header].loop = counted;
		return true;
	}
	uint32_t block = facts->barrier			? facts->barrier
			 : plan->sites[header].may_stop ? header
			 : facts->passed		? facts->passed
							: facts->any;
	if (block)
		poll_at(plan, block, plan->sites[block].may_stop, facts->weight);
	return block && is_on_every_trip(&plan->flow, block);
}

/* A thread that spun where it cannot stop would wait for ever for one that had stopped. */
static void keep_only_barriers(struct plan *plan)
{
	for (uint32_t i = 0; i < plan->flow.block_count; i++) {
		struct site *site = &plan->sites[i];
		if (site->strip || !gw_is_marked(plan, i, BARRIER))
			*site = (struct site){ .marks = site->marks };
	}
	plan->kernel->unpolled = plan->waits;
}

static int poll_loops(struct plan *plan)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	struct loop_facts *facts = gw_pool_new(plan->pool, struct loop_facts, flow->loop_count);
	struct counted_loop *counted =
		gw_pool_new(plan->pool, struct counted_loop, flow->loop_count);
	if (!facts || !counted || gw_find_counted_loops(plan, counted) < 0)
		return -ENOMEM;
	bool deaf_spin = false;
	gather(plan, facts);
	for (uint32_t i = 0; i < flow->loop_count; i++) {
		const struct gw_ptx_loop *loop = &flow->loops[i];
		uint64_t whole = counted[i].most_trips * GW_MIN(facts[i].weight, UINT32_MAX);
		bool is_short = whole && whole <= interval(plan) && !facts[i].polls;
		if (!is_short && !poll_loop(plan, loop->header, &facts[i], &counted[i])) {
			plan->kernel->unpolled = (struct gw_reason){
				"its lanes may be apart in a loop, with a warp collective ahead",
				flow->function->body[flow->blocks[loop->header].first].line
			};
			deaf_spin |= gw_is_marked(plan, loop->header, SPINS);
		}
		if (loop->parent == GW_PTX_NONE)
			continue;
		facts[loop->parent].weight += is_short ? whole : 0;
		facts[loop->parent].polls |= !is_short;
	}
	if (deaf_spin)
		keep_only_barriers(plan);
	return 0;
}

/* Unrolled code has no loop to poll in, so some of its barriers serve. */
static void poll_straight_code(struct plan *plan)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	uint32_t last = 0;
	for (uint32_t i = 0; i < flow->block_count; i++) {
		const struct gw_ptx_block *block = &flow->blocks[i];
		if (gw_is_marked(plan, i, BARRIER) && block->loop == GW_PTX_NONE &&
		    block->first - last >= interval(plan))
			poll_at(plan, i, THREAD, interval(plan));
		if (plan->sites[i].stops)
			last = block->first;
	}
}

static bool polls_at_barrier(const struct plan *plan, uint32_t block)
{
	return plan->sites[block].stops && !plan->sites[block].strip &&
	       gw_is_marked(plan, block, BARRIER);
}

/* Returns whether one may stop on a path that leads to no barrier and to no end. */
static bool mark_stops(struct plan *plan)
{
	bool stranded = false;
	for (uint32_t i = 0; i < plan->flow.block_count; i++) {
		const struct site *site = &plan->sites[i];
		if (site->stops == THREAD_THEN_WARP)
			gw_mark(plan, site->join, GATE);
		if (!site->stops || site->stops == BLOCK || polls_at_barrier(plan, i))
			continue;
		gw_mark(plan, i, STOPS_ALONE);
		stranded |= !gw_is_marked(plan, i, BEFORE_END);
	}
	return stranded;
}

static int choose_votes(struct plan *plan)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	if (gw_flood(plan, BEFORE_END, LAST | BARRIER, 0, true) < 0)
		return -ENOMEM;
	/* Once one barrier is divergent, threads may pair any barrier with any other. */
	bool all = mark_stops(plan) || plan->barriers_diverge;
	if (gw_flood(plan, AFTER_STOP, STOPS_ALONE, BARRIER, false) < 0)
		return -ENOMEM;
	for (uint32_t i = 0; i < flow->block_count; i++) {
		if (gw_is_marked(plan, i, BARRIER) && (all || gw_is_marked(plan, i, AFTER_STOP))) {
			gw_mark(plan, i, VOTES);
			plan->votes_reduce |=
				gw_ptx_has_result(&flow->function->body[flow->blocks[i].first]);
		} else if (polls_at_barrier(plan, i)) {
			plan->sites[i].stops = BLOCK;
		}
	}
	return 0;
}

static struct gw_reason why_no_safepoint(const struct plan *plan)
{
	if (plan->unsaveable.why)
		return plan->unsaveable;
	if (plan->kernel->unpolled.why)
		return plan->kernel->unpolled;
	return (struct gw_reason){ plan->flow.loop_count ? "its loops are all short"
							 : "it has no loop",
				   plan->function->line };
}

static int number_points(struct plan *plan)
{
	struct gw_sliced_kernel *kernel = plan->kernel;
	if (gw_flood(plan, BEFORE_STORE, FIRST, STORES, false) < 0 ||
	    gw_flood(plan, AFTER_STORE, STORES, 0, false) < 0)
		return -ENOMEM;
	for (uint32_t i = 0; i < plan->flow.block_count; i++) {
		const struct site *site = &plan->sites[i];

		kernel->can[GW_SWITCH] |= site->stops != NOBODY;
		kernel->can[GW_FLUSH] |= site->stops && site->marks & BEFORE_STORE &&
					 !(site->strip && site->marks & STORES_EACH_TRIP);
	}
	for (uint32_t i = 0; i < plan->flow.block_count && kernel->can[GW_SWITCH]; i++)
		if (plan->sites[i].stops || gw_is_marked(plan, i, VOTES | GATE))
			plan->sites[i].point = ++kernel->safepoints;
	if (!kernel->can[GW_FLUSH])
		kernel->withheld[GW_FLUSH] = (struct gw_reason){ "it writes before every safepoint",
								 plan->first_store_line };
	if (!kernel->can[GW_SWITCH])
		kernel->withheld[GW_FLUSH] = kernel->withheld[GW_SWITCH] = why_no_safepoint(plan);
	return 0;
}

int gw_place_safepoints(struct plan *plan)
{
	plan->barriers_diverge = has_divergent_barrier(plan);
	if (!plan->unsaveable.why) {
		if (poll_loops(plan) < 0)
			return -ENOMEM;
		poll_straight_code(plan);
	}
	return choose_votes(plan) < 0 ? -ENOMEM : number_points(plan);
}
