/*
 * Finds registers that a resumed thread can work out again, from its index and the parameters.
 *
 * They need not be saved, and ptxas knows as much about them as it did: that an address is
 * aligned, say, or that a value is in constant memory and needs no register at all.
 */
#include <string.h>

#include "kernels/slicer/plan.h"

enum {
	LONGEST_RECIPE = 24
};

struct reading {
	const struct plan *plan;
	struct recipe recipe;
};

static bool is_pure(const struct gw_ptx_instruction *at)
{
	static const bool pure[GW_OP_COUNT] = {
		[GW_OP_ADD] = true,  [GW_OP_AND] = true,  [GW_OP_CVT] = true, [GW_OP_CVTA] = true,
		[GW_OP_MAD] = true,  [GW_OP_MAX] = true,  [GW_OP_MIN] = true, [GW_OP_MOV] = true,
		[GW_OP_MUL] = true,  [GW_OP_NEG] = true,  [GW_OP_NOT] = true, [GW_OP_OR] = true,
		[GW_OP_SELP] = true, [GW_OP_SETP] = true, [GW_OP_SHL] = true, [GW_OP_SHR] = true,
		[GW_OP_SUB] = true,  [GW_OP_XOR] = true,
	};
	return at->op == GW_OP_LD ? gw_ptx_loads_launch_param(at)
				  : pure[at->op] && !gw_ptx_has(at, "cc");
}

static void read_input(const struct gw_ptx_operand *operand, bool written, void *data)
{
	struct reading *r = data;
	struct recipe input = { .steps = 1, .fixed = true };
	if (written)
		return;
	if (operand->kind == GW_PTX_REGISTER) {
		input = r->plan->recipes[operand->index];
		r->recipe.steps += input.steps;
	} else if (operand->kind == GW_PTX_SPECIAL) {
		input.fixed = strncmp(operand->name, "%ntid", 5) == 0 ||
			      strncmp(operand->name, "%nctaid", 7) == 0;
		input.steps = input.fixed || gw_is_grid_register(operand) ||
			      strncmp(operand->name, "%tid", 4) == 0 ||
			      strcmp(operand->name, "%laneid") == 0;
	}
	r->recipe.steps += input.steps ? 0 : LONGEST_RECIPE;
	r->recipe.fixed &= input.fixed;
}

int gw_find_recipes(struct plan *plan)
{
	const struct gw_ptx_function *function = plan->function;
	plan->recipes = gw_pool_new(plan->pool, struct recipe, function->register_count);
	if (!plan->recipes)
		return -ENOMEM;
	for (uint32_t i = 0; i < function->length; i++) {
		const struct gw_ptx_instruction *at = &function->body[i];
		if (!is_pure(at) || at->guard != GW_PTX_NONE ||
		    at->operands[0].kind != GW_PTX_REGISTER || at->operands[0].selector ||
		    !plan->known[at->operands[0].index].written_once)
			continue;
		bool copies = at->op == GW_OP_MOV || at->op == GW_OP_LD || at->op == GW_OP_CVTA;
		struct reading r = { plan, { .instruction = i, .steps = 1, .fixed = copies } };
		gw_ptx_visit(at, read_input, &r);
		if (r.recipe.steps <= LONGEST_RECIPE)
			plan->recipes[at->operands[0].index] = r.recipe;
	}
	return 0;
}
