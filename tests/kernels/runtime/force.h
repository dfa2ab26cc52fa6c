/* force.h: the harness's forcer, on a device of its own, failing the test if it fails. */
#ifndef GW_TESTS_FORCE_H
#define GW_TESTS_FORCE_H

#include "client/harness/forcer.h"
#include "tests/support/device.h"
#include "tests/support/test.h"

/* A stepped softgpu, so that a seed gives the same run each time; or the GPU, for gpu-check. */
struct force {
	struct gw_device *device;
	struct gw_gpu gpu;
	struct gw_cu_stream *stream; /* for the test's own copies */
	struct gw_random random;

	struct gw_forcer forcer;
	struct gw_run *run; /* these two are the forcer's */
	uint64_t *evicted;
};

/* Workers poll about every `poll_instructions`. */
struct force *force_open(uint64_t seed, uint32_t poll_instructions);
void force_close(struct force *force);

struct gw_program *force_load(struct force *force, const char *ptx);
struct gw_launch force_prepare(const struct gw_program *program, const char *kernel,
			       struct gw_shape shape, void **args);

/* Lets the device run for up to about this many warp instructions, then takes its reports. */
void force_advance(struct force *force, uint32_t instructions);
void force_wave(struct force *force, uint32_t workers);
void force_order_all(struct force *force, enum gw_order order);
void force_wait(struct force *force); /* until every lane is free */

/* Returns how many ticks it took. */
uint64_t force_direct(struct force *force, const struct gw_launch *launch);

/* The whole launch. GW_TECHNIQUES mixes all three, and raises orders that were already given. */
void force_sliced(struct force *force, const struct gw_launch *launch, enum gw_technique technique);

/* The same, with orders spread over a launch that takes `span` ticks unsliced. See forcer.h. */
void force_harass(struct force *force, const struct gw_launch *launch, uint64_t span,
		  uint64_t preempted[GW_TECHNIQUES]);

#endif
