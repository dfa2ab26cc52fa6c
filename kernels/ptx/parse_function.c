/* Functions' signatures, prototypes and aliases. */
#include "kernels/ptx/parser.h"

static const char *const linkages[] = { ".visible", ".extern", ".weak", ".common" };

static const char *linkage_here(const struct parser *p)
{
	for (size_t i = 0; i < GW_COUNT(linkages); i++)
		if (gw_parser_at(p, linkages[i]))
			return linkages[i];
	return NULL;
}

const char *gw_parser_linkage(struct parser *p)
{
	const char *linkage = linkage_here(p);
	if (linkage)
		gw_parser_advance(p);
	return linkage;
}

const char *gw_parser_directive(struct parser *p)
{
	struct token first = p->token;
	while (!gw_parser_at(p, ";") && p->token.kind != TOKEN_END)
		gw_parser_advance(p);
	const char *text = gw_parser_keep_since(p, first);
	gw_parser_expect(p, ";");
	return text;
}

/* Any directive is kept, so that a later ISA's are too; but a prototype may lack its ';'. */
static bool at_tuning(const struct parser *p)
{
	static const char *const others[] = { ".func", ".entry", ".alias", ".file", ".section" };
	for (size_t i = 0; i < GW_COUNT(others); i++)
		if (gw_parser_at(p, others[i]))
			return false;
	return p->token.kind == TOKEN_DOTTED && !linkage_here(p) && !gw_parser_at_declaration(p);
}

static void tunings(struct parser *p, struct gw_ptx_function *function)
{
	while (at_tuning(p)) {
		if (gw_parser_at(p, ".pragma")) {
			const char *pragma = gw_parser_directive(p);
			*GW_PARSER_APPEND(p, function->pragmas.items, function->pragmas.count) =
				pragma;
			continue;
		}
		struct gw_ptx_tuning tuning = { .name = gw_parser_keep(p, p->token) };
		gw_parser_advance(p);
		if (p->token.kind == TOKEN_NUMBER)
			do
				tuning.values[tuning.count++] = gw_parser_count(p);
			while (tuning.count < GW_COUNT(tuning.values) && gw_parser_accept(p, ","));
		*GW_PARSER_APPEND(p, function->tunings, function->tuning_count) = tuning;
	}
}

static struct token signature(struct parser *p, struct gw_ptx_function *function)
{
	function->is_entry = gw_parser_at(p, ".entry");
	gw_parser_advance(p);
	if (gw_parser_accept(p, ".attribute"))
		function->attributes = gw_parser_attribute(p);
	if (!function->is_entry)
		gw_parser_parameters(p, &function->returns);
	struct token name = gw_parser_take(p, TOKEN_NAME, "a function's name");
	function->name = gw_parser_keep(p, name);
	function->line = name.line;
	gw_parser_parameters(p, &function->params);
	tunings(p, function);
	return name;
}

static void adopt(struct gw_ptx_function *function, const struct gw_ptx_variables *list)
{
	for (uint32_t i = 0; i < list->count; i++)
		list->items[i]->owner = function;
}

/* A prototype and the definition after it are one function, since calls already point at it. */
static struct gw_ptx_function *declare(struct parser *p, struct token name,
				       struct gw_ptx_function *draft, bool has_body)
{
	struct gw_ptx_module *module = p->module;
	struct binding *binding = gw_parser_find(p, p->file_scope, name);
	if (!binding || binding->kind != BOUND_FUNCTION ||
	    (has_body && binding->function->is_defined)) {
		p->scope = p->file_scope;
		gw_parser_bind(p, name, BOUND_FUNCTION)->function = draft;
		draft->id = module->function_count;
		return *GW_PARSER_APPEND(p, module->functions, module->function_count) = draft;
	}
	struct gw_ptx_function *function = binding->function;
	if (function->is_entry != draft->is_entry)
		gw_parser_fail(p, name.line, "'%.*s' is both a kernel and a .func", QUOTE(name));
	if (has_body) {
		draft->id = function->id;
		*function = *draft;
		adopt(function, &function->returns);
		adopt(function, &function->params);
	}
	return function;
}

/* A prototype may also stand in a body, as inline assembly puts it; it counts for the file. */
void gw_parser_function(struct parser *p, const char *linkage)
{
	struct gw_ptx_function *outer = p->function;
	struct scope *outside = p->scope,
		     *inside = gw_parser_new_scope(p, &p->local, p->file_scope);
	struct gw_ptx_function *draft =
		GW_PARSER_NEW(p, &p->module->pool, struct gw_ptx_function, 1);
	draft->linkage = linkage;
	p->function = draft;
	p->scope = inside;
	struct token name = signature(p, draft);
	bool has_body = !outer && gw_parser_at(p, "{");
	p->function = declare(p, name, draft, has_body);
	p->scope = inside;
	if (has_body)
		gw_parser_body(p);
	else if (!gw_parser_accept(p, ";") &&
		 (!draft->tuning_count || p->token.kind != TOKEN_DOTTED))
		gw_parser_missing(p, outer ? ";" : "{");
	p->function = outer;
	p->scope = outside;
	if (!outer)
		gw_parser_drop_locals(p);
}

static struct gw_ptx_function *device_function(struct parser *p)
{
	struct token name = gw_parser_take(p, TOKEN_NAME, "a function's name");
	struct gw_ptx_operand operand = gw_parser_name(p, name);
	if (operand.kind != GW_PTX_FUNCTION || operand.function->is_entry)
		gw_parser_fail(p, name.line, "'%.*s' is not a .func", QUOTE(name));
	return operand.function;
}

void gw_parser_alias(struct parser *p)
{
	struct alias alias = { .line = p->previous.line };
	alias.name = device_function(p);
	gw_parser_expect(p, ",");
	alias.target = device_function(p);
	gw_parser_expect(p, ";");
	*GW_PARSER_APPEND_IN(p, &p->lasting, p->aliases, p->alias_count) = alias;
}
