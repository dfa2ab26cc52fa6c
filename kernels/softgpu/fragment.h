/*
 * fragment.h: matrices that are spread over a warp's registers.
 *
 * A matrix is `lines` by `depth`: M by K for A, N by K for B, and M by N for C and D. All of mma's
 * layouts are then one: tiles of 8 lines follow each other down the lines and then along the depth,
 * and in a tile each line goes to four lanes, a run of elements to each. wmma's layout is the GPU's
 * secret, so it gets the same.
 */
#ifndef GW_SOFTGPU_FRAGMENT_H
#define GW_SOFTGPU_FRAGMENT_H

#include "kernels/softgpu/decode.h"

#define GW_SOFT_MAX_REGISTERS 8
#define GW_SOFT_MAX_ELEMENTS (16 * 256)

struct gw_soft_element {
	uint8_t bits;
	char family;	       /* as a type's */
	enum gw_ptx_type type; /* for a float */
};

struct gw_soft_shape {
	uint32_t m, n, k;
};

struct gw_soft_fragment {
	struct gw_soft_element element;
	uint32_t lines, depth, run;
	uint32_t registers, rows[GW_SOFT_MAX_REGISTERS];
};

/* Each takes a modifier. If there is none, it returns false; the types go from left to right. */
bool gw_soft_take_shape(struct gw_soft_decoder *decoder, struct gw_soft_shape *shape);
bool gw_soft_take_element(struct gw_soft_decoder *decoder, struct gw_soft_element *element);

/* The fragment of matrix 'a', 'b', 'c' or 'd' that is in this operand. */
struct gw_soft_fragment gw_soft_decode_fragment(struct gw_soft_decoder *decoder, char matrix,
						struct gw_soft_shape shape,
						struct gw_soft_element element,
						const struct gw_ptx_operand *operand);

/* Between a whole warp's registers and the bits of each element, line after line. */
void gw_soft_gather(const struct gw_soft_warp *warp, const struct gw_soft_fragment *fragment,
		    uint64_t *elements);
void gw_soft_scatter(const struct gw_soft_warp *warp, const struct gw_soft_fragment *fragment,
		     const uint64_t *elements);

#endif
