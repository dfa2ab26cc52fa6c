#include "kernels/runtime/files.h"

#include "kernels/image/image.h"

int gw_blame_file(const struct gw_ptx_text *file, int result, struct gw_error *error)
{
	if (result && file->name)
		gw_error_prefix(error, "%s", file->name);
	return result;
}

int gw_files_are_image(const struct gw_ptx_text *files, size_t count, struct gw_error *error)
{
	for (size_t i = 0; i < count; i++) {
		if (!gw_is_image(&files[i]))
			continue;
		if (count == 1)
			return 1;
		gw_error_set(error, "only PTX can be linked with other files, and this is machine "
				    "code: compile it with nvcc -ptx -rdc=true");
		return gw_blame_file(&files[i], -EINVAL, error);
	}
	return 0;
}

int gw_slice_files(const struct gw_ptx_text *files, size_t count,
		   const struct gw_slice_options *options, struct gw_sliced_module **module,
		   struct gw_error *error)
{
	int result = gw_files_are_image(files, count, error);
	if (result <= 0)
		return result ? result : gw_slice(files, count, options, module, error);
	struct gw_image image;
	result = gw_image_open(files, GW_ANY_GPU, &image, error);
	if (!result)
		result = gw_image_describe(&image, module, error);
	gw_image_close(&image);
	return gw_blame_file(files, result, error);
}
