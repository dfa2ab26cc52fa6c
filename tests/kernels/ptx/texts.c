#include "tests/kernels/ptx/texts.h"

#include "kernels/ptx/print.h"
#include "tests/support/test.h"

struct gw_ptx_module *parse(const char *text)
{
	struct gw_ptx_module *module = NULL;
	struct gw_error error;
	assert_ok(gw_ptx_parse(text, strlen(text), &module, &error), &error);
	assert_non_null(module);
	return module;
}

static size_t note_bytes(const char *text)
{
	size_t bytes = strlen(GW_PTX_LINE_NOTE);
	if (text[0] != ' ' || text[1] != '/' || strncmp(text, GW_PTX_LINE_NOTE, bytes) != 0)
		return 0;
	bytes += strspn(text + bytes, "0123456789");
	return text[bytes] == '\n' ? bytes : 0;
}

char *print(const struct gw_ptx_module *module)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	assert_non_null(out);
	gw_ptx_print_module(out, module);
	assert_int_equal(fclose(out), 0);
	char *to = text;
	for (const char *from = text; *from; *to++ = *from++)
		from += note_bytes(from);
	*to = '\0';
	return text;
}

/* Registers are listed as they are met, which for those that the parser adds is out of turn. */
static void blank_registers(char *text)
{
	for (char *line = text; *line;) {
		size_t length = (size_t)(strchrnul(line + 1, '\n') - line);
		if (strncmp(line, "\n\t.reg ", strlen("\n\t.reg ")) == 0 && line[length - 1] == ';')
			memset(line, ' ', length);
		line += length;
	}
}

char *print_twice(const struct gw_ptx_module *module)
{
	char *once = print(module);
	struct gw_ptx_module *again = parse(once);
	char *twice = print(again), *copy = strdup(once);
	assert_non_null(copy);
	blank_registers(copy);
	blank_registers(twice);
	assert_string_equal(copy, twice);
	free(copy);
	gw_ptx_free(again);
	free(twice);
	return once;
}

struct analysed analyse(const char *text)
{
	struct analysed made = { .module = parse(text) };
	made.function = made.module->functions[made.module->function_count - 1];
	assert_int_equal(gw_ptx_flow_build(&made.module->pool, made.function, &made.flow), 0);
	return made;
}

uint32_t block_at(const struct analysed *analysed, const char *label)
{
	const struct gw_ptx_function *function = analysed->function;
	for (uint32_t i = 0; i < function->label_count; i++)
		if (strcmp(function->labels[i].name, label) == 0)
			return analysed->flow.block_of[function->labels[i].position];
	fail_msg("no label %s", label);
	return 0;
}

uint32_t register_named(const struct gw_ptx_function *function, const char *name)
{
	for (uint32_t i = 0; i < function->register_count; i++)
		if (strcmp(function->registers[i].name, name) == 0)
			return i;
	fail_msg("no register %s", name);
	return 0;
}
