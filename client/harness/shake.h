/*
 * shake.h: a kernel made to run in another of the orders that CUDA allows, without the slicer.
 *
 * If its results change, they depend on that order, whatever giveway does.
 */
#ifndef GW_HARNESS_SHAKE_H
#define GW_HARNESS_SHAKE_H

#include "kernels/ptx/ptx.h"

struct gw_shake {
	uint32_t salt;	   /* picks each warp's delay, and which lanes' writes go first */
	uint32_t delay_ns; /* the longest before a warp starts */
	bool backwards;	   /* the last block first; blocks that wait for earlier ones would hang */
	bool litter;	   /* fresh registers, shared and local memory hold the salt */
};

/* The module with only that kernel, shaken, as PTX to free(); or NULL if memory ran out. */
char *gw_shake(const struct gw_ptx_module *module, const char *kernel, struct gw_shake shake);

/* What makes a difference no sign of a fault. Every function that is not a kernel counts too. */
struct gw_excuses {
	bool may_fuse;	   /* it has a float product that the rewrite may have made an fma */
	const char *clock; /* a register that tells when or where a block runs, or NULL */
};

struct gw_excuses gw_find_excuses(const struct gw_ptx_module *module, const char *kernel);

#endif
