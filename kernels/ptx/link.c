/* Makes one module of the functions and variables of several files, by nvlink's rules. */
#include <stdlib.h>

#include "kernels/ptx/parser.h"

enum strength {
	LOCAL,
	DECLARED,
	WEAK,
	COMMON,
	STRONG
};

struct symbol {
	const char **name;
	enum strength strength;
	uint32_t line, order;
	struct gw_ptx_function *function; /* one of these two */
	struct gw_ptx_variable *variable;
};

/* What takes the place of each, by id; NULL for one that stays. */
struct linker {
	struct parser *p;
	struct gw_ptx_function **functions;
	struct gw_ptx_variable **variables;
};

static enum strength strength(const char *linkage, bool is_defined)
{
	if (!linkage)
		return LOCAL;
	if (!is_defined || strcmp(linkage, ".extern") == 0)
		return DECLARED;
	if (strcmp(linkage, ".weak") == 0)
		return WEAK;
	return strcmp(linkage, ".common") == 0 ? COMMON : STRONG;
}

static int by_name(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	int order = strcmp(*a->name, *b->name);
	if (order)
		return order;
	return a->line != b->line ? (a->line > b->line ? 1 : -1) : (a->order > b->order ? 1 : -1);
}

static noreturn void clash(struct parser *p, const struct symbol *a, const struct symbol *b,
			   const char *how)
{
	char other[GW_ERROR_BYTES];
	gw_parser_describe_line(p, GW_MIN(a->line, b->line), other, sizeof(other));
	gw_parser_fail(p, GW_MAX(a->line, b->line), "'%.160s' %s (%s)", *a->name, how, other);
}

static bool same_parameters(const struct gw_ptx_variables *a, const struct gw_ptx_variables *b)
{
	for (uint32_t i = 0; i < a->count && i < b->count; i++)
		if (a->items[i]->bytes != b->items[i]->bytes ||
		    a->items[i]->space != b->items[i]->space)
			return false;
	return a->count == b->count;
}

static bool same_signature(const struct gw_ptx_function *a, const struct gw_ptx_function *b)
{
	return a->is_entry == b->is_entry && same_parameters(&a->params, &b->params) &&
	       same_parameters(&a->returns, &b->returns);
}

static bool fits(const struct symbol *loser, const struct symbol *winner)
{
	uint64_t bytes = loser->variable->bytes, room = winner->variable->bytes;
	return !bytes || bytes == room || (winner->strength == DECLARED && !room) ||
	       (loser->strength == COMMON && bytes < room);
}

static void merge(struct linker *linker, const struct symbol *loser, const struct symbol *winner)
{
	struct parser *p = linker->p;
	if (loser->strength == STRONG)
		clash(p, loser, winner, "is defined twice");
	if (!loser->function != !winner->function)
		clash(p, loser, winner, "is both a function and a variable");
	if (loser->function) {
		if (!same_signature(loser->function, winner->function))
			clash(p, loser, winner, "has two different signatures");
		linker->functions[loser->function->id] = winner->function;
		return;
	}
	if (loser->variable->space != winner->variable->space)
		clash(p, loser, winner, "is in two different state spaces");
	if (!fits(loser, winner))
		clash(p, loser, winner, "has two different sizes");
	winner->variable->align = GW_MAX(winner->variable->align, loser->variable->align);
	linker->variables[loser->variable->id] = winner->variable;
}

static bool beats(const struct symbol *a, const struct symbol *b)
{
	if (a->strength != b->strength)
		return a->strength > b->strength;
	return a->strength == COMMON && a->variable && b->variable &&
	       a->variable->bytes > b->variable->bytes;
}

/*
 * Of the symbols with one name, the strongest keeps it. If all are local none does, so that
 * whoever asks for the name is not quietly given one file's.
 */
static void resolve(struct linker *linker, const struct symbol *symbols, size_t count)
{
	const struct symbol *winner = symbols;
	for (size_t i = 1; i < count; i++)
		if (beats(&symbols[i], winner))
			winner = &symbols[i];
	for (const struct symbol *symbol = symbols; symbol < symbols + count; symbol++)
		if (count > 1 && symbol->strength == LOCAL)
			*symbol->name = gw_parser_fresh_name(linker->p, *symbol->name);
		else if (symbol != winner)
			merge(linker, symbol, winner);
}

/* An alias's target cannot itself be replaced, so no chain is longer than two. */
static void resolve_aliases(struct linker *linker)
{
	struct parser *p = linker->p;
	for (uint32_t i = 0; i < p->alias_count; i++) {
		struct alias alias = p->aliases[i];
		enum strength target = strength(alias.target->linkage, true);
		if (alias.name->is_defined || !alias.target->is_defined ||
		    (target != LOCAL && target != STRONG) ||
		    !same_signature(alias.name, alias.target))
			gw_parser_fail(p, alias.line,
				       ".alias needs a prototype, and then a function "
				       "like it that this file defines and that is not .weak");
		linker->functions[alias.name->id] = alias.target;
	}
}

static void resolve_all(struct linker *linker)
{
	struct parser *p = linker->p;
	const struct gw_ptx_module *module = p->module;
	uint32_t count = 0;
	struct symbol *symbols = GW_PARSER_NEW(p, &p->lasting, struct symbol,
					       module->function_count + module->variables.count);
	for (uint32_t i = 0; i < module->function_count; i++, count++) {
		struct gw_ptx_function *f = module->functions[i];
		bool is_defined = f->is_defined || linker->functions[i];
		symbols[count] = (struct symbol){ &f->name, strength(f->linkage, is_defined),
						  f->line, count, .function = f };
	}
	for (uint32_t i = 0; i < module->variables.count; i++, count++) {
		struct gw_ptx_variable *v = module->variables.items[i];
		symbols[count] = (struct symbol){ &v->name, strength(v->linkage, true), v->line,
						  count, .variable = v };
	}
	qsort(symbols, count, sizeof(*symbols), by_name);
	for (uint32_t first = 0, end = 0; first < count; first = end) {
		while (end < count && strcmp(*symbols[end].name, *symbols[first].name) == 0)
			end++;
		resolve(linker, &symbols[first], end - first);
	}
}

static void redirect(const struct linker *linker, struct gw_ptx_operand *at, bool is_callee)
{
	for (uint32_t i = 0; i < at->count; i++)
		redirect(linker, &at->items[i], false);
	if (at->kind == GW_PTX_VARIABLE && linker->variables[at->variable->id])
		at->variable = linker->variables[at->variable->id];
	if (at->kind != GW_PTX_FUNCTION)
		return;
	while (linker->functions[at->function->id])
		at->function = linker->functions[at->function->id];
	at->function->address_taken |= !is_callee;
}

static void redirect_values(const struct linker *linker, const struct gw_ptx_variable *variable)
{
	for (uint32_t i = 0; i < variable->value_count; i++) {
		struct gw_ptx_operand *value = &variable->values[i];
		redirect(linker, value, false);
		if (value->kind != GW_PTX_VARIABLE || value->variable->id < variable->id)
			continue;
		if (!value->variable->linkage)
			gw_parser_fail(linker->p, variable->line, "'%s' is initialised with itself",
				       variable->name);
		value->variable->named_early = true;
	}
}

static void redirect_body(const struct linker *linker, const struct gw_ptx_function *function)
{
	for (uint32_t i = 0; i < function->label_count; i++)
		redirect(linker, &function->labels[i].callees, false);
	for (uint32_t i = 0; i < function->length; i++) {
		const struct gw_ptx_instruction *at = &function->body[i];
		for (uint32_t k = 0; k < at->operand_count; k++)
			redirect(linker, &at->operands[k],
				 at->op == GW_OP_CALL && &at->operands[k] == gw_ptx_callee(at));
	}
}

static void redirect_all(const struct linker *linker, const struct gw_ptx_module *module)
{
	for (uint32_t i = 0; i < module->variables.count; i++)
		if (!linker->variables[module->variables.items[i]->id])
			redirect_values(linker, module->variables.items[i]);
	for (uint32_t i = 0; i < module->function_count; i++)
		if (!linker->functions[i])
			redirect_body(linker, module->functions[i]);
}

static void drop_replaced(const struct linker *linker, struct gw_ptx_module *module)
{
	uint32_t kept = 0;
	for (uint32_t i = 0; i < module->function_count; i++)
		if (!linker->functions[i]) {
			module->functions[i]->id = kept;
			module->functions[kept++] = module->functions[i];
		}
	module->function_count = kept;

	struct gw_ptx_variables *list = &module->variables;
	kept = 0;
	for (uint32_t i = 0; i < list->count; i++)
		if (!linker->variables[list->items[i]->id])
			list->items[kept++] = list->items[i];
	list->count = kept;
}

void gw_parser_link(struct parser *p)
{
	struct gw_ptx_module *module = p->module;
	struct linker linker = {
		p,
		GW_PARSER_NEW(p, &p->lasting, struct gw_ptx_function *, module->function_count),
		GW_PARSER_NEW(p, &p->lasting, struct gw_ptx_variable *, module->variable_ids),
	};
	resolve_aliases(&linker);
	resolve_all(&linker);
	redirect_all(&linker, module);
	drop_replaced(&linker, module);
}
