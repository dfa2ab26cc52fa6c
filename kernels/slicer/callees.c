/* Sums up each function with all that it may call, once for the whole module. */
#include <string.h>

#include "kernels/slicer/plan.h"

struct graph {
	struct slicing *slicing;
	struct gw_pool pool;
	struct gw_ptx_indices *callers; /* by function id */
	struct gw_ptx_indices work;
	bool *counted; /* by variable id */
};

static uint32_t callee_id(const struct slicing *slicing, const struct gw_ptx_instruction *call)
{
	const struct gw_ptx_operand *callee = gw_ptx_callee(call);
	return callee->kind == GW_PTX_FUNCTION ? callee->function->id
					       : slicing->module->function_count;
}

struct verdict gw_judge_call(const struct slicing *slicing, const struct gw_ptx_instruction *call)
{
	return slicing->callees[callee_id(slicing, call)];
}

bool gw_writes_outside(const struct slicing *slicing, const struct gw_ptx_instruction *at)
{
	if (at->op == GW_OP_CALL)
		return gw_judge_call(slicing, at).traits & WRITES;
	return (gw_ptx_op_info(at->op)->flags & GW_OPF_STORE || at->op == GW_OP_WMMA) &&
	       gw_judge(at).traits & WRITES;
}

static struct verdict judge_external(const struct gw_ptx_function *function)
{
	static const char *const harmless[] = { "vprintf", "__assertfail", "malloc", "free",
						"cudaGraphSetConditional" };
	for (size_t i = 0; i < GW_COUNT(harmless); i++)
		if (strcmp(function->name, harmless[i]) == 0)
			return (struct verdict){ .traits = WRITES };
	return (struct verdict){ WRITES,
				 GW_OPAQUE,
				 { "it calls a function outside its module", function->line } };
}

/* The toolkit's own loops are short, and rarely run. Names that start so are reserved for it. */
static bool may_loop_long(const struct gw_ptx_function *function, uint32_t index)
{
	const struct gw_ptx_instruction *at = &function->body[index];
	return at->op == GW_OP_BRA && function->labels[at->operands[0].index].position <= index &&
	       strncmp(function->name, "__", 2) != 0;
}

static void count_shared(const struct gw_ptx_operand *operand, bool written, void *data)
{
	struct graph *g = data;
	(void)written;
	if (operand->kind != GW_PTX_VARIABLE || operand->variable->space != GW_PTX_SHARED ||
	    g->counted[operand->variable->id])
		return;
	g->counted[operand->variable->id] = true;
	g->slicing->callees_shared += operand->variable->bytes + operand->variable->align - 1;
}

static int judge_function(struct graph *g, const struct gw_ptx_function *function)
{
	struct verdict *verdict = &g->slicing->callees[function->id];
	int result = gw_ptx_indices_add(&g->pool, &g->work, function->id);
	if (!function->is_defined)
		*verdict = judge_external(function);
	if (!result && function->address_taken)
		result = gw_ptx_indices_add(&g->pool, &g->callers[function->id],
					    g->slicing->module->function_count);
	for (uint32_t i = 0; i < function->length && !result; i++) {
		const struct gw_ptx_instruction *at = &function->body[i];
		gw_merge_verdict(verdict, gw_judge(at));
		gw_ptx_visit(at, count_shared, g);
		verdict->traits |= may_loop_long(function, i) ? LOOPS : 0;
		if (at->op == GW_OP_CALL)
			result = gw_ptx_indices_add(
				&g->pool, &g->callers[callee_id(g->slicing, at)], function->id);
	}
	return result;
}

/* A verdict only gets worse, and can do so only a few times. */
static int tell_callers(struct graph *g, uint32_t id)
{
	struct verdict *verdicts = g->slicing->callees;
	int result = 0;
	for (uint32_t i = 0; i < g->callers[id].count && !result; i++) {
		uint32_t caller = g->callers[id].items[i];
		struct verdict before = verdicts[caller];
		gw_merge_verdict(&verdicts[caller], verdicts[id]);
		if (verdicts[caller].traits != before.traits ||
		    verdicts[caller].class != before.class)
			result = gw_ptx_indices_add(&g->pool, &g->work, caller);
	}
	return result;
}

int gw_judge_callees(struct slicing *slicing)
{
	struct gw_ptx_module *module = slicing->module;
	struct graph g = { .slicing = slicing };
	slicing->callees = gw_pool_new(&module->pool, struct verdict, module->function_count + 1);
	g.callers = gw_pool_new(&g.pool, struct gw_ptx_indices, module->function_count + 1);
	g.counted = gw_pool_new(&g.pool, bool, module->variable_ids);
	int result = slicing->callees && g.callers && g.counted ? 0 : -ENOMEM;
	for (uint32_t i = 0; i < module->function_count && !result; i++)
		if (!module->functions[i]->is_entry)
			result = judge_function(&g, module->functions[i]);
	for (uint32_t i = 0; i < g.work.count && !result; i++)
		result = tell_callers(&g, g.work.items[i]);
	gw_pool_free(&g.pool);
	return result;
}
