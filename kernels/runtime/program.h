/*
 * program.h: a client's PTX, rewritten and loaded.
 *
 * Compiling is slow but may run beside kernels; loading and unloading need an empty GPU. Use a
 * program from one thread at a time.
 */
#ifndef GW_RUNTIME_PROGRAM_H
#define GW_RUNTIME_PROGRAM_H

#include "kernels/device/device.h"
#include "kernels/slicer/slicer.h"
#include "policy/hardware/gpu.h"

struct gw_loaded_entry {
	struct gw_cu_function *function; /* NULL if the kernel has no such entry */
	uint32_t registers, static_shared, max_threads;
};

struct gw_loaded_kernel {
	const struct gw_program *program;
	const struct gw_sliced_kernel *sliced;
	struct gw_loaded_entry entries[GW_ENTRIES];
	const char *refusal; /* why the device will not run it, or NULL */
};

struct gw_program {
	struct gw_device *device;
	const struct gw_gpu *gpu;
	struct gw_sliced_module *sliced;
	bool rewritten;
	void *image;
	struct gw_cu_module *module;
	struct gw_loaded_kernel *kernels;
};

struct gw_slice_options gw_slice_options_for(const struct gw_gpu *gpu);

/*
 * `ptx` has a NUL after its `length` bytes. Fails with -EINVAL and the line of bad PTX. If the
 * device takes the PTX but not our rewrite of it, every kernel is opaque, with that reason.
 */
int gw_program_compile(struct gw_device *device, const struct gw_gpu *gpu, const char *ptx,
		       size_t length, struct gw_program **program, struct gw_error *error);

/* BLOCKS. */
int gw_program_load(struct gw_program *program, struct gw_error *error);

/* BLOCKS if it was loaded. Accepts NULL. */
void gw_program_free(struct gw_program *program);

/*
 * By its mangled name, or by its plain name, with or without namespaces, if only one has that.
 * Fails with -ENOENT, -ENOTUNIQ, or -ENOTSUP if the device will not run it.
 */
int gw_program_find(const struct gw_program *program, const char *name,
		    const struct gw_loaded_kernel **kernel, struct gw_error *error);

/* "ns::kernel" from the Itanium ABI's _ZN2ns6kernelE..., "kernel" from _Z6kernel..., or "". */
void gw_demangle(const char *mangled, char *plain, size_t bytes);

/* Turns the lines of rewritten PTX in a device's message into those of the client's own. */
void gw_program_trace_lines(const struct gw_program *program, struct gw_error *message);

#endif
