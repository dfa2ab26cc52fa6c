/* formats.h: what the readers of the two formats share. */
#ifndef GW_IMAGE_FORMATS_H
#define GW_IMAGE_FORMATS_H

#include "kernels/image/image.h"

#define GW_FATBIN_MAGIC "\x50\xed\x55\xba"

static inline bool gw_lies_within(uint64_t offset, uint64_t bytes, uint64_t length)
{
	return offset <= length && bytes <= length - offset;
}

/* Machine code runs on its own architecture, and on later ones of the same major version. */
static inline bool gw_cubin_suits(uint32_t sm, uint32_t capability)
{
	return capability == GW_ANY_GPU || (sm / 10 == capability / 10 && sm <= capability);
}

/* cubin.c */
int gw_cubin_check(const struct gw_ptx_text *cubin, uint32_t capability, struct gw_error *error);
int gw_cubin_read(const struct gw_ptx_text *cubin, struct gw_sliced_module *module,
		  struct gw_error *error);

/* fatbin.c */
int gw_fatbin_unpack(const struct gw_ptx_text *fatbin, uint32_t capability, struct gw_image *image,
		     struct gw_error *error);

#endif
