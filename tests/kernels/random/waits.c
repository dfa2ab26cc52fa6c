/* Loops that end on what another thread writes. Some would never end if that one were evicted. */
#include "tests/kernels/random/writer.h"

/* Among the flags. Those of a chain come first. */
enum {
	SIGNALS_AT = 4 * 16,
	TOTALS_AT = 4 * 24,
	LOCK_AT = 4 * 32,
	LOCKED_AT = LOCK_AT + 4,
	RETRIED_AT = LOCK_AT + 8
};

/* Through memory, where an analysis may lose sight of it. */
static const char *put_aside(struct writer *w, const char *seen)
{
	uint32_t way = gen_below(w, 3);
	struct row row = way == 0 ? gen_new_row(w) : (struct row){ 0 };
	if (row.array) {
		const char *slot = gen_slot(w, row, "%thread");
		gen_define(w, "atom.shared.exch.b32 #r, [%s], %s;", slot, seen);
		return gen_define(w, "ld.shared.u32 #r, [%s];", slot);
	}
	bool local = way != 1 && gen_uses(w, GEN_LOCAL);
	const char *space = local ? "local" : "global", *address = local ? "stack" : "%own+4";
	gen_emit(w, "st.%s.u32 [%s], %s;", space, address, seen);
	return gen_define(w, "ld.%s.u32 #r, [%s];", space, address);
}

/* Leaves the loop with the flag, once that is not zero. */
static const char *spin(struct writer *w, const char *space, const char *flag, bool whole_block)
{
	static const char *const reads[][3] = {
		{ "ld.volatile", "u32", "" },	 { "ld.acquire.gpu", "u32", "" },
		{ "ld.relaxed.gpu", "u32", "" }, { "atom", "or.b32", ", 0" },
		{ "atom", "cas.b32", ", 0, 0" },
	};
	const char *const *read = GEN_PICK(w, reads);
	const char *top = gen_label(w);
	gen_place(w, top);
	if (gen_one_in(w, 4))
		gen_emit(w, "nanosleep.u32 20;");
	const char *seen =
		gen_define(w, "%s.%s.%s #r, [%s]%s;", read[0], space, read[1], flag, read[2]);
	if (gen_one_in(w, 2))
		seen = put_aside(w, seen);
	const char *test = gen_define(w, "setp.eq.u32 #p, %s, 0;", seen);
	if (whole_block)
		test = gen_define(w, "bar.red.or.pred #p, 0, %s;", test);
	gen_jump(w, test, true, top);
	return seen;
}

/* Code that the thread has to come out of. */
static void keep_others_waiting(struct writer *w, enum spread spread)
{
	struct scope outer = w->scope;
	w->scope.keeps_threads = true;
	w->scope.targets = NULL;
	w->scope.spread = spread;
	if (gen_one_in(w, 2) || !gen_counted_loop(w))
		gen_block(w, spread);
	w->scope = outer;
}

/* As in a look-back scan. */
static void chain(struct writer *w)
{
	const char *publish = gen_label(w), *end = gen_label(w);
	const char *flag = gen_define(w, "mad.wide.u32 #d, %%block, 4, %%memory;");
	const char *others = gen_define(w, "setp.ne.u32 #p, %%thread, 0;");
	bool whole_block = gen_one_in(w, 3);
	if (!whole_block)
		gen_jump(w, others, true, end);
	gen_jump(w, gen_define(w, "setp.eq.u32 #p, %%block, 0;"), true, publish);
	gen_mix(w, spin(w, "global", gen_format(w, "%s+-4", flag), whole_block));
	gen_place(w, publish);
	keep_others_waiting(w, whole_block ? BY_BLOCK : BY_LANE);
	gen_emit(w, "@!%s st.release.gpu.global.u32 [%s], %s;", others, flag,
		 gen_define(w, "or.b32 #r, %%sum, 1;"));
	gen_place(w, end);
}

static const char *block_word(struct writer *w, uint32_t at)
{
	return gen_format(w, "%s+%u", gen_define(w, "mad.wide.u32 #d, %%block, 4, %%memory;"), at);
}

static const char *zeroed_word(struct writer *w, struct row row)
{
	gen_emit(w, "st.shared.u32 [%s], 0;", gen_slot(w, row, "%thread"));
	gen_emit(w, "bar.sync 0;");
	return gen_slot(w, row, "0");
}

/* The first threads wait for a later one, even in its own warp, with no barrier between. */
static void signal_threads(struct writer *w)
{
	const char *others = gen_label(w), *end = gen_label(w);
	uint32_t waiters = w->threads > 32 && gen_one_in(w, 2) ? 32 : w->threads / 3;
	struct row row = gen_new_row(w);
	const char *space = row.array ? "shared" : "global";
	const char *flag = row.array ? zeroed_word(w, row) : block_word(w, SIGNALS_AT);
	bool rejoins = gen_one_in(w, 2); /* before the signal is given */
	gen_jump(w, gen_define(w, "setp.lt.u32 #p, %%thread, %u;", waiters), false, others);
	gen_mix(w, spin(w, space, flag, false));
	if (!rejoins)
		gen_emit(w, "bra.uni %s;", end);
	gen_place(w, others);
	keep_others_waiting(w, waiters % 32 ? BY_LANE : BY_WARP);
	uint32_t signaller = gen_one_in(w, 2) ? waiters : w->threads - 1;
	const char *signals = gen_define(w, "setp.eq.u32 #p, %%thread, %u;", signaller);
	gen_emit(w, "@%s st.release.gpu.%s.u32 [%s], %s;", signals, space, flag,
		 gen_define(w, "or.b32 #r, %%sum, 1;"));
	gen_place(w, end);
}

/* Lanes of one warp take turns, so the one that is past the loop must not wait for the rest. */
static void lock_in_block(struct writer *w, struct row row)
{
	const char *lock = zeroed_word(w, row), *total = block_word(w, TOTALS_AT);
	const char *top = gen_label(w), *end = gen_label(w);
	const char *low = gen_define(w, "and.b32 #r, %%thread, 15;");
	bool everyone = w->threads <= 70;
	if (!everyone)
		gen_jump(w, gen_define(w, "setp.ne.u32 #p, %s, 0;", low), true, end);
	gen_place(w, top);
	const char *held = gen_define(w, "atom.acquire.cta.shared.cas.b32 #r, [%s], 0, 1;", lock);
	gen_jump(w, gen_define(w, "setp.ne.u32 #p, %s, 0;", held), true, top);
	const char *old = gen_define(w, "ld.global.u32 #r, [%s];", total);
	if (!everyone || w->threads <= 32)
		keep_others_waiting(w, BY_LANE);
	gen_emit(w, "st.global.u32 [%s], %s;", total, gen_define(w, "add.s32 #r, %s, %%sum;", old));
	gen_emit(w, "st.release.cta.shared.u32 [%s], 0;", lock);
	gen_place(w, end);
}

static void wait_in_block(struct writer *w)
{
	struct row row = gen_one_in(w, 3) ? gen_new_row(w) : (struct row){ 0 };
	if (row.array)
		lock_in_block(w, row);
	else
		signal_threads(w);
	struct value after = gen_collective(w, BY_LANE);
	if (after.reg)
		gen_mix(w, after.reg);
}

/* One thread of each block adds to a total, under a lock that all blocks share. */
bool gen_lock(struct writer *w)
{
	if (w->scope.keeps_threads || w->scope.repeats > 8 || !gen_uses(w, GEN_LOCKS))
		return false;
	const char *top = gen_label(w), *end = gen_label(w);
	gen_jump(w, gen_define(w, "setp.ne.u32 #p, %%thread, 0;"), true, end);
	gen_place(w, top);
	const char *held =
		gen_define(w, "atom.acquire.gpu.global.%s;",
			   gen_format(w,
				      gen_one_in(w, 2) ? "cas.b32 #r, [%%memory+%u], 0, 1"
						       : "exch.b32 #r, [%%memory+%u], 1",
				      LOCK_AT));
	gen_jump(w, gen_define(w, "setp.ne.u32 #p, %s, 0;", held), true, top);
	const char *total = gen_define(w, "ld.global.u32 #r, [%%memory+%u];", LOCKED_AT);
	keep_others_waiting(w, BY_LANE);
	gen_emit(w, "st.global.u32 [%%memory+%u], %s;", LOCKED_AT,
		 gen_define(w, "add.s32 #r, %s, %%sum;", total));
	gen_emit(w, "st.release.gpu.global.u32 [%%memory+%u], 0;", LOCK_AT);
	gen_place(w, end);
	return true;
}

/* An atomic sum made of compare-and-swap. It goes round only if another thread got through. */
bool gen_retry(struct writer *w)
{
	if (!gen_uses(w, GEN_RETRIES))
		return false;
	const char *top = gen_label(w), *end = gen_label(w);
	const char *low = gen_define(w, "and.b32 #r, %%thread, 15;");
	gen_jump(w, gen_define(w, "setp.ne.u32 #p, %s, 0;", low), true, end);
	const char *seen =
		gen_define(w, "ld.relaxed.gpu.global.u32 #r, [%%memory+%u];", RETRIED_AT);
	gen_place(w, top);
	const char *assumed = gen_define(w, "mov.u32 #r, %s;", seen);
	gen_emit(w, "atom.global.cas.b32 %s, [%%memory+%u], %s, %s;", seen, RETRIED_AT, assumed,
		 gen_define(w, "add.s32 #r, %s, %%sum;", assumed));
	gen_jump(w, gen_define(w, "setp.ne.u32 #p, %s, %s;", seen, assumed), true, top);
	gen_place(w, end);
	return true;
}

/* Whoever is waited for must not have exited. */
void gen_wait(struct writer *w)
{
	if (!w->has_exits && gen_uses(w, GEN_CHAIN))
		chain(w);
	else if (!w->has_exits && gen_uses(w, GEN_SIGNALS))
		wait_in_block(w);
	else if (!gen_lock(w))
		gen_retry(w);
}
