/* Programs on a softgpu that is made to answer as only a driver would. */
#include <elf.h>

#include "config/gpu.h"
#include "kernels/runtime/program.h"
#include "kernels/softgpu/softgpu.h"
#include "tests/support/toolkit.h"

#define HEADER ".version 7.4\n.target sm_75\n.address_size 64\n"

static const char ptx[] = HEADER ".visible .global .u32 v[3];\n"
				 ".visible .entry k(.param .u64 p) {\nret; }\n";

struct driver {
	struct gw_device_calls calls; /* softgpu's, until a test changes one */
	const struct gw_device_calls *soft;
	struct gw_device *device;
	struct gw_gpu gpu;
	struct gw_program *program;
	struct gw_error error;
	size_t cubins;
};

static struct driver *driver_of(struct gw_device *device)
{
	return GW_CONTAINER(device->calls, struct driver, calls);
}

static int open_driver(void **state)
{
	struct driver *d = *state = test_calloc(1, sizeof(*d));
	assert_ok(gw_gpu_load("soft", &d->gpu, &d->error), &d->error);
	assert_ok(gw_softgpu_open(&d->gpu, (struct gw_softgpu_options){ .stepped = true },
				  &d->device, &d->error),
		  &d->error);
	d->soft = d->device->calls;
	d->calls = *d->soft;
	d->device->calls = &d->calls;
	return 0;
}

static int close_driver(void **state)
{
	struct driver *d = *state;
	gw_program_free(d->program);
	d->calls.close(d->device);
	test_free(d);
	return 0;
}

static const struct gw_sliced_kernel *load(struct driver *d, const struct gw_ptx_text *files,
					   size_t count)
{
	const struct gw_loaded_kernel *kernel = NULL;
	gw_program_free(d->program);
	d->program = NULL;
	assert_ok(gw_program_compile(d->device, &d->gpu, files, count, &d->program, &d->error),
		  &d->error);
	assert_ok(gw_program_load(d->program, &d->error), &d->error);
	assert_ok(gw_program_find(d->program, "k", &kernel, &d->error), &d->error);
	assert_non_null(kernel);
	assert_non_null(kernel->entries[GW_ENTRY_DIRECT].function);
	return kernel->sliced;
}

/* softgpu runs the PTX that the cubin was made from in its place. */
static int take_cubin(struct gw_device *device, const void *cubin, size_t bytes, void **image,
		      struct gw_error *log)
{
	assert_true(bytes > sizeof(Elf64_Ehdr));
	assert_memory_equal(cubin, ELFMAG, SELFMAG);
	driver_of(device)->cubins++;
	return GW_CALL(device, compile, ptx, image, log);
}

TEST(a_device_that_runs_machine_code_is_given_the_cubin)
{
	static const char *const kinds[] = { "-cubin", "-fatbin -Xfatbin -compress-all" };
	struct driver *d = *state;
	struct test_path source = test_scratch("k.ptx"), built = test_scratch("k.bin");
	const struct gw_loaded_variable *variable;
	d->calls.link = take_cubin;
	test_write(source.text, ptx, strlen(ptx));
	for (size_t i = 0; i < GW_COUNT(kinds); i++) {
		struct gw_ptx_text file = { 0 };
		test_toolkit("nvcc %s -arch=sm_87 %s -o %s", kinds[i], source.text, built.text);
		file.text = test_read(built.text, &file.length);
		assert_int_equal(load(d, &file, 1)->class, GW_OPAQUE);
		assert_int_equal(d->cubins, i + 1);
		free((char *)file.text);
		assert_ok(gw_program_find_variable(d->program, "v", &variable, &d->error),
			  &d->error);
		assert_int_equal(variable->bytes, 12);
	}
}

static int refuse_rewrites(struct gw_device *device, const char *text, void **image,
			   struct gw_error *log)
{
	if (strstr(text, "ld.param")) /* which the kernel itself never does */
		return gw_fail(log, GW_CU_INVALID_PTX, "ptx input, line 1; error: pipeline 2");
	return driver_of(device)->soft->compile(device, text, image, log);
}

TEST(files_whose_rewrite_is_refused_run_opaque)
{
	struct driver *d = *state;
	const struct gw_ptx_text files[] = { { "a.ptx", ptx, strlen(ptx) },
					     { "b.ptx", HEADER, strlen(HEADER) } };
	d->calls.compile = refuse_rewrites;
	for (size_t count = 1; count <= GW_COUNT(files); count++) {
		const struct gw_sliced_kernel *kernel = load(d, files, count);
		assert_false(d->program->rewritten);
		assert_int_equal(kernel->class, GW_OPAQUE);
		assert_string_equal(kernel->reason,
				    "the driver refused the rewrite of its module: "
				    "ptx input, line 1 of the rewrite; error: pipeline 2");
	}
}

TEST(a_symbol_that_the_driver_lacks_does_not_stop_the_load)
{
	struct driver *d = *state;
	const struct gw_loaded_variable *variable;
	const struct gw_loaded_kernel *kernel;
	const char *with_more = HEADER ".global .u32 unused; .entry k() { ret; }";
	struct gw_ptx_text file = { .text = with_more, .length = strlen(with_more) };
	assert_ok(gw_program_compile(d->device, &d->gpu, &file, 1, &d->program, &d->error),
		  &d->error);
	d->program->sliced->variables[0].name = "dropped";
	d->program->sliced->kernels[0].entries[GW_ENTRY_DIRECT] = "hidden";
	assert_ok(gw_program_load(d->program, &d->error), &d->error);
	assert_int_equal(gw_program_find_variable(d->program, "dropped", &variable, &d->error),
			 -ENOENT);
	assert_contains(d->error.text, "the driver has dropped");
	assert_int_equal(gw_program_find(d->program, "k", &kernel, &d->error), -ENOTSUP);
	assert_contains(d->error.text, "CUDA_ERROR_NOT_FOUND");
}

#define DRIVER_TEST(name) cmocka_unit_test_setup_teardown(name, open_driver, close_driver)

int main(void)
{
	const struct CMUnitTest tests[] = {
		DRIVER_TEST(a_device_that_runs_machine_code_is_given_the_cubin),
		DRIVER_TEST(files_whose_rewrite_is_refused_run_opaque),
		DRIVER_TEST(a_symbol_that_the_driver_lacks_does_not_stop_the_load),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
