/* Questions about instructions and functions. */
#include <string.h>

#include "kernels/ptx/ptx.h"

bool gw_ptx_is_extern(const struct gw_ptx_variable *variable)
{
	return variable->linkage && strcmp(variable->linkage, ".extern") == 0;
}

bool gw_ptx_has(const struct gw_ptx_instruction *instruction, const char *modifier)
{
	size_t length = strlen(modifier);
	for (const char *dot = instruction->spelling; (dot = strchr(dot, '.')); dot++)
		if (strncmp(dot + 1, modifier, length) == 0 &&
		    (dot[length + 1] == '.' || dot[length + 1] == '\0'))
			return true;
	return false;
}

const struct gw_ptx_tuning *gw_ptx_tuning(const struct gw_ptx_function *function, const char *name)
{
	for (uint32_t i = 0; i < function->tuning_count; i++)
		if (strcmp(function->tunings[i].name, name) == 0)
			return &function->tunings[i];
	return NULL;
}

bool gw_ptx_has_result(const struct gw_ptx_instruction *instruction)
{
	if (!instruction->operand_count || instruction->operands[0].kind == GW_PTX_ADDRESS)
		return false;
	switch (instruction->op) {
	case GW_OP_CALL:
		return instruction->operands[0].kind == GW_PTX_LIST;
	case GW_OP_BAR:
	case GW_OP_BARRIER:
		return gw_ptx_has(instruction, "red");
	default:
		return gw_ptx_op_info(instruction->op)->flags & GW_OPF_RESULT;
	}
}

static void visit_leaves(const struct gw_ptx_operand *operand, bool written, gw_ptx_visitor *visit,
			 void *data)
{
	if (operand->kind < GW_PTX_ADDRESS)
		visit(operand, written, data);
	for (uint32_t i = 0; i < operand->count; i++)
		visit_leaves(&operand->items[i], written, visit, data);
}

void gw_ptx_visit(const struct gw_ptx_instruction *instruction, gw_ptx_visitor *visit, void *data)
{
	for (uint32_t i = 0; i < instruction->operand_count; i++)
		visit_leaves(&instruction->operands[i], i == 0 && gw_ptx_has_result(instruction),
			     visit, data);
}

const struct gw_ptx_operand *gw_ptx_callee(const struct gw_ptx_instruction *call)
{
	return &call->operands[call->operand_count > 1 && gw_ptx_has_result(call)];
}
