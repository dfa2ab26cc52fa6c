/* What runs outside a thread's own flow: asynchronous copies, matrix units, and other blocks. */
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
	if (!gen_counted_loop(w))
		gen_block(w, w->scope.spread);
	gen_emit(w, "%s;", gen_word(w, "cp.async.wait_all|cp.async.wait_group 0"));
	gen_mix(w, gen_define(w, "ld.shared.u32 #r, [%s];", w->scope.stages[0]));
	w->scope = outer;
	return true;
}

bool gen_matrices(struct writer *w)
{
	(void)w;
	return false;
}

/* Leaves the loop with what the block before published, which is never zero. */
static const char *spin(struct writer *w, const char *flag, bool whole_block)
{
	static const char *const reads[][2] = {
		{ "ld.volatile.global.u32", "" },    { "ld.acquire.gpu.global.u32", "" },
		{ "ld.relaxed.gpu.global.u32", "" }, { "atom.global.or.b32", ", 0" },
		{ "atom.global.cas.b32", ", 0, 0" },
	};
	const char *const *read = GEN_PICK(w, reads);
	const char *top = gen_label(w);
	gen_place(w, top);
	if (gen_one_in(w, 4))
		gen_emit(w, "nanosleep.u32 20;");
	const char *seen = gen_define(w, "%s #r, [%s+-4]%s;", read[0], flag, read[1]);
	if (gen_one_in(w, 3) && gen_uses(w, GEN_LOCAL)) {
		gen_emit(w, "st.local.u32 [stack], %s;", seen);
		seen = gen_define(w, "ld.local.u32 #r, [stack];");
	}
	const char *test = gen_define(w, "setp.eq.u32 #p, %s, 0;", seen);
	if (whole_block)
		test = gen_define(w, "bar.red.or.pred #p, 0, %s;", test);
	gen_jump(w, test, true, top);
	return seen;
}

/* As in a look-back scan. It comes before any exit, since every block has to publish. */
bool gen_chain(struct writer *w)
{
	if (w->scope.depth || w->scope.in_function || w->has_exits || w->has_chain ||
	    !gen_uses(w, GEN_CHAIN))
		return false;
	const char *publish = gen_label(w), *end = gen_label(w);
	const char *flag = gen_define(w, "mad.wide.u32 #d, %%block, 4, %%memory;");
	const char *others = gen_define(w, "setp.ne.u32 #p, %%thread, 0;");
	bool whole_block = gen_one_in(w, 3);
	w->has_chain = true;
	if (!whole_block)
		gen_jump(w, others, true, end);
	gen_jump(w, gen_define(w, "setp.eq.u32 #p, %%block, 0;"), true, publish);
	gen_mix(w, spin(w, flag, whole_block));
	gen_place(w, publish);
	w->scope.keeps_threads = true;
	gen_block(w, whole_block ? BY_BLOCK : BY_LANE);
	w->scope.keeps_threads = false;
	gen_emit(w, "@!%s st.release.gpu.global.u32 [%s], %s;", others, flag,
		 gen_define(w, "or.b32 #r, %%sum, 1;"));
	gen_place(w, end);
	return true;
}
