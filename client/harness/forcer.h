/*
 * forcer.h: runs launches with no scheduler, and orders their workers out at seeded points.
 *
 * Time is in ticks: warp instructions on a stepped softgpu, where a seed gives the same run each
 * time, and GW_FORCER_TICK_NS on a GPU. The first failure stays in `result`, and from then on
 * nothing is busy, so a caller may check once, at its end.
 */
#ifndef GW_HARNESS_FORCER_H
#define GW_HARNESS_FORCER_H

#include "kernels/runtime/runtime.h"
#include "policy/base/random.h"

enum {
	GW_FORCER_LANES = 3,
	GW_FORCER_TICK_NS = 20
};

struct gw_forcer_options {
	struct gw_device *device;
	const struct gw_gpu *gpu;
	bool stepped;
	uint64_t seed;
	uint64_t context_bytes;
};

struct gw_forcer {
	struct gw_forcer_options options;
	struct gw_runtime *runtime;
	struct gw_run *run;
	struct gw_random random;

	struct {
		uint32_t workers; /* 0 when free */
		bool left[GW_MAX_SMS * GW_MAX_BLOCKS_PER_SM];
	} lanes[GW_FORCER_LANES];
	uint32_t live;
	uint64_t sightings, evicted[GW_TECHNIQUES];

	uint64_t give_up_at; /* if not 0, a wave that is busy past this tick fails with -ETIME */
	int result;
	struct gw_error error;
};

/* Both BLOCK. Closing accepts one that failed to open. */
int gw_forcer_open(struct gw_forcer *forcer, struct gw_forcer_options options);
void gw_forcer_close(struct gw_forcer *forcer);

uint64_t gw_forcer_now(const struct gw_forcer *forcer);
bool gw_forcer_is_busy(const struct gw_forcer *forcer);
bool gw_forcer_has_lane(const struct gw_forcer *forcer);

/* Lets the device run for about this long, then takes its reports. */
void gw_forcer_advance(struct gw_forcer *forcer, uint64_t ticks);

/* Until every lane is free, but for no more than about `ticks`. Returns whether they are. */
bool gw_forcer_wait(struct gw_forcer *forcer, uint64_t ticks);

/* Workers for the run that has begun. Needs a free lane. */
void gw_forcer_wave(struct gw_forcer *forcer, uint32_t workers);

void gw_forcer_order_all(struct gw_forcer *forcer, enum gw_order order);

/* A third of the workers. GW_TECHNIQUES mixes all three, and raises orders already given. */
void gw_forcer_order_some(struct gw_forcer *forcer, enum gw_technique technique);

/* How many blocks of that entry the device holds. */
uint32_t gw_forcer_holds(const struct gw_gpu *gpu, const struct gw_launch *launch,
			 enum gw_entry entry);

/* The whole launch, unsliced. Returns how many ticks it took. */
uint64_t gw_forcer_direct(struct gw_forcer *forcer, const struct gw_launch *launch);

/*
 * harass.c: the whole launch in workers, which are evicted by every technique that it allows, at
 * times spread over all of it. `span` is the ticks that it takes unsliced. Adds to `preempted` the
 * evictions that left work to do later. Returns `result`, which is -ETIME if it seems to hang.
 */
int gw_forcer_harass(struct gw_forcer *forcer, const struct gw_launch *launch, uint64_t span,
		     uint64_t preempted[GW_TECHNIQUES]);

#endif
