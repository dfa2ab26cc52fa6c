/*
 * calls.h: how functions call each other. Arguments and results pass through each lane's transit
 * area, one after another, so a caller needs to know nothing of its callee but their size.
 */
#ifndef GW_SOFTGPU_CALLS_H
#define GW_SOFTGPU_CALLS_H

#include <string.h>

#include "kernels/softgpu/decode.h"

/* Each argument or result takes a whole number of these. */
#define GW_SOFT_SLOT 8

/* A function that the driver supplies. */
struct gw_soft_builtin {
	const char *name;
	gw_soft_handler *run;
	uint32_t arguments, results;
};

/* NULL if there is none of this name. */
const struct gw_soft_builtin *gw_soft_find_builtin(const char *name);
gw_soft_handler gw_soft_printf;

/* Copies as much as fits of the string at a generic address. Returns false after a fault. */
bool gw_soft_read_string(struct gw_soft_warp *warp, const struct gw_soft_op *op, uint32_t lane,
			 uint64_t address, char *text, size_t size);

/* stack.c. The op's detail is the function's frame. */
gw_soft_handler gw_soft_push_frame, gw_soft_pop_frame;

GW_INLINE char *gw_soft_frame_of(const struct gw_soft_warp *warp, uint32_t lane)
{
	return warp->local + (size_t)lane * warp->block->grid->frame_stride;
}

GW_INLINE char *gw_soft_transit(const struct gw_soft_warp *warp, uint32_t lane)
{
	return gw_soft_frame_of(warp, lane) + warp->block->grid->frame_bytes;
}

GW_INLINE uint64_t gw_soft_argument(const struct gw_soft_warp *warp, uint32_t lane, size_t index)
{
	uint64_t value;
	memcpy(&value, gw_soft_transit(warp, lane) + index * GW_SOFT_SLOT, sizeof(value));
	return value;
}

GW_INLINE void gw_soft_give_result(const struct gw_soft_warp *warp, uint32_t lane, uint64_t value)
{
	memcpy(gw_soft_transit(warp, lane), &value, sizeof(value));
}

#endif
