/* files.h: a module from a client's files, whatever their kind, with no device. */
#ifndef GW_RUNTIME_FILES_H
#define GW_RUNTIME_FILES_H

#include "kernels/slicer/slicer.h"

/* Whether the files are one cubin or fatbin (1), or all PTX (0). -EINVAL for any other mix. */
int gw_files_are_image(const struct gw_ptx_text *files, size_t count, struct gw_error *error);

/*
 * gw_slice(), which also takes one cubin or fatbin. Its kernels are opaque, with a reason but no
 * line, and the module's `ptx` is NULL if there is machine code.
 */
int gw_slice_files(const struct gw_ptx_text *files, size_t count,
		   const struct gw_slice_options *options, struct gw_sliced_module **module,
		   struct gw_error *error);

/* Puts the file's name, if it has one, before a failure's text. Returns `result`. */
int gw_blame_file(const struct gw_ptx_text *file, int result, struct gw_error *error);

#endif
