/* files.h: the modules that a command line names. */
#ifndef GW_HARNESS_FILES_H
#define GW_HARNESS_FILES_H

#include "policy/base/error.h"

/* The contents and a NUL, to free(). It may be a pipe. Fails with a message that names the path. */
int gw_read_module_file(const char *path, char **text, size_t *length, struct gw_error *error);

#endif
