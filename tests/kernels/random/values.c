/* Values and conditions of a given spread, by every route that an analysis has to follow. */
#include "tests/kernels/random/writer.h"

enum {
	DEEPEST_VALUE = 3
};

enum spread gen_spread(struct writer *w)
{
	enum spread spread = w->scope.spread;
	uint32_t choice = gen_below(w, 4);
	if (choice == 0 && spread < BY_WARP && gen_uses(w, GEN_WARP_FLOW))
		return BY_WARP;
	if (choice == 1 && gen_uses(w, GEN_LANE_FLOW))
		return BY_LANE;
	return spread;
}

/* The registers that last through a function: two for each of three spreads. */
static struct value variable(struct writer *w, enum spread most)
{
	enum spread spread = most == BY_LANE ? BY_LANE : most >= BY_WARP ? BY_WARP : BY_BLOCK;
	if (gen_one_in(w, 6))
		spread = BY_BLOCK;
	const char *name = spread == BY_LANE ? "lane" : spread == BY_WARP ? "warp" : "block";
	return (struct value){ gen_format(w, "%%by_%s%u", name, gen_below(w, 2)), spread };
}

void gen_mix(struct writer *w, const char *operand)
{
	gen_emit(w, "mad.lo.s32 %%sum, %%sum, 1664525, %s;", operand);
}

void gen_keep(struct writer *w, struct value value)
{
	enum spread spread = GW_MAX(value.spread, w->scope.spread);
	const char *name = spread > BY_WARP ? "lane" : spread > BY_BLOCK ? "warp" : "block";
	const char *kept = gen_format(w, "%%by_%s%u", name, gen_below(w, 2));
	gen_mix(w, value.reg);
	if (gen_one_in(w, 4))
		gen_emit(w, "add.s32 %s, %s, %u;", kept, value.reg, gen_below(w, 100));
	else if (gen_one_in(w, 2))
		gen_emit(w, "mad.lo.s32 %s, %s, 5, %s;", kept, kept, value.reg);
}

static struct value grid(struct writer *w, enum spread most)
{
	(void)most;
	if (gen_one_in(w, 4))
		return (struct value){ "%n", BY_BLOCK };
	const char *name = gen_word(w, "ctaid|ctaid|ctaid|nctaid|ntid");
	if (w->scope.in_function && !gen_uses(w, GEN_CALLED_GRID))
		name = "ntid";
	return (struct value){ gen_define(w, "mov.u32 #r, %%%s.%s;", name, gen_word(w, "x|x|y|z")),
			       BY_BLOCK };
}

static struct value counter(struct writer *w, enum spread most)
{
	return w->scope.counter.spread <= most ? w->scope.counter : (struct value){ 0 };
}

static struct value combination(struct writer *w, enum spread most)
{
	struct value a = gen_value(w, most), b = gen_value(w, most);
	const char *name = gen_word(w, "add.s32|sub.s32|xor.b32|mul.lo.s32|min.u32|max.s32");
	return (struct value){ gen_define(w, "%s #r, %s, %s;", name, a.reg, b.reg),
			       GW_MAX(a.spread, b.spread) };
}

struct value gen_value(struct writer *w, enum spread most)
{
	static struct value (*const makers[])(struct writer *, enum spread) = {
		variable,     variable,	      grid,	      counter,	     gen_index,
		gen_index,    gen_load,	      gen_load_own,   combination,   gen_disguise,
		gen_disguise, gen_collective, gen_collective, gen_reduction, gen_call,
	};
	struct value value = { 0 };
	w->value_depth++;
	while (!value.reg) {
		uint32_t choice =
			w->value_depth < DEEPEST_VALUE ? gen_below(w, GW_COUNT(makers)) : 0;
		if (gen_likes(w, 63 - choice))
			value = makers[choice](w, most);
	}
	w->value_depth--;
	return value;
}

struct value gen_condition(struct writer *w, enum spread most)
{
	struct value test = gen_one_in(w, 3) ? gen_index_test(w, most) : (struct value){ 0 };
	if (test.reg)
		return test;
	struct value value = gen_value(w, most);
	uint32_t mask = (2U << gen_below(w, 3)) - 1, k = gen_below(w, mask);
	const char *low = gen_define(w, "and.b32 #r, %s, %u;", value.reg, mask);
	test.reg = gen_define(w, "setp.%s.u32 #p, %s, %u;", gen_word(w, "eq|ne|le|gt"), low, k);
	test.spread = value.spread;
	return test;
}
