/* The operands of instructions. */
#include "kernels/ptx/parser.h"

/* A power of two, so that gw_pool_grow() can take a full array on from here. */
#define FEW_OPERANDS 16

/* "%tid.x", however it was spaced, and for "%tid.r" too. */
static struct gw_ptx_operand special(struct parser *p, struct token name)
{
	static const char colours[] = "rgba", axes[] = "xyzw";
	char *text = GW_PARSER_NEW(p, &p->module->pool, char, name.length + sizeof(".x"));
	char *end = mempcpy(text, name.text, name.length);
	if (p->token.kind == TOKEN_DOTTED) {
		const char *colour = strchr(colours, p->token.text[1]);
		end[0] = '.';
		end[1] = colour ? axes[colour - colours] : p->token.text[1];
		if (p->token.length != 2 || !strchr(axes, end[1]))
			gw_parser_fail(p, name.line, "'%.*s' has no '%.*s'", QUOTE(name),
				       QUOTE(p->token));
		gw_parser_advance(p);
	}
	return (struct gw_ptx_operand){ .kind = GW_PTX_SPECIAL, .name = text };
}

static struct gw_ptx_operand unbound(struct parser *p, struct token name)
{
	if (gw_ptx_is_special(name.text, name.length))
		return special(p, name);
	if (!p->function)
		gw_parser_fail(p, name.line, "'%.*s' is not declared", QUOTE(name));
	*GW_PARSER_APPEND_IN(p, &p->local, p->forwards, p->forward_count) =
		(struct forward){ p->scope, name };
	return (struct gw_ptx_operand){ .kind = GW_PTX_LABEL, .index = p->forward_count - 1 };
}

struct gw_ptx_operand gw_parser_name(struct parser *p, struct token name)
{
	struct binding *binding = gw_parser_find(p, p->scope, name);
	/* Even a known label waits, since an inner scope may yet define its own. */
	if (!binding || binding->kind == BOUND_LABEL)
		return unbound(p, name);
	if (binding->kind == BOUND_FUNCTION)
		return (struct gw_ptx_operand){ .kind = GW_PTX_FUNCTION,
						.function = binding->function };
	if (binding->kind == BOUND_VARIABLE)
		return (struct gw_ptx_operand){ .kind = GW_PTX_VARIABLE,
						.variable = binding->variable };
	struct gw_ptx_operand reg = { .kind = GW_PTX_REGISTER,
				      .index = gw_parser_use_register(p, binding) };
	if (p->token.kind == TOKEN_DOTTED)
		reg.selector = gw_parser_keep(p, gw_parser_take(p, TOKEN_DOTTED, ""));
	return reg;
}

static struct gw_ptx_operand named(struct parser *p)
{
	return gw_parser_name(p, gw_parser_take(p, TOKEN_NAME, "a name"));
}

struct gw_ptx_operand gw_parser_wrap(struct parser *p, enum gw_ptx_operand_kind kind,
				     const struct gw_ptx_operand *items, uint32_t count)
{
	struct gw_ptx_operand *copy =
		GW_PARSER_NEW(p, &p->module->pool, struct gw_ptx_operand, count);
	return (struct gw_ptx_operand){ .kind = kind,
					.count = count,
					.items = memcpy(copy, items, count * sizeof(*items)) };
}

static struct gw_ptx_operand simple(struct parser *p)
{
	if (!gw_parser_at_name(p))
		return gw_parser_constant(p);
	if (gw_parser_accept(p, "_"))
		return (struct gw_ptx_operand){ .kind = GW_PTX_SINK };
	struct gw_ptx_operand operand = named(p);
	if (operand.kind == GW_PTX_VARIABLE && gw_parser_accept(p, "["))
		return gw_parser_element(p, operand);
	if (operand.kind == GW_PTX_VARIABLE || operand.kind == GW_PTX_REGISTER)
		operand.offset = gw_parser_offset(p);
	return operand;
}

static struct gw_ptx_operand group(struct parser *p, enum gw_ptx_operand_kind kind,
				   const char *close)
{
	struct gw_ptx_operand result = { .kind = kind };
	gw_parser_descend(p);
	if (kind != GW_PTX_LIST || !gw_parser_at(p, close))
		result.items = gw_parser_operands(p, GW_OP_UNKNOWN, &result.count);
	gw_parser_expect(p, close);
	p->nesting--;
	return result;
}

static struct gw_ptx_operand address(struct parser *p)
{
	bool was_odd = p->odd_operand;
	struct gw_ptx_operand result = group(p, GW_PTX_ADDRESS, "]");
	struct gw_ptx_operand *base = &result.items[0];
	if (base->kind >= GW_PTX_ADDRESS)
		gw_parser_fail(p, p->previous.line, "an address starts with a name or a number");
	if (result.count == 1) {
		result.offset = base->offset;
		base->offset = 0;
		p->odd_operand = was_odd;
	}
	if (gw_parser_accept(p, ".unified"))
		result.selector = ".unified";
	return result;
}

/* !%p, and vmad's -%r */
static struct gw_ptx_operand negated(struct parser *p)
{
	bool logical = gw_parser_at(p, "!");
	gw_parser_advance(p);
	struct gw_ptx_operand operand = named(p);
	if (operand.kind != GW_PTX_REGISTER ||
	    logical != (p->function->registers[operand.index].type == GW_PTX_PRED))
		gw_parser_fail(p, p->previous.line, "'%c' cannot come before '%.*s'",
			       logical ? '!' : '-', QUOTE(p->previous));
	operand.negated = true;
	return operand;
}

static bool at_negated_name(struct parser *p)
{
	if (!gw_parser_at(p, "!") && !gw_parser_at(p, "-"))
		return false;
	struct token after = gw_parser_peek(p);
	return after.kind == TOKEN_NAME && !gw_token_is(after, "WARP_SZ");
}

static struct gw_ptx_operand single(struct parser *p, enum gw_ptx_op op)
{
	if (gw_parser_accept(p, "["))
		return address(p);
	if (gw_parser_accept(p, "{"))
		return group(p, GW_PTX_VECTOR, "}");
	if (at_negated_name(p)) {
		p->odd_operand |= gw_parser_at(p, "-") && op != GW_OP_VMAD;
		return negated(p);
	}
	struct gw_ptx_operand operand = simple(p);
	p->odd_operand |= operand.kind == GW_PTX_REGISTER && operand.offset;
	return operand;
}

static struct gw_ptx_operand operand(struct parser *p, enum gw_ptx_op op)
{
	if (op == GW_OP_CALL)
		return gw_parser_accept(p, "(") ? group(p, GW_PTX_LIST, ")") : named(p);
	struct gw_ptx_operand first = single(p, op);
	if (!gw_parser_accept(p, "|"))
		return first;
	struct gw_ptx_operand pair[] = { first, single(p, op) };
	if (first.offset)
		gw_parser_fail(p, p->previous.line, "'|' needs a register on each side");
	return gw_parser_wrap(p, GW_PTX_PAIR, pair, 2);
}

/* A short list gets an array of just its size. */
struct gw_ptx_operand *gw_parser_operands(struct parser *p, enum gw_ptx_op op, uint32_t *count)
{
	struct gw_ptx_operand few[FEW_OPERANDS];
	uint32_t taken = 0;
	do
		few[taken++] = operand(p, op);
	while (taken < FEW_OPERANDS && gw_parser_accept(p, ","));
	struct gw_ptx_operand *all = gw_parser_wrap(p, GW_PTX_LIST, few, taken).items;
	while (gw_parser_accept(p, ",")) {
		struct gw_ptx_operand next = operand(p, op);
		*GW_PARSER_APPEND(p, all, taken) = next;
	}
	*count = taken;
	return all;
}

void gw_parser_resolve_labels(struct parser *p, struct gw_ptx_operand *operand)
{
	for (uint32_t i = 0; i < operand->count; i++)
		gw_parser_resolve_labels(p, &operand->items[i]);
	if (operand->kind != GW_PTX_LABEL)
		return;
	struct forward use = p->forwards[operand->index];
	const struct binding *binding = gw_parser_find(p, use.scope, use.name);
	if (!binding || binding->kind != BOUND_LABEL)
		gw_parser_fail(p, use.name.line, "'%.*s' is not declared", QUOTE(use.name));
	operand->index = binding->index;
}
