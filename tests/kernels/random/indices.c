/*
 * Functions of a thread's index, such as tid.x >> 5. Whether a warp agrees on one depends on the
 * block's shape, so the spread comes from working it out for every thread.
 */
#include "tests/kernels/random/writer.h"

enum source {
	TID_X,
	TID_Y,
	TID_Z,
	LANE,
	IN_BLOCK,
	IN_GRID /* along x */
};

enum operation {
	SAME,
	SHIFT,
	DIVIDE,
	MASK,
	BELOW,
	AT_MOST,
	EQUAL,
	BELOW_N
};

struct formula {
	enum source source;
	uint32_t offset;
	enum operation operation;
	uint32_t k;
};

static uint32_t evaluate(const struct writer *w, const struct formula *f, uint32_t block,
			 uint32_t thread)
{
	const uint32_t *size = w->kernel.shape.block;
	uint32_t x = thread % size[0], plane = thread / size[0];
	const uint32_t sources[] = { x,		  plane % size[1], plane / size[1],
				     thread % 32, thread,	   block * size[0] + x };
	uint32_t v = sources[f->source] + f->offset;
	const uint32_t results[] = {
		v,	  v >> f->k % 32, v / GW_MAX(f->k, 1), v & f->k,
		v < f->k, v <= f->k,	  v == f->k,	       v < w->kernel.n
	};
	return results[f->operation];
}

static enum spread spread_of(const struct writer *w, const struct formula *f)
{
	enum spread spread = BY_BLOCK;
	uint32_t blocks = f->source == IN_GRID ? w->kernel.shape.grid[0] : 1;
	for (uint32_t block = 0; block < blocks; block++)
		for (uint32_t thread = 1; thread < w->threads; thread++) {
			if (evaluate(w, f, block, thread) == evaluate(w, f, block, thread - 1))
				continue;
			if (thread % 32)
				return BY_LANE;
			spread = BY_WARP;
		}
	return spread;
}

static struct formula draw(struct writer *w, bool test)
{
	static const enum source sources[] = { TID_X, TID_X, TID_X,    TID_X,	TID_Y,
					       TID_Y, TID_Z, IN_BLOCK, IN_GRID, LANE };
	static const uint32_t constants[][6] = {
		[SHIFT] = { 5, 5, 5, 6, 4, 1 },
		[DIVIDE] = { 32, 32, 32, 64, 48, 16 },
		[MASK] = { ~31U, 32, 96, 48, 31, 1 },
		[BELOW] = { 32, 32, 64, 48, 16, 1 },
		[AT_MOST] = { 31, 31, 63, 32, 15, 0 },
		[EQUAL] = { 0, 0, 0, 1, 31, 32 },
		[BELOW_N] = { 0 },
	};
	struct formula f = { .source = GEN_PICK(w, sources) };
	f.offset = gen_one_in(w, 8) ? 16 * gen_below(w, 3) + gen_below(w, 2) : 0;
	f.operation = (test ? BELOW : SAME) + gen_below(w, 4);
	f.k = GEN_PICK(w, constants[f.operation]);
	if (f.source == IN_GRID && w->scope.in_function)
		f.source = IN_BLOCK;
	return f;
}

static const char *read_source(struct writer *w, enum source source)
{
	static const char *const specials[] = { "%tid.x", "%tid.y", "%tid.z", "%laneid" };
	if (source == IN_BLOCK)
		return "%thread";
	if (source != IN_GRID)
		return gen_define(w, "mov.u32 #r, %s;", specials[source]);
	const char *block = gen_define(w, "mov.u32 #r, %%ctaid.x;");
	const char *size = gen_define(w, "mov.u32 #r, %%ntid.x;");
	const char *x = gen_define(w, "mov.u32 #r, %%tid.x;");
	return gen_define(w, "mad.lo.s32 #r, %s, %s, %s;", block, size, x);
}

static const char *write_formula(struct writer *w, const struct formula *f)
{
	static const char *const instructions[] = {
		[SHIFT] = "shr.u32 #r",	      [DIVIDE] = "div.u32 #r",
		[MASK] = "and.b32 #r",	      [BELOW] = "setp.lt.u32 #p",
		[AT_MOST] = "setp.le.s32 #p", [EQUAL] = "setp.eq.s32 #p",
	};
	const char *v = read_source(w, f->source);
	if (f->offset)
		v = gen_define(w, "add.s32 #r, %s, %u;", v, f->offset);
	if (f->operation == SAME)
		return v;
	if (f->operation == BELOW_N)
		return gen_define(w, "setp.lt.u32 #p, %s, %%n;", v);
	return gen_define(w, "%s, %s, %d;", instructions[f->operation], v, (int)f->k);
}

/* It prefers one that uses all the spread that it is allowed. */
static struct value find(struct writer *w, enum spread most, bool test)
{
	for (int tries = 4; tries > 0; tries--) {
		struct formula f = draw(w, test);
		enum spread spread = spread_of(w, &f);
		if (spread == most || (spread < most && tries == 1))
			return (struct value){ write_formula(w, &f), spread };
	}
	return (struct value){ 0 };
}

struct value gen_index(struct writer *w, enum spread most)
{
	return find(w, most, false);
}

struct value gen_index_test(struct writer *w, enum spread most)
{
	return find(w, most, true);
}

const char *gen_flat_index(struct writer *w, const char *index, const char *size)
{
	const char *flat = gen_define(w, "mov.u32 #r, %%%s.z;", index);
	for (const char *axis = "yx"; *axis; axis++) {
		const char *length = gen_define(w, "mov.u32 #r, %%%s.%c;", size, *axis);
		const char *at = gen_define(w, "mov.u32 #r, %%%s.%c;", index, *axis);
		flat = gen_define(w, "mad.lo.s32 #r, %s, %s, %s;", flat, length, at);
	}
	return flat;
}
