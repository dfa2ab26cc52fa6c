/* linker.c: the device table's compile() and link(), through the driver's linker. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/device/driver.h"

static int copy_image(const void *cubin, size_t bytes, void **image)
{
	*image = malloc(bytes);
	if (!*image)
		return GW_CU_OUT_OF_MEMORY;
	memcpy(*image, cubin, bytes);
	return GW_CU_SUCCESS;
}

static int run_linker(struct gw_device *device, unsigned kind, const void *input, size_t bytes,
		      void **image, struct gw_error *log)
{
	struct cuda *cuda = driver(device);
	char lines[4096] = "";
	unsigned options[] = { GW_CU_JIT_ERROR_LOG_BUFFER, GW_CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES };
	void *values[] = { lines, (void *)(sizeof(lines) - 1) };
	struct gw_cu_link *link;

	int result = cuda->cuLinkCreate(GW_COUNT(options), options, values, &link);
	if (result == GW_CU_SUCCESS) {
		void *cubin;
		result = cuda->cuLinkAddData(link, kind, (void *)input, bytes, "module", 0, NULL,
					     NULL);
		if (result == GW_CU_SUCCESS)
			result = cuda->cuLinkComplete(link, &cubin, &bytes);
		/* The cubin belongs to the link, and dies with it. */
		if (result == GW_CU_SUCCESS)
			result = copy_image(cubin, bytes, image);
		cuda->cuLinkDestroy(link);
	}
	if (result == GW_CU_SUCCESS)
		return result;

	GW_CALL(device, describe, result, log);
	char *rest = NULL;
	for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		gw_error_set(log, "%s; %s", log->text, line);
	return result;
}

int gw_cuda_compile(struct gw_device *device, const char *ptx, void **image, struct gw_error *log)
{
	return run_linker(device, GW_CU_JIT_INPUT_PTX, ptx, strlen(ptx) + 1, image, log);
}

int gw_cuda_link(struct gw_device *device, const void *cubin, size_t bytes, void **image,
		 struct gw_error *log)
{
	Elf64_Ehdr header = { 0 };
	memcpy(&header, cubin, GW_MIN(bytes, sizeof(header)));
	if (header.e_type == ET_REL)
		return run_linker(device, GW_CU_JIT_INPUT_CUBIN, cubin, bytes, image, log);
	int result = copy_image(cubin, bytes, image);
	if (result != GW_CU_SUCCESS)
		GW_CALL(device, describe, result, log);
	return result;
}
