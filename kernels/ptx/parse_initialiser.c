/* The values that a variable starts with. */
#include "kernels/ptx/parser.h"

/* f, x+4 or generic(x)+4 */
static struct gw_ptx_operand address(struct parser *p, const struct gw_ptx_variable *variable)
{
	struct token name = gw_parser_take(p, TOKEN_NAME, "a name");
	bool generic = gw_token_is(name, "generic") && gw_parser_accept(p, "(");
	if (generic) {
		name = gw_parser_take(p, TOKEN_NAME, "a name");
		gw_parser_expect(p, ")");
	}
	struct gw_ptx_operand value = gw_parser_name(p, name);
	if (value.kind == GW_PTX_FUNCTION)
		return value;
	if (value.kind != GW_PTX_VARIABLE || value.variable->owner)
		gw_parser_fail(p, name.line, "'%s' is not initialised with constants",
			       variable->name);
	value.generic = generic;
	value.offset = gw_parser_offset(p);
	return value;
}

static struct gw_ptx_operand whole(struct parser *p, const struct gw_ptx_variable *variable)
{
	return gw_parser_at_name(p) ? address(p, variable) : gw_parser_constant(p);
}

/* 0xFF00(x) is the second byte of x. */
static struct gw_ptx_operand masked(struct parser *p, const struct gw_ptx_variable *variable,
				    uint64_t mask)
{
	unsigned byte = 0;
	while (byte < 8 && mask != UINT64_C(0xff) << 8 * byte)
		byte++;
	struct gw_ptx_operand value = whole(p, variable);
	if (byte == 8 || value.kind == GW_PTX_FLOAT || value.kind == GW_PTX_DOUBLE)
		gw_parser_fail(p, p->previous.line,
			       "a mask takes one byte of an address or an integer");
	gw_parser_expect(p, ")");
	if (value.kind == GW_PTX_INTEGER)
		value.bits = (value.bits & mask) >> 8 * byte;
	else
		value.masked = (uint8_t)(byte + 1);
	return value;
}

static void scalar(struct parser *p, struct gw_ptx_variable *variable)
{
	struct gw_ptx_operand value = whole(p, variable);
	if (value.kind == GW_PTX_INTEGER && gw_parser_accept(p, "("))
		value = masked(p, variable, value.bits);
	*GW_PARSER_APPEND(p, variable->values, variable->value_count) = value;
}

static void element(struct parser *p, struct gw_ptx_variable *variable)
{
	if (variable->vector == 1) {
		scalar(p, variable);
		return;
	}
	for (uint32_t i = 0; i < variable->vector; i++) {
		gw_parser_expect(p, i ? "," : "{");
		scalar(p, variable);
	}
	gw_parser_expect(p, "}");
}

/*
 * Returns how many items the outermost braces held. The ISA says that a short row is padded, but
 * ptxas (11.8 and 13.0) packs the next row against it, and the rewrite has to match the original.
 */
static uint64_t nested(struct parser *p, struct gw_ptx_variable *variable, const uint64_t *rows,
		       uint32_t rank)
{
	if (!rank) {
		element(p, variable);
		return 1;
	}
	uint64_t count = 0;
	gw_parser_expect(p, "{");
	if (!gw_parser_at(p, "}"))
		do {
			if (count++ == rows[0] && rows[0])
				gw_parser_fail(p, p->token.line, "'%s' has too many values",
					       variable->name);
			nested(p, variable, rows + 1, rank - 1);
		} while (gw_parser_accept(p, ","));
	gw_parser_expect(p, "}");
	return count;
}

/* { filter_mode = nearest, width = 4 } */
static const char *fields(struct parser *p)
{
	struct token first = p->token;
	gw_parser_expect(p, "{");
	do {
		gw_parser_take(p, TOKEN_NAME, "a field's name");
		gw_parser_expect(p, "=");
		if (gw_parser_at_name(p))
			gw_parser_advance(p);
		else
			gw_parser_constant(p);
	} while (gw_parser_accept(p, ","));
	gw_parser_expect(p, "}");
	return gw_parser_keep_since(p, first);
}

uint64_t gw_parser_initialiser(struct parser *p, struct gw_ptx_variable *variable,
			       const uint64_t *rows, uint32_t rank)
{
	if ((variable->space != GW_PTX_GLOBAL && variable->space != GW_PTX_CONST) ||
	    gw_ptx_is_extern(variable))
		gw_parser_fail(p, variable->line,
			       "'%s' cannot be initialised: only a definition "
			       "in .global or .const can",
			       variable->name);
	if (gw_ptx_type_info(variable->type)->family != 'o')
		return nested(p, variable, rows, rank);
	variable->fields = fields(p);
	return 1;
}
