/* access.h: the handlers that touch memory, and how other handlers reach it. */
#ifndef GW_SOFTGPU_ACCESS_H
#define GW_SOFTGPU_ACCESS_H

#include "kernels/softgpu/warp.h"

/* Which operand is the address. op->result is the width of its register. */
#define GW_SOFT_ADDRESS (GW_SOFT_OPERANDS - 1)

/* The variant of an atomic. */
enum {
	GW_ATOM_ADD,
	GW_ATOM_MIN,
	GW_ATOM_MAX,
	GW_ATOM_INC,
	GW_ATOM_DEC,
	GW_ATOM_AND,
	GW_ATOM_OR,
	GW_ATOM_XOR,
	GW_ATOM_EXCH,
	GW_ATOM_CAS
};

/* A load or store has a row for each of its `count` values, and an atomic for d, b and c. */
gw_soft_handler gw_soft_load, gw_soft_store, gw_soft_load_strong, gw_soft_store_strong,
	gw_soft_atomic, gw_soft_fence;

struct gw_soft_access {
	enum gw_ptx_space space;
	uint64_t address;
	uint32_t bytes, align;
	bool writes;
};

/* The host's bytes, for an instruction that is not a plain access; or NULL after a fault. */
char *gw_soft_reach(struct gw_soft_warp *warp, const struct gw_soft_op *op, uint32_t lane,
		    struct gw_soft_access access);

/* The same, even if a cp.async is still to write them. */
char *gw_soft_locate(struct gw_soft_warp *warp, const struct gw_soft_op *op, uint32_t lane,
		     struct gw_soft_access access);

/* Whether no pending cp.async is to write these host bytes. If one is, that is a fault. */
bool gw_soft_has_landed(struct gw_soft_warp *warp, const struct gw_soft_op *op, uint32_t lane,
			uintptr_t where, uint32_t bytes);

GW_INLINE uint64_t gw_soft_address_in(const struct gw_soft_warp *warp, const struct gw_soft_op *op,
				      uint32_t lane)
{
	return (gw_soft_lanes(warp, op->rows[GW_SOFT_ADDRESS])[lane] + op->offset) &
	       op->result.mask;
}

GW_INLINE enum gw_ptx_space gw_soft_space_at(uint64_t generic)
{
	uint64_t window = generic >> 56;
	return window > GW_PTX_GLOBAL && window < GW_PTX_SPACES ? window : GW_PTX_GLOBAL;
}

#endif
