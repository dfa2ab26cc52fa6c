/* Starting from a saved block. hops.c says why a thread may take several jumps to get back. */
#include <stdlib.h>

#include "kernels/slicer/control.h"
#include "kernels/slicer/emit.h"

/* The block's age and work go on from where they were, so its next report is of the whole. */
static void restore_progress(const struct emitter *e)
{
	gw_emit(e, "ld.global.u64 $x, [$context+<context.age_ns>];\n"
		   "mov.u64 $y, %%globaltimer;\n"
		   "sub.s64 $x, $y, $x;\n"
		   "st.volatile.shared.u64 [<worker.began>], $x;\n"
		   "ld.global.u32 $a, [$context+<context.polls>];\n"
		   "st.volatile.shared.u32 [<worker.polls>], $a;\n"
		   "ld.global.u32 $a, [$context+<context.wrote>];\n"
		   "st.volatile.shared.u32 [<worker.wrote>], $a;\n");
}

static int compare_indices(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

static bool is_live(const struct plan *plan, uint32_t block, uint32_t reg)
{
	const struct gw_ptx_indices *live = &plan->live_in[block];
	return block && live->count &&
	       bsearch(&reg, live->items, live->count, sizeof(reg), compare_indices);
}

static void restore(const struct emitter *e, uint32_t reg, uint32_t row)
{
	if (e->plan->recipes[reg].steps)
		gw_emit_remake(e, reg);
	else
		gw_emit_move_register(e, false, reg, row);
}

/*
 * A register is restored on the leg where it comes to life. One that only the way there needs gets
 * any value at all, or ptxas would keep the last block's alive for it.
 */
static void take_leg(const struct emitter *e, struct leg leg)
{
	const struct plan *plan = e->plan;
	const struct gw_ptx_indices *saved = &plan->live_in[leg.goal],
				    *ahead = &plan->live_in[leg.next];
	uint32_t row = 1 + plan->local_rows;
	for (uint32_t i = 0; i < saved->count; row += gw_saved_rows(plan, saved->items[i++]))
		if (is_live(plan, leg.next, saved->items[i]) &&
		    !is_live(plan, e->instance, saved->items[i]))
			restore(e, saved->items[i], row);
	for (uint32_t i = 0; i < ahead->count; i++)
		if (!is_live(plan, leg.goal, ahead->items[i]) &&
		    !is_live(plan, e->instance, ahead->items[i]))
			restore(e, ahead->items[i], 0);
	if (leg.next == leg.goal) {
		gw_emit_move_own(e, false, leg.goal, row);
		gw_emit(e,
			"mov.pred $resuming, 0;\n"
			"bra $resume%u;\n",
			leg.goal);
		return;
	}
	/* Always true. If ptxas could tell, it would join the hops into one jump again. */
	gw_emit(e,
		"ld.volatile.shared.u32 $a, [<worker.state>];\n"
		"setp.eq.u32 $resuming, $a, <RUNNING>;\n"
		"bra $hop%u;\n",
		leg.next);
}

/* Expects the thread's first row in $point. Falls through if `may_miss` and no leg is its. */
static void choose_leg(const struct emitter *e, bool may_miss)
{
	const struct site *site = &e->plan->sites[e->instance];
	gw_emit(e, "shr.u32 $point, $point, 1;\n");
	for (uint32_t i = 0; i < site->leg_count; i++) {
		if (may_miss || i + 1 < site->leg_count)
			gw_emit(e,
				"setp.ne.u32 $p, $point, %u;\n"
				"@$p bra $not#_%u;\n",
				e->plan->sites[site->legs[i].goal].point, i);
		take_leg(e, site->legs[i]);
		gw_emit(e, "$not#_%u:\n", i);
	}
}

static void find_context(const struct emitter *e)
{
	gw_emit(e, "ld.volatile.shared.u32 $a, [<worker.context>];\n");
	gw_emit_locate(e);
	gw_emit(e, "ld.global.u32 $point, [$cell];\n");
}

void gw_emit_hop(const struct emitter *e)
{
	gw_emit(e, "$hop#:\n"
		   "@!$resuming bra $stays#;\n");
	find_context(e);
	choose_leg(e, false);
	gw_emit(e, "$stays#:\n");
}

void gw_emit_resume(struct emitter *e)
{
	gw_emit_fixed(e);
	gw_emit(e, "mov.pred $resuming, 0;\n"
		   "ld.volatile.shared.u32 $a, [<worker.context>];\n"
		   "setp.eq.u32 $p, $a, <NO_CONTEXT>;\n"
		   "@$p bra $body;\n");
	find_context(e);
	gw_emit_move_memory(e, false);
	gw_emit(e, "@!$leader bra $dated;\n");
	restore_progress(e);
	gw_emit(e, "$dated:\n"
		   "bar.sync 0;\n"
		   "and.b32 $a, $point, 1;\n"
		   "setp.ne.u32 $wrote, $a, 0;\n");
	e->instance = 0;
	choose_leg(e, true);
	gw_emit(e, "bra $returned;\n"
		   "$body:\n");
}
