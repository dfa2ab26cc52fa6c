/* Declarations, functions and the module as a whole. */
#include "kernels/ptx/print.h"
#include "kernels/ptx/put.h"

static void print_type(FILE *out, enum gw_ptx_type type, uint32_t vector)
{
	if (vector > 1)
		gw_put_number(out, " .v", vector);
	gw_put_after(out, " .", gw_ptx_type_info(type)->name);
}

static void print_linkage(FILE *out, const char *linkage)
{
	if (linkage) {
		gw_put(out, linkage);
		gw_put(out, " ");
	}
}

static void print_declaration(FILE *out, const struct gw_ptx_variable *variable,
			      const char *linkage)
{
	uint32_t element = gw_ptx_type_info(variable->type)->bytes * variable->vector;
	bool is_param = variable->space == GW_PTX_PARAM;
	print_linkage(out, linkage);
	gw_put_after(out, ".", gw_ptx_space_name(variable->space));
	gw_put_after(out, " ", is_param ? NULL : variable->attributes);
	if (variable->align != element || variable->is_array)
		gw_put_number(out, " .align ", variable->align);
	print_type(out, variable->type, variable->vector);
	gw_put_after(out, " ", is_param ? variable->attributes : NULL);
	gw_put_after(out, " ", variable->name);
	if (!variable->is_array)
		return;
	gw_put(out, "[");
	if (variable->bytes)
		gw_put_number(out, "", (int64_t)(variable->bytes / element));
	gw_put(out, "]");
}

static void print_values(FILE *out, const struct gw_ptx_variable *variable)
{
	uint32_t vector = variable->vector;
	gw_put(out, variable->is_array ? " = {" : " = ");
	for (uint32_t i = 0; i < variable->value_count; i++) {
		gw_put(out, i ? ", " : "");
		gw_put(out, vector > 1 && i % vector == 0 ? "{" : "");
		gw_ptx_print_operand(out, NULL, &variable->values[i]);
		gw_put(out, vector > 1 && i % vector == vector - 1 ? "}" : "");
	}
	gw_put(out, variable->is_array ? "}" : "");
}

static void print_note(FILE *out, uint32_t line)
{
	gw_put_number(out, GW_PTX_LINE_NOTE, line);
}

static void print_variables(FILE *out, const struct gw_ptx_variables *list, const char *indent)
{
	for (uint32_t i = 0; i < list->count; i++) {
		const struct gw_ptx_variable *variable = list->items[i];
		gw_put(out, indent);
		print_declaration(out, variable, variable->linkage);
		gw_put_after(out, " = ", variable->fields);
		if (variable->value_count)
			print_values(out, variable);
		gw_put(out, ";");
		print_note(out, variable->line);
		gw_put(out, "\n");
	}
}

static void print_parameters(FILE *out, const struct gw_ptx_variables *list, const char *before)
{
	for (uint32_t i = 0; i < list->count; i++) {
		gw_put_after(out, i ? "," : "", before);
		print_declaration(out, list->items[i], NULL);
	}
}

static void print_signature(FILE *out, const struct gw_ptx_function *function, const char *suffix,
			    const char *extra)
{
	print_linkage(out, function->linkage);
	gw_put(out, function->is_entry ? ".entry" : ".func");
	gw_put_after(out, " ", function->attributes);
	if (function->returns.count) {
		gw_put(out, " (");
		print_parameters(out, &function->returns, "");
		gw_put(out, ")");
	}
	fprintf(out, " %s%s(", function->name, suffix);
	print_note(out, function->line);
	print_parameters(out, &function->params, "\n\t");
	gw_put_after(out, function->params.count ? ",\n\t" : "\n\t", extra);
	gw_put(out, function->params.count || extra ? ")" : "\n)");
}

static void print_tunings(FILE *out, const struct gw_ptx_function *function)
{
	for (uint32_t i = 0; i < function->tuning_count; i++) {
		const struct gw_ptx_tuning *tuning = &function->tunings[i];
		gw_put_after(out, "\n", tuning->name);
		for (uint32_t k = 0; k < tuning->count; k++)
			gw_put_number(out, k ? ", " : " ", tuning->values[k]);
	}
}

static void print_pragmas(FILE *out, const struct gw_ptx_pragmas *pragmas)
{
	for (uint32_t i = 0; i < pragmas->count; i++)
		fprintf(out, "%s;\n", pragmas->items[i]);
}

/* Parameters in .reg are bound before any other register, so they are the first ones. */
static uint32_t count_register_params(const struct gw_ptx_variables *list)
{
	uint32_t count = 0;
	for (uint32_t i = 0; i < list->count; i++)
		count += list->items[i]->space == GW_PTX_REG;
	return count;
}

void gw_ptx_print_opening(FILE *out, const struct gw_ptx_function *function, const char *suffix,
			  const char *extra)
{
	gw_put(out, "\n");
	print_signature(out, function, suffix, extra);
	print_tunings(out, function);
	gw_put(out, "\n");
	print_pragmas(out, &function->pragmas);
	gw_put(out, "{\n");
	print_variables(out, &function->variables, "\t");
	uint32_t first = count_register_params(&function->returns) +
			 count_register_params(&function->params);
	for (uint32_t i = first; i < function->register_count; i++) {
		gw_put(out, "\t.reg");
		print_type(out, function->registers[i].type, function->registers[i].vector);
		gw_put_after(out, " ", function->registers[i].name);
		gw_put(out, ";\n");
	}
}

void gw_ptx_print_function(FILE *out, const struct gw_ptx_function *function)
{
	gw_ptx_print_opening(out, function, "", NULL);
	for (uint32_t i = 0; i < function->length; i++)
		gw_ptx_print_instruction(out, function, &function->body[i]);
	gw_put(out, "}\n");
}

static bool needs_prototype(const struct gw_ptx_function *function)
{
	return !function->is_entry || !function->is_defined || function->address_taken;
}

static void print_prototype(FILE *out, const struct gw_ptx_function *function)
{
	print_signature(out, function, "", NULL);
	/* A .func's have to match its definition's, and a kernel's are refused here. */
	if (!function->is_entry)
		print_tunings(out, function);
	gw_put(out, ";\n");
}

void gw_ptx_print_preamble(FILE *out, const struct gw_ptx_module *module)
{
	fprintf(out, ".version %u.%u\n.target %s", module->version / 10, module->version % 10,
		module->target);
	gw_put_after(out, ", ", module->texmode);
	gw_put(out, "\n.address_size 64\n\n");
	print_pragmas(out, &module->pragmas);
	for (uint32_t i = 0; i < module->function_count; i++)
		if (needs_prototype(module->functions[i]))
			print_prototype(out, module->functions[i]);
	for (uint32_t i = 0; i < module->variables.count; i++)
		if (module->variables.items[i]->named_early) {
			print_declaration(out, module->variables.items[i], ".extern");
			gw_put(out, ";\n");
		}
	print_variables(out, &module->variables, "");
}

static void print_definitions(FILE *out, const struct gw_ptx_module *module, bool with_prototypes)
{
	for (uint32_t i = 0; i < module->function_count; i++) {
		const struct gw_ptx_function *function = module->functions[i];
		if (function->is_defined && needs_prototype(function) == with_prototypes)
			gw_ptx_print_function(out, function);
	}
}

/* In the order in which a reader meets the functions, so that printing that gives this again. */
void gw_ptx_print_module(FILE *out, const struct gw_ptx_module *module)
{
	gw_ptx_print_preamble(out, module);
	print_definitions(out, module, true);
	print_definitions(out, module, false);
}
