#include "kernels/ptx/taint.h"

struct spread {
	struct gw_pool *pool;
	const struct gw_ptx_flow *flow;
	struct gw_ptx_rule rule;
	struct gw_ptx_taint *taint;
	struct gw_ptx_indices *readers; /* for each register */
	bool *queued;			/* for each instruction */
	uint32_t *walked_to;		/* for each block: where the last walk through it ended */
	struct gw_ptx_indices work;
	uint32_t instruction;
	enum gw_ptx_level level;
	int result;
};

static void note_reader(struct spread *s, uint32_t reg)
{
	if (gw_ptx_indices_add(s->pool, &s->readers[reg], s->instruction) < 0)
		s->result = -ENOMEM;
}

static void visit_read(const struct gw_ptx_operand *operand, bool written, void *data)
{
	if (operand->kind == GW_PTX_REGISTER && !written)
		note_reader(data, operand->index);
}

static void queue(struct spread *s, uint32_t instruction)
{
	if (!s->queued[instruction])
		s->work.items[s->work.count++] = instruction;
	s->queued[instruction] = true;
}

static void visit_result(const struct gw_ptx_operand *operand, bool written, void *data)
{
	struct spread *s = data;
	if (operand->kind != GW_PTX_REGISTER || !written ||
	    s->taint->registers[operand->index] >= s->level)
		return;
	s->taint->registers[operand->index] = (uint8_t)s->level;
	for (uint32_t i = 0; i < s->readers[operand->index].count; i++)
		queue(s, s->readers[operand->index].items[i]);
}

static void taint_block(struct spread *s, uint32_t block)
{
	const struct gw_ptx_block *b = &s->flow->blocks[block];
	s->taint->blocks[block] = true;
	for (uint32_t i = b->first; i < b->end; i++)
		queue(s, i);
}

/* A branch controls the blocks from each successor up to where its paths must meet again. */
static void taint_branch(struct spread *s, uint32_t block)
{
	const struct gw_ptx_flow *flow = s->flow;
	const struct gw_ptx_block *branch = &flow->blocks[block];
	s->taint->branches[block] = true;
	if (s->rule.parts && s->rule.parts[block] && !s->taint->blocks[block])
		return;
	uint32_t end = branch->post_dominator;
	/* A run of early returns would walk the same blocks again and again. */
	for (uint32_t i = 0; i < branch->successors.count; i++)
		for (uint32_t at = branch->successors.items[i];
		     at != end && at != flow->exit && s->walked_to[at] != end;
		     at = flow->blocks[at].post_dominator) {
			s->walked_to[at] = end;
			if (!s->taint->blocks[at])
				taint_block(s, at);
		}
}

static void follow(struct spread *s, uint32_t index)
{
	const struct gw_ptx_instruction *at = &s->flow->function->body[index];
	uint32_t block = s->flow->block_of[index];
	bool controlled = s->taint->blocks[block];
	s->queued[index] = false;
	s->level = controlled || (at->guard != GW_PTX_NONE && s->taint->registers[at->guard])
			   ? GW_PTX_TAINTED
			   : s->rule.level(at, s->taint, s->rule.data);
	if (!s->level)
		return;
	gw_ptx_visit(at, visit_result, s);
	if (index + 1 == s->flow->blocks[block].end &&
	    (controlled || gw_ptx_block_jump(s->flow, block)))
		taint_branch(s, block);
}

int gw_ptx_taint(struct gw_pool *pool, const struct gw_ptx_flow *flow, struct gw_ptx_rule rule,
		 struct gw_ptx_taint *taint)
{
	const struct gw_ptx_function *function = flow->function;
	struct gw_pool scratch = { 0 };
	struct spread s = {
		.pool = &scratch,
		.flow = flow,
		.rule = rule,
		.taint = taint,
		.readers = gw_pool_new(&scratch, struct gw_ptx_indices, function->register_count),
		.queued = gw_pool_new(&scratch, bool, function->length),
		.walked_to = gw_pool_new(&scratch, uint32_t, flow->block_count),
		.work.items = gw_pool_new(&scratch, uint32_t, function->length),
	};
	*taint = (struct gw_ptx_taint){ gw_pool_new(pool, uint8_t, function->register_count),
					gw_pool_new(pool, bool, flow->block_count),
					gw_pool_new(pool, bool, flow->block_count) };
	if (!s.readers || !s.queued || !s.walked_to || !s.work.items || !taint->registers ||
	    !taint->blocks || !taint->branches)
		s.result = -ENOMEM;

	/*
	 * Last first, so that the work starts at the top and most levels are settled at one look.
	 */
	for (s.instruction = function->length; !s.result && s.instruction-- > 0;) {
		const struct gw_ptx_instruction *at = &function->body[s.instruction];
		if (at->guard != GW_PTX_NONE)
			note_reader(&s, at->guard);
		gw_ptx_visit(at, visit_read, &s);
		queue(&s, s.instruction);
	}
	while (!s.result && s.work.count)
		follow(&s, s.work.items[--s.work.count]);
	gw_pool_free(&scratch);
	return s.result;
}

struct search {
	const struct gw_ptx_taint *taint;
	bool found;
};

static void find_taint(const struct gw_ptx_operand *operand, bool written, void *data)
{
	struct search *search = data;
	search->found |= operand->kind == GW_PTX_REGISTER && !written &&
			 search->taint->registers[operand->index];
}

bool gw_ptx_reads_taint(const struct gw_ptx_instruction *at, const struct gw_ptx_taint *taint)
{
	struct search search = { taint, false };
	gw_ptx_visit(at, find_taint, &search);
	return search.found;
}
