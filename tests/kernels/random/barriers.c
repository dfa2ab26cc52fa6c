/* Barriers, and the exchanges through shared memory that show whether they held. */
#include "tests/kernels/random/writer.h"

enum {
	BARRIER_IDS = 16
};

bool gen_may_sync(struct writer *w)
{
	return !w->scope.in_function || gen_uses(w, GEN_CALLED_SYNC);
}

static uint32_t whole_warps(uint32_t threads)
{
	return (uint32_t)gw_round_up(threads, 32);
}

static bool has_barriers(struct writer *w)
{
	if (w->scope.spread == BY_TEAM)
		return true;
	return w->scope.spread == BY_BLOCK &&
	       (gen_has(w, GEN_BARRIERS) || gen_has(w, GEN_ODD_BARRIERS)) && gen_may_sync(w);
}

/*
 * The id, and a team's count. Those outside a team may run ahead to any other barrier, so each
 * team has an id to itself. The whole block uses 0 and first_barrier.
 */
static const char *operands(struct writer *w, bool odd)
{
	if (w->scope.spread == BY_TEAM)
		return gen_format(w, "%u, %u", w->scope.team.barrier,
				  whole_warps(w->scope.team.threads));
	uint32_t id = odd && gen_one_in(w, 2) ? w->first_barrier : 0;
	if (odd && gen_one_in(w, 6))
		return gen_define(w, "mov.u32 #r, %u;", id);
	return gen_format(w, "%u", id);
}

static bool choose_odd(struct writer *w)
{
	return (!gen_has(w, GEN_BARRIERS) || gen_one_in(w, 2)) && gen_uses(w, GEN_ODD_BARRIERS);
}

static void write_barrier(struct writer *w)
{
	bool odd = choose_odd(w);
	if (!odd && w->scope.spread == BY_BLOCK)
		gen_uses(w, GEN_BARRIERS);
	const char *name =
		odd ? gen_word(w, "bar.sync|barrier.sync|barrier.sync.aligned") : "bar.sync";
	gen_emit(w, "%s %s;", name, operands(w, odd));
}

bool gen_barrier(struct writer *w)
{
	if (!has_barriers(w))
		return false;
	if (gen_one_in(w, 4) && gen_uses(w, GEN_ODD_BARRIERS)) {
		const char *test = gen_condition(w, w->scope.spread).reg;
		gen_emit(w, "@%s bar.sync %s;", test, operands(w, true));
	} else {
		write_barrier(w);
	}
	return true;
}

/* Without .aligned, even the lanes of one warp may meet at different instructions. */
bool gen_split_barrier(struct writer *w)
{
	if (!gen_has(w, GEN_ODD_BARRIERS) || !has_barriers(w))
		return false;
	gen_uses(w, GEN_ODD_BARRIERS);
	struct value test = gen_condition(w, gen_one_in(w, 2) ? BY_WARP : BY_LANE);
	const char *which = operands(w, true), *labels[] = { gen_label(w), gen_label(w) };
	gen_jump(w, test.reg, true, labels[0]);
	for (int arm = 0; arm < 2; arm++) {
		gen_block(w, GW_MAX(test.spread, BY_WARP));
		gen_emit(w, "barrier.sync %s;", which);
		gen_block(w, GW_MAX(test.spread, BY_WARP));
		if (arm == 0)
			gen_emit(w, "bra.uni %s;", labels[1]);
		gen_place(w, labels[arm]);
	}
	return true;
}

struct value gen_reduction(struct writer *w, enum spread most)
{
	enum spread spread = w->scope.spread;
	if (spread > BY_TEAM || spread > most || !gen_has(w, GEN_REDUCTIONS) || !gen_may_sync(w))
		return (struct value){ 0 };
	gen_uses(w, GEN_REDUCTIONS);
	const char *vote = gen_condition(w, BY_LANE).reg, *negation = gen_word(w, "|!");
	const char *name = gen_word(w, "bar|bar|barrier"), *which = operands(w, choose_odd(w));
	if (gen_one_in(w, 2))
		return (struct value){ gen_define(w, "%s.red.popc.u32 #r, %s, %s%s;", name, which,
						  negation, vote),
				       spread };
	const char *result = gen_define(w, "%s.red.%s.pred #p, %s, %s%s;", name,
					gen_word(w, "and|or"), which, negation, vote);
	return (struct value){ gen_define(w, "selp.u32 #r, 1, 6, %s;", result), spread };
}

static struct value one_of(struct writer *w, uint32_t first, uint32_t threads)
{
	struct value index = gen_value(w, gen_one_in(w, 3) ? w->scope.spread : BY_LANE);
	const char *within = gen_define(w, "rem.u32 #r, %s, %u;", index.reg, threads);
	return (struct value){ gen_define(w, "add.s32 #r, %s, %u;", within, first), index.spread };
}

static struct value one_of_the_warp(struct writer *w)
{
	struct value lane = one_of(w, 0, 32);
	const char *first = gen_define(w, "and.b32 #r, %%thread, -32;");
	const char *thread = gen_define(w, "add.s32 #r, %s, %s;", first, lane.reg);
	return (struct value){ gen_define(w, "min.u32 #r, %s, %u;", thread, w->threads - 1),
			       GW_MAX(lane.spread, BY_WARP) };
}

static struct value partner(struct writer *w, bool in_warp)
{
	if (in_warp)
		return one_of_the_warp(w);
	if (w->scope.spread == BY_TEAM)
		return one_of(w, w->scope.team.first, w->scope.team.threads);
	return one_of(w, 0, w->threads);
}

static void meet(struct writer *w, bool in_warp)
{
	if (in_warp)
		gen_emit(w, "bar.warp.sync -1;");
	else
		write_barrier(w);
}

static void maybe_block(struct writer *w)
{
	if (gen_one_in(w, 3))
		gen_block(w, w->scope.spread);
}

/* Write, meet, read another's word, and meet again before the next write. */
bool gen_exchange(struct writer *w)
{
	bool in_warp = gen_one_in(w, 3);
	if (in_warp ? w->scope.spread > BY_WARP || !gen_has(w, GEN_COLLECTIVES) || !gen_may_sync(w)
		    : !has_barriers(w))
		return false;
	struct row row = gen_new_row(w);
	if (!row.array)
		return false;
	if (in_warp)
		gen_uses(w, GEN_COLLECTIVES);
	if (gen_one_in(w, 4)) {
		meet(w, in_warp);
		gen_emit(w, "red.shared.add.u32 [%s], %%sum;",
			 gen_slot(w, row, partner(w, in_warp).reg));
	} else {
		gen_emit(w, "st.shared.u32 [%s], %%sum;", gen_slot(w, row, "%thread"));
	}
	maybe_block(w);
	meet(w, in_warp);
	maybe_block(w);
	struct value from = partner(w, in_warp);
	from.reg = gen_define(w, "ld.shared.u32 #r, [%s];", gen_slot(w, row, from.reg));
	gen_keep(w, from);
	const struct target *targets = w->scope.targets;
	w->scope.targets = NULL;
	maybe_block(w);
	w->scope.targets = targets;
	meet(w, in_warp);
	return true;
}

static bool has_teams(struct writer *w)
{
	return w->scope.spread == BY_BLOCK && w->team_barriers + 4 <= BARRIER_IDS &&
	       gen_has(w, GEN_TEAMS) && gen_may_sync(w);
}

static bool can_part(const struct writer *w)
{
	return w->threads > 32 && !w->may_lack_warps;
}

/* 0 is free for a team too, in a kernel that has no barrier for the whole block. */
static uint32_t new_barrier(struct writer *w)
{
	bool has_whole = gen_has(w, GEN_BARRIERS) || gen_has(w, GEN_ODD_BARRIERS) ||
			 gen_has(w, GEN_REDUCTIONS) || gen_has(w, GEN_CHAIN) ||
			 gen_has(w, GEN_SIGNALS);
	uint32_t id = w->team_barriers++ + has_whole;
	return id + (id >= w->first_barrier);
}

/* Sends the later warps to `label`, and returns how many threads stay. */
static uint32_t part_warps(struct writer *w, const char *label)
{
	uint32_t staying = 32 + 32 * gen_below(w, whole_warps(w->threads) / 32 - 1);
	bool flat = w->kernel.shape.block[0] == w->threads;
	const char *thread = flat ? gen_define(w, "mov.u32 #r, %%tid.x;") : "%thread";
	gen_uses(w, GEN_TEAMS);
	gen_jump(w, gen_define(w, "setp.ge.u32 #p, %s, %u;", thread, staying), true, label);
	return staying;
}

static void write_team(struct writer *w, uint32_t first, uint32_t threads)
{
	struct scope outer = w->scope;
	w->scope.spread = BY_TEAM;
	w->scope.keeps_warps |= threads < w->threads;
	w->scope.team.barrier = new_barrier(w);
	w->scope.team.first = first;
	w->scope.team.threads = threads;
	gen_block(w, BY_TEAM);
	if (!gen_exchange(w))
		write_barrier(w);
	gen_block(w, BY_TEAM);
	w->scope = outer;
}

bool gen_teams(struct writer *w)
{
	if (!has_teams(w))
		return false;
	if ((!can_part(w) || gen_one_in(w, 4)) && gen_uses(w, GEN_TEAMS)) {
		write_team(w, 0, w->threads);
		return true;
	}
	const char *other = gen_label(w), *end = gen_label(w);
	uint32_t staying = part_warps(w, other);
	write_team(w, 0, staying);
	gen_emit(w, "bra.uni %s;", end);
	gen_place(w, other);
	if (gen_one_in(w, 2))
		write_team(w, staying, w->threads - staying);
	gen_place(w, end);
	return true;
}

/* Producers and consumers, who each only arrive at the barrier that the others wait at. */
bool gen_hand_over(struct writer *w)
{
	struct row row = has_teams(w) && can_part(w) ? gen_new_row(w) : (struct row){ 0 };
	if (!row.array)
		return false;
	struct scope outer = w->scope;
	const char *consumers = gen_label(w), *end = gen_label(w);
	uint32_t full = new_barrier(w), empty = new_barrier(w), all = whole_warps(w->threads);
	uint32_t producers = part_warps(w, consumers);
	w->scope.spread = BY_WARP;
	w->scope.keeps_warps = true;
	gen_block(w, BY_WARP);
	gen_emit(w, "st.shared.u32 [%s], %%sum;", gen_slot(w, row, "%thread"));
	gen_emit(w, "bar.arrive %u, %u;", full, all);
	gen_block(w, BY_WARP);
	gen_emit(w, "bar.sync %u, %u;", empty, all);
	gen_emit(w, "bra.uni %s;", end);
	gen_place(w, consumers);
	maybe_block(w);
	gen_emit(w, "bar.sync %u, %u;", full, all);
	maybe_block(w);
	const char *slot = gen_slot(w, row, one_of(w, 0, producers).reg);
	gen_mix(w, gen_define(w, "ld.shared.u32 #r, [%s];", slot));
	gen_emit(w, "bar.arrive %u, %u;", empty, all);
	gen_block(w, BY_WARP);
	gen_place(w, end);
	w->scope = outer;
	return true;
}
