/*
 * Renames whatever would hide another name in the printed text.
 *
 * That text has every name of the module ahead of every function, and each function's names ahead
 * of its instructions. So `x` may mean something where it did not, and the rewrite needs `%tid`.
 */
#include "kernels/ptx/parser.h"

static void unhide(struct parser *p, struct scope *module_names, const char **name)
{
	struct token token = { .text = *name, .length = (uint32_t)strlen(*name) };
	if (gw_ptx_is_special(token.text, token.length) || gw_parser_find(p, module_names, token))
		*name = gw_parser_fresh_name(p, *name);
}

static void unhide_variables(struct parser *p, struct scope *module_names,
			     const struct gw_ptx_variables *list)
{
	for (uint32_t i = 0; i < list->count; i++) {
		struct gw_ptx_variable *variable = list->items[i];
		if (variable->space == GW_PTX_REG)
			variable->name = variable->owner->registers[variable->reg].name;
		else
			unhide(p, module_names, &variable->name);
	}
}

static void add_name(struct parser *p, struct scope *module_names, const char **name)
{
	unhide(p, NULL, name);
	gw_parser_intern(p, module_names, *name, strlen(*name));
}

void gw_parser_unhide(struct parser *p)
{
	const struct gw_ptx_module *module = p->module;
	struct scope *names = gw_parser_new_scope(p, &p->local, NULL);
	for (uint32_t i = 0; i < module->function_count; i++)
		add_name(p, names, &module->functions[i]->name);
	for (uint32_t i = 0; i < module->variables.count; i++)
		add_name(p, names, &module->variables.items[i]->name);

	for (uint32_t i = 0; i < module->function_count; i++) {
		struct gw_ptx_function *function = module->functions[i];
		for (uint32_t k = 0; k < function->register_count; k++)
			unhide(p, names, &function->registers[k].name);
		for (uint32_t k = 0; k < function->label_count; k++)
			unhide(p, names, &function->labels[k].name);
		unhide_variables(p, names, &function->returns);
		unhide_variables(p, names, &function->params);
		unhide_variables(p, names, &function->variables);
	}
}
