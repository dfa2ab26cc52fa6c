/* Decides a kernel's class from its instructions, and from the calls that were not inlined. */
#include <string.h>

#include "kernels/slicer/plan.h"

void gw_demote(struct gw_sliced_kernel *kernel, enum gw_class class, uint32_t line, const char *why)
{
	if (class <= kernel->class)
		return;
	kernel->class = class;
	kernel->reason = why;
	kernel->reason_line = line;
}

static void classify_call(struct plan *plan, const struct gw_ptx_instruction *call, unsigned traits)
{
#define UNINLINED "a function that is recursive, too large or called through a pointer "
	plan->called_traits |= traits;
	if (traits & READS_GRID)
		gw_demote(plan->kernel, GW_OPAQUE, call->line, UNINLINED "reads the block's index");
	if (traits & NAMES_SHARED && plan->inlined_traits & NAMES_SHARED)
		gw_demote(plan->kernel, GW_OPAQUE, call->line, UNINLINED "names shared memory");
	if (traits & NAMES_SHARED)
		gw_demote(plan->kernel, GW_GUARDED, call->line, UNINLINED "names shared memory");
	if (traits & SYNCHRONISES)
		gw_demote(plan->kernel, GW_GUARDED, call->line, UNINLINED "synchronises or exits");
	if (traits & LOOPS)
		plan->kernel->unpolled = (struct gw_reason){ UNINLINED "has a loop", call->line };
	if (traits & READS_CLOCK)
		plan->unsaveable =
			(struct gw_reason){ UNINLINED "reads the SM's clock", call->line };
#undef UNINLINED
}

void gw_classify(struct plan *plan)
{
	const struct gw_ptx_function *function = plan->function;
	struct gw_sliced_kernel *kernel = plan->kernel;
	for (uint32_t i = 0; i < function->tuning_count; i++)
		if (strstr(function->tunings[i].name, "cluster"))
			gw_demote(kernel, GW_OPAQUE, function->line, "it uses clusters");
	for (uint32_t i = 0; i < function->length; i++) {
		const struct gw_ptx_instruction *at = &function->body[i];
		struct verdict verdict = gw_judge(at);
		if (at->op == GW_OP_CALL)
			gw_merge_verdict(&verdict, gw_judge_call(plan->slicing, at));
		gw_demote(kernel, verdict.class, verdict.reason.line, verdict.reason.why);
		if (at->op == GW_OP_CALL)
			classify_call(plan, at, gw_judge_call(plan->slicing, at).traits);
		kernel->cooperative |= (verdict.traits & SYNCS_GRID) != 0;
		plan->reads_clock |= gw_reads_clock(at);
		plan->copies_async |= gw_copies_async(at);
		if (at->op == GW_OP_CVTA && at->space == GW_PTX_PARAM)
			plan->unsaveable = (struct gw_reason){
				"it takes the address of a parameter, which differs at each launch",
				at->line
			};
	}
}
