/*
 * image.h: cubins and fatbins, read with no device.
 *
 * A driver says what parameters a kernel takes only from CUDA 12.4, and is given an image without
 * its length, so both the reading and the checking of bounds are done here. NVIDIA documents
 * neither format: the layouts are those that its tools write, from ptxas 11.8 to nvcc 13.0.
 */
#ifndef GW_IMAGE_IMAGE_H
#define GW_IMAGE_IMAGE_H

#include "kernels/slicer/slicer.h"

#define GW_ANY_GPU 0

/* The code in a file that suits one GPU. At least one of the two has a text. */
struct gw_image {
	struct gw_pool pool;
	const char *why_opaque;
	struct gw_ptx_text cubin, ptx; /* the PTX has a NUL after it */
};

/* By its first bytes. A host's ELF file counts, so that it can be refused for what it is. */
bool gw_is_image(const struct gw_ptx_text *file);

/*
 * `capability` is 87 for sm_87, or GW_ANY_GPU. Returns 0, -EINVAL if the file is damaged or has
 * nothing for that GPU, -EFBIG or -ENOMEM. The image may point into the file. Close it either way.
 */
int gw_image_open(const struct gw_ptx_text *file, uint32_t capability, struct gw_image *image,
		  struct gw_error *error);

/*
 * The kernels, all opaque, and the variables: the cubin's if there is one, and then the module's
 * `ptx` is NULL. Fails as gw_image_open() does. The result is the caller's, to gw_sliced_free().
 */
int gw_image_describe(const struct gw_image *image, struct gw_sliced_module **module,
		      struct gw_error *error);

void gw_image_close(struct gw_image *image);

#endif
