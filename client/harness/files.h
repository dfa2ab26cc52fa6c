/* files.h: the files of code that a command line names. */
#ifndef GW_HARNESS_FILES_H
#define GW_HARNESS_FILES_H

#include "kernels/ptx/ptx.h"

/* Starts zeroed. Each text has a NUL after it, and its path for a name. */
struct gw_files {
	struct gw_pool pool;
	struct gw_ptx_text *items;
	uint32_t count;
};

/* Adds a file, which may be a pipe. The path has to last. Fails with a message that names it. */
int gw_files_read(struct gw_files *files, const char *path, struct gw_error *error);
void gw_files_free(struct gw_files *files);

struct gw_file_group {
	struct gw_ptx_text *items;
	uint32_t count;
};

/*
 * A group for each file: itself, then the others that define what the group leaves undefined, as
 * a linker picks from an archive. Of several that would do, the one with the nearest path is
 * taken. The groups last as long as the files. Returns NULL if memory ran out.
 */
struct gw_file_group *gw_files_group(struct gw_files *files);

#endif
