/* Operands and instructions. */
#include "kernels/ptx/print.h"

#include "kernels/ptx/put.h"

static void print_operands(FILE *out, const struct gw_ptx_function *function,
			   const struct gw_ptx_operand *operands, uint32_t count,
			   const char *between)
{
	for (uint32_t i = 0; i < count; i++) {
		if (i)
			gw_put(out, between);
		gw_ptx_print_operand(out, function, &operands[i]);
	}
}

static void print_offset(FILE *out, int64_t offset)
{
	if (offset)
		gw_put_number(out, "+", offset);
}

static void print_group(FILE *out, const struct gw_ptx_function *function,
			const struct gw_ptx_operand *group, const char *brackets)
{
	putc_unlocked(brackets[0], out);
	print_operands(out, function, group->items, group->count, ", ");
	print_offset(out, group->offset);
	putc_unlocked(brackets[1], out);
	gw_put_after(out, "", group->selector);
}

static void print_register(FILE *out, const struct gw_ptx_function *function,
			   const struct gw_ptx_operand *operand)
{
	const struct gw_ptx_register *reg = &function->registers[operand->index];
	if (operand->negated)
		gw_put(out, reg->type == GW_PTX_PRED ? "!" : "-");
	gw_put(out, reg->name);
	gw_put_after(out, "", operand->selector);
	print_offset(out, operand->offset);
}

static void print_symbol(FILE *out, const struct gw_ptx_operand *operand, const char *name)
{
	if (operand->masked)
		fprintf(out, "0xFF%.*s(", 2 * (operand->masked - 1), "00000000000000");
	if (operand->generic)
		fprintf(out, "generic(%s)", name);
	else
		gw_put(out, name);
	print_offset(out, operand->offset);
	if (operand->masked)
		gw_put(out, ")");
}

void gw_ptx_print_operand(FILE *out, const struct gw_ptx_function *function,
			  const struct gw_ptx_operand *operand)
{
	if (operand->negated && operand->kind != GW_PTX_REGISTER)
		gw_put(out, "!");
	switch (operand->kind) {
	case GW_PTX_REGISTER:
		print_register(out, function, operand);
		break;
	case GW_PTX_SPECIAL:
		gw_put(out, operand->name);
		break;
	case GW_PTX_INTEGER:
		gw_put_number(out, "", (int64_t)operand->bits);
		break;
	case GW_PTX_FLOAT:
		gw_put_hex(out, "0f", operand->bits, 8);
		break;
	case GW_PTX_DOUBLE:
		gw_put_hex(out, "0d", operand->bits, 16);
		break;
	case GW_PTX_VARIABLE:
		print_symbol(out, operand, operand->variable->name);
		break;
	case GW_PTX_FUNCTION:
		print_symbol(out, operand, operand->function->name);
		break;
	case GW_PTX_LABEL:
		gw_put(out, function->labels[operand->index].name);
		break;
	case GW_PTX_SINK:
		gw_put(out, "_");
		break;
	case GW_PTX_ADDRESS:
		print_group(out, function, operand, "[]");
		break;
	case GW_PTX_VECTOR:
		print_group(out, function, operand, "{}");
		break;
	case GW_PTX_LIST:
		print_group(out, function, operand, "()");
		break;
	case GW_PTX_PAIR:
		print_operands(out, function, operand->items, operand->count, "|");
		break;
	}
}

static void print_label(FILE *out, const struct gw_ptx_function *function,
			const struct gw_ptx_label *label)
{
	const char *directive = label->targets.count ? ".branchtargets" : label->directive;
	const struct gw_ptx_operand *list = label->directive ? &label->callees : &label->targets;
	gw_put(out, label->name);
	gw_put(out, ":");
	gw_put_after(out, " ", directive);
	if (list->count)
		gw_put(out, " ");
	print_operands(out, function, list->items, list->count, ", ");
	gw_put(out, directive ? ";\n" : "\n");
}

void gw_ptx_print_guard(FILE *out, const struct gw_ptx_function *function,
			const struct gw_ptx_instruction *instruction)
{
	gw_put(out, "\t");
	if (instruction->guard == GW_PTX_NONE)
		return;
	gw_put_after(out, instruction->guard_negated ? "@!" : "@",
		     function->registers[instruction->guard].name);
	gw_put(out, " ");
}

void gw_ptx_print_instruction(FILE *out, const struct gw_ptx_function *function,
			      const struct gw_ptx_instruction *instruction)
{
	if (instruction->op == GW_OP_LABEL) {
		print_label(out, function, &function->labels[instruction->operands[0].index]);
		return;
	}
	gw_ptx_print_guard(out, function, instruction);
	gw_put(out, instruction->spelling);
	if (instruction->operand_count)
		gw_put(out, " ");
	print_operands(out, function, instruction->operands, instruction->operand_count, ", ");
	gw_put_number(out, ";" GW_PTX_LINE_NOTE, instruction->line);
	gw_put(out, "\n");
}
