/* Stopping a block: the decision to keep or drop it, and saving and restoring its context. */
#include "kernels/slicer/control.h"
#include "kernels/slicer/emit.h"

/* Where a thread's state is being moved to or from. */
struct mover {
	const struct emitter *e;
	bool save;
	uint32_t row;
};

/* From the context's offset in $a, sets $context, $thread, and $cell in the thread's first row. */
static void locate(const struct emitter *e)
{
	gw_emit(e,
		"ld.<wave>.u64 $context, [<wave.contexts>];\n"
		"mad.wide.u32 $context, $a, <CONTEXT_UNIT>, $context;\n"
		"mov.u32 $thread, %%tid.z;\n"
		"mov.u32 $a, %%ntid.y;\n"
		"mov.u32 $b, %%tid.y;\n"
		"mad.lo.u32 $thread, $thread, $a, $b;\n"
		"mov.u32 $a, %%ntid.x;\n"
		"mov.u32 $b, %%tid.x;\n"
		"mad.lo.u32 $thread, $thread, $a, $b;\n"
		"and.b32 $a, $thread, -32;\n"
		"mad.lo.u32 $a, $a, %u, $thread;\n"
		"mad.wide.u32 $cell, $a, 4, $context;\n"
		"add.s64 $cell, $cell, %u;\n",
		e->plan->kernel->thread_bytes / 4 - 1, e->plan->kernel->block_bytes);
}

static void locate_by_order(const struct emitter *e)
{
	gw_emit(e, "ld.volatile.shared.u32 $a, [<worker.order>];\n"
		   "and.b32 $a, $a, <NO_CONTEXT>;\n");
	locate(e);
}

static void move_cell(struct mover *m, unsigned bits, const char *name, const char *part)
{
	unsigned offset = m->row++ * GW_ROW_BYTES;
	if (m->save)
		gw_emit(m->e, "st.global.b%u [$cell+%u], %s%s;\n", bits, offset, name, part);
	else
		gw_emit(m->e, "ld.global.b%u %s%s, [$cell+%u];\n", bits, name, part, offset);
}

static void move_predicate(struct mover *m, const char *name)
{
	if (m->save)
		gw_emit(m->e, "selp.b32 $a, 1, 0, %s;\n", name);
	move_cell(m, 32, "gw$a", "");
	if (!m->save)
		gw_emit(m->e, "setp.ne.u32 %s, $a, 0;\n", name);
}

static void move_value(struct mover *m, unsigned bits, const char *name, const char *part)
{
	if (bits <= 32) {
		move_cell(m, bits, name, part);
		return;
	}
	const char *low = bits == 64 ? "gw$a" : "gw$x", *high = bits == 64 ? "gw$b" : "gw$y";
	if (m->save)
		gw_emit(m->e, "mov.b%u {%s, %s}, %s%s;\n", bits, low, high, name, part);
	move_value(m, bits / 2, low, "");
	move_value(m, bits / 2, high, "");
	if (!m->save)
		gw_emit(m->e, "mov.b%u %s%s, {%s, %s};\n", bits, name, part, low, high);
}

static void move_register(struct mover *m, const struct gw_ptx_register *reg)
{
	static const char *const parts[] = { ".x", ".y", ".z", ".w" };
	if (reg->type == GW_PTX_PRED)
		move_predicate(m, reg->name);
	else
		for (uint32_t i = 0; i < reg->vector; i++)
			move_value(m, 8 * gw_ptx_type_info(reg->type)->bytes, reg->name,
				   reg->vector > 1 ? parts[i % GW_COUNT(parts)] : "");
}

/* Nothing that the rewrite adds touches the carry flag, so only a save has to think of it. */
static void move_carry(struct mover *m)
{
	if (m->save)
		gw_emit(m->e, "addc.u32 $a, 0, 0;\n");
	move_cell(m, 32, "gw$a", "");
	if (!m->save)
		gw_emit(m->e, "add.cc.u32 $a, $a, 0xffffffff;\n");
}

/* Each SM has a clock of its own, so the block's goes on from where it stopped. */
static void move_clock(struct mover *m)
{
	gw_emit(m->e, "mov.u64 $y, %%clock64;\n");
	if (m->save)
		gw_emit(m->e, "add.s64 $x, $y, $skew;\n");
	move_value(m, 64, "gw$x", "");
	if (!m->save)
		gw_emit(m->e, "sub.s64 $skew, $x, $y;\n");
}

static void move_registers(const struct emitter *e, bool save)
{
	const struct plan *plan = e->plan;
	const struct gw_ptx_indices *live = &plan->live_in[e->instance];
	struct mover m = { e, save, 1 + plan->local_rows };
	struct gw_ptx_register own[2];
	if (plan->carries)
		move_carry(&m);
	if (plan->reads_clock)
		move_clock(&m);
	for (uint32_t i = gw_own_registers(plan, e->instance, own); i-- > 0;)
		move_register(&m, &own[i]);
	for (uint32_t i = 0; i < live->count; i++)
		if (!plan->recipes[live->items[i]].steps)
			move_register(&m, &plan->function->registers[live->items[i]]);
		else if (!save)
			gw_emit_remake(e, live->items[i]);
}

static void move_local(struct emitter *e, bool save, const struct gw_ptx_variable *local)
{
	unsigned width = gw_local_width(local);
	e->instance = ++e->copy_loops;
	gw_emit(e,
		"mov.u64 $x, %s;\n"
		"add.s64 $y, $x, %llu;\n"
		"$local#:\n"
		".pragma \"nounroll\";\n"
		"add.s64 $z, $z, <ROW_BYTES>;\n",
		local->name, (unsigned long long)local->bytes);
	if (save)
		gw_emit(e,
			"ld.local.u%u $a, [$x];\n"
			"st.global.u32 [$z], $a;\n",
			8 * width);
	else
		gw_emit(e,
			"ld.global.u32 $a, [$z];\n"
			"st.local.u%u [$x], $a;\n",
			8 * width);
	gw_emit(e,
		"add.s64 $x, $x, %u;\n"
		"setp.ne.u64 $p, $x, $y;\n"
		"@$p bra $local#;\n",
		width);
}

static void move_locals(struct emitter *e, bool save)
{
	const struct gw_ptx_variables *variables = &e->plan->function->variables;
	gw_emit(e, "mov.u64 $z, $cell;\n");
	for (uint32_t i = 0; i < variables->count; i++)
		if (variables->items[i]->space == GW_PTX_LOCAL && variables->items[i]->bytes)
			move_local(e, save, variables->items[i]);
}

/* All threads move the bytes from $at up to $end of shared memory, to or from $x onwards. */
static void move_span(struct emitter *e, bool save, unsigned width)
{
	const char *type = width == 16 ? "v4.u32" : width == 4 ? "u32" : "u8";
	const char *value = width == 16 ? "{gw$a, gw$b, gw$c, gw$d}" : "gw$a";
	e->instance = ++e->copy_loops;
	gw_emit(e,
		"mad.lo.u32 $at, $thread, %u, $at;\n"
		"mad.wide.u32 $y, $thread, %u, $x;\n"
		"$span#:\n"
		".pragma \"nounroll\";\n"
		"setp.ge.u32 $p, $at, $end;\n"
		"@$p bra $spanned#;\n",
		width, width);
	if (save)
		gw_emit(e,
			"ld.shared.%s %s, [$at];\n"
			"st.global.%s [$y], %s;\n",
			type, value, type, value);
	else
		gw_emit(e,
			"ld.global.%s %s, [$y];\n"
			"st.shared.%s [$at], %s;\n",
			type, value, type, value);
	gw_emit(e,
		"mad.lo.u32 $at, $threads, %u, $at;\n"
		"mad.wide.u32 $y, $threads, %u, $y;\n"
		"bra $span#;\n"
		"$spanned#:\n",
		width, width);
}

static void move_dynamic_shared(struct emitter *e, bool save)
{
	const struct plan *plan = e->plan;
	const struct gw_sliced_kernel *kernel = plan->kernel;
	/* The worker's own array is padded to 16 bytes, so what follows it is aligned for words. */
	gw_emit(e,
		"add.s32 $a, $threads, 31;\n"
		"and.b32 $a, $a, -32;\n"
		"mad.wide.u32 $x, $a, %u, $context;\n"
		"add.s64 $x, $x, %u;\n"
		"ld.<wave>.u32 $c, [<wave.shared>];\n"
		"and.b32 $d, $c, -4;\n"
		"mov.u32 $at, %s;\n"
		"add.s32 $at, $at, %u;\n"
		"add.s32 $end, $at, $d;\n",
		kernel->thread_bytes, kernel->block_bytes,
		(kernel->extra_shared ? plan->shared : plan->dynamic_shared)->name,
		kernel->extra_shared);
	move_span(e, save, 4);
	gw_emit(e, "mad.wide.u32 $x, $d, 1, $x;\n"
		   "mov.u32 $at, $end;\n"
		   "and.b32 $c, $c, 3;\n"
		   "add.s32 $end, $end, $c;\n");
	move_span(e, save, 1);
}

static void move_shared(struct emitter *e, bool save)
{
	const struct plan *plan = e->plan;
	gw_emit_thread_count(e);
	if (plan->shared_bytes > sizeof(struct gw_worker)) {
		gw_emit(e,
			"add.s64 $x, $context, %zu;\n"
			"mov.u32 $at, <worker>;\n"
			"add.s32 $end, $at, %u;\n"
			"add.s32 $at, $at, %zu;\n",
			sizeof(struct gw_context), plan->shared_bytes, sizeof(struct gw_worker));
		move_span(e, save, 16);
	}
	if (plan->dynamic_shared)
		move_dynamic_shared(e, save);
}

/*
 * Each safepoint has its own copy of this, so that only its own registers are live across the
 * barriers. By $park no thread is running, so the order no longer changes; the block is kept if
 * it says switch, or says flush and any thread has written.
 */
void gw_emit_park(const struct emitter *e)
{
	uint32_t point = e->plan->sites[e->instance].point;
	gw_emit(e, "$park#:\n");
	if (e->plan->copies_async)
		gw_emit(e, "cp.async.wait_all;\n");
	gw_emit(e,
		"mov.u32 $a, %%globaltimer_lo;\n"
		"@$leader st.volatile.shared.u32 [<worker.parked>], $a;\n"
		"ld.volatile.shared.u32 $a, [<worker.order>];\n"
		"selp.b32 $b, <ABORT>, <FLUSH>, $wrote;\n"
		"setp.lt.u32 $keep, $a, $b;\n"
		"%s.red.or.pred $keep, 0, $keep;\n"
		"@!$keep bra $leave;\n",
		gw_some_may_return(e->plan) ? "barrier" : "bar");
	locate_by_order(e);
	gw_emit(e,
		"selp.b32 $a, %u, %u, $wrote;\n"
		"st.global.u32 [$cell], $a;\n",
		2 * point + 1, 2 * point);
	if (point)
		move_registers(e, true);
	gw_emit(e, "bra $save;\n");
}

static void save_progress(const struct emitter *e)
{
	gw_emit(e, "mov.u64 $x, %%globaltimer;\n"
		   "cvt.u32.u64 $a, $x;\n"
		   "ld.volatile.shared.u32 $b, [<worker.parked>];\n"
		   "sub.s32 $a, $b, $a;\n"
		   "mad.wide.s32 $x, $a, 1, $x;\n"
		   "ld.volatile.shared.u64 $y, [<worker.began>];\n"
		   "sub.s64 $x, $x, $y;\n"
		   "st.global.u64 [$context+<context.age_ns>], $x;\n"
		   "ld.volatile.shared.u32 $a, [<worker.polls>];\n"
		   "st.global.u32 [$context+<context.polls>], $a;\n"
		   "ld.volatile.shared.u32 $a, [<worker.wrote>];\n"
		   "st.global.u32 [$context+<context.wrote>], $a;\n");
}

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

/* The barrier and the leader's release make every thread's stores visible before the state is. */
void gw_emit_leave(struct emitter *e)
{
	gw_emit(e, "$save:\n");
	locate_by_order(e);
	move_locals(e, true);
	move_shared(e, true);
	gw_emit(e, "@!$leader bra $leave;\n");
	save_progress(e);
	gw_emit(e,
		"$leave:\n"
		"%s.sync 0;\n"
		"@!$leader ret;\n",
		gw_some_may_return(e->plan) ? "barrier" : "bar");
	gw_emit_progress(e);
	gw_emit_own_slot(e, false);
	gw_emit(e, "mov.u32 $a, %%globaltimer_lo;\n"
		   "ld.volatile.shared.u32 $b, [<worker.parked>];\n"
		   "sub.s32 $a, $a, $b;\n"
		   "st.relaxed.sys.global.u32 [$x+<report.leaving_ns>], $a;\n"
		   "ld.volatile.shared.u64 $y, [<worker.claimed>];\n"
		   "st.relaxed.sys.global.u64 [$x+<report.claimed>], $y;\n"
		   "selp.b64 $y, <SAVED>, <DROPPED>, $keep;\n"
		   "shl.b64 $y, $y, <STATE_SHIFT>;\n"
		   "or.b64 $z, $z, $y;\n"
		   "st.release.sys.global.u64 [$x+<report.progress>], $z;\n"
		   "ret;\n");
}

/* Expects the context's offset in $a. */
void gw_emit_restore(struct emitter *e)
{
	const struct plan *plan = e->plan;
	locate(e);
	gw_emit(e, "ld.global.u32 $point, [$cell];\n");
	move_locals(e, false);
	move_shared(e, false);
	gw_emit(e, "@!$leader bra $dated;\n");
	restore_progress(e);
	gw_emit(e, "$dated:\n"
		   "bar.sync 0;\n"
		   "and.b32 $a, $point, 1;\n"
		   "setp.ne.u32 $wrote, $a, 0;\n"
		   "shr.u32 $point, $point, 1;\n");
	for (e->instance = 0; e->instance < plan->flow.block_count; e->instance++) {
		if (!plan->sites[e->instance].point)
			continue;
		gw_emit(e,
			"setp.ne.u32 $p, $point, %u;\n"
			"@$p bra $not#;\n",
			plan->sites[e->instance].point);
		move_registers(e, false);
		gw_emit(e, "bra $resume#;\n"
			   "$not#:\n");
	}
	gw_emit(e, "bra $returned;\n");
}
