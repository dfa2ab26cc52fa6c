/*
 * Arrays as operands: a[2] and a[%r+1]. Each becomes the plain address that it stands for, so
 * that nothing after the parser has to know this form, which no compiler writes.
 */
#include <stdio.h>

#include "kernels/ptx/parser.h"

#define INSERT(p, spelling, ...)                                                \
	gw_parser_insert(p, spelling, (struct gw_ptx_operand[]){ __VA_ARGS__ }, \
			 GW_COUNT(((struct gw_ptx_operand[]){ __VA_ARGS__ })))

static struct gw_ptx_operand number(uint64_t value)
{
	return (struct gw_ptx_operand){ .kind = GW_PTX_INTEGER, .bits = value };
}

static struct gw_ptx_operand temporary(struct parser *p, enum gw_ptx_type type)
{
	struct gw_ptx_function *function = p->function;
	const char *name = gw_parser_fresh_name(p, "%element");
	*GW_PARSER_APPEND(p, function->registers, function->register_count) =
		(struct gw_ptx_register){ name, type, 1 };
	return (struct gw_ptx_operand){ .kind = GW_PTX_REGISTER,
					.index = function->register_count - 1 };
}

static uint32_t index_bytes(const struct parser *p, struct gw_ptx_operand index)
{
	if (index.kind != GW_PTX_REGISTER)
		return 0;
	return gw_ptx_type_info(p->function->registers[index.index].type)->bytes;
}

/* As in ptxas, the sum wraps at the register's width and is then taken as unsigned. */
static struct gw_ptx_operand computed(struct parser *p, struct gw_ptx_operand array, uint64_t bytes)
{
	struct gw_ptx_operand index = gw_parser_name(p, gw_parser_take(p, TOKEN_NAME, "an index"));
	enum gw_ptx_space space = array.variable->space;
	bool wide = index_bytes(p, index) == 8;
	if ((!wide && index_bytes(p, index) != 4) || space == GW_PTX_PARAM)
		gw_parser_fail(p, p->previous.line,
			       "an index is a constant or, except in .param, "
			       "a register of 32 or 64 bits");
	struct gw_ptx_operand sum = temporary(p, wide ? GW_PTX_B64 : GW_PTX_B32);
	struct gw_ptx_operand address = temporary(p, GW_PTX_B64);
	char to_generic[32];
	snprintf(to_generic, sizeof(to_generic), "cvta.%s.u64", gw_ptx_space_name(space));
	struct gw_ptx_operand step = number((uint64_t)gw_parser_offset(p));
	bool generic = p->instruction->space == GW_PTX_GENERIC && p->instruction->op != GW_OP_MOV;
	INSERT(p, wide ? "add.u64" : "add.u32", sum, index, step);
	INSERT(p, generic ? to_generic : "mov.u64", address, array);
	INSERT(p, wide ? "mad.lo.u64" : "mad.wide.u32", address, sum, number(bytes), address);
	return address;
}

/* To mov and cvta an element is its address, as a value. */
struct gw_ptx_operand gw_parser_element(struct parser *p, struct gw_ptx_operand array)
{
	const struct gw_ptx_variable *variable = array.variable;
	uint64_t bytes = (uint64_t)gw_ptx_type_info(variable->type)->bytes * variable->vector;
	bool as_value = p->instruction->op == GW_OP_MOV || p->instruction->op == GW_OP_CVTA;
	int64_t offset = 0;
	if (gw_parser_at_name(p))
		array = computed(p, array, bytes);
	else
		offset = (int64_t)(gw_parser_integer(p) * bytes);
	gw_parser_expect(p, "]");
	/* An address in .shared or .local may be moved to a register of 32 bits. */
	if (as_value && array.kind == GW_PTX_REGISTER &&
	    gw_ptx_type_info(p->instruction->types[0])->bytes == 4) {
		struct gw_ptx_operand narrow = temporary(p, GW_PTX_B32);
		INSERT(p, "cvt.u32.u64", narrow, array);
		return narrow;
	}
	struct gw_ptx_operand result =
		as_value ? array : gw_parser_wrap(p, GW_PTX_ADDRESS, &array, 1);
	result.offset = offset;
	return result;
}
