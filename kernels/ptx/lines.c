#include "kernels/ptx/lines.h"

#include <fnmatch.h>
#include <stdbool.h>

#include "policy/base/util.h"

/* The last of some records, sorted by the line that each starts with, that is not after `line`. */
static const void *covering(const void *records, uint32_t count, size_t size, uint32_t line)
{
	const char *found = NULL;
	for (uint32_t low = 0, high = count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		const void *record = (const char *)records + middle * size;
		if (*(const uint32_t *)record <= line) {
			found = record;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found;
}

static bool in_toolkit(const char *path)
{
	static const char *const patterns[] = {
		"*/bin/../*include/*", /* nvcc finds its headers from its own folder */
		"*/targets/*/include/*", "/usr/local/cuda*", "/usr/include/*", "*/lib/clang/*",
	};
	for (size_t i = 0; i < GW_COUNT(patterns); i++)
		if (fnmatch(patterns[i], path, 0) == 0)
			return true;
	return false;
}

struct gw_ptx_origin gw_ptx_locate(const struct gw_ptx_lines *lines, uint32_t line)
{
	struct gw_ptx_origin origin = { 0 };
	const struct gw_ptx_file_start *file =
		covering(lines->files, lines->file_count, sizeof(*file), line);
	const struct gw_ptx_mark *mark =
		covering(lines->marks, lines->mark_count, sizeof(*mark), line);
	if (file)
		origin.ptx = (struct gw_ptx_position){ file->name, line - file->line + 1 };
	if (mark && mark->source.line) {
		origin.source = mark->source;
		if (in_toolkit(mark->source.file))
			origin.caller = mark->outermost;
	}
	return origin;
}

void gw_ptx_lines_free(struct gw_ptx_lines *lines)
{
	gw_pool_free(&lines->pool);
	*lines = (struct gw_ptx_lines){ 0 };
}
