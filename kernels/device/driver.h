/* driver.h: an open driver, for the files that fill the device table from it. */
#ifndef GW_DEVICE_DRIVER_H
#define GW_DEVICE_DRIVER_H

#include "kernels/device/libcuda.h"

#define DECLARE(name, suffix, version, ...) unsigned (*(name))(__VA_ARGS__);

struct cuda {
	struct gw_device device;
	void *library;
	int gpu;
	struct gw_cu_context *context;
	GW_LIBCUDA_SYMBOLS(DECLARE)
};

static inline struct cuda *driver(struct gw_device *device)
{
	return GW_CONTAINER(device, struct cuda, device);
}

/* linker.c */
int gw_cuda_compile(struct gw_device *device, const char *ptx, void **image, struct gw_error *log);
int gw_cuda_link(struct gw_device *device, const void *cubin, size_t bytes, void **image,
		 struct gw_error *log);

#endif
