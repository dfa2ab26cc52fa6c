#include "kernels/image/image.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/image/formats.h"

static bool has_magic(const struct gw_ptx_text *file, const char *magic)
{
	return file->length >= strlen(magic) && memcmp(file->text, magic, strlen(magic)) == 0;
}

bool gw_is_image(const struct gw_ptx_text *file)
{
	return has_magic(file, ELFMAG) || has_magic(file, GW_FATBIN_MAGIC);
}

int gw_image_open(const struct gw_ptx_text *file, uint32_t capability, struct gw_image *image,
		  struct gw_error *error)
{
	*image = (struct gw_image){ 0 };
	if (file->length > GW_PTX_MAX_BYTES)
		return gw_fail(error, -EFBIG, "the file is over the limit of %d MiB",
			       GW_PTX_MAX_BYTES >> 20);
	if (has_magic(file, GW_FATBIN_MAGIC)) {
		image->why_opaque = "it came in a fatbin, and only plain PTX (nvcc -ptx) is sliced";
		return gw_fatbin_unpack(file, capability, image, error);
	}
	image->why_opaque = "it came in a cubin, and only plain PTX (nvcc -ptx) is sliced";
	image->cubin = *file;
	return gw_cubin_check(file, capability, error);
}

static int read_ptx(const struct gw_image *image, struct gw_sliced_module **module,
		    struct gw_error *error)
{
	struct gw_slice_options options = { .leave_opaque = image->why_opaque };
	return gw_slice(&image->ptx, 1, &options, module, error);
}

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct gw_sliced_kernel *)left)->name,
		      ((const struct gw_sliced_kernel *)right)->name);
}

/* A cubin does not say which kernels need a cooperative launch, nor the types of parameters. */
static int learn_from_ptx(const struct gw_image *image, struct gw_sliced_module *module,
			  struct gw_error *error)
{
	struct gw_sliced_module *ptx;
	int result = read_ptx(image, &ptx, error);
	/* The machine code is still good if the PTX is too new for us. */
	if (result)
		return result == -ENOMEM ? result : 0;
	qsort(ptx->kernels, ptx->kernel_count, sizeof(*ptx->kernels), by_name);
	for (uint32_t i = 0; i < module->kernel_count; i++) {
		struct gw_sliced_kernel *kernel = &module->kernels[i];
		const struct gw_sliced_kernel *twin =
			bsearch(kernel, ptx->kernels, ptx->kernel_count, sizeof(*twin), by_name);
		if (!twin || twin->param_count != kernel->param_count)
			continue;
		kernel->cooperative = twin->cooperative;
		for (uint32_t j = 0; j < kernel->param_count; j++)
			kernel->params[j].family = twin->params[j].family;
	}
	gw_sliced_free(ptx);
	return 0;
}

static int read_cubin(const struct gw_image *image, struct gw_sliced_module **module,
		      struct gw_error *error)
{
	struct gw_sliced_module *made = calloc(1, sizeof(*made));
	int result = made ? gw_cubin_read(&image->cubin, made, error) : gw_fail_memory(error);
	if (!result && image->ptx.text)
		result = learn_from_ptx(image, made, error);
	if (result)
		gw_sliced_free(made);
	else
		*module = made;
	return result;
}

int gw_image_describe(const struct gw_image *image, struct gw_sliced_module **module,
		      struct gw_error *error)
{
	int result = (image->cubin.text ? read_cubin : read_ptx)(image, module, error);
	for (uint32_t i = 0; !result && i < (*module)->kernel_count; i++) {
		struct gw_sliced_kernel *kernel = &(*module)->kernels[i];
		kernel->class = GW_OPAQUE;
		kernel->entries[GW_ENTRY_DIRECT] = kernel->name;
		kernel->reason = image->why_opaque;
		kernel->reason_line = 0;
	}
	return result;
}

void gw_image_close(struct gw_image *image)
{
	gw_pool_free(&image->pool);
}
