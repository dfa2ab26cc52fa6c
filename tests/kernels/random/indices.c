/*
 * Functions of a thread's index, such as tid.x >> 5. Whether a warp agrees on one depends on the
 * block's shape, so the spread comes from working it out for every thread.
 */
#include "tests/kernels/random/writer.h"
#include "tests/support/test.h"

enum source {
	TID_X,
	TID_Y,
	TID_Z,
	LANE,
	IN_BLOCK,
	IN_GRID /* along x */
};

enum operation {
	/* These blur the index, or seem to. */
	ADD,
	SUBTRACT,
	XOR,
	OR,
	MULTIPLY,
	LEAST,
	REMAINDER,
	/* These may drop what tells lanes apart. */
	MASK,
	SHIFT,
	SHIFT_SIGNED,
	DIVIDE,
	DIVIDE_SIGNED,
	/* And these give a predicate. */
	BELOW,
	AT_LEAST,
	AT_MOST,
	ABOVE,
	BELOW_SIGNED,
	EQUAL,
	OPERATIONS
};

static const struct {
	const char *name;
	int32_t constants[6];
} operations[OPERATIONS] = {
	[ADD] = { "add.s32", { 32, 64, -32, -32, 16, -1 } },
	[SUBTRACT] = { "sub.s32", { 32, 64, 31, 63, 16, 1 } },
	[XOR] = { "xor.b32", { 32, 16, 31, 1, 48, -1 } },
	[OR] = { "or.b32", { 32, 16, 31, 1, 48, 64 } },
	[MULTIPLY] = { "mul.lo.s32", { 32, 2, 4, 1, 33, -1 } },
	[LEAST] = { "min.u32", { 32, 31, 64, 40, 16, 63 } },
	[REMAINDER] = { "rem.u32", { 32, 64, 64, 48, 16, 96 } },
	[MASK] = { "and.b32", { -32, 32, 96, 48, 31, 1 } },
	[SHIFT] = { "shr.u32", { 5, 5, 5, 6, 4, 1 } },
	[SHIFT_SIGNED] = { "shr.s32", { 5, 5, 5, 6, 4, 31 } },
	[DIVIDE] = { "div.u32", { 32, 32, 32, 64, 48, 16 } },
	[DIVIDE_SIGNED] = { "div.s32", { 32, 32, 32, 64, 48, 16 } },
	[BELOW] = { "setp.lt.u32", { 32, 32, 64, 31, 16, 1 } },
	[AT_LEAST] = { "setp.ge.s32", { 32, 32, 64, 31, 48, 0 } },
	[AT_MOST] = { "setp.le.s32", { 31, 31, 63, 32, 32, 0 } },
	[ABOVE] = { "setp.gt.u32", { 31, 31, 63, 32, 32, 0 } },
	[BELOW_SIGNED] = { "setp.lt.s32", { 32, 32, 64, 31, 48, 0 } },
	[EQUAL] = { "setp.eq.s32", { 0, 0, 0, 1, 31, 32 } },
};

struct step {
	enum operation operation;
	uint32_t k;
	const char *from; /* where k is read at run time, if it is */
	bool swapped;
};

struct formula {
	enum source source;
	struct step steps[3];
	uint32_t count;
};

static uint32_t apply(enum operation operation, uint32_t a, uint32_t b)
{
	int32_t x = (int32_t)a, y = (int32_t)b;
	if (operation == REMAINDER || operation == DIVIDE || operation == DIVIDE_SIGNED)
		assert_true(b != 0 && y != 0);
	switch (operation) {
	case REMAINDER:
		return a % b;
	case DIVIDE:
		return a / b;
	case DIVIDE_SIGNED:
		return (uint32_t)(x / y);
	case SHIFT:
		return a >> b;
	case SHIFT_SIGNED:
		return (uint32_t)(x >> y);
	default:
		return (const uint32_t[OPERATIONS]){
			[ADD] = a + b,	    [SUBTRACT] = a - b, [XOR] = a ^ b,
			[OR] = a | b,	    [MULTIPLY] = a * b, [LEAST] = GW_MIN(a, b),
			[MASK] = a & b,	    [BELOW] = (a < b),	[AT_LEAST] = x >= y,
			[AT_MOST] = x <= y, [ABOVE] = (a > b),	[BELOW_SIGNED] = (x < y),
			[EQUAL] = a == b,
		}[operation];
	}
}

static uint32_t evaluate(const struct writer *w, const struct formula *f, uint32_t block,
			 uint32_t thread)
{
	const uint32_t *size = w->kernel.shape.block;
	uint32_t x = thread % size[0], plane = thread / size[0];
	const uint32_t sources[] = { x,		  plane % size[1], plane / size[1],
				     thread % 32, thread,	   block * size[0] + x };
	uint32_t v = sources[f->source];
	for (const struct step *step = f->steps; step < f->steps + f->count; step++)
		v = step->swapped ? apply(step->operation, step->k, v)
				  : apply(step->operation, v, step->k);
	return v;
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

static struct step draw_step(struct writer *w, enum operation first, enum operation end)
{
	struct step step = { .operation = first + gen_below(w, end - first) };
	bool shifts = step.operation == SHIFT || step.operation == SHIFT_SIGNED;
	step.k = (uint32_t)GEN_PICK(w, operations[step.operation].constants);
	step.swapped = (step.operation < REMAINDER || step.operation >= BELOW) && gen_one_in(w, 3);
	uint32_t from = gen_below(w, shifts ? 6 : 8);
	if (from == 5)
		step.from = gen_format(w, "%d", (int32_t)step.k);
	if (from > 5) {
		step.from = from == 6 ? "%ntid.x" : "%n";
		step.k = from == 6 ? w->kernel.shape.block[0] : w->kernel.n;
	}
	return step;
}

static enum source draw_source(struct writer *w)
{
	static const enum source sources[] = { TID_X, TID_X, TID_X,    TID_X,	TID_Y,
					       TID_Y, TID_Z, IN_BLOCK, IN_GRID, LANE };
	enum source source = GEN_PICK(w, sources);
	return source == IN_GRID && w->scope.in_function ? IN_BLOCK : source;
}

static struct formula draw(struct writer *w, bool test)
{
	struct formula f = { .source = draw_source(w) };
	while (f.count < 2 && gen_one_in(w, 2))
		f.steps[f.count++] = draw_step(w, ADD, gen_one_in(w, 2) ? XOR : BELOW);
	if (test)
		f.steps[f.count++] = draw_step(w, BELOW, OPERATIONS);
	else if (!gen_one_in(w, 4))
		f.steps[f.count++] = draw_step(w, MASK, BELOW);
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

static const char *read_constant(struct writer *w, const struct step *step)
{
	return step->from ? gen_define(w, "mov.u32 #r, %s;", step->from)
			  : gen_format(w, "%d", (int32_t)step->k);
}

static const char *write_formula(struct writer *w, const struct formula *f)
{
	const char *v = read_source(w, f->source);
	for (const struct step *step = f->steps; step < f->steps + f->count; step++) {
		const char *k = read_constant(w, step);
		v = gen_define(w, "%s #%c, %s, %s;", operations[step->operation].name,
			       step->operation < BELOW ? 'r' : 'p', step->swapped ? k : v,
			       step->swapped ? v : k);
	}
	return v;
}

/* Whether it changes at most once along the first warp, as a near miss does. */
static bool is_coarse(const struct writer *w, const struct formula *f)
{
	uint32_t changes = 0;
	for (uint32_t thread = 1; thread < GW_MIN(w->threads, 32); thread++)
		changes += evaluate(w, f, 0, thread) != evaluate(w, f, 0, thread - 1);
	return changes <= 1;
}

/* It prefers one that uses all the spread that it is allowed. */
static struct value find(struct writer *w, enum spread most, bool test)
{
	bool coarse = gen_one_in(w, 2);
	for (int tries = coarse ? 16 : 4; tries > 0; tries--) {
		struct formula f = draw(w, test);
		enum spread spread = spread_of(w, &f);
		if ((spread == most && (!coarse || is_coarse(w, &f))) ||
		    (spread <= most && tries == 1))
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

/* for (i = threadIdx.x; i < n; i += blockDim.x), and its kin. */
struct sweep gen_sweep(struct writer *w, uint32_t most_trips)
{
	static const uint32_t strides[] = { 32, 32, 64, 48, 16 };
	struct step stride = { DIVIDE, w->kernel.shape.block[0], "%ntid.x", false };
	if (gen_one_in(w, 2))
		stride = (struct step){ .operation = DIVIDE, .k = GEN_PICK(w, strides) };
	uint32_t bound = stride.k * (1 + gen_below(w, most_trips));
	if (gen_one_in(w, 3))
		bound -= gen_below(w, stride.k);
	if (gen_one_in(w, 4))
		bound = (uint32_t)gw_round_up(bound, 32);
	/* The trips after the first are (bound - 1 - min(start, bound - 1)) / stride. */
	struct formula trips = { draw_source(w),
				 { { .operation = LEAST, .k = bound - 1 },
				   { .operation = SUBTRACT, .k = bound - 1, .swapped = true },
				   stride },
				 3 };
	struct sweep sweep = { .bound = bound, .spread = spread_of(w, &trips) };
	sweep.counter = gen_define(w, "mov.u32 #r, %s;", read_source(w, trips.source));
	sweep.stride = read_constant(w, &stride);
	return sweep;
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
