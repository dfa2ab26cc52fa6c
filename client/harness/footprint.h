/* footprint.h: what each entry of a module takes of an SM, found without a GPU. */
#ifndef GW_HARNESS_FOOTPRINT_H
#define GW_HARNESS_FOOTPRINT_H

#include "kernels/ptx/ptx.h"
#include "policy/hardware/gpu.h"

struct gw_footprint {
	const char *entry;
	uint32_t registers, shared, barriers;
	uint32_t spill_stores, spill_loads; /* bytes; an estimate knows of none */
};

/* Starts zeroed. Its owner frees the pool. */
struct gw_footprints {
	struct gw_pool pool;
	struct gw_footprint *items;
	uint32_t count;
	bool sorted;
};

/*
 * From `ptxas -v`, which is looked for in $PATH. `architecture` is such as "sm_87". Fails with
 * -ENOENT if there is no ptxas, or with -EINVAL and ptxas's first complaint.
 */
int gw_footprints_assemble(const char *ptx, const char *architecture,
			   struct gw_footprints *footprints, struct gw_error *error);

/* From liveness and the declarations. Returns 0 or -ENOMEM. */
int gw_footprints_estimate(const struct gw_ptx_module *module, const struct gw_gpu_limits *limits,
			   struct gw_footprints *footprints);

/* For those two: a zeroed footprint for that many bytes of `entry`, or NULL if memory ran out. */
struct gw_footprint *gw_footprints_add(struct gw_footprints *footprints, const char *entry,
				       size_t length);

/* Or NULL. Once all have been added. */
const struct gw_footprint *gw_footprints_find(struct gw_footprints *footprints, const char *entry);

/* The threads that .reqntid or .maxntid allows in a block, or 0 for any number. */
uint32_t gw_thread_bound(const struct gw_ptx_function *kernel);

uint32_t gw_blocks_per_sm(const struct gw_gpu_limits *limits, const struct gw_footprint *footprint,
			  uint32_t threads, uint32_t dynamic_shared);

#endif
