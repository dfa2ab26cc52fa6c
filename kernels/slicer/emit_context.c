/* Moving a block's state to or from its context. */
#include "kernels/slicer/control.h"
#include "kernels/slicer/emit.h"

/* Where a thread's state is being moved to or from. */
struct mover {
	const struct emitter *e;
	bool save;
	uint32_t row, step;
};

void gw_emit_locate(const struct emitter *e)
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

static void move_cell(struct mover *m, unsigned bits, const char *name, const char *part)
{
	unsigned offset = m->row * GW_ROW_BYTES;
	m->row += m->step;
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

void gw_emit_move_own(const struct emitter *e, bool save, uint32_t block, uint32_t row)
{
	struct mover m = { e, save, row, 1 };
	struct gw_ptx_register own[2];
	if (e->plan->carries)
		move_carry(&m);
	if (e->plan->reads_clock)
		move_clock(&m);
	for (uint32_t i = gw_own_registers(e->plan, block, own); i-- > 0;)
		move_register(&m, &own[i]);
}

void gw_emit_move_register(const struct emitter *e, bool save, uint32_t reg, uint32_t row)
{
	struct mover m = { e, save, row, row != 0 };
	move_register(&m, &e->plan->function->registers[reg]);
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
			"add.s64 $x, $context, %u;\n"
			"mov.u32 $at, <worker>;\n"
			"add.s32 $end, $at, %u;\n"
			"add.s32 $at, $at, %u;\n",
			(unsigned)sizeof(struct gw_context), plan->shared_bytes,
			(unsigned)sizeof(struct gw_worker));
		move_span(e, save, 16);
	}
	if (plan->dynamic_shared)
		move_dynamic_shared(e, save);
}

void gw_emit_move_memory(struct emitter *e, bool save)
{
	move_locals(e, save);
	move_shared(e, save);
}
