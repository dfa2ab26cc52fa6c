/* Finds a kernel by the name that its author gave it. */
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

static bool is_called(const char *mangled, const char *name)
{
	char plain[1024];
	gw_demangle(mangled, plain, sizeof(plain));
	size_t length = strlen(plain), wanted = strlen(name);
	return wanted && length >= wanted && strcmp(plain + length - wanted, name) == 0 &&
	       (length == wanted || plain[length - wanted - 1] == ':');
}

static int list_kernels(const struct gw_sliced_module *sliced, const char *only, int code,
			struct gw_error *error)
{
	const char *separator = " ";
	for (uint32_t i = 0; i < sliced->kernel_count; i++) {
		if (only && !is_called(sliced->kernels[i].name, only))
			continue;
		gw_error_set(error, "%s%s%s", error->text, separator, sliced->kernels[i].name);
		separator = ", ";
	}
	return code;
}

int gw_program_find(const struct gw_program *program, const char *name,
		    const struct gw_loaded_kernel **kernel, struct gw_error *error)
{
	const struct gw_sliced_module *sliced = program->sliced;
	uint32_t matches = 0;
	for (uint32_t i = 0; i < sliced->kernel_count; i++) {
		bool exact = strcmp(sliced->kernels[i].name, name) == 0;
		if (!exact && !is_called(sliced->kernels[i].name, name))
			continue;
		*kernel = &program->kernels[i];
		matches = exact ? 1 : matches + 1;
		if (exact)
			break;
	}
	if (!matches) {
		gw_error_set(error, "there is no kernel '%.200s'; the module has%s", name,
			     sliced->kernel_count ? "" : " none");
		return list_kernels(sliced, NULL, -ENOENT, error);
	}
	if (matches > 1) {
		gw_error_set(error, "%u kernels are called '%.200s'; name one of", matches, name);
		return list_kernels(sliced, name, -ENOTUNIQ, error);
	}
	if ((*kernel)->refusal)
		return gw_fail(error, -ENOTSUP, "%s cannot run kernel '%.200s': %s",
			       program->device->name, name, (*kernel)->refusal);
	return 0;
}
