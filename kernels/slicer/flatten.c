/*
 * Makes the workers' copy of a kernel, in which the later passes find all that matters to them.
 *
 * A function that reads the grid or the clock, names shared memory, synchronises or loops is
 * inlined. A barrier or collective with a predicate gets a branch round it. Barriers for the whole
 * block all become number 0, since a block can wait at only one of those at a time, and counted
 * ones become calls.
 */
#include <string.h>

#include "kernels/slicer/builder.h"

/* Inlining can grow a kernel exponentially. A call past these stays a call. */
enum {
	DEEPEST = 32,
	KERNEL_BUDGET = 1 << 17,
	MODULE_BUDGET = 1 << 21
};

static void copy_body(struct builder *b, const struct frame *frame);

static bool lowers(const struct builder *b)
{
	return b->plan->kernel->class == GW_SLICED;
}

static bool is_active(const struct frame *frame, const struct gw_ptx_function *function)
{
	while (frame && frame->function != function)
		frame = frame->caller;
	return frame;
}

static uint64_t cost_of(const struct gw_ptx_function *callee)
{
	uint64_t cost = 1 + callee->length + callee->variables.count;
	for (uint32_t i = 0; i < callee->params.count; i++)
		cost += callee->params.items[i]->bytes;
	for (uint32_t i = 0; i < callee->returns.count; i++)
		cost += callee->returns.items[i]->bytes;
	return cost;
}

static bool chooses(struct builder *b, const struct frame *frame,
		    const struct gw_ptx_instruction *call)
{
	unsigned needs =
		READS_GRID | NAMES_SHARED | (lowers(b) ? SYNCHRONISES | LOOPS | READS_CLOCK : 0);
	if (gw_ptx_callee(call)->kind != GW_PTX_FUNCTION || frame->depth == DEEPEST ||
	    !(gw_judge_call(b->plan->slicing, call).traits & needs))
		return false;
	const struct gw_ptx_function *callee = gw_ptx_callee(call)->function;
	if (is_active(frame, callee) || cost_of(callee) > b->budget)
		return false;
	b->budget -= (uint32_t)cost_of(callee);
	return gw_can_pass(frame, call);
}

static void open_frame(struct builder *b, struct frame *frame)
{
	const struct gw_ptx_function *function = frame->function;
	frame->first_register = b->out->register_count;
	frame->first_label = b->out->label_count;
	frame->inlines = gw_build_array(b, function->length, sizeof(bool));
	for (uint32_t i = 0; i < function->register_count; i++) {
		struct gw_ptx_register model = function->registers[i];
		model.name = frame->caller ? NULL : model.name;
		gw_build_register(b, model);
	}
	for (uint32_t i = 0; i < function->label_count; i++) {
		struct gw_ptx_label model = function->labels[i];
		model.name = frame->caller ? NULL : model.name;
		model.targets.kind = GW_PTX_LIST;
		model.targets = gw_translate(b, frame, model.targets);
		gw_build_label(b, model);
	}
	if (b->result)
		return;
	for (uint32_t i = 0; i < function->length; i++)
		frame->inlines[i] =
			function->body[i].op == GW_OP_CALL && chooses(b, frame, &function->body[i]);
	gw_find_homes(b, frame);
}

static void inline_function(struct builder *b, const struct frame *caller,
			    const struct gw_ptx_function *function,
			    const struct gw_ptx_operand *arguments,
			    const struct gw_ptx_operand *results)
{
	struct frame frame = { .function = function,
			       .caller = caller,
			       .depth = caller->depth + 1,
			       .end = gw_build_label(b, (struct gw_ptx_label){ 0 }),
			       .ending = caller->ending };
	uint32_t line = b->line;
	open_frame(b, &frame);
	gw_pass(b, &frame, &function->params, arguments, true);
	copy_body(b, &frame);
	b->line = line;
	gw_build_place(b, frame.end);
	gw_pass(b, &frame, &function->returns, results, false);
}

static void inline_call(struct builder *b, const struct frame *frame,
			const struct gw_ptx_instruction *call)
{
	const struct gw_ptx_operand *arguments = gw_arguments_of(call),
				    *results = gw_results_of(call);
	b->plan->inlined_traits |= gw_judge_call(b->plan->slicing, call).traits;
	inline_function(b, frame, gw_ptx_callee(call)->function,
			arguments ? arguments->items : NULL, results ? results->items : NULL);
}

/* What it adds has the line that called for it. */
static void inline_support(struct builder *b, const struct frame *frame, enum support which,
			   const struct gw_ptx_operand *arguments)
{
	struct gw_ptx_function *function;
	if (b->result || (b->result = gw_find_support(b->plan->slicing, which, &function)))
		return;
	for (uint32_t i = 0; i < function->length; i++)
		function->body[i].line = b->line;
	inline_function(b, frame, function, arguments, NULL);
}

static void find_variable(const struct gw_ptx_operand *operand, bool written, void *found)
{
	(void)written;
	*(bool *)found |= operand->kind == GW_PTX_VARIABLE;
}

/* Most of the kernel's own instructions can share their operands with the original. */
static bool may_change(const struct frame *frame, const struct gw_ptx_instruction *at)
{
	bool changes = frame->caller || gw_ptx_is_barrier(at);
	gw_ptx_visit(at, find_variable, &changes);
	return changes;
}

static void copy_instruction(struct builder *b, const struct frame *frame,
			     struct gw_ptx_instruction at)
{
	const struct gw_ptx_operand *named = gw_param_accessed(&at);
	struct gw_ptx_operand all = { .kind = GW_PTX_LIST,
				      .items = at.operands,
				      .count = at.operand_count };
	if (may_change(frame, &at))
		at.operands = gw_translate(b, frame, all).items;
	if (b->result)
		return;
	if (named)
		gw_rehouse_access(b, &at);
	if (lowers(b) && gw_ptx_is_barrier(&at) && at.operand_count > gw_ptx_has_result(&at))
		at.operands[gw_ptx_has_result(&at)] =
			(struct gw_ptx_operand){ .kind = GW_PTX_INTEGER };
	gw_build_append(b, at);
}

static bool is_lowered(const struct gw_ptx_instruction *at)
{
	return gw_is_counted_barrier(at) && !gw_ptx_has(at, "red");
}

static void copy_unguarded(struct builder *b, const struct frame *frame, uint32_t index)
{
	struct gw_ptx_instruction at = frame->function->body[index];
	at.guard = GW_PTX_NONE;
	if (frame->inlines[index]) {
		inline_call(b, frame, &at);
	} else if (is_lowered(&at)) {
		struct gw_ptx_operand waits = { .kind = GW_PTX_INTEGER,
						.bits = gw_ptx_has(&at, "sync") };
		inline_support(b, frame, MEET_AT_BARRIER,
			       (struct gw_ptx_operand[]){ at.operands[0], at.operands[1], waits });
	} else {
		copy_instruction(b, frame, at);
	}
}

static void copy_statement(struct builder *b, const struct frame *frame, uint32_t index)
{
	struct gw_ptx_instruction at = frame->function->body[index];
	uint32_t end = at.op == GW_OP_RET ? frame->end : frame->ending;
	b->line = at.line;
	if (at.guard != GW_PTX_NONE)
		at.guard += frame->first_register;
	if ((at.op == GW_OP_RET || at.op == GW_OP_EXIT) && end != GW_PTX_NONE) {
		gw_build_jump(b, end, at.guard, at.guard_negated);
	} else if (!frame->inlines[index] &&
		   !(lowers(b) && (gw_ptx_is_barrier(&at) || gw_is_collective(&at)))) {
		copy_instruction(b, frame, at);
	} else if (at.guard == GW_PTX_NONE) {
		copy_unguarded(b, frame, index);
	} else {
		uint32_t past = gw_build_label(b, (struct gw_ptx_label){ 0 });
		gw_build_jump(b, past, at.guard, !at.guard_negated);
		copy_unguarded(b, frame, index);
		gw_build_place(b, past);
	}
}

static void copy_body(struct builder *b, const struct frame *frame)
{
	for (uint32_t i = 0; i < frame->function->length && !b->result; i++)
		copy_statement(b, frame, i);
}

static bool counts_at_barriers(const struct slicing *slicing, const struct gw_ptx_function *kernel)
{
	for (uint32_t i = 0; i < kernel->length; i++) {
		const struct gw_ptx_instruction *at = &kernel->body[i];
		if (gw_is_counted_barrier(at) ||
		    (at->op == GW_OP_CALL && gw_judge_call(slicing, at).traits & COUNTS))
			return true;
	}
	return false;
}

static void copy_kernel(struct builder *b, const struct gw_ptx_function *kernel)
{
	struct frame frame = { .function = kernel, .end = GW_PTX_NONE, .ending = GW_PTX_NONE };
	open_frame(b, &frame);
	if (!lowers(b) || !counts_at_barriers(b->plan->slicing, kernel)) {
		copy_body(b, &frame);
		return;
	}
	frame.end = frame.ending = gw_build_label(b, (struct gw_ptx_label){ 0 });
	inline_support(b, &frame, OPEN_BARRIERS, NULL);
	copy_body(b, &frame);
	gw_build_place(b, frame.end);
	inline_support(b, &frame, LEAVE_BARRIERS, NULL);
}

int gw_flatten(struct plan *plan, const struct gw_ptx_function *kernel)
{
	struct slicing *slicing = plan->slicing;
	uint32_t budget = GW_MIN(KERNEL_BUDGET, MODULE_BUDGET - slicing->inlined);
	struct builder b = { .plan = plan,
			     .out = gw_pool_new(plan->pool, struct gw_ptx_function, 1),
			     .pass = ++slicing->passes,
			     .line = kernel->line,
			     .body_room = kernel->length,
			     .register_room = kernel->register_count,
			     .label_room = kernel->label_count,
			     .budget = budget };
	if (!slicing->homes)
		slicing->homes = gw_pool_new(&slicing->module->pool, struct home,
					     slicing->module->variable_ids + 1);
	if (!b.out || !slicing->homes)
		return -ENOMEM;
	*b.out = *kernel;
	b.out->variables = (struct gw_ptx_variables){ 0 };
	b.out->register_count = b.out->label_count = b.out->length = 0;
	copy_kernel(&b, kernel);
	slicing->inlined += budget - b.budget;
	plan->function = b.out;
	return b.result;
}
