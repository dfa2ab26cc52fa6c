#include "tests/fuzz/targets.h"

#include "kernels/slicer/slicer.h"
#include "tests/kernels/ptx/texts.h"
#include "tests/support/test.h"

struct input {
	struct gw_ptx_text files[4];
	size_t count;
};

static const char *next_file(const char *text, const char *end)
{
	return memmem(text, (size_t)(end - text), "\n.version", strlen("\n.version"));
}

/* The copies have no byte to spare, so that ASan sees an overrun. */
static struct input split(const char *text, size_t length)
{
	struct input input = { 0 };
	const char *end = text + length;
	do {
		const char *version =
			memmem(text, (size_t)(end - text), ".version", strlen(".version"));
		const char *cut = version && input.count + 1 < GW_COUNT(input.files)
					  ? next_file(version, end)
					  : NULL;
		size_t bytes = (size_t)((cut ? cut : end) - text);
		char *copy = malloc(GW_MAX(bytes, 1));
		assert_non_null(copy);
		input.files[input.count++] =
			(struct gw_ptx_text){ "f", memcpy(copy, text, bytes), bytes };
		text += bytes;
	} while (text < end);
	return input;
}

/* Frees the input at once, since no result may point into it. */
static bool accepted(struct input *input, int result, const struct gw_error *error)
{
	for (size_t i = 0; i < input->count; i++)
		free((char *)input->files[i].text);
	if (result) {
		assert_int_equal(result, -EINVAL);
		assert_memory_equal(error->text, "f: line ", strlen("f: line "));
	}
	return !result;
}

static void assert_placed(const struct gw_ptx_lines *lines, uint32_t line)
{
	struct gw_ptx_origin origin = gw_ptx_locate(lines, line);
	assert_in_range(origin.ptx.line, 1, line);
	assert_int_equal(!origin.source.line, !origin.source.file);
}

bool parser_survives(const char *text, size_t length)
{
	struct input input = split(text, length);
	struct gw_ptx_module *module = NULL;
	struct gw_error error;
	if (!accepted(&input, gw_ptx_link(input.files, input.count, &module, &error), &error))
		return false;
	for (uint32_t i = 0; i < module->function_count; i++)
		assert_placed(&module->lines, module->functions[i]->line);
	free(print_twice(module));
	gw_ptx_free(module);
	return true;
}

static void assert_defines(const struct gw_ptx_module *module, const char *entry)
{
	for (uint32_t i = 0; i < module->function_count; i++)
		if (module->functions[i]->is_defined &&
		    strcmp(module->functions[i]->name, entry) == 0)
			return;
	fail_msg("the rewrite has no entry %s", entry);
}

bool slicer_survives(const char *text, size_t length)
{
	struct gw_slice_options options = { .poll_instructions = 16 };
	struct input input = split(text, length);
	struct gw_sliced_module *sliced = NULL;
	struct gw_error error;
	if (!accepted(&input, gw_slice(input.files, input.count, &options, &sliced, &error),
		      &error))
		return false;
	struct gw_ptx_module *rewrite = parse(sliced->ptx);
	for (uint32_t i = 0; i < sliced->kernel_count; i++) {
		const struct gw_sliced_kernel *kernel = &sliced->kernels[i];
		for (enum gw_entry entry = 0; entry < GW_ENTRIES; entry++)
			if (kernel->entries[entry])
				assert_defines(rewrite, kernel->entries[entry]);
		assert_int_equal(kernel->class != GW_SLICED, kernel->reason != NULL);
		if (kernel->reason)
			assert_placed(&sliced->lines, kernel->reason_line);
	}
	gw_ptx_free(rewrite);
	gw_sliced_free(sliced);
	return true;
}

#define BLANKS " \t\n,;[]()"

size_t mutate(char *text, size_t length, struct gw_random *random)
{
	static const char *const separators[] = { NULL, BLANKS, BLANKS, "\n" };
	const char *ends = separators[gw_random_below(random, GW_COUNT(separators))];
	char *to = text + gw_random_below(random, (uint32_t)length), piece[MUTATION_BYTES];
	const char *from = text + gw_random_below(random, (uint32_t)length);
	if (!ends) {
		*to = (char)(gw_random_below(random, 4) ? *from : (char)gw_random_next(random));
		return length;
	}
	while (to > text && !strchr(ends, to[-1]))
		to--;
	while (from > text && !strchr(ends, from[-1]))
		from--;
	size_t old = strcspn(to, ends), new = GW_MIN(strcspn(from, ends), sizeof(piece));
	if (gw_random_below(random, 8) == 0)
		new = 0;
	memcpy(piece, from, new);
	memmove(to + new, to + old, length + 1 - (size_t)(to - text) - old);
	memcpy(to, piece, new);
	return length + new - old;
}
