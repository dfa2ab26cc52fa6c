/*
 * Loads and stores. A thread changes only words of its own, except by atomics that commute, or
 * under the barriers of barriers.c.
 */
#include "tests/kernels/random/writer.h"

enum {
	MOST_ARRAY_BYTES = 12 << 10
};

static const char *const array_names[ARRAYS] = { "in_kernel", "in_module", "dynamic" };

/* Its first row is private to each thread. */
static int choose_array(struct writer *w)
{
	int array = (int)gen_below(w, ARRAYS);
	for (int tries = 0; tries < ARRAYS; tries++, array = (array + 1) % ARRAYS)
		if (gen_has(w, GEN_STATIC_SHARED + array) &&
		    (!w->scope.in_function || (array > 0 && gen_uses(w, GEN_CALLED_SHARED)))) {
			gen_uses(w, GEN_STATIC_SHARED + array);
			return array;
		}
	return -1;
}

struct row gen_new_row(struct writer *w)
{
	int array = choose_array(w);
	if (array < 0 || (w->rows[array] + 1) * 4 * w->threads > MOST_ARRAY_BYTES)
		return (struct row){ 0 };
	return (struct row){ array_names[array], w->rows[array]++ * 4 * w->threads };
}

const char *gen_slot(struct writer *w, struct row row, const char *thread)
{
	const char *start = gen_define(w, "mov.u32 #r, %s;", row.array);
	const char *slot = gen_define(w, "mad.lo.s32 #r, %s, 4, %s;", thread, start);
	return row.offset ? gen_define(w, "add.s32 #r, %s, %u;", slot, row.offset) : slot;
}

/* One of `words` words from the address, a power of two. */
static const char *element(struct writer *w, const char *address, const char *index, uint32_t words)
{
	return gen_define(w, "mad.wide.u32 #d, %s, 4, %s;",
			  gen_define(w, "and.b32 #r, %s, %u;", index, words - 1), address);
}

const char *gen_table_address(struct writer *w, const char *index)
{
	return gen_format(w, "%s+%u", element(w, "%memory", index, TABLE_WORDS), TABLE_AT);
}

static const char *read_array(struct writer *w, bool param, const char *index)
{
	const char *space = param ? "param" : "const", *name = param ? "by_value" : "constants";
	uint32_t at = param ? w->struct_bytes - 4 * ARRAY_WORDS : 0;
	if (!index)
		return gen_define(w, "ld.%s.u32 #r, [%s+%u];", space, name,
				  at + 4 * gen_below(w, ARRAY_WORDS));
	const char *start = gen_define(w, "mov.u64 #d, %s;", name);
	return gen_define(w, "ld.%s.u32 #r, [%s+%u];", space, element(w, start, index, ARRAY_WORDS),
			  at);
}

/* From memory that nothing writes. */
struct value gen_load(struct writer *w, enum spread most)
{
	uint32_t from = gen_below(w, 3);
	bool constant = from == 0 && gen_uses(w, GEN_CONSTANTS);
	bool param = from == 1 && !w->scope.in_function && gen_uses(w, GEN_STRUCT);
	struct value value = { NULL, BY_BLOCK };
	if (!(constant || param) || gen_one_in(w, 2))
		value = gen_value(w, most);
	if (constant || param) {
		value.reg = read_array(w, param, value.reg);
	} else {
		const char *address = gen_table_address(w, value.reg);
		value.reg =
			gen_define(w, "ld.global%s.u32 #r, [%s];", gen_word(w, "||.nc"), address);
	}
	return value;
}

struct cell {
	const char *space, *address;
};

static struct cell local_cell(struct writer *w)
{
	bool generic = gen_one_in(w, 2) && gen_uses(w, GEN_GENERIC);
	const char *address = generic ? "%to_stack" : "stack";
	if (gen_one_in(w, 2)) {
		const char *index = gen_value(w, BY_LANE).reg;
		address = element(w, gen_define(w, "mov.u64 #d, %s;", address), index, 4);
	}
	return (struct cell){ generic ? "" : ".local", address };
}

/* A word that no other thread touches. */
static struct cell own_cell(struct writer *w)
{
	uint32_t kind = gen_below(w, 4);
	int array = kind == 0 ? choose_array(w) : -1;
	if (array >= 0)
		return (struct cell){ ".shared", gen_slot(w, (struct row){ array_names[array], 0 },
							  "%thread") };
	if (kind == 1 && gen_uses(w, GEN_LOCAL))
		return local_cell(w);
	if (kind == 2 && gen_uses(w, GEN_GENERIC))
		return (struct cell){ "", "%anywhere" };
	if (kind == 3 && gen_uses(w, GEN_WRITES))
		return (struct cell){ ".global",
				      gen_format(w, "%%own+%u", 4 + 4 * gen_below(w, 2)) };
	return (struct cell){ 0 };
}

/* The address of a local array is the same in every thread, and what is there is not. */
struct value gen_load_own(struct writer *w, enum spread most)
{
	struct cell cell = most == BY_LANE ? own_cell(w) : (struct cell){ 0 };
	if (!cell.address)
		return (struct value){ 0 };
	return (struct value){ gen_define(w, "ld%s.u32 #r, [%s];", cell.space, cell.address),
			       BY_LANE };
}

/* Done twice, this leaves something else. */
static void update(struct writer *w, struct cell cell, const char *guard)
{
	const char *old = gen_define(w, "ld%s.u32 #r, [%s];", cell.space, cell.address);
	gen_mix(w, old);
	gen_emit(w, "%sst%s.u32 [%s], %%sum;", guard, cell.space, cell.address);
}

void gen_update_result(struct writer *w)
{
	update(w, (struct cell){ ".global", "%own" }, "");
}

static const char *maybe_guard(struct writer *w)
{
	return gen_one_in(w, 3) ? gen_format(w, "@%s ", gen_condition(w, BY_LANE).reg) : "";
}

bool gen_update(struct writer *w)
{
	struct cell cell = own_cell(w);
	if (cell.address)
		update(w, cell, maybe_guard(w));
	return cell.address;
}

bool gen_atomic(struct writer *w)
{
	static const char *const operations[] = { "add.u32", "add.u32", "xor.b32", "max.u32" };
	if (!gen_uses(w, GEN_ATOMICS))
		return false;
	uint32_t which = gen_below(w, GW_COUNT(operations));
	uint32_t words = COUNTER_WORDS / GW_COUNT(operations), at = COUNTERS_AT + which * words * 4;
	const char *address = element(w, "%memory", gen_value(w, BY_LANE).reg, words);
	const char *guard = maybe_guard(w);
	if (gen_one_in(w, 2))
		gen_emit(w, "%sred.global.%s [%s+%u], %%sum;", guard, operations[which], address,
			 at);
	else if (gen_one_in(w, 2))
		gen_define(w, "%satom.global.%s #r, [%s+%u], %%sum;", guard, operations[which],
			   address, at);
	else
		gen_mix(w, gen_define(w, "atom.global.add.u32 #r, [%%own+12], %%sum;"));
	return true;
}

static void start_stack(struct writer *w)
{
	gen_emit(w, ".local .align 16 .b8 stack[16]; .reg .b64 %%to_stack;");
	gen_emit(w, "st.local.v4.u32 [stack], {%%sum, %%n, %%by_lane0, %%by_lane1};");
	if (gen_has(w, GEN_GENERIC))
		gen_emit(w, "cvta.local.u64 %%to_stack, stack;");
}

/* A generic pointer, whose space can differ from thread to thread. Functions are passed it. */
static void start_anywhere(struct writer *w)
{
	const char *choices[ARRAYS + 2] = { gen_define(
		w, "add.s64 #d, %s, 8;", gen_define(w, "cvta.global.u64 #d, %%own;")) };
	uint32_t count = 1;
	if (gen_has(w, GEN_LOCAL))
		choices[count++] = "%to_stack";
	for (int i = 0; i < ARRAYS; i++)
		if (w->rows[i])
			choices[count++] = gen_define(
				w, "mad.wide.u32 #d, %%thread, 4, %s;",
				gen_define(w, "cvta.shared.u64 #d, %s;", array_names[i]));
	const char *first = choices[gen_below(w, count)], *second = choices[gen_below(w, count)];
	gen_emit(w, "selp.b64 %%anywhere, %s, %s, %s;", first, second,
		 gen_define(w, "setp.eq.u32 #p, %%thread, %u;", gen_below(w, w->threads)));
}

/* In the kernel this is written last, once it is known how many rows there are. */
void gen_start_memory(struct writer *w)
{
	if (gen_has(w, GEN_LOCAL))
		start_stack(w);
	if (w->scope.in_function)
		return;
	for (int i = 0; i < ARRAYS; i++) {
		struct row first = { array_names[i], 0 };
		const char *slot = w->rows[i] ? gen_slot(w, first, "%thread") : NULL;
		for (uint32_t row = 0; row < w->rows[i]; row++)
			gen_emit(w, "st.shared.u32 [%s+%u], %%by_lane1;", slot,
				 row * 4 * w->threads);
	}
	if (gen_has(w, GEN_GENERIC))
		start_anywhere(w);
	else
		gen_emit(w, "mov.u64 %%anywhere, 0;");
}
