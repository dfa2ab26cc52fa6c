/* Registers that are written once, with a constant or a multiple of the warp's size. */
#include <string.h>

#include "kernels/ptx/taint.h"

struct gw_ptx_known gw_ptx_known_of(const struct gw_ptx_known *registers,
				    const struct gw_ptx_operand *operand)
{
	if (operand->kind == GW_PTX_INTEGER)
		return (struct gw_ptx_known){ .constant = true,
					      .whole_warps = operand->bits % 32 == 0,
					      .value = operand->bits };
	if (operand->kind == GW_PTX_REGISTER && !operand->selector && !operand->negated)
		return registers[operand->index];
	return (struct gw_ptx_known){ .whole_warps = operand->kind == GW_PTX_SPECIAL &&
						     strcmp(operand->name, "%ntid.x") == 0 };
}

bool gw_ptx_names_all_lanes(const struct gw_ptx_known *registers,
			    const struct gw_ptx_instruction *collective)
{
	struct gw_ptx_known mask =
		gw_ptx_known_of(registers, &collective->operands[collective->operand_count - 1]);
	return mask.constant && (uint32_t)mask.value == UINT32_MAX;
}

static bool is_integer(enum gw_ptx_type type)
{
	return strchr("bus", gw_ptx_type_info(type)->family);
}

bool gw_ptx_is_plain_integer(const struct gw_ptx_instruction *at)
{
	return is_integer(at->types[0]) && (at->op != GW_OP_CVT || is_integer(at->types[1])) &&
	       !gw_ptx_has(at, "sat");
}

static struct gw_ptx_known evaluate(const struct gw_ptx_known *registers,
				    const struct gw_ptx_instruction *at)
{
	struct gw_ptx_known in[4] = { { 0 } }, out = { 0 };
	for (uint32_t i = 1; i < at->operand_count && i < GW_COUNT(in); i++)
		in[i] = gw_ptx_known_of(registers, &at->operands[i]);
	bool product = !gw_ptx_has(at, "hi") && (in[1].whole_warps || in[2].whole_warps);
	switch (at->op) {
	case GW_OP_MOV:
		return in[1];
	case GW_OP_CVT:
		out.whole_warps = in[1].whole_warps;
		break;
	case GW_OP_ADD:
	case GW_OP_SUB:
		out.whole_warps = in[1].whole_warps && in[2].whole_warps;
		break;
	case GW_OP_AND:
	case GW_OP_MUL:
		out.whole_warps = product;
		break;
	case GW_OP_MAD:
		out.whole_warps = product && in[3].whole_warps;
		break;
	case GW_OP_SHL:
		out.whole_warps =
			in[1].whole_warps || (in[2].constant && (uint32_t)in[2].value >= 5);
		break;
	default:
		break;
	}
	return out;
}

static void count_write(const struct gw_ptx_operand *operand, bool written, void *data)
{
	uint8_t *writes = data;
	if (operand->kind == GW_PTX_REGISTER && written && writes[operand->index] < 2)
		writes[operand->index]++;
}

int gw_ptx_find_constants(struct gw_pool *pool, const struct gw_ptx_function *function,
			  struct gw_ptx_known **registers)
{
	uint8_t *writes = gw_pool_new(pool, uint8_t, function->register_count);
	*registers = gw_pool_new(pool, struct gw_ptx_known, function->register_count);
	if (!writes || !*registers)
		return -ENOMEM;
	for (uint32_t i = 0; i < function->length; i++)
		gw_ptx_visit(&function->body[i], count_write, writes);
	for (uint32_t i = 0; i < function->length; i++) {
		const struct gw_ptx_instruction *at = &function->body[i];
		if (gw_ptx_has_result(at) && at->operands[0].kind == GW_PTX_REGISTER &&
		    writes[at->operands[0].index] == 1 && gw_ptx_is_plain_integer(at))
			(*registers)[at->operands[0].index] = evaluate(*registers, at);
	}
	for (uint32_t i = 0; i < function->register_count; i++)
		(*registers)[i].written_once = writes[i] == 1;
	return 0;
}
