/*
 * Finds kernels that may spin until someone else writes memory: locks, look-back scans, queues.
 *
 * A spin is a loop that watches memory, and whose end depends on what it sees. If it waits for a
 * block that was flushed or saved, it spins for ever. Waiting within the block is safe, provided
 * that the waiter can stop as well.
 */
#include <limits.h>

#include "kernels/slicer/plan.h"

struct watch {
	bool far;	 /* on memory that other blocks write */
	bool hinted;	 /* a loop has a fence or a sleep, so that even a plain load may watch */
	unsigned copied; /* a bit for each state space in which what was seen is put aside */
};

static bool in_a_loop(const struct plan *plan, uint32_t instruction)
{
	return plan->flow.blocks[plan->flow.block_of[instruction]].loop != GW_PTX_NONE;
}

static unsigned spaces_of(const struct gw_ptx_instruction *at)
{
	unsigned any = 1 << GW_PTX_GLOBAL | 1 << GW_PTX_SHARED | 1 << GW_PTX_LOCAL;
	if (at->op == GW_OP_LD && (gw_ptx_has(at, "nc") || gw_ptx_loads_launch_param(at)))
		return 0;
	return at->space == GW_PTX_GENERIC || at->op == GW_OP_CALL ? any : 1U << at->space;
}

static bool watches(const struct watch *watch, const struct gw_ptx_instruction *at)
{
	unsigned others = 1 << GW_PTX_GLOBAL | (watch->far ? 0 : 1 << GW_PTX_SHARED);
	return ((watch->hinted && at->op == GW_OP_LD) || gw_observes_others(at)) &&
	       spaces_of(at) & others && !(watch->far && gw_ptx_has(at, "cta"));
}

static enum gw_ptx_level sees(const struct gw_ptx_instruction *at, const struct gw_ptx_taint *seen,
			      const void *data)
{
	const struct watch *watch = data;
	bool loads = at->op == GW_OP_LD || at->op == GW_OP_ATOM || at->op == GW_OP_CALL;
	bool picks_up = loads && spaces_of(at) & watch->copied;
	return picks_up || watches(watch, at) || gw_ptx_reads_taint(at, seen) ? GW_PTX_TAINTED
									      : GW_PTX_CLEAN;
}

/* For each loop: whether a trip can see what another thread has written since the last. */
static bool *find_lookers(const struct plan *plan, const struct watch *watch)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	bool *looks = gw_pool_new(plan->pool, bool, flow->loop_count);
	for (uint32_t i = 0; looks && i < plan->function->length; i++) {
		const struct gw_ptx_instruction *at = &plan->function->body[i];
		if (in_a_loop(plan, i) && (watches(watch, at) || gw_ptx_is_barrier(at) ||
					   gw_is_collective(at) || gw_hints_at_waiting(at)))
			looks[flow->blocks[flow->block_of[i]].loop] = true;
	}
	for (uint32_t i = 0; looks && i < flow->loop_count; i++) {
		if (flow->loops[i].parent != GW_PTX_NONE)
			looks[flow->loops[i].parent] |= looks[i];
		looks[i] = looks[i] && !gw_only_retries(flow, i);
	}
	return looks;
}

/* Addresses are not followed, so any load from such a space may pick it up. */
static unsigned spaces_copied_to(const struct plan *plan, const struct gw_ptx_taint *seen)
{
	unsigned spaces = 0;
	for (uint32_t i = 0; i < plan->function->length; i++) {
		const struct gw_ptx_instruction *at = &plan->function->body[i];
		bool stores = gw_ptx_op_info(at->op)->flags & GW_OPF_STORE || at->op == GW_OP_CALL;
		if (stores && in_a_loop(plan, i) &&
		    (seen->blocks[plan->flow.block_of[i]] || gw_ptx_reads_taint(at, seen) ||
		     (at->guard != GW_PTX_NONE && seen->registers[at->guard])))
			spaces |= spaces_of(at);
	}
	return spaces;
}

/* Marks the loops that what was seen may end, and returns whether there are any. */
static bool mark_spins(struct plan *plan, const struct gw_ptx_taint *seen, const bool *looks)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	for (uint32_t i = 0; i < flow->block_count; i++) {
		const struct gw_ptx_indices *next = &flow->blocks[i].successors;
		for (uint32_t k = 0; k < next->count && seen->branches[i]; k++)
			for (uint32_t loop = flow->blocks[i].loop;
			     loop != GW_PTX_NONE && !gw_ptx_in_loop(flow, next->items[k], loop);
			     loop = flow->loops[loop].parent)
				gw_mark(plan, flow->loops[loop].header, looks[loop] ? SPINS : 0);
	}
	return plan->any_marks & SPINS;
}

/* Sets *line to that of a watcher, if the kernel may wait. */
static int find_wait(struct plan *plan, bool far, uint32_t *line)
{
	const struct gw_ptx_function *function = plan->function;
	const struct gw_ptx_instruction *watcher = NULL;
	struct watch watch = { .far = far };
	for (uint32_t i = 0; i < function->length; i++)
		watch.hinted |= gw_hints_at_waiting(&function->body[i]) && in_a_loop(plan, i);
	for (uint32_t i = 0; i < function->length && !watcher; i++)
		if (in_a_loop(plan, i) && watches(&watch, &function->body[i]))
			watcher = &function->body[i];
	const bool *looks = watcher ? find_lookers(plan, &watch) : NULL;
	if (watcher && !looks)
		return -ENOMEM;
	for (unsigned before = UINT_MAX; watcher && watch.copied != before;) {
		struct gw_ptx_rule rule = { .level = sees, .data = &watch };
		struct gw_ptx_taint seen;
		if (gw_ptx_taint(plan->pool, &plan->flow, rule, &seen) < 0)
			return -ENOMEM;
		*line = mark_spins(plan, &seen, looks) ? watcher->line : 0;
		before = watch.copied;
		watch.copied |= spaces_copied_to(plan, &seen);
	}
	return 0;
}

int gw_find_waits(struct plan *plan)
{
	uint32_t far = 0, near = 0;
	int result = find_wait(plan, true, &far);
	if (far)
		gw_demote(plan->kernel, GW_GUARDED, far, "it may wait in a loop for another block");
	else if (!result)
		result = find_wait(plan, false, &near);
	if (near)
		plan->waits = (struct gw_reason){
			"it may wait for its own threads in a loop where it cannot stop", near
		};
	return result;
}
