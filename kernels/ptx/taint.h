/*
 * taint.h: what depends, by data or by control, on the results of some instructions.
 *
 * With the instructions that differ from thread to thread as sources, what is left is uniform.
 * Results live in the pool that they are given. Each function returns 0 or -ENOMEM.
 */
#ifndef GW_PTX_TAINT_H
#define GW_PTX_TAINT_H

#include "kernels/ptx/flow.h"

enum gw_ptx_level {
	GW_PTX_CLEAN,
	GW_PTX_LOW_BITS, /* only the five that number a warp's lanes are tainted */
	GW_PTX_TAINTED,
};

struct gw_ptx_taint {
	uint8_t *registers; /* levels */
	bool *blocks;	    /* whether it runs, or how often, depends on a source */
	bool *branches;	    /* for each block: where it goes next does */
};

struct gw_ptx_rule {
	/*
	 * Of an instruction's result or branch, from its operands'. It must never fall as they
	 * rise.
	 */
	enum gw_ptx_level (*level)(const struct gw_ptx_instruction *at,
				   const struct gw_ptx_taint *so_far, const void *data);
	const void *data;
	/*
	 * For each block, or NULL: whoever goes the other way at its branch is no longer counted.
	 */
	const bool *parts;
};

int gw_ptx_taint(struct gw_pool *pool, const struct gw_ptx_flow *flow, struct gw_ptx_rule rule,
		 struct gw_ptx_taint *taint);

/* Whether it reads a register that is not clean. Not for the guard. */
bool gw_ptx_reads_taint(const struct gw_ptx_instruction *at, const struct gw_ptx_taint *taint);

/* constants.c: what is sure of a register wherever it is read. */
struct gw_ptx_known {
	bool written_once, constant;
	bool whole_warps; /* it is a multiple of 32 if %ntid.x is */
	uint64_t value;
};

int gw_ptx_find_constants(struct gw_pool *pool, const struct gw_ptx_function *function,
			  struct gw_ptx_known **registers);
struct gw_ptx_known gw_ptx_known_of(const struct gw_ptx_known *registers,
				    const struct gw_ptx_operand *operand);

/* Whether it works on scalar integers, and wraps round with no saturation. */
bool gw_ptx_is_plain_integer(const struct gw_ptx_instruction *at);

/* Whether a collective's membermask, its last operand, surely names every lane. */
bool gw_ptx_names_all_lanes(const struct gw_ptx_known *registers,
			    const struct gw_ptx_instruction *collective);

/* uniformity.c: what differs among these threads. */
enum gw_ptx_among {
	GW_PTX_BLOCK,
	GW_PTX_WARP,
	GW_PTX_ROW_WARP, /* a warp along x, as all are if the block's x is a multiple of 32 */
};

/* Whether a ld reads a parameter of the kernel, as opposed to one of a call. */
bool gw_ptx_loads_launch_param(const struct gw_ptx_instruction *load);

int gw_ptx_find_divergence(struct gw_pool *pool, const struct gw_ptx_flow *flow,
			   const struct gw_ptx_known *known, enum gw_ptx_among among,
			   const bool *parts, struct gw_ptx_taint *taint);

#endif
