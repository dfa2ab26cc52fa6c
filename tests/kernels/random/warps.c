/* Warp collectives, of all lanes or of a group. */
#include "tests/kernels/random/writer.h"

static const char *lane_id(struct writer *w)
{
	return gen_one_in(w, 2) ? gen_define(w, "mov.u32 #r, %%laneid;")
				: gen_define(w, "and.b32 #r, %%thread, 31;");
}

static const char *membermask(struct writer *w)
{
	if (w->scope.spread == BY_GROUP)
		return w->scope.mask;
	return w->masks_in_registers ? gen_define(w, "mov.u32 #r, -1;") : "-1";
}

static enum spread members(const struct writer *w)
{
	return GW_MAX(w->scope.spread, BY_WARP);
}

static const char *ballot_of_all(struct writer *w)
{
	const char *yes = gen_define(w, "setp.eq.u32 #p, %%n, %%n;");
	return gen_define(w, "vote.sync.ballot.b32 #r, %s, %s;", yes, membermask(w));
}

/* What comes from a lane that is not there is undefined, so it is replaced. */
static const char *unless_absent(struct writer *w, const char *result, const char *source)
{
	const char *present = ballot_of_all(w);
	const char *lane = gen_define(w, "and.b32 #r, %s, 31;", source);
	const char *bit = gen_define(w, "bfe.u32 #r, %s, %s, 1;", present, lane);
	return gen_define(w, "selp.b32 #r, %s, 7, %s;", result,
			  gen_define(w, "setp.ne.u32 #p, %s, 0;", bit));
}

static struct value shuffle(struct writer *w, enum spread most)
{
	static const struct {
		const char *name, *source;
	} modes[] = { { "idx", "or.b32" },
		      { "bfly", "xor.b32" },
		      { "down", "add.s32" },
		      { "up", "sub.s32" } };
	uint32_t tile = w->scope.spread == BY_GROUP ? w->scope.tile : 32, whole = tile ? tile : 32;
	uint32_t mode = most == BY_LANE && gen_one_in(w, 2) ? gen_below(w, GW_COUNT(modes)) : 0;
	uint32_t width = most == BY_LANE && gen_one_in(w, 3) ? whole / 2 : whole;
	struct value value = gen_value(w, BY_LANE);
	struct value lane = { gen_format(w, "%u", gen_below(w, width)), BY_BLOCK };
	if (gen_one_in(w, 4)) {
		lane = gen_value(w, most);
		lane.reg = gen_define(w, "and.b32 #r, %s, %u;", lane.reg, width - 1);
	}
	const char *result =
		gen_define(w, "shfl.sync.%s.b32 #r, %s, %s, %u, %s;", modes[mode].name, value.reg,
			   lane.reg, (32 - width) << 8 | (mode == 3 ? 0 : 31), membermask(w));
	if (!tile || w->threads % 32 || gen_has(w, GEN_LANE_EXITS)) {
		const char *from = lane_id(w);
		if (mode == 0)
			from = gen_define(w, "and.b32 #r, %s, %u;", from, 32 - width);
		from = gen_define(w, "%s #r, %s, %s;", modes[mode].source, from, lane.reg);
		result = unless_absent(w, result, from);
	}
	return (struct value){ result,
			       mode || width < whole ? BY_LANE : GW_MAX(lane.spread, members(w)) };
}

static const char *vote(struct writer *w)
{
	const char *test = gen_condition(w, BY_LANE).reg, *negation = gen_word(w, "|!");
	if (gen_one_in(w, 2))
		return gen_define(w, "vote.sync.ballot.b32 #r, %s%s, %s;", negation, test,
				  membermask(w));
	const char *result = gen_define(w, "vote.sync.%s.pred #p, %s%s, %s;",
					gen_word(w, "all|any|uni"), negation, test, membermask(w));
	return gen_define(w, "selp.u32 #r, 2, 5, %s;", result);
}

static const char *match(struct writer *w, const char *mode)
{
	const char *key = gen_define(w, "and.b32 #r, %s, 3;", gen_value(w, BY_LANE).reg);
	return gen_define(w, "match.%s.sync.b32 #r, %s, %s;", mode, key, membermask(w));
}

static const char *reduce(struct writer *w)
{
	const char *value = gen_value(w, BY_LANE).reg;
	return gen_define(w, "redux.sync.%s #r, %s, %s;",
			  gen_word(w, "add.u32|min.s32|max.u32|and.b32|or.b32|xor.b32"), value,
			  membermask(w));
}

/* Only the lanes whose predicate holds take part. */
static struct value guarded(struct writer *w)
{
	const char *test = gen_condition(w, BY_LANE).reg, *result = gen_define(w, "mov.u32 #r, 9;");
	const char *mask = gen_define(w, "vote.sync.ballot.b32 #r, %s, %s;", test, membermask(w));
	gen_emit(w, "@%s redux.sync.xor.b32 %s, %%sum, %s;", test, result, mask);
	return (struct value){ result, BY_LANE };
}

static bool has_collectives(struct writer *w)
{
	enum gen_feature feature = w->scope.spread == BY_GROUP ? GEN_GROUPS : GEN_COLLECTIVES;
	return w->scope.spread != BY_LANE && gen_has(w, feature) && gen_may_sync(w) &&
	       gen_uses(w, feature);
}

struct value gen_collective(struct writer *w, enum spread most)
{
	if (most < members(w) || !has_collectives(w))
		return (struct value){ 0 };
	switch (gen_below(w, 8)) {
	case 0:
	case 1:
		return (struct value){ vote(w), members(w) };
	case 2:
		return (struct value){ reduce(w), members(w) };
	case 3:
		if (most == BY_LANE && gen_one_in(w, 2))
			return (struct value){ match(w, "any"), BY_LANE };
		return (struct value){ match(w, "all"), members(w) };
	case 4:
		if (most == BY_LANE && gen_one_in(w, 2))
			return guarded(w);
		gen_emit(w, "bar.warp.sync %s;", membermask(w));
		return (struct value){ "%n", BY_BLOCK };
	default:
		return shuffle(w, most);
	}
}

/* From sm_70, lanes meet at collectives of one kind and mask even at different instructions. */
bool gen_split_collective(struct writer *w)
{
	if (!gen_has(w, GEN_LANE_FLOW) || !has_collectives(w))
		return false;
	const char *test = gen_condition(w, BY_LANE).reg, *mask = membermask(w);
	const char *labels[] = { gen_label(w), gen_label(w) };
	bool votes = gen_one_in(w, 2);
	gen_jump(w, test, true, labels[0]);
	for (int arm = 0; arm < 2; arm++) {
		gen_block(w, BY_LANE);
		gen_mix(w, votes ? gen_define(w, "vote.sync.ballot.b32 #r, %s, %s;", test, mask)
				 : gen_define(w, "redux.sync.add.u32 #r, %%sum, %s;", mask));
		if (arm == 0)
			gen_emit(w, "bra.uni %s;", labels[1]);
		gen_place(w, labels[arm]);
	}
	return true;
}

static void write_group(struct writer *w, const char *mask, uint32_t tile, const char *key)
{
	struct scope outer = w->scope;
	w->scope.spread = BY_GROUP;
	w->scope.mask = mask;
	w->scope.tile = tile;
	if (key)
		w->scope.counter = (struct value){ key, BY_GROUP };
	if (gen_one_in(w, 2) || !gen_counted_loop(w))
		gen_block(w, BY_GROUP);
	gen_keep(w, gen_collective(w, BY_LANE));
	w->scope = outer;
}

/* The lanes that pass a test, and perhaps the others too, on their own side of a branch. */
static void groups_by_test(struct writer *w)
{
	const char *other = gen_label(w), *end = gen_label(w), *test, *mask = "0xffff";
	uint32_t tile = gen_one_in(w, 2) ? 16 : 0;
	if (tile) {
		test = gen_define(w, "setp.lt.u32 #p, %s, 16;", lane_id(w));
	} else {
		test = gen_condition(w, BY_LANE).reg;
		mask = gen_define(w, "vote.sync.ballot.b32 #r, %s, -1;", test);
	}
	gen_jump(w, test, false, other);
	write_group(w, mask, tile, NULL);
	gen_emit(w, "bra.uni %s;", end);
	gen_place(w, other);
	if (gen_one_in(w, 2))
		write_group(w, tile ? "0xffff0000" : gen_define(w, "not.b32 #r, %s;", mask), tile,
			    NULL);
	gen_place(w, end);
}

bool gen_group(struct writer *w)
{
	if (w->scope.spread > BY_WARP || !gen_has(w, GEN_GROUPS) || !gen_may_sync(w))
		return false;
	uint32_t form = gen_below(w, 5), tile = 4U << gen_below(w, 3);
	if (form < 2) {
		groups_by_test(w);
	} else if (form < 4) {
		const char *first = gen_define(w, "and.b32 #r, %s, %u;", lane_id(w), 32 - tile);
		const char *mask = gen_define(w, "shl.b32 #r, %u, %s;", (1U << tile) - 1, first);
		write_group(w, mask, tile, gen_define(w, "div.u32 #r, %%thread, %u;", tile));
	} else {
		const char *key = gen_define(w, "and.b32 #r, %s, 3;", gen_value(w, BY_LANE).reg);
		write_group(w, gen_define(w, "match.any.sync.b32 #r, %s, -1;", key), 0, key);
	}
	return true;
}

/* A warp-aggregated atomic. Which lanes happen to be together changes no total. */
bool gen_aggregate(struct writer *w)
{
	if (!gen_has(w, GEN_ACTIVE_MASK) || !gen_may_sync(w) || w->scope.keeps_threads)
		return false;
	gen_uses(w, GEN_ACTIVE_MASK);
	struct scope outer = w->scope;
	const char *mask = gen_define(w, "activemask.b32 #r;");
	w->scope.spread = BY_LANE;
	w->scope.keeps_threads = true;
	w->scope.targets = NULL;
	if (gen_one_in(w, 3))
		gen_counted_loop(w);
	w->scope = outer;
	const char *total = gen_define(w, "redux.sync.add.u32 #r, %%sum, %s;", mask);
	const char *before = gen_define(w, "and.b32 #r, %s, %s;", mask,
					gen_define(w, "mov.u32 #r, %%lanemask_lt;"));
	gen_emit(w, "@%s red.global.add.u32 [%%memory+%u], %s;",
		 gen_define(w, "setp.eq.u32 #p, %s, 0;", before), COUNTERS_AT, total);
	return true;
}
