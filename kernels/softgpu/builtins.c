/* builtins.c: the functions that the driver gives kernels. */
#include <inttypes.h>

#include "kernels/softgpu/access.h"
#include "kernels/softgpu/calls.h"

#define HEAP_BYTES (8 << 20) /* the driver's default */
#define HEAP_OVERHEAD 64     /* what each allocation costs of it, beside its own bytes */

bool gw_soft_read_string(struct gw_soft_warp *warp, const struct gw_soft_op *op, uint32_t lane,
			 uint64_t address, char *text, size_t size)
{
	size_t length = 0;
	for (; length + 1 < size; length++) {
		struct gw_soft_access access = { .address = address + length,
						 .bytes = 1,
						 .align = 1 };
		const char *byte = gw_soft_reach(warp, op, lane, access);
		if (!byte)
			return false;
		if (!(text[length] = *byte))
			break;
	}
	text[length] = '\0';
	return true;
}

/* Takes the assertion's text, its file, its line, its function, and the size of a character. */
static GW_HANDLER(fail_assertion)
{
	uint32_t lane = gw_lowest_bit(mask);
	char assertion[160], file[160];
	if (gw_soft_read_string(warp, op, lane, gw_soft_argument(warp, lane, 0), assertion,
				sizeof(assertion)) &&
	    gw_soft_read_string(warp, op, lane, gw_soft_argument(warp, lane, 1), file,
				sizeof(file)))
		gw_soft_fault(warp, op, lane, GW_CU_ASSERT, "assertion `%s` failed at %s:%u",
			      assertion, file, (uint32_t)gw_soft_argument(warp, lane, 2));
}

static GW_HANDLER(allocate)
{
	struct gw_soft_memory *heap = &warp->block->grid->machine->heap;
	gw_for_each_bit(lane, mask) {
		uint64_t bytes = gw_soft_argument(warp, lane, 0);
		uint64_t used = heap->allocated + (heap->count + 1) * HEAP_OVERHEAD;
		const struct gw_soft_region *region = NULL;
		if (bytes && used <= HEAP_BYTES && bytes <= HEAP_BYTES - used)
			region = gw_soft_map(heap, GW_SOFT_HEAP, NULL, bytes);
		gw_soft_give_result(warp, lane, region ? region->address : 0);
	}
}

static GW_HANDLER(release)
{
	struct gw_soft_memory *heap = &warp->block->grid->machine->heap;
	gw_for_each_bit(lane, mask) {
		uint64_t address = gw_soft_argument(warp, lane, 0);
		struct gw_soft_region *region = gw_soft_region_at(heap, address);
		if (region && region->address == address)
			gw_soft_unmap(heap, region);
		else if (address)
			gw_soft_fault(warp, op, lane, GW_CU_ILLEGAL_ADDRESS,
				      "free was given 0x%" PRIx64
				      ", which is not from malloc or is free already",
				      address);
	}
}

const struct gw_soft_builtin *gw_soft_find_builtin(const char *name)
{
	static const struct gw_soft_builtin builtins[] = {
		{ "vprintf", gw_soft_printf, 2, 1 },
		{ "__assertfail", fail_assertion, 5, 0 },
		{ "malloc", allocate, 1, 1 },
		{ "free", release, 1, 0 },
	};
	for (size_t i = 0; i < GW_COUNT(builtins); i++)
		if (!strcmp(builtins[i].name, name))
			return &builtins[i];
	return NULL;
}
