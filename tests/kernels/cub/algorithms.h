/* algorithms.h: CUB's and Thrust's algorithms, called as a program would call them. */
#ifndef GW_TESTS_CUB_ALGORITHMS_H
#define GW_TESTS_CUB_ALGORITHMS_H

#include <stdint.h>

enum {
	BINS = 256,
	BIN_WIDTH = 1 << 24,
	TILE_THREADS = 64,
	TILE_ITEMS = 4,
	TILE = TILE_THREADS * TILE_ITEMS,
	TILE_BLOCKS = 6
};

/* Device memory: `count` words at `in`, and room for twice as many at `out`. */
struct job {
	uint32_t *in, *out;
	int count;
};

typedef void algorithm(struct job job);

#ifdef __cplusplus
extern "C" {
#endif

algorithm cub_reduce, cub_scan, cub_radix_sort, cub_select, cub_histogram;
algorithm thrust_transform, thrust_max_element, thrust_reduce_by_key;
algorithm cub_tile_sort, cub_tile_sums, cub_warp_sums;

#ifdef __cplusplus
}
#endif

#endif
