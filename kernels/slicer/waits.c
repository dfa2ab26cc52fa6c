/*
 * Finds kernels that may spin until someone else writes memory: locks, look-back scans, queues.
 *
 * A spin is a loop that watches memory, and whose end depends on what it sees. If it waits for a
 * block that was flushed or saved, it spins for ever. Waiting within the block is safe, provided
 * that the waiter can stop as well.
 */
#include "kernels/slicer/plan.h"

struct watch {
	bool far;    /* on memory that other blocks write */
	bool hinted; /* a loop has a fence or a sleep, so that even a plain load may watch */
};

static bool in_a_loop(const struct plan *plan, uint32_t instruction)
{
	return plan->flow.blocks[plan->flow.block_of[instruction]].loop != GW_PTX_NONE;
}

static bool watches(const struct watch *watch, const struct gw_ptx_instruction *at)
{
	bool may_change = at->space == GW_PTX_GENERIC || at->space == GW_PTX_GLOBAL ||
			  (at->space == GW_PTX_SHARED && !watch->far);
	bool plain = watch->hinted && at->op == GW_OP_LD && !gw_ptx_has(at, "nc");
	return may_change && (plain || gw_observes_others(at)) &&
	       !(watch->far && gw_ptx_has(at, "cta"));
}

static enum gw_ptx_level sees(const struct gw_ptx_instruction *at, const struct gw_ptx_taint *seen,
			      const void *watch)
{
	return watches(watch, at) || gw_ptx_reads_taint(at, seen) ? GW_PTX_TAINTED : GW_PTX_CLEAN;
}

/* Whether it may leave a loop that could go on for ever. */
static bool leaves_its_loop(const struct gw_ptx_flow *flow, uint32_t index)
{
	const struct gw_ptx_block *block = &flow->blocks[index];
	for (uint32_t i = 0; block->loop != GW_PTX_NONE && i < block->successors.count; i++) {
		uint32_t next = block->successors.items[i], loop = block->loop;
		if (!gw_ptx_in_loop(flow, next, loop) && gw_only_retries(flow, loop))
			loop = flow->loops[loop].parent;
		if (loop != GW_PTX_NONE && !gw_ptx_in_loop(flow, next, loop))
			return true;
	}
	return false;
}

/* Values are not followed through memory, so one that is put aside there may end any loop. */
static bool puts_aside(const struct plan *plan, const struct gw_ptx_taint *seen, uint32_t index)
{
	const struct gw_ptx_instruction *at = &plan->function->body[index];
	return at->op == GW_OP_ST && at->space != GW_PTX_GLOBAL && in_a_loop(plan, index) &&
	       (seen->blocks[plan->flow.block_of[index]] || gw_ptx_reads_taint(at, seen) ||
		(at->guard != GW_PTX_NONE && seen->registers[at->guard]));
}

static bool may_end_a_loop(const struct plan *plan, const struct gw_ptx_taint *seen)
{
	for (uint32_t i = 0; i < plan->flow.block_count; i++)
		if (seen->branches[i] && leaves_its_loop(&plan->flow, i))
			return true;
	for (uint32_t i = 0; i < plan->function->length; i++)
		if (puts_aside(plan, seen, i))
			return true;
	return false;
}

/* Sets *line to that of a watcher, if the kernel may wait. */
static int find_wait(const struct plan *plan, bool far, uint32_t *line)
{
	const struct gw_ptx_function *function = plan->function;
	const struct gw_ptx_instruction *watcher = NULL;
	struct watch watch = { .far = far };
	for (uint32_t i = 0; i < function->length; i++)
		watch.hinted |= gw_hints_at_waiting(&function->body[i]) && in_a_loop(plan, i);
	for (uint32_t i = 0; i < function->length && !watcher; i++)
		if (in_a_loop(plan, i) && watches(&watch, &function->body[i]))
			watcher = &function->body[i];
	if (!watcher)
		return 0;
	struct gw_ptx_taint seen;
	int result = gw_ptx_taint(plan->pool, &plan->flow,
				  (struct gw_ptx_rule){ .level = sees, .data = &watch }, &seen);
	if (!result && may_end_a_loop(plan, &seen))
		*line = watcher->line;
	return result;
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
