/* Sequences, branches, jumps and exits. */
#include "tests/kernels/random/writer.h"

enum {
	DEEPEST = 5
};

void gen_jump(struct writer *w, const char *predicate, bool if_true, const char *label)
{
	gen_emit(w, "@%s%s bra %s;", if_true ? "" : "!", predicate, label);
}

static bool compute(struct writer *w)
{
	gen_keep(w, gen_value(w, gen_one_in(w, 2) ? BY_LANE : gen_spread(w)));
	return true;
}

static bool synchronise_warp(struct writer *w)
{
	struct value value = gen_collective(w, BY_LANE);
	if (value.reg)
		gen_keep(w, value);
	return value.reg;
}

static bool call(struct writer *w)
{
	struct value value = gen_call(w, BY_LANE);
	if (value.reg)
		gen_keep(w, value);
	return value.reg;
}

/* Compilers put unlikely code after the end, from where it jumps backwards without looping. */
static void cold_block(struct writer *w, enum spread spread, const char *label, const char *end)
{
	FILE *out = w->out;
	struct text text;
	gen_open(&text);
	w->out = text.file;
	gen_place(w, label);
	gen_block(w, spread);
	gen_emit(w, "bra.uni %s;", end);
	w->out = out;
	fputs(gen_close(w, &text), w->frame->cold.file);
}

static bool branch(struct writer *w)
{
	struct value test = gen_condition(w, gen_spread(w));
	const char *other = gen_label(w), *end = gen_label(w);
	uint32_t form = gen_below(w, w->scope.in_braces ? 3 : 4);
	gen_jump(w, test.reg, gen_one_in(w, 2), form < 2 ? end : other);
	gen_block(w, test.spread);
	if (form == 2) {
		gen_emit(w, "bra.uni %s;", end);
		gen_place(w, other);
		gen_block(w, test.spread);
	} else if (form == 3) {
		cold_block(w, test.spread, other, end);
	}
	gen_place(w, end);
	return true;
}

static bool branch_table(struct writer *w)
{
	if (!gen_uses(w, GEN_TABLES))
		return false;
	struct value index = gen_value(w, gen_spread(w));
	const char *table = gen_label(w), *end = gen_label(w), *cases[3];
	for (size_t i = 0; i < GW_COUNT(cases); i++)
		cases[i] = gen_label(w);
	gen_emit(w, "%s: .branchtargets %s, %s, %s, %s;", table, cases[1], cases[0], cases[2],
		 gen_one_in(w, 2) ? end : cases[0]);
	gen_emit(w, "brx.idx %s, %s;", gen_define(w, "and.b32 #r, %s, 3;", index.reg), table);
	for (size_t i = 0; i < GW_COUNT(cases); i++) {
		gen_place(w, cases[i]);
		gen_block(w, index.spread);
		if (!gen_one_in(w, 3))
			gen_emit(w, "bra.uni %s;", end);
	}
	gen_place(w, end);
	return true;
}

/* Mostly false, so that the code which it skips still runs. */
static struct value rare_condition(struct writer *w, enum spread most)
{
	struct value a = gen_condition(w, most);
	if (gen_one_in(w, 3))
		return a;
	struct value b = gen_condition(w, most);
	return (struct value){ gen_define(w, "and.pred #p, %s, %s;", a.reg, b.reg),
			       GW_MAX(a.spread, b.spread) };
}

static bool leave(struct writer *w)
{
	const struct target *target = w->scope.targets;
	if (!target || target->spread != w->scope.spread || !gen_uses(w, GEN_JUMPS))
		return false;
	while (target->outer && target->outer->spread == target->spread && gen_one_in(w, 2))
		target = target->outer;
	gen_jump(w, rare_condition(w, target->spread).reg, true, target->label);
	return true;
}

static void write_exit(struct writer *w, const char *test)
{
	const char *name = w->scope.in_function ? "exit" : gen_word(w, "ret|ret|exit");
	const char *stay = gen_label(w);
	uint32_t form = gen_below(w, 4);
	if (form == 0) {
		gen_emit(w, "@%s %s;", test, name);
	} else if (form == 1 && !w->scope.in_function) {
		gen_jump(w, test, true, gen_word(w, "FINISH|END"));
	} else {
		gen_jump(w, test, false, stay);
		gen_update_result(w);
		gen_emit(w, "%s;", name);
		gen_place(w, stay);
	}
}

/* The ISA does not say what a count of part of a block means once some warps have gone. */
bool gen_exit(struct writer *w)
{
	static const enum spread spreads[] = { BY_BLOCK, BY_WARP, BY_LANE };
	uint32_t kind = gen_below(w, GW_COUNT(spreads));
	bool keeps_warps = w->scope.keeps_warps && gen_has(w, GEN_TEAMS) && kind;
	if (spreads[kind] < w->scope.spread || w->scope.keeps_threads ||
	    (keeps_warps && spreads[kind] == BY_WARP) || !gen_has(w, GEN_BLOCK_EXITS + kind) ||
	    (w->scope.in_function && !gen_uses(w, GEN_CALLED_EXITS)))
		return false;
	gen_uses(w, GEN_BLOCK_EXITS + kind);
	const char *test = rare_condition(w, spreads[kind]).reg;
	if (keeps_warps)
		test = gen_define(w, "setp.ne.and.u32 #p, %s, 0, %s;",
				  gen_define(w, "mov.u32 #r, %%laneid;"), test);
	w->has_exits = true;
	w->may_lack_warps |= kind && !keeps_warps;
	write_exit(w, test);
	return true;
}

static const struct kind {
	bool (*write)(struct writer *w);
	uint32_t weight;
	bool nests;
} kinds[] = {
	{ compute, 4, false },
	{ gen_update, 6, false },
	{ gen_atomic, 2, false },
	{ gen_stir_widths, 3, false },
	{ gen_stir_vector, 3, false },
	{ gen_barrier, 8, false },
	{ synchronise_warp, 6, false },
	{ leave, 5, false },
	{ gen_exit, 20, false },
	{ call, 10, false },
	{ branch, 5, true },
	{ branch_table, 2, true },
	{ gen_counted_loop, 10, true },
	{ gen_data_loop, 4, true },
	{ gen_sweep_loop, 6, true },
	{ gen_hold, 2, true },
	{ gen_timed, 2, true },
	{ gen_carry, 4, true },
	{ gen_exchange, 6, true },
	{ gen_split_barrier, 3, true },
	{ gen_teams, 4, true },
	{ gen_hand_over, 4, true },
	{ gen_group, 5, true },
	{ gen_split_collective, 2, true },
	{ gen_pipeline, 4, true },
	{ gen_matrices, 8, false },
	{ gen_lock, 6, true },
	{ gen_retry, 4, false },
	{ gen_aggregate, 3, true },
	{ gen_lure, 12, false },
	{ gen_tight_loops, 8, true },
};

static const struct kind *draw_kind(struct writer *w)
{
	uint32_t total = 0;
	for (size_t i = 0; i < GW_COUNT(kinds); i++)
		total += kinds[i].weight;
	const struct kind *kind = kinds;
	for (uint32_t left = gen_below(w, total); left >= kind->weight; kind++)
		left -= kind->weight;
	return kind;
}

void gen_statement(struct writer *w)
{
	bool was_muted = gen_begin_part(w);
	w->statements_left--;
	for (bool written = false; !written;) {
		const struct kind *kind = draw_kind(w);
		written = (!kind->nests || w->scope.depth < DEEPEST) &&
			  gen_likes(w, (uint32_t)(kind - kinds)) && kind->write(w);
	}
	w->muted = was_muted;
}

/* It always changes the result, so a wrong turn or a wrong number of trips shows. */
void gen_block(struct writer *w, enum spread spread)
{
	struct scope outer = w->scope;
	w->scope.spread = GW_MAX(outer.spread, spread);
	w->scope.depth++;
	gen_mix(w, gen_format(w, "%u", 1 + gen_below(w, 999)));
	if (outer.keeps_carry && gen_one_in(w, 2))
		gen_carry(w);
	if (outer.stages[0] && gen_one_in(w, 2))
		gen_advance_pipeline(w);
	for (uint32_t count = gen_below(w, 3 + (outer.depth < 1)); count && w->statements_left > 0;
	     count--)
		gen_statement(w);
	w->scope = outer;
}
