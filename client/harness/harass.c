/*
 * Decides when a launch's workers are evicted, and how.
 *
 * A round starts some workers, lets them run, and gives an order. Half of the rounds are long, so
 * that the launch ends after about LONG_ROUNDS of them, whatever its size. The others last any
 * power of two up to a block's life, since a flush may have only a block's first moments.
 */
#include <math.h>

#include "client/harness/forcer.h"

enum {
	LONG_ROUNDS = 12,
	MOST_ROUNDS = 100,
	WORKER_TICKS = 300, /* about what a worker adds to a block, for the tiniest kernels */
	FIRST_LOOK = 16,
	/* A run this many times as long as the unsliced one, and this many ticks more, has hung. */
	HUNG_TIMES = 200,
	HUNG_TICKS = 3000000,
	GPU_HUNG_TICKS = 500000000,
	SAVING_TICKS = 16, /* are allowed on top for each byte of a block that is saved */
};

struct harassment {
	struct gw_forcer *forcer;
	const struct gw_launch *launch;
	uint64_t *preempted;
	uint32_t holds, most; /* workers: on the device, and in a round */
	double block_ticks;   /* with one worker on the device */
	uint64_t drains_counted;
	double blocks_redone; /* at most */
};

static uint32_t below(struct harassment *h, uint64_t bound)
{
	return gw_random_below(&h->forcer->random, (uint32_t)bound);
}

static uint64_t backlog(const struct harassment *h)
{
	return h->forcer->result ? 0 : gw_run_backlog(h->forcer->run);
}

/* softgpu's workers share one clock, where a GPU's run side by side. */
static double block_life(const struct harassment *h)
{
	return h->block_ticks * (h->forcer->options.stepped ? h->forcer->live : 1);
}

static uint64_t choose_delay(struct harassment *h)
{
	double share = gw_random_unit(&h->forcer->random), life = block_life(h);
	if (below(h, 2))
		return (uint64_t)pow(life, share);
	double whole = life * (double)h->launch->blocks / GW_MAX(h->forcer->live, 1);
	return (uint64_t)(share * 2 * whole / LONG_ROUNDS);
}

/* Once flushes may have doubled the work, there are no more, so that every run ends. */
static enum gw_technique choose_technique(struct harassment *h)
{
	const bool *can = h->launch->can;
	for (;;) {
		enum gw_technique technique = below(h, GW_TECHNIQUES + 1);
		bool flushes = technique == GW_FLUSH || technique == GW_TECHNIQUES;
		if (flushes ? can[GW_FLUSH] && h->blocks_redone < (double)h->launch->blocks + 2
			    : can[technique])
			return technique;
	}
}

/* An order that comes before its worker is only refused. That is worth trying, but not often. */
static void start_some(struct harassment *h)
{
	struct gw_forcer *forcer = h->forcer;
	uint64_t wanted = GW_MIN(h->most - forcer->live, backlog(h));
	if (!wanted || !gw_forcer_has_lane(forcer))
		return;
	bool awaited = !forcer->live && below(h, 8);
	uint64_t sightings = forcer->sightings;
	gw_forcer_wave(forcer, 1 + below(h, wanted));
	while (awaited && forcer->sightings == sightings && gw_forcer_is_busy(forcer))
		gw_forcer_advance(forcer, FIRST_LOOK);
}

/* A worker that is drained after the last block has not been preempted. Only idle lanes tell. */
static void count_drains(struct harassment *h)
{
	if (gw_forcer_is_busy(h->forcer) || !backlog(h))
		return;
	h->preempted[GW_DRAIN] += h->forcer->evicted[GW_DRAIN] - h->drains_counted;
	h->drains_counted = h->forcer->evicted[GW_DRAIN];
}

static void evict_in_rounds(struct harassment *h)
{
	struct gw_forcer *forcer = h->forcer;
	for (int round = 0; round < MOST_ROUNDS && (backlog(h) || gw_forcer_is_busy(forcer));
	     round++) {
		uint64_t flushed = forcer->evicted[GW_FLUSH];
		start_some(h);
		forcer->give_up_at +=
			(uint64_t)SAVING_TICKS * forcer->live * h->launch->context_bytes;
		gw_forcer_wait(forcer, choose_delay(h));
		enum gw_technique technique = choose_technique(h);
		/* A drain of the last blocks would only end the run early. */
		if (technique == GW_DRAIN && !backlog(h))
			continue;
		if (technique == GW_TECHNIQUES || !below(h, 4)) {
			gw_forcer_order_some(forcer, technique);
			gw_forcer_wait(forcer, choose_delay(h));
		} else {
			gw_forcer_order_all(forcer, gw_order_for(technique));
			gw_forcer_wait(forcer, UINT64_MAX);
		}
		count_drains(h);
		h->blocks_redone += (double)(forcer->evicted[GW_FLUSH] - flushed);
	}
}

/* Stops at a wave that outlasts the whole launch: its blocks are waiting for later ones. */
static void drain_between_waves(struct harassment *h, uint64_t span)
{
	struct gw_forcer *forcer = h->forcer;
	uint64_t patience = 4 * span + (uint64_t)h->holds * 100 * WORKER_TICKS;
	for (uint64_t before; (before = backlog(h));) {
		gw_forcer_wave(forcer, 1 + below(h, GW_MIN(h->most, before)));
		if (!below(h, 4)) {
			gw_forcer_advance(forcer, below(h, WORKER_TICKS));
			gw_forcer_order_all(forcer, GW_ORDER_DRAIN);
		}
		if (!gw_forcer_wait(forcer, patience))
			return;
		if (backlog(h))
			h->preempted[GW_DRAIN] += before - backlog(h);
	}
}

static void finish(struct harassment *h)
{
	struct gw_forcer *forcer = h->forcer;
	while (backlog(h) || gw_forcer_is_busy(forcer)) {
		uint64_t wanted = GW_MIN(h->holds - forcer->live, backlog(h));
		if (wanted && gw_forcer_has_lane(forcer))
			gw_forcer_wave(forcer, (uint32_t)wanted);
		gw_forcer_wait(forcer, (uint64_t)block_life(h) + WORKER_TICKS);
	}
}

int gw_forcer_harass(struct gw_forcer *forcer, const struct gw_launch *launch, uint64_t span,
		     uint64_t preempted[GW_TECHNIQUES])
{
	bool stepped = forcer->options.stepped;
	uint32_t holds = gw_forcer_holds(forcer->options.gpu, launch, GW_ENTRY_WORKER);
	uint64_t turns = stepped ? launch->blocks : gw_divide_up(launch->blocks, holds);
	uint64_t flushed = forcer->evicted[GW_FLUSH], switched = forcer->evicted[GW_SWITCH];
	struct harassment h = { .forcer = forcer,
				.launch = launch,
				.preempted = preempted,
				.holds = holds,
				.most = (uint32_t)GW_MIN(holds, GW_MAX(launch->blocks / 2, 1)),
				.block_ticks = (double)span / (double)turns + WORKER_TICKS,
				.drains_counted = forcer->evicted[GW_DRAIN] };
	/* A GPU may be left to run every block in one worker. */
	double slowest = h.block_ticks * (double)launch->blocks;
	double allowed = stepped ? HUNG_TIMES * slowest + HUNG_TICKS
				 : HUNG_TIMES * (double)span + 4 * slowest + GPU_HUNG_TICKS;
	forcer->give_up_at = gw_forcer_now(forcer) + (uint64_t)allowed;

	gw_run_begin(forcer->run, launch);
	if (launch->kernel->sliced->class == GW_GUARDED)
		drain_between_waves(&h, span);
	else
		evict_in_rounds(&h);
	finish(&h);
	gw_run_end(forcer->run);
	forcer->give_up_at = 0;
	preempted[GW_FLUSH] += forcer->evicted[GW_FLUSH] - flushed;
	preempted[GW_SWITCH] += forcer->evicted[GW_SWITCH] - switched;
	return forcer->result;
}
