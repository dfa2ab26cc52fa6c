/* Finds a kernel or a variable by the name that its author gave it. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/runtime/program.h"

void gw_demangle(const char *mangled, char *plain, size_t bytes)
{
	size_t used = 0;
	plain[0] = '\0';
	if (strncmp(mangled, "_Z", 2) != 0)
		return;
	bool nested = mangled[2] == 'N';
	const char *next = mangled + 2 + nested;
	do {
		next += *next == 'L'; /* static */
		if (!isdigit((unsigned char)*next))
			return;
		char *part;
		size_t length = strtoul(next, &part, 10);
		if (strnlen(part, length) < length || used + length + 3 > bytes)
			return;
		used += (size_t)sprintf(plain + used, "%s%.*s", used ? "::" : "", (int)length,
					part);
		next = part + length;
	} while (nested);
}

/*
 * With -rdc, nvcc writes a static `name` as __nv_static_4_hash_name, where 4 is the hash's length.
 */
static const char *without_static_prefix(const char *symbol)
{
	static const char prefix[] = "__nv_static_";
	if (strncmp(symbol, prefix, strlen(prefix)) != 0)
		return symbol;
	char *hash;
	size_t length = strtoul(symbol + strlen(prefix), &hash, 10);
	return length < strlen(hash) && length + 2 < strlen(hash) ? hash + length + 2 : symbol;
}

static bool is_called(const char *symbol, const char *name)
{
	char plain[1024];
	symbol = without_static_prefix(symbol);
	/* The linker's suffix tells apart two files' symbols of the same name. */
	size_t stem = strcspn(symbol, "$"), wanted = strlen(name);
	if (wanted && stem == wanted && memcmp(symbol, name, stem) == 0)
		return true;
	gw_demangle(symbol, plain, sizeof(plain));
	size_t length = strlen(plain);
	return wanted && length >= wanted && strcmp(plain + length - wanted, name) == 0 &&
	       (length == wanted || plain[length - wanted - 1] == ':');
}

struct symbols {
	const char *noun;
	const struct gw_sliced_module *module;
	uint32_t count;
	const char *(*name)(const struct gw_sliced_module *module, uint32_t index);
};

static const char *kernel_name(const struct gw_sliced_module *module, uint32_t index)
{
	return module->kernels[index].name;
}

static const char *variable_name(const struct gw_sliced_module *module, uint32_t index)
{
	return module->variables[index].name;
}

/* Those called `only`, or else all but the compiler's own, such as $str. */
static void list(const struct symbols *symbols, const char *only, struct gw_error *error)
{
	bool any = false;
	for (uint32_t i = 0; i < symbols->count; i++) {
		const char *symbol = symbols->name(symbols->module, i);
		if (only ? !is_called(symbol, only) : symbol[0] == '$')
			continue;
		gw_error_set(error, "%s%s%s", error->text, any ? ", " : " ", symbol);
		any = true;
	}
	if (!any)
		gw_error_set(error, "%s none", error->text);
}

static int find(const struct symbols *symbols, const char *name, uint32_t *index,
		struct gw_error *error)
{
	uint32_t matches = 0;
	for (uint32_t i = 0; i < symbols->count; i++) {
		const char *symbol = symbols->name(symbols->module, i);
		bool exact = strcmp(symbol, name) == 0;
		if (!exact && !is_called(symbol, name))
			continue;
		*index = i;
		if (exact)
			return 0;
		matches++;
	}
	if (matches == 1)
		return 0;
	if (matches)
		gw_error_set(error, "%u %ss are called '%.200s'; name one of", matches,
			     symbols->noun, name);
	else
		gw_error_set(error, "there is no %s '%.200s'; the module has", symbols->noun, name);
	list(symbols, matches ? name : NULL, error);
	return matches ? -ENOTUNIQ : -ENOENT;
}

int gw_program_find(const struct gw_program *program, const char *name,
		    const struct gw_loaded_kernel **kernel, struct gw_error *error)
{
	const struct gw_sliced_module *sliced = program->sliced;
	struct symbols kernels = { "kernel", sliced, sliced->kernel_count, kernel_name };
	uint32_t index = 0;
	int result = find(&kernels, name, &index, error);
	if (result)
		return result;
	*kernel = &program->kernels[index];
	if ((*kernel)->refusal)
		return gw_fail(error, -ENOTSUP, "%s cannot run kernel '%.200s': %s",
			       program->device->name, name, (*kernel)->refusal);
	return 0;
}

int gw_program_find_variable(const struct gw_program *program, const char *name,
			     const struct gw_loaded_variable **variable, struct gw_error *error)
{
	const struct gw_sliced_module *sliced = program->sliced;
	struct symbols variables = { "variable", sliced, sliced->variable_count, variable_name };
	uint32_t index = 0;
	int result = find(&variables, name, &index, error);
	if (result)
		return result;
	*variable = &program->variables[index];
	if (!(*variable)->address)
		return gw_fail(error, -ENOENT,
			       "the driver has dropped variable '%.200s', as it may if no kernel "
			       "uses it",
			       name);
	return 0;
}
