/*
 * flow.h: a function's control flow, and the analyses over it.
 *
 * Results live in the pool that they are given. Each function returns 0 or -ENOMEM.
 */
#ifndef GW_PTX_FLOW_H
#define GW_PTX_FLOW_H

#include "kernels/ptx/ptx.h"

struct gw_ptx_indices {
	uint32_t *items;
	uint32_t count;
};

struct gw_ptx_block {
	uint32_t first, end; /* instructions */
	struct gw_ptx_indices successors, predecessors;
	bool reachable;
	uint32_t dominator;	 /* immediate; GW_PTX_NONE for the entry and the unreachable */
	uint32_t post_dominator; /* immediate; the exit for a block that cannot reach it */
	uint32_t loop;		 /* innermost, or GW_PTX_NONE */
	uint32_t place,
		subtree; /* in a preorder of the dominator tree, and how many it dominates */
};

/* A cycle, by the block where a depth-first walk first enters it. */
struct gw_ptx_loop {
	uint32_t header;
	uint32_t parent; /* or GW_PTX_NONE; always after its children in the list */
	uint32_t latch;	 /* the block that jumps back, or GW_PTX_NONE if there are several */
	bool natural;	 /* entered only through its header */
	bool innermost;
};

/*
 * Blocks are in the order of the text. The first is empty, so that the entry is never a loop's
 * header, and so is the last, to which every ret and exit leads. A barrier starts a block. A trap
 * leads nowhere: it ends the whole launch, so threads that pass it by need not fear its threads.
 */
struct gw_ptx_flow {
	const struct gw_ptx_function *function;
	struct gw_ptx_block *blocks;
	uint32_t *block_of;		 /* for each instruction */
	struct gw_ptx_indices postorder; /* the reachable blocks */
	struct gw_ptx_loop *loops;
	uint32_t block_count, exit, loop_count;
};

int gw_ptx_flow_build(struct gw_pool *pool, const struct gw_ptx_function *function,
		      struct gw_ptx_flow *flow);

int gw_ptx_indices_add(struct gw_pool *pool, struct gw_ptx_indices *list, uint32_t index);

/* Any bar or barrier of the whole block, as opposed to bar.warp.sync. */
bool gw_ptx_is_barrier(const struct gw_ptx_instruction *instruction);

/* The block's last instruction if that is a jump, or NULL. */
const struct gw_ptx_instruction *gw_ptx_block_jump(const struct gw_ptx_flow *flow, uint32_t block);

bool gw_ptx_dominates(const struct gw_ptx_flow *flow, uint32_t a, uint32_t b);
bool gw_ptx_in_loop(const struct gw_ptx_flow *flow, uint32_t block, uint32_t loop);

/* The steps of gw_ptx_flow_build(), in dominators.c and loops.c. */
int gw_ptx_find_dominators(struct gw_pool *pool, struct gw_ptx_flow *flow);
int gw_ptx_find_loops(struct gw_pool *pool, struct gw_ptx_flow *flow);

/* Sets *live_in to a list for each block: the registers that matter at its start, in order. */
int gw_ptx_liveness(struct gw_pool *pool, const struct gw_ptx_flow *flow,
		    struct gw_ptx_indices **live_in);

/* 32-bit registers a thread might need, from the most that are live at once. Only ptxas knows. */
int gw_ptx_estimate_registers(const struct gw_ptx_function *function, uint32_t *registers);

#endif
