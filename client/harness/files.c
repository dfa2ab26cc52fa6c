#include "client/harness/files.h"

#include <stdio.h>
#include <stdlib.h>

#include "kernels/ptx/ptx.h"

int gw_read_module_file(const char *path, char **text, size_t *length, struct gw_error *error)
{
	FILE *file = fopen(path, "rbe");
	if (!file)
		return gw_fail_errno(error, "cannot read %s", path);
	/* Only the pages that are read into cost anything. */
	char *bytes = malloc(GW_PTX_MAX_BYTES + 1);
	*length = bytes ? fread(bytes, 1, GW_PTX_MAX_BYTES + 1, file) : 0;
	int result = !bytes || ferror(file) ? gw_fail_errno(error, "cannot read %s", path) : 0;
	fclose(file);
	if (!result && *length > GW_PTX_MAX_BYTES)
		result = gw_fail(error, -EFBIG, "%s is over the limit of %d MiB", path,
				 GW_PTX_MAX_BYTES >> 20);
	if (!result && !(*text = realloc(bytes, *length + 1)))
		result = gw_fail_memory(error);
	if (result)
		free(bytes);
	else
		(*text)[*length] = '\0';
	return result;
}
