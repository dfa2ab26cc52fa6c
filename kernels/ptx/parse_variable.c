/* Declarations of variables, registers and parameters. */
#include "kernels/ptx/parser.h"

#define MAX_VARIABLE_BYTES (UINT64_C(1) << 40)
#define MAX_RANK 16

static enum gw_ptx_space space_here(const struct parser *p)
{
	if (p->token.kind != TOKEN_DOTTED)
		return GW_PTX_GENERIC;
	return gw_ptx_find_space(p->token.text + 1, p->token.length - 1);
}

bool gw_parser_at_declaration(const struct parser *p)
{
	return space_here(p) != GW_PTX_GENERIC || gw_parser_at(p, ".align");
}

static uint32_t alignment(struct parser *p)
{
	uint32_t align = gw_parser_count(p);
	if (!align || (align & (align - 1)))
		gw_parser_fail(p, p->previous.line, "the alignment %u is not a power of two",
			       align);
	return align;
}

/* After .ptr, the space and alignment are those of what is pointed at. */
static void pointer_attributes(struct parser *p)
{
	if (space_here(p) != GW_PTX_GENERIC)
		gw_parser_advance(p);
	if (gw_parser_accept(p, ".align"))
		alignment(p);
}

const char *gw_parser_attribute(struct parser *p)
{
	struct token first = p->previous;
	gw_parser_expect(p, "(");
	do {
		if (gw_parser_accept(p, ".managed"))
			continue;
		gw_parser_expect(p, ".unified");
		for (int i = 0; i < 2; i++) {
			gw_parser_expect(p, i ? "," : "(");
			gw_parser_integer(p);
		}
		gw_parser_expect(p, ")");
	} while (gw_parser_accept(p, ","));
	gw_parser_expect(p, ")");
	return gw_parser_keep_since(p, first);
}

static void qualifier(struct parser *p, struct gw_ptx_variable *model)
{
	struct token word = p->token;
	enum gw_ptx_type type = gw_ptx_find_type(word.text + 1, word.length - 1);
	if (type != GW_PTX_UNTYPED) {
		model->type = type;
		gw_parser_advance(p);
	} else if (gw_parser_accept(p, ".align")) {
		model->align = alignment(p);
	} else if (gw_parser_accept(p, ".v2") || gw_parser_accept(p, ".v4")) {
		model->vector = (uint32_t)(word.text[2] - '0');
	} else if (model->space == GW_PTX_PARAM && gw_parser_accept(p, ".ptr")) {
		pointer_attributes(p);
		model->attributes = gw_parser_keep_since(p, word);
	} else if (model->space == GW_PTX_GLOBAL && gw_parser_accept(p, ".attribute")) {
		model->attributes = gw_parser_attribute(p);
	} else {
		gw_parser_fail(p, word.line, "'%.*s' is not a type", QUOTE(word));
	}
}

/* Everything before the name. */
static struct gw_ptx_variable qualifiers(struct parser *p, const char *linkage)
{
	uint32_t align = gw_parser_accept(p, ".align") ? alignment(p) : 0;
	struct gw_ptx_variable model = { .linkage = linkage,
					 .space = space_here(p),
					 .align = align,
					 .vector = 1,
					 .reg = GW_PTX_NONE,
					 .owner = p->function };
	if (model.space == GW_PTX_GENERIC)
		gw_parser_unexpected(p, "a state space such as .param");
	for (gw_parser_advance(p); p->token.kind == TOKEN_DOTTED;)
		qualifier(p, &model);
	if (model.type == GW_PTX_UNTYPED)
		gw_parser_unexpected(p, "a type");
	model.bytes = gw_ptx_type_info(model.type)->bytes * model.vector;
	model.align = GW_MAX(model.align, (uint32_t)model.bytes);
	return model;
}

static struct binding *bind_register(struct parser *p, struct token name, enum binding_kind kind,
				     const struct gw_ptx_variable *model)
{
	if (!p->function)
		gw_parser_fail(p, name.line, "a register cannot be declared outside a function");
	struct binding *binding = gw_parser_bind(p, name, kind);
	binding->type = model->type;
	binding->vector = model->vector;
	return binding;
}

/* Returns the rank. */
static uint32_t dimensions(struct parser *p, uint64_t rows[MAX_RANK])
{
	uint32_t rank = 0;
	for (; gw_parser_accept(p, "["); rank++) {
		if (rank == MAX_RANK)
			gw_parser_fail(p, p->token.line, "an array has over %d dimensions",
				       MAX_RANK);
		rows[rank] = gw_parser_at(p, "]") ? 0 : gw_parser_integer(p);
		if (rank && !rows[rank])
			gw_parser_fail(p, p->token.line,
				       "only the first dimension can be left out");
		gw_parser_expect(p, "]");
	}
	return rank;
}

/* What follows a name: its dimensions, and its values if it has any. */
static void extent(struct parser *p, struct gw_ptx_variable *variable)
{
	uint64_t rows[MAX_RANK] = { 0 };
	uint32_t rank = dimensions(p, rows);
	if (gw_parser_accept(p, "=")) {
		uint64_t given = gw_parser_initialiser(p, variable, rows, rank);
		rows[0] = rows[0] ? rows[0] : given;
	}
	variable->is_array = rank;
	for (uint32_t i = 0; i < rank; i++) {
		if (rows[i] && variable->bytes > MAX_VARIABLE_BYTES / rows[i])
			gw_parser_fail(p, variable->line, "'%s' is over 1 TiB", variable->name);
		variable->bytes *= rows[i];
	}
}

/* A file may declare a variable .extern and also define it; linking makes the two one. */
static struct binding *bind_variable(struct parser *p, struct token name,
				     struct gw_ptx_variable *variable)
{
	struct binding *binding = variable->linkage ? gw_parser_find(p, p->scope, name) : NULL;
	if (!binding || binding->kind != BOUND_VARIABLE || !binding->variable->linkage)
		binding = gw_parser_bind(p, name, BOUND_VARIABLE);
	binding->variable = variable;
	return binding;
}

static void declare(struct parser *p, struct token name, const struct gw_ptx_variable *model,
		    struct gw_ptx_variables *list)
{
	struct gw_ptx_variable *variable =
		GW_PARSER_NEW(p, &p->module->pool, struct gw_ptx_variable, 1);
	*variable = *model;
	variable->id = p->module->variable_ids++;
	variable->line = name.line;
	*GW_PARSER_APPEND(p, list->items, list->count) = variable;
	if (model->space == GW_PTX_REG) {
		struct binding *binding = bind_register(p, name, BOUND_REGISTER, model);
		variable->reg = gw_parser_use_register(p, binding);
		variable->name = p->function->registers[variable->reg].name;
		return;
	}
	variable->name = gw_parser_flat_name(p, bind_variable(p, name, variable));
	if (p->function && !variable->owner)
		variable->name = gw_parser_fresh_name(p, variable->name);
	extent(p, variable);
	if (variable->space == GW_PTX_SHARED && variable->owner && !variable->bytes)
		gw_parser_fail(p, name.line,
			       "'%.*s' needs a size, or to be .extern outside the function",
			       QUOTE(name));
}

static void declarator(struct parser *p, const struct gw_ptx_variable *model)
{
	struct gw_ptx_variables *list =
		model->owner ? &model->owner->variables : &p->module->variables;
	struct token name = gw_parser_take(p, TOKEN_NAME, "a name");
	bool is_range = gw_parser_accept(p, "<");
	uint32_t count = is_range ? gw_parser_range(p) : GW_PTX_NONE;
	if (model->space == GW_PTX_REG)
		bind_register(p, name, is_range ? BOUND_RANGE : BOUND_REGISTER, model)->index =
			count;
	else if (!is_range)
		declare(p, name, model, list);
	else
		for (uint32_t i = 0; i < count; i++)
			declare(p, gw_parser_member(p, name, i), model, list);
}

void gw_parser_declarations(struct parser *p, const char *linkage)
{
	struct gw_ptx_variable model = qualifiers(p, linkage);
	/*
	 * These outlast a call, so all the copies that are made of a function have to share them.
	 */
	if (model.space == GW_PTX_GLOBAL || model.space == GW_PTX_CONST)
		model.owner = NULL;
	do
		declarator(p, &model);
	while (gw_parser_accept(p, ","));
	gw_parser_expect(p, ";");
}

void gw_parser_parameters(struct parser *p, struct gw_ptx_variables *list)
{
	if (!gw_parser_accept(p, "(") || gw_parser_accept(p, ")"))
		return;
	do {
		struct gw_ptx_variable model = qualifiers(p, NULL);
		if (model.space != GW_PTX_PARAM &&
		    (model.space != GW_PTX_REG || p->function->is_entry))
			gw_parser_fail(p, p->token.line, "a parameter cannot be in .%s",
				       gw_ptx_space_name(model.space));
		declare(p, gw_parser_take(p, TOKEN_NAME, "a name"), &model, list);
	} while (gw_parser_accept(p, ","));
	gw_parser_expect(p, ")");
}
