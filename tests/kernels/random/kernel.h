/*
 * kernel.h: a random kernel for each seed.
 *
 * Each is valid at the launch shape that comes with it, and leaves the same memory however its
 * threads are interleaved. So any difference that preemption makes is a fault.
 */
#ifndef GW_TESTS_RANDOM_KERNEL_H
#define GW_TESTS_RANDOM_KERNEL_H

#include "kernels/runtime/launch.h"

/* A seed switches each of these on or off, so that plain kernels occur as well as rich ones. */
#define GEN_FEATURES(X)                                         \
	X(WARP_FLOW, "branches and loops that differ by warp")  \
	X(LANE_FLOW, "branches and loops that differ by lane")  \
	X(ODD_LOOPS, "unusual counted loops")                   \
	X(SWEEPS, "loops from a thread's index")                \
	X(DATA_LOOPS, "loops that end on data")                 \
	X(JUMPS, "break, continue and early return")            \
	X(IRREDUCIBLE, "loops with two entries")                \
	X(TABLES, "brx.idx")                                    \
	X(DISGUISES, "values that look more uniform")           \
	X(BLOCK_EXITS, "blocks that exit early")                \
	X(WARP_EXITS, "warps that exit early")                  \
	X(LANE_EXITS, "lanes that exit early")                  \
	X(BARRIERS, "bar.sync 0")                               \
	X(ODD_BARRIERS, "named, predicated and split barriers") \
	X(REDUCTIONS, "bar.red")                                \
	X(TEAMS, "barriers with counts, and bar.arrive")        \
	X(COLLECTIVES, "collectives of a whole warp")           \
	X(GROUPS, "collectives of part of a warp")              \
	X(ACTIVE_MASK, "collectives of the active lanes")       \
	X(STATIC_SHARED, "the kernel's shared memory")          \
	X(MODULE_SHARED, "the module's shared memory")          \
	X(DYNAMIC_SHARED, "dynamic shared memory")              \
	X(FULL_SHARED, "static shared memory at its limit")     \
	X(LOCAL, "local arrays")                                \
	X(GENERIC, "generic pointers")                          \
	X(WRITES, "global updates in place")                    \
	X(ATOMICS, "global atomics")                            \
	X(CONSTANTS, "constant memory")                         \
	X(STRUCT, "a struct by value")                          \
	X(FULL_PARAMS, "parameters at their limit")             \
	X(NO_PARAMS, "no parameters")                           \
	X(CALLS, "calls")                                       \
	X(ODD_CALLS, "recursion, and calls through pointers")   \
	X(CALLED_GRID, "%ctaid in functions")                   \
	X(CALLED_SYNC, "synchronisation in functions")          \
	X(CALLED_SHARED, "shared memory in functions")          \
	X(CALLED_EXITS, "exit in functions")                    \
	X(CARRY, "the carry flag")                              \
	X(CLOCKS, "clocks")                                     \
	X(WIDTHS, "registers of every width")                   \
	X(VECTORS, "vector registers")                          \
	X(ASYNC, "cp.async")                                    \
	X(MATRICES, "mma and wmma")                             \
	X(RETRIES, "compare-and-swap loops")                    \
	X(SIGNALS, "waiting for another thread")                \
	X(LOCKS, "a lock between blocks")                       \
	X(CHAIN, "waiting for the block before")

enum gen_feature {
#define X(name, text) GEN_##name,
	GEN_FEATURES(X)
#undef X
	GEN_FEATURE_COUNT
};

#define GEN_BIT(feature) (UINT64_C(1) << (feature))

enum {
	GEN_MOST_PARTS = 256
};

/* A kernel takes all of these, the start of them, or none. */
struct gen_params {
	uint64_t memory;
	uint32_t n;
	_Alignas(8) uint32_t by_value[1020];
};

/* Which statements to leave out. The rest of the kernel stays as it was, and stays valid. */
struct gen_cuts {
	bool parts[GEN_MOST_PARTS];
};

/* The entry is random(). With GEN_NO_PARAMS, the variable `memory_address` has to be set. */
struct gen_kernel {
	char *ptx; /* to free() */
	struct gw_shape shape;
	uint32_t n;
	uint32_t words;	     /* of memory */
	uint32_t zero_words; /* the first so many start as zero, and the rest as anything */
	uint32_t polls[2];   /* instructions between them: one short interval, and one long */
	uint32_t parts;
	uint64_t features; /* those that it really uses */
};

/* `cuts` may be NULL. */
struct gen_kernel gen_kernel(uint64_t seed, const struct gen_cuts *cuts);

#endif
