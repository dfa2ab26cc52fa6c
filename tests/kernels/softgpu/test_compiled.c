/* Kernels as a compiler writes them. */
#include "client/harness/direct.h"
#include "tests/kernels/softgpu/rig.h"
#include "tests/support/toolkit.h"

static void run_workloads(struct gw_softgpu_options options)
{
	struct rig rig = rig_open(options);
	struct gw_error *error = &rig.error;
	for (size_t i = 0; i < GW_WORKLOADS; i++) {
		struct gw_workload_instance *instance;
		struct gw_direct direct;
		assert_ok(gw_workload_prepare(gw_workloads[i], 12, 3, 1, &instance, error), error);
		assert_ok(gw_direct_open(&direct, rig.device, rig.stream, instance, error), error);
		assert_ok(gw_direct_run(&direct, rig.stream, error), error);
		assert_ok(gw_workload_check(instance, direct.buffers.outputs, GW_WORKLOAD_CHECK_ALL,
					    NULL, error),
			  error);
		gw_direct_close(&direct);
		gw_workload_free(instance);
	}
	rig_close(&rig);
}

TEST(workloads_match_their_references_when_stepped)
{
	run_workloads(RIG_STEPPED(1));
	run_workloads(RIG_STEPPED(2));
}

TEST(workloads_match_their_references_when_threaded)
{
	run_workloads(RIG_THREADED);
}

static int run(struct rig *rig, const char *ptx, const char *name, uint32_t blocks)
{
	struct gw_cu_module *module;
	struct gw_cu_launch launch = { .grid = { blocks, 1, 1 },
				       .block = { 64, 1, 1 },
				       .params = (void *[]){ &rig->address },
				       .cooperative = blocks > 1 };
	assert_ok(rig_load(rig, ptx, &module), &rig->error);
	rig_must(rig, module_function, module, name, &launch.function);
	rig_must(rig, launch, rig->stream, &launch);
	assert_false(gw_softgpu_step(rig->device, 100000000));
	return GW_CALL(rig->device, stream_query, rig->stream);
}

static void expect(const char *ptx, const char *name, uint32_t blocks,
		   uint64_t (*expected)(uint64_t))
{
	struct rig rig = rig_open(RIG_STEPPED(1));
	rig_must(&rig, set_limit, GW_CU_LIMIT_STACK, 4096);
	int result = run(&rig, ptx, name, blocks);
	if (result)
		fail_msg("%s", rig_why(&rig, result));
	for (uint32_t t = 0; t < 64 * blocks; t++)
		assert_int_equal(rig.words[t], expected(t));
	rig_close(&rig);
}

static uint64_t fibonacci(uint64_t t)
{
	return (uint64_t[]){ 0, 1, 1, 2, 3, 5, 8, 13, 21 }[t % 9];
}

static uint64_t shapes(uint64_t t)
{
	return t % 3 ? t * t : t * t * t;
}

static uint64_t groups(uint64_t t)
{
	return 3 * ((t / 64 + 1) % 4 * 64 + 35);
}

static uint64_t square(uint64_t t)
{
	uint64_t sum = 10000;
	for (uint64_t k = 0; k < 16; k++)
		sum += (k - t / 16) * (t % 16 - k);
	return sum;
}

static void check_language(const char *ptx)
{
	expect(ptx, "fibonacci", 1, fibonacci);
	expect(ptx, "shapes", 1, shapes);

	char printed[64] = "";
	FILE *output = fmemopen(printed, sizeof(printed), "w");
	struct rig rig = rig_open((struct gw_softgpu_options){ .stepped = true, .output = output });
	assert_int_equal(run(&rig, ptx, "complain", 1), GW_CU_ASSERT);
	assert_contains(rig_why(&rig, GW_CU_ASSERT), "thread (50,0,0)");
	assert_contains(
		rig.error.text,
		"assertion `threadIdx.x != 50` failed at tests/kernels/softgpu/language.cu:");
	rig_close(&rig);
	fclose(output);
	assert_string_equal(printed, "thread # 40: 2.5 of -1099511627776\n");
}

TEST(recursion_virtual_calls_printf_and_assert_work)
{
	char *ptx = test_read(test_built("ptx/tests/kernels/softgpu/language.ptx").text, NULL);
	check_language(ptx);
	free(ptx);
}

TEST(a_debug_build_runs_and_so_do_the_toolkits_headers)
{
	struct test_path path = test_scratch("toolkit.ptx");
	test_toolkit("nvcc -G -ptx -arch=sm_80 -x cu tests/kernels/softgpu/toolkit.cuh -o '%s'",
		     path.text);
	char *ptx = test_read(path.text, NULL);
	check_language(ptx);
	expect(ptx, "groups", 4, groups);
	expect(ptx, "square", 1, square);
	free(ptx);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(workloads_match_their_references_when_stepped),
		cmocka_unit_test(workloads_match_their_references_when_threaded),
		cmocka_unit_test(recursion_virtual_calls_printf_and_assert_work),
		cmocka_unit_test(a_debug_build_runs_and_so_do_the_toolkits_headers),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
