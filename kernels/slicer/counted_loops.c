/* Recognises counted loops, which can run many trips between polls at no cost to each. */
#include <stdlib.h>

#include "kernels/slicer/plan.h"

enum {
	MAX_STEP = 1 << 16,
	LONGEST_CHAIN = 6,
	USUAL_HALVINGS = 8,
	MOST_WRITERS = 16
};

struct uses {
	const struct plan *plan;
	struct gw_ptx_indices *writers; /* for each register */
	uint32_t *reads;
	uint32_t at;
	uint32_t loop, test; /* the one in question, and the block that ends its trips */
	int result;
};

/* base + offset + term, where `base` is a register as it was at the loop's header. */
struct sum {
	uint32_t base;
	int64_t offset;
	const struct gw_ptx_operand *term;
};

/* From `least` to `most`. */
struct range {
	int64_t least, most;
};

static void note_use(const struct gw_ptx_operand *operand, bool written, void *data)
{
	struct uses *uses = data;
	if (operand->kind != GW_PTX_REGISTER)
		return;
	if (!written)
		uses->reads[operand->index]++;
	else if (gw_ptx_indices_add(uses->plan->pool, &uses->writers[operand->index], uses->at) < 0)
		uses->result = -ENOMEM;
}

/* How many instructions inside, or outside, the loop write the register; and one of them. */
static uint32_t writers(const struct uses *uses, uint32_t reg, bool inside, uint32_t *instruction)
{
	const struct gw_ptx_flow *flow = &uses->plan->flow;
	const struct gw_ptx_indices *all = &uses->writers[reg];
	uint32_t count = 0;
	if (all->count > MOST_WRITERS)
		return all->count;
	for (uint32_t i = 0; i < all->count; i++)
		if (gw_ptx_in_loop(flow, flow->block_of[all->items[i]], uses->loop) == inside) {
			*instruction = all->items[i];
			count++;
		}
	return count;
}

static bool is_register(const struct gw_ptx_operand *operand)
{
	return operand->kind == GW_PTX_REGISTER && !operand->selector && !operand->negated;
}

static bool is_invariant(const struct uses *uses, const struct gw_ptx_operand *operand)
{
	uint32_t unused;
	return operand->kind == GW_PTX_INTEGER ||
	       (is_register(operand) && !writers(uses, operand->index, true, &unused));
}

static uint32_t bytes_of(const struct gw_ptx_instruction *at)
{
	return gw_ptx_is_plain_integer(at) ? gw_ptx_type_info(at->types[0])->bytes : 0;
}

/* Of two instructions that each run once a trip. */
static bool runs_before(const struct gw_ptx_flow *flow, uint32_t first, uint32_t second)
{
	uint32_t a = flow->block_of[first], b = flow->block_of[second];
	return a == b ? first < second : gw_ptx_dominates(flow, a, b);
}

static bool runs_once_a_trip(const struct uses *uses, uint32_t index)
{
	const struct gw_ptx_flow *flow = &uses->plan->flow;
	return flow->function->body[index].guard == GW_PTX_NONE &&
	       flow->blocks[flow->block_of[index]].loop == uses->loop &&
	       gw_ptx_dominates(flow, flow->block_of[index], uses->test);
}

static bool add_term(const struct uses *uses, const struct gw_ptx_operand *term, uint32_t bytes,
		     struct sum *sum)
{
	struct gw_ptx_known known = gw_ptx_known_of(uses->plan->known, term);
	int64_t value = bytes == 4 ? (int32_t)known.value : (int64_t)known.value;
	if (known.constant && value >= -MAX_STEP && value <= MAX_STEP)
		sum->offset += value;
	else if (!sum->term && is_invariant(uses, term))
		sum->term = term;
	else
		return false;
	return true;
}

/* Follows copies and sums back from what `reader` would find in the register. */
static bool trace(const struct uses *uses, uint32_t reg, uint32_t reader, uint32_t bytes,
		  struct sum *sum)
{
	const struct gw_ptx_flow *flow = &uses->plan->flow;
	*sum = (struct sum){ .base = reg };
	for (uint32_t links = 0, writer; links < LONGEST_CHAIN; links++, reader = writer) {
		if (writers(uses, sum->base, true, &writer) != 1 || !runs_once_a_trip(uses, writer))
			return false;
		if (!runs_before(flow, writer, reader))
			return true;
		const struct gw_ptx_instruction *at = &flow->function->body[writer];
		if ((at->op != GW_OP_ADD && at->op != GW_OP_MOV) || bytes_of(at) != bytes ||
		    !is_register(&at->operands[0]))
			return false;
		uint32_t moving =
			at->op == GW_OP_ADD && is_invariant(uses, &at->operands[1]) ? 2 : 1;
		if (!is_register(&at->operands[moving]) ||
		    (at->op == GW_OP_ADD && !add_term(uses, &at->operands[3 - moving], bytes, sum)))
			return false;
		sum->base = at->operands[moving].index;
	}
	return false;
}

static bool only_jumps(const struct gw_ptx_flow *flow, uint32_t index)
{
	const struct gw_ptx_block *block = &flow->blocks[index];
	return block->end == block->first + 1 && block->successors.count == 1 &&
	       block->predecessors.count == 1 && gw_ptx_block_jump(flow, index);
}

/* The conditional branch that ends each trip, directly or over a plain jump back. */
static bool find_test(struct uses *uses, struct counted_loop *counted)
{
	const struct gw_ptx_flow *flow = &uses->plan->flow;
	const struct gw_ptx_loop *loop = &flow->loops[uses->loop];
	if (!loop->natural || loop->latch == GW_PTX_NONE)
		return false;
	uses->test = loop->latch - only_jumps(flow, loop->latch);
	const struct gw_ptx_block *test = &flow->blocks[uses->test];
	const struct gw_ptx_instruction *jump = gw_ptx_block_jump(flow, uses->test);
	if (!jump || jump->op != GW_OP_BRA || jump->guard == GW_PTX_NONE ||
	    test->loop != uses->loop)
		return false;
	counted->jump = test->end - 1;
	counted->repeats_if_taken = test->successors.items[0] == loop->header;
	return !gw_ptx_in_loop(flow, test->successors.items[counted->repeats_if_taken],
			       uses->loop) &&
	       uses->reads[jump->guard] == 1 &&
	       writers(uses, jump->guard, true, &counted->compare) == 1 &&
	       flow->block_of[counted->compare] == uses->test;
}

/* Whether the loop repeats for as long as the counter has not got to the bound. */
static bool find_direction(const struct gw_ptx_instruction *compare, bool repeats_if_true,
			   bool counter_first, struct counted_loop *counted)
{
	bool below = gw_ptx_has(compare, "lt") || gw_ptx_has(compare, "le") ||
		     gw_ptx_has(compare, "lo") || gw_ptx_has(compare, "ls");
	if (gw_ptx_has(compare, "ne") || gw_ptx_has(compare, "eq")) {
		counted->until_equal = gw_ptx_has(compare, "ne") == repeats_if_true;
		counted->upward = counted->step > 0;
		return counted->until_equal && !counted->stride;
	}
	counted->upward = (below == repeats_if_true) == counter_first;
	return counted->stride || counted->upward == (counted->step > 0);
}

static bool find_counter(const struct uses *uses, struct counted_loop *counted)
{
	const struct gw_ptx_instruction *body = uses->plan->function->body;
	const struct gw_ptx_instruction *compare = &body[counted->compare];
	uint32_t bytes = bytes_of(compare);
	if (compare->op != GW_OP_SETP || compare->guard != GW_PTX_NONE || bytes < 4 ||
	    compare->operand_count != 3 || !is_register(&compare->operands[0]))
		return false;
	uint32_t which = is_invariant(uses, &compare->operands[2]) ? 1 : 2;
	struct sum compared, next;
	if (!is_register(&compare->operands[which]) ||
	    !is_invariant(uses, &compare->operands[3 - which]))
		return false;
	counted->counter = compare->operands[which].index;
	if (!trace(uses, counted->counter, counted->compare, bytes, &compared) ||
	    !trace(uses, compared.base, counted->jump, bytes, &next) ||
	    next.base != compared.base || !next.offset == !next.term)
		return false;
	uint32_t writer = 0;
	writers(uses, counted->counter, true, &writer);
	counted->moves_on = writer > counted->compare && writer < counted->jump;
	counted->bound = &compare->operands[3 - which];
	counted->base = compared.base;
	counted->offset = compared.offset;
	counted->term = compared.term;
	counted->step = next.offset;
	counted->stride = next.term;
	return find_direction(compare,
			      counted->repeats_if_taken != body[counted->jump].guard_negated,
			      which == 1, counted);
}

/* Of a value from before the loop. What is left over from unrolling is n & 3, or its negative. */
static bool find_range(const struct uses *uses, const struct gw_ptx_operand *operand,
		       uint32_t links, struct range *range)
{
	uint32_t index;
	if (operand->kind == GW_PTX_INTEGER) {
		*range = (struct range){ (int32_t)operand->bits, (int32_t)operand->bits };
		return (int64_t)operand->bits == range->most;
	}
	if (!is_register(operand) || !links || writers(uses, operand->index, false, &index) != 1)
		return false;
	const struct gw_ptx_instruction *at = &uses->plan->function->body[index];
	bool known = at->op == GW_OP_MOV || at->op == GW_OP_CVT || at->op == GW_OP_NEG ||
		     at->op == GW_OP_AND;
	if (!known || !find_range(uses, &at->operands[at->operand_count - 1], links - 1, range))
		return false;
	if (at->op == GW_OP_NEG)
		*range = (struct range){ -range->most, -range->least };
	if (at->op == GW_OP_AND)
		range->least = 0;
	return range->least <= range->most;
}

/* A wrong answer costs only latency: it decides no more than whether the loop needs a poll. */
static uint64_t most_trips(const struct uses *uses, const struct counted_loop *counted)
{
	struct gw_ptx_operand base = { .kind = GW_PTX_REGISTER, .index = counted->base };
	struct range start, bound;
	if (counted->term || counted->stride || !find_range(uses, &base, LONGEST_CHAIN, &start) ||
	    !find_range(uses, counted->bound, LONGEST_CHAIN, &bound))
		return 0;
	int64_t distance = counted->upward ? bound.most - start.least - counted->offset
					   : start.most + counted->offset - bound.least;
	int64_t step = llabs(counted->step);
	bool may_miss = counted->until_equal && distance % step;
	return distance < 0 || may_miss ? 0 : (uint64_t)(distance / step + 1);
}

/* Whether the register is, or is a copy of, one that each trip shifts right. */
static bool is_halved(const struct uses *uses, uint32_t reg)
{
	uint32_t chain[LONGEST_CHAIN], shifted_at = GW_PTX_NONE, writer;
	for (uint32_t links = 0; links < LONGEST_CHAIN; links++) {
		for (uint32_t i = 0; i < links; i++)
			if (chain[i] == reg)
				return shifted_at != GW_PTX_NONE && shifted_at >= i;
		if (writers(uses, reg, true, &writer) != 1 || !runs_once_a_trip(uses, writer))
			return false;
		const struct gw_ptx_instruction *at = &uses->plan->function->body[writer];
		if (at->op == GW_OP_SHR && !gw_ptx_has(at, "s32") && !gw_ptx_has(at, "s64") &&
		    gw_ptx_known_of(uses->plan->known, &at->operands[2]).value)
			shifted_at = links;
		else if (at->op != GW_OP_MOV)
			return false;
		if (!is_register(&at->operands[1]))
			return false;
		chain[links] = reg;
		reg = at->operands[1].index;
	}
	return false;
}

/* A tree reduction, which goes on while its stride is above some constant. */
static bool halves(const struct uses *uses, const struct counted_loop *counted)
{
	const struct gw_ptx_instruction *body = uses->plan->function->body;
	const struct gw_ptx_instruction *compare = &body[counted->compare];
	if (compare->op != GW_OP_SETP || compare->operand_count != 3 || !bytes_of(compare) ||
	    !is_register(&compare->operands[1]) || compare->operands[2].kind != GW_PTX_INTEGER)
		return false;
	bool repeats_if_true = counted->repeats_if_taken != body[counted->jump].guard_negated;
	int64_t bound = (int64_t)compare->operands[2].bits;
	bool ends = bound ? bound > 0 && gw_ptx_has(compare, repeats_if_true ? "gt" : "lt")
			  : gw_ptx_has(compare, repeats_if_true ? "ne" : "eq") ||
				    gw_ptx_has(compare, repeats_if_true ? "gt" : "le");
	return ends && is_halved(uses, compare->operands[1].index);
}

static struct counted_loop recognise(struct uses *uses)
{
	struct counted_loop counted = { 0 };
	if (!find_test(uses, &counted))
		return (struct counted_loop){ 0 };
	if (find_counter(uses, &counted)) {
		counted.most_trips = most_trips(uses, &counted);
		return counted;
	}
	/* Only a guess at the trips, so it needs the poll of a loop around it to fall back on. */
	bool inner = uses->plan->flow.loops[uses->loop].parent != GW_PTX_NONE;
	return (struct counted_loop){ .most_trips = inner && halves(uses, &counted) ? USUAL_HALVINGS
										    : 0 };
}

int gw_find_counted_loops(const struct plan *plan, struct counted_loop *loops)
{
	const struct gw_ptx_function *function = plan->function;
	struct uses uses = {
		.plan = plan,
		.writers = gw_pool_new(plan->pool, struct gw_ptx_indices, function->register_count),
		.reads = gw_pool_new(plan->pool, uint32_t, function->register_count),
	};
	if (!uses.writers || !uses.reads)
		return -ENOMEM;
	for (; uses.at < function->length; uses.at++) {
		gw_ptx_visit(&function->body[uses.at], note_use, &uses);
		if (function->body[uses.at].guard != GW_PTX_NONE)
			uses.reads[function->body[uses.at].guard]++;
	}
	for (; uses.loop < plan->flow.loop_count && !uses.result; uses.loop++)
		loops[uses.loop] = recognise(&uses);
	return uses.result;
}
