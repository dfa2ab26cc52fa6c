/*
 * lines.h: where a line of a module came from.
 *
 * A module's lines count on through its files, so one number is enough to name any of them. The
 * map has a pool of its own, and may be kept after the module is freed.
 */
#ifndef GW_PTX_LINES_H
#define GW_PTX_LINES_H

#include <stdint.h>

#include "policy/base/pool.h"

struct gw_ptx_position {
	const char *file;
	uint32_t line; /* 0 if there is no such position */
};

struct gw_ptx_origin {
	struct gw_ptx_position ptx;    /* its file is NULL if the text had no name */
	struct gw_ptx_position source; /* from .file and .loc; for inlined code, the innermost */
	struct gw_ptx_position caller; /* the outermost, if `source` is in a toolkit's header */
};

struct gw_ptx_file_start {
	uint32_t line;
	const char *name;
};

/* Holds from its line until the next mark. */
struct gw_ptx_mark {
	uint32_t line;
	struct gw_ptx_position source, outermost;
};

struct gw_ptx_lines {
	struct gw_pool pool;
	struct gw_ptx_file_start *files;
	struct gw_ptx_mark *marks;
	uint32_t file_count, mark_count;
};

/* The names in the result last as long as the map. Line 0 has no positions. */
struct gw_ptx_origin gw_ptx_locate(const struct gw_ptx_lines *lines, uint32_t line);

void gw_ptx_lines_free(struct gw_ptx_lines *lines);

#endif
