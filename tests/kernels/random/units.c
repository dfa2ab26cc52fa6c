/* What runs outside a thread's own flow: asynchronous copies, and the matrix units. */
#include "tests/kernels/random/writer.h"

static void start_copy(struct writer *w, const char *slot)
{
	gen_emit(w, "cp.async.ca.shared.global [%s], [%s], 4;", slot, gen_table_address(w, "%sum"));
	gen_emit(w, "cp.async.commit_group;");
}

void gen_advance_pipeline(struct writer *w)
{
	const char *const *stages = w->scope.stages;
	start_copy(w, stages[1]);
	gen_emit(w, "cp.async.wait_group 1;");
	gen_mix(w, gen_define(w, "ld.shared.u32 #r, [%s];", stages[0]));
	const char *landed = gen_define(w, "mov.u32 #r, %s;", stages[0]);
	gen_emit(w, "mov.u32 %s, %s; mov.u32 %s, %s;", stages[0], stages[1], stages[1], landed);
}

/* Two stages, with one copy always in flight. A thread may exit with that still pending. */
bool gen_pipeline(struct writer *w)
{
	struct row rows[2];
	for (int i = 0; i < 2; i++)
		if (!gen_has(w, GEN_ASYNC) || !(rows[i] = gen_new_row(w)).array)
			return false;
	gen_uses(w, GEN_ASYNC);
	struct scope outer = w->scope;
	for (int i = 0; i < 2; i++)
		w->scope.stages[i] = gen_slot(w, rows[i], "%thread");
	w->scope.targets = NULL;
	start_copy(w, w->scope.stages[0]);
	if (gen_one_in(w, 2))
		gen_exit(w);
	if (!gen_counted_loop(w))
		gen_block(w, w->scope.spread);
	gen_emit(w, "%s;", gen_word(w, "cp.async.wait_all|cp.async.wait_group 0"));
	gen_mix(w, gen_define(w, "ld.shared.u32 #r, [%s];", w->scope.stages[0]));
	w->scope = outer;
	return true;
}

static const char *fragment(struct writer *w, const char *name, int count)
{
	const char *list = gen_format(w, "%s0", name);
	for (int i = 1; i < count; i++)
		list = gen_format(w, "%s, %s%d", list, name, i);
	return gen_format(w, "{%s}", list);
}

static const char *load_fragment(struct writer *w, char matrix, const char *layout)
{
	const char *index = gen_define(w, "and.b32 #r, %s, 0x1c0;", gen_value(w, BY_WARP).reg);
	const char *address = gen_table_address(w, index);
	const char *second = gen_define(w, "mov.u32 #r, 0;");
	const char *first = gen_define(
		w, "wmma.load.%c.sync.aligned.%s.m16n16k16.global.s8 {#r, %s}, [%s], 16;", matrix,
		layout, second, address);
	return gen_format(w, "{%s, %s}", first, second);
}

/* The warps' tiles follow the threads' words, in the same order. */
static const char *own_tile(struct writer *w)
{
	const char *offset = gen_define(w, "sub.s64 #d, %%own, %%memory;");
	gen_emit(w, "sub.s64 %s, %s, %u;", offset, offset, OWN_AT);
	const char *warp = gen_define(w, "div.u64 #d, %s, %u;", offset, 32 * 4 * OWN_WORDS);
	return gen_format(w, "%s+%u",
			  gen_define(w, "mad.lo.s64 #d, %s, %u, %%memory;", warp, 4 * TILE_WORDS),
			  OWN_AT + 4 * OWN_WORDS * w->threads * w->blocks);
}

static void multiply_tiles(struct writer *w)
{
	const char *a = load_fragment(w, 'a', "row"), *b = load_fragment(w, 'b', "col");
	const char *sums = fragment(w, "%products", 8);
	const char *tile = gen_one_in(w, 2) && gen_uses(w, GEN_WRITES) ? own_tile(w) : NULL;
	if (tile)
		gen_emit(w, "wmma.load.c.sync.aligned.row.m16n16k16.global.s32 %s, [%s], 16;", sums,
			 tile);
	gen_emit(w, "wmma.mma.sync.aligned.row.col.m16n16k16.s32.s8.s8.s32 %s, %s, %s, %s;", sums,
		 a, b, sums);
	if (tile) {
		gen_emit(w, "wmma.store.d.sync.aligned.row.m16n16k16.global.s32 [%s], %s, 16;",
			 tile, sums);
		gen_emit(w, "bar.warp.sync -1;");
	}
}

/* These need all 32 lanes, so the feature is off wherever one could be missing. */
bool gen_matrices(struct writer *w)
{
	if (w->scope.spread > BY_WARP || !gen_has(w, GEN_MATRICES) || !gen_may_sync(w))
		return false;
	gen_uses(w, GEN_MATRICES);
	const char *sums = fragment(w, "%products", 2);
	if (gen_one_in(w, 2))
		multiply_tiles(w);
	else
		gen_emit(w, "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 %s, {%%sum}, {%s}, %s;",
			 sums, gen_value(w, BY_LANE).reg, sums);
	return true;
}
