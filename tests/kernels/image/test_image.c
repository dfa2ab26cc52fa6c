/* What the toolkit writes is read as its PTX says, and nothing that is cut or damaged does harm. */
#include <elf.h>
#include <stdio.h>

#include "kernels/image/image.h"
#include "kernels/runtime/files.h"
#include "policy/base/random.h"
#include "tests/support/toolkit.h"

#ifdef GW_HAVE_TOOLKIT
#include <cuda.h> /* for CUDA_VERSION */
#endif

static const char kernels[] =
	".version 7.4\n.target sm_75\n.address_size 64\n"
	".global .u32 zeroed[5]; .visible .global .u32 set = 3; .const .u16 fixed[3] = { 1 };\n"
	".func helper() { ret; }\n"
	".visible .entry mixed(.param .u8 a, .param .u64 b, .param .align 16 .b8 c[48],\n"
	"  .param .f32 d, .param .u16 e) .reqntid 32, 2 {\n"
	"  .reg .u32 r; .shared .u32 s; mov.u32 r, %envreg1; st.volatile.shared.u32 [s], r;\n"
	"  call helper; ret; }\n"
	".visible .entry none() { ret; }\n";

static struct gw_ptx_text read_file(const char *path)
{
	struct gw_ptx_text file = { .name = "the file" };
	file.text = test_read(path, &file.length);
	return file;
}

static struct gw_ptx_text assemble(const char *ptx, const char *flags)
{
	test_write(test_scratch("k.ptx").text, ptx, strlen(ptx));
	test_toolkit("ptxas %s %s -o %s", flags, test_scratch("k.ptx").text,
		     test_scratch("k.cubin").text);
	return read_file(test_scratch("k.cubin").text);
}

/* nvcc takes PTX as its input too, which is quick. */
static struct gw_ptx_text bundle(const char *flags)
{
	test_write(test_scratch("k.ptx").text, kernels, strlen(kernels));
	test_toolkit("nvcc -fatbin %s %s -o %s", flags, test_scratch("k.ptx").text,
		     test_scratch("k.fatbin").text);
	return read_file(test_scratch("k.fatbin").text);
}

/* Takes the file's text. */
static struct gw_sliced_module *describe(struct gw_ptx_text file)
{
	struct gw_sliced_module *module = NULL;
	struct gw_error error;
	assert_ok(gw_slice_files(&file, 1, &(struct gw_slice_options){ .poll_instructions = 1 },
				 &module, &error),
		  &error);
	assert_non_null(module);
	free((char *)file.text);
	return module;
}

static const struct gw_sliced_kernel *kernel_named(const struct gw_sliced_module *module,
						   const char *name)
{
	for (uint32_t i = 0; i < module->kernel_count; i++)
		if (strcmp(module->kernels[i].name, name) == 0)
			return &module->kernels[i];
	fail_msg("no kernel %s", name);
	return NULL;
}

static void assert_has_variable(const struct gw_sliced_module *module, const char *name,
				uint64_t bytes, enum gw_ptx_space space)
{
	uint32_t i = 0;
	while (i < module->variable_count && strcmp(module->variables[i].name, name) != 0)
		i++;
	assert_true(i < module->variable_count);
	assert_int_equal(module->variables[i].bytes, bytes);
	assert_int_equal(module->variables[i].space, space);
}

static void assert_reads_as_written(struct gw_ptx_text file, const char *kind, bool has_ptx)
{
	static const struct gw_kernel_param params[] = {
		{ 0, 1, 'u' }, { 8, 8, 'u' }, { 16, 48, 'b' }, { 64, 4, 'f' }, { 68, 2, 'u' }
	};
	struct gw_sliced_module *module = describe(file);
	const struct gw_sliced_kernel *mixed = kernel_named(module, "mixed");
	assert_int_equal(module->kernel_count, 2);
	assert_int_equal(kernel_named(module, "none")->param_bytes, 0);
	assert_int_equal(mixed->class, GW_OPAQUE);
	assert_contains(mixed->reason, kind);
	assert_string_equal(mixed->entries[GW_ENTRY_DIRECT], "mixed");
	assert_null(mixed->entries[GW_ENTRY_WORKER]);
	assert_memory_equal(mixed->required_block, ((uint32_t[]){ 32, 2, 1 }), 12);
	assert_int_equal(mixed->cooperative, has_ptx);
	assert_int_equal(mixed->param_count, GW_COUNT(params));
	assert_int_equal(mixed->param_bytes, 70);
	for (size_t i = 0; i < GW_COUNT(params); i++) {
		assert_int_equal(mixed->params[i].offset, params[i].offset);
		assert_int_equal(mixed->params[i].bytes, params[i].bytes);
		assert_int_equal(mixed->params[i].family, has_ptx ? params[i].family : 'b');
	}
	assert_int_equal(module->variable_count, 3);
	assert_has_variable(module, "zeroed", 20, GW_PTX_GLOBAL);
	assert_has_variable(module, "set", 4, GW_PTX_GLOBAL);
	assert_has_variable(module, "fixed", 6, GW_PTX_CONST);
	gw_sliced_free(module);
}

TEST(a_cubin_gives_its_kernels_and_variables)
{
	static const char *const flags[] = { "-arch sm_75", "-arch sm_87", "-arch sm_87 -c",
					     "-arch sm_87 -O0 -lineinfo" };
	for (size_t i = 0; i < GW_COUNT(flags); i++)
		assert_reads_as_written(assemble(kernels, flags[i]), "cubin", false);
#if CUDA_VERSION >= 12080
	assert_reads_as_written(assemble(kernels, "-arch sm_120"), "cubin", false);
	assert_reads_as_written(assemble(kernels, "-arch sm_100 -c"), "cubin", false);
#endif
}

TEST(parameters_past_4_kib_are_read)
{
#if CUDA_VERSION < 12010
	skip();
#endif
	struct gw_sliced_module *module = describe(assemble(
		".version 8.1\n.target sm_75\n.address_size 64\n"
		".entry k(.param .u32 a, .param .align 4 .b8 b[30000], .param .u64 c) { ret; }",
		"-arch sm_87"));
	assert_int_equal(module->kernels[0].params[1].bytes, 30000);
	assert_int_equal(module->kernels[0].params[2].offset, 30008);
	gw_sliced_free(module);
}

#define BOTH "-arch=compute_75 -code=sm_87,compute_75"
#define PACKED " -Xfatbin -compress-all"

TEST(a_fatbin_gives_the_same_however_it_is_packed)
{
	assert_reads_as_written(bundle(BOTH), "fatbin", true);
	assert_reads_as_written(bundle(BOTH " --no-compress"), "fatbin", true);
	assert_reads_as_written(bundle(BOTH PACKED), "fatbin", true);
	assert_reads_as_written(bundle("-arch=compute_75 -code=compute_75"), "fatbin", true);
	assert_reads_as_written(bundle("-arch=compute_75 -code=sm_75,sm_87"), "fatbin", false);
#if CUDA_VERSION >= 12080 /* LZ4, which was once the only way */
	assert_reads_as_written(bundle(BOTH PACKED " --compress-mode=speed"), "fatbin", true);
#endif
}

/* "sm_80", "PTX", "sm_80 PTX", or the error. */
static void assert_picks(struct gw_ptx_text file, uint32_t capability, const char *expected)
{
	struct gw_image image;
	struct gw_error got = { "" };
	if (gw_image_open(&file, capability, &image, &got) == 0 && image.cubin.text) {
		Elf64_Ehdr header;
		memcpy(&header, image.cubin.text, sizeof(header));
		gw_error_set(&got, "sm_%u",
			     header.e_flags >> (header.e_ident[EI_ABIVERSION] < 8 ? 0 : 8) & 0xff);
	}
	if (image.ptx.text)
		gw_error_set(&got, "%s%sPTX", got.text, got.text[0] ? " " : "");
	assert_string_equal(got.text, expected);
	gw_image_close(&image);
}

TEST(the_code_that_suits_the_gpu_is_picked)
{
	struct gw_ptx_text file = bundle("-arch=compute_75 -code=sm_75,sm_80,sm_86,compute_75");
	assert_picks(file, 80, "sm_80 PTX");
	assert_picks(file, 89, "sm_86 PTX");
	assert_picks(file, 87, "PTX");
	assert_picks(file, 90, "PTX");
	free((char *)file.text);

	file = bundle("-arch=compute_75 -code=sm_86");
	assert_picks(file, 87, "sm_86");
	assert_picks(file, 80, "the GPU is sm_80, and the fatbin has only sm_86");
	free((char *)file.text);

	file = assemble(kernels, "-arch sm_86");
	assert_picks(file, 89, "sm_86");
	assert_picks(file, 90, "the GPU is sm_90, and the cubin is for sm_86");
	free((char *)file.text);
#if CUDA_VERSION >= 12090
	file = bundle(
		"-gencode arch=compute_100a,code=sm_100a -gencode arch=compute_120f,code=sm_120f");
	assert_picks(file, 100, "sm_100");
	assert_picks(file, 121, "sm_120");
	assert_picks(file, 103, "the GPU is sm_103, and the fatbin has only sm_100a, sm_120f");
	free((char *)file.text);
#endif
}

/* From a copy of its exact size, so that a sanitizer sees any read past the end. */
static int try_to_read(const char *bytes, size_t length, struct gw_error *error)
{
	char *exact = malloc(length);
	assert_non_null(exact);
	struct gw_ptx_text file = { "the file", memcpy(exact, bytes, length), length };
	struct gw_sliced_module *module = NULL;
	int result = gw_slice_files(&file, 1, &(struct gw_slice_options){ .poll_instructions = 1 },
				    &module, error);
	for (uint32_t i = 0; !result && i < module->kernel_count; i++) {
		const struct gw_sliced_kernel *kernel = &module->kernels[i];
		for (uint32_t j = 0; j < kernel->param_count; j++)
			assert_true(kernel->params[j].offset + kernel->params[j].bytes <=
				    kernel->param_bytes);
	}
	gw_sliced_free(module);
	free(exact);
	return result;
}

static void survives_damage(struct gw_ptx_text file)
{
	struct gw_random random = { 1 };
	struct gw_error error;
	char *bytes = (char *)file.text;
	for (size_t length = SELFMAG; length < file.length; length++) {
		assert_int_equal(try_to_read(bytes, length, &error), -EINVAL);
		assert_contains(error.text, "the file: the ");
		assert_contains(error.text, "cut short");
	}
	for (size_t at = SELFMAG; at < file.length; at++) {
		char before = bytes[at];
		bytes[at] = (char)(at % 2 ? 0xff : gw_random_next(&random));
		int result = try_to_read(bytes, file.length, &error);
		assert_true(!result || result == -EINVAL || result == -EFBIG);
		bytes[at] = before;
	}
	free(bytes);
}

TEST(every_cut_is_noticed_and_no_damage_does_harm)
{
	survives_damage(assemble(kernels, "-arch sm_87"));
	survives_damage(assemble(kernels, "-arch sm_87 -c"));
	survives_damage(bundle(BOTH PACKED));
}

TEST(a_second_fatbin_in_the_file_is_not_passed_over)
{
	struct gw_ptx_text file = bundle(BOTH);
	struct gw_error error;
	char *twice = calloc(2, file.length);
	assert_non_null(twice);
	memcpy(twice, file.text, file.length);
	assert_ok(try_to_read(twice, file.length + 8, &error), &error);
	memcpy(twice + file.length, file.text, file.length);
	assert_int_equal(try_to_read(twice, 2 * file.length, &error), -EINVAL);
	assert_contains(error.text, "goes on after its fatbin ends");
	free(twice);
	free((char *)file.text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cubin_gives_its_kernels_and_variables),
		cmocka_unit_test(parameters_past_4_kib_are_read),
		cmocka_unit_test(a_fatbin_gives_the_same_however_it_is_packed),
		cmocka_unit_test(the_code_that_suits_the_gpu_is_picked),
		cmocka_unit_test(every_cut_is_noticed_and_no_damage_does_harm),
		cmocka_unit_test(a_second_fatbin_in_the_file_is_not_passed_over),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
