/*
 * A run's blocks, and the contexts that they are saved in.
 *
 * Leftovers are handed out before any fresh block is claimed, so leftovers and workers together
 * never outnumber the workers that the GPU holds. That bounds both lists, and the contexts.
 */
#include <stdlib.h>

#include "kernels/runtime/state.h"

/* Claims past the last block: at most one for each worker that a run can have at once, twice. */
#define OVERSHOOT (UINT64_C(1) << 20)

int gw_run_create(struct gw_runtime *runtime, struct gw_run **run, struct gw_error *error)
{
	if (!runtime->spare_counter_count)
		return gw_fail(error, -ENOSPC, "there are already %d tasks, which is the limit",
			       GW_MAX_RUNS);
	size_t each = sizeof(struct leftover) + sizeof(uint32_t);
	struct gw_run *made = calloc(1, sizeof(*made) + runtime->slots * each);
	if (!made)
		return gw_fail_memory(error);
	made->runtime = runtime;
	made->counter = runtime->spare_counters[--runtime->spare_counter_count];
	made->leftovers = (struct leftover *)(made + 1);
	made->spare_contexts = (uint32_t *)(made->leftovers + runtime->slots);
	*run = made;
	return 0;
}

void gw_run_destroy(struct gw_run *run)
{
	if (!run)
		return;
	struct gw_runtime *runtime = run->runtime;
	gw_run_end(run);
	runtime->spare_counters[runtime->spare_counter_count++] = run->counter;
	free(run);
}

void gw_run_begin(struct gw_run *run, const struct gw_launch *launch)
{
	run->launch = launch;
	run->counter_base = run->runtime->next_counter_base;
}

void gw_run_end(struct gw_run *run)
{
	/*
	 * By the blocks claimed and not the grid's, or a few abandoned giants would wrap it round.
	 */
	run->runtime->next_counter_base = GW_MAX(run->runtime->next_counter_base,
						 run->counter_base + run->claimed + OVERSHOOT);
	gw_ranges_release(&run->runtime->context_ranges, &run->contexts);
	*run = (struct gw_run){ .runtime = run->runtime,
				.counter = run->counter,
				.leftovers = run->leftovers,
				.spare_contexts = run->spare_contexts };
}

bool gw_run_reserve_contexts(struct gw_run *run)
{
	const struct gw_launch *launch = run->launch;
	const struct gw_gpu_limits *limits = &run->runtime->gpu->limits;
	if (!launch->can[GW_SWITCH] || run->contexts.size)
		return true;
	uint32_t workers = gw_room_holds(gw_sm_room(limits), launch->room[GW_ENTRY_WORKER]);
	uint32_t resumers = gw_room_holds(gw_sm_room(limits), launch->room[GW_ENTRY_RESUME]);
	uint64_t count = GW_MIN(launch->blocks, (uint64_t)limits->sms * GW_MAX(workers, resumers));
	uint64_t units = gw_divide_up(launch->context_bytes, GW_CONTEXT_UNIT);
	if (!gw_ranges_take(&run->runtime->context_ranges, &run->contexts,
			    count * units * GW_CONTEXT_UNIT))
		return false;
	for (uint64_t i = 0; i < count; i++)
		gw_run_return_context(
			run, (uint32_t)(run->contexts.start / GW_CONTEXT_UNIT + i * units));
	return true;
}

uint32_t gw_run_take_context(struct gw_run *run)
{
	return run->spare_count ? run->spare_contexts[--run->spare_count] : GW_NO_CONTEXT;
}

void gw_run_return_context(struct gw_run *run, uint32_t context)
{
	if (context != GW_NO_CONTEXT)
		run->spare_contexts[run->spare_count++] = context;
}

void gw_run_keep(struct gw_run *run, struct leftover leftover)
{
	run->leftovers[run->leftover_count++] = leftover;
	run->saved_count += leftover.context != GW_NO_CONTEXT;
}

struct leftover gw_run_hand_out(struct gw_run *run)
{
	struct leftover leftover = run->leftovers[--run->leftover_count];
	run->saved_count -= leftover.context != GW_NO_CONTEXT;
	return leftover;
}

uint64_t gw_run_backlog(const struct gw_run *run)
{
	uint64_t spoken_for = GW_MIN(run->claimed + run->unclaiming, run->launch->blocks);
	return run->leftover_count + run->launch->blocks - spoken_for;
}

bool gw_run_has_saved(const struct gw_run *run)
{
	return run->saved_count > 0;
}
