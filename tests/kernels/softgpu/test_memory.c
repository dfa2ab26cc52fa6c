/* State spaces, atomics and special registers. */
#include <stdio.h>

#include "kernels/softgpu/memory.h"
#include "tests/kernels/softgpu/rig.h"

TEST(loads_extend_as_their_type_says)
{
	EXPECT(33, -2, 0, "st.global.u16 [%rd1], 0x7ffe; ld.global.s8 %rd5, [%rd1];");
	EXPECT(33, 0xfe, 0, "st.global.u64 [%rd1], -2; ld.volatile.global.u8 %rd5, [%rd1];");
}

TEST(vectors_move_in_order)
{
	EXPECT(64, 0x0003000200010000, 1,
	       "cvt.u16.u32 %h0, %r0; st.v4.u16 [%rd1], {%h0, 1, 2, 3}; ld.u64 %rd5, [%rd1];");
	EXPECT(64, 7, 1,
	       "st.v2.u32 [%rd1], {7, %r0}; ld.global.nc.v2.u32 {%r1, %r2}, [%rd1]; add.u32 %r1, "
	       "%r1, %r2; cvt.u64.u32 %rd5, %r1;");
}

TEST(a_vector_register_moves_whole_or_by_its_parts)
{
	EXPECT(40, 0x0003000200010000, 1,
	       ".reg .v4 .b16 v, w; mov.v4.b16 v, {1, 0, 3, 2}; cvt.u16.u32 v.y, %r0;"
	       "mov.v4.b16 v, {v.g, v.r, v.a, v.b}; st.v4.b16 [%rd1], v; ld.v4.b16 w, [%rd1]; "
	       "mov.b64 %rd5, w;");
	EXPECT(40, -2, 0,
	       ".reg .v2 .s32 v; st.u16 [%rd1], 0xfe01; ld.v2.s8 v, [%rd1]; cvt.s64.s32 %rd5, "
	       "v.y;");
	EXPECT(40, 7, 1,
	       ".reg .b128 q, r; .local .align 16 .b8 l[16]; mov.b128 q, {7, %rd2}; st.local.b128 "
	       "[l], q;"
	       "ld.local.b128 r, [l]; mov.b128 {_, %rd4}, r; ld.local.u64 %rd3, [l]; add.u64 %rd5, "
	       "%rd3, %rd4;");
}

TEST(a_parameter_has_a_generic_address)
{
	EXPECT(33, 0, 8,
	       "cvta.param.u64 %rd3, words; ld.u64 %rd4, [%rd3]; sub.u64 %rd5, %rd1, %rd4;");
	EXPECT(33, 0, 8,
	       "mov.u64 %rd3, words; cvta.param.u64 %rd3, %rd3; cvta.to.param.u64 %rd3, %rd3;"
	       "ld.param.u64 %rd4, [%rd3]; sub.u64 %rd5, %rd1, %rd4;");
}

TEST(a_float_atomic_keeps_subnormals_only_in_shared_memory)
{
#define TINY_SUM "st.u32 [%rd3], 1; red.add.f32 [%rd3], 0f00000002; ld.u32 %rd5, [%rd3];"
	EXPECT(1, 3, 0, ".shared .b32 s; cvta.shared.u64 %rd3, s;" TINY_SUM);
	EXPECT(1, 0, 0, "mov.u64 %rd3, %rd1;" TINY_SUM);
}

TEST(local_memory_is_each_threads_own)
{
	EXPECT(70, 0, 1,
	       ".local .align 8 .b8 l[24]; st.local.u64 [l+8], %rd2; bar.sync 0; cvta.local.u64 "
	       "%rd3, l; ld.u64 %rd5, [%rd3+8];");
}

TEST(the_lanes_of_a_generic_access_may_be_in_different_spaces)
{
	EXPECT(32, 0, 1,
	       ".local .b64 l; .shared .b64 s[32]; cvta.local.u64 %rd3, l; cvta.shared.u64 %rd4, s;"
	       "mad.lo.u64 %rd4, %rd2, 8, %rd4; setp.lt.u32 %p0, %r0, 10; setp.lt.u32 %p1, %r0, 20;"
	       "selp.b64 %rd6, %rd4, %rd1, %p1; @%p0 mov.b64 %rd6, %rd3; st.u64 [%rd6], %rd2;"
	       "isspacep.shared %p2, %rd6; isspacep.global %p3, %rd6; @%p0 ld.local.u64 %rd5, [l];"
	       "cvta.to.shared.u64 %rd7, %rd6; @%p2 ld.shared.u64 %rd5, [%rd7]; @%p3 ld.global.u64 "
	       "%rd5, [%rd6];");
}

TEST(module_variables_start_with_their_initialisers)
{
	const char *globals =
		".const .u64 c[4] = { 5, 6 }; .global .u64 g[3] = { 10, 20 };"
		".global .u64 pointers[2] = { generic(c), generic(g)+8 }; .global .f32 f = 1.5;";
	EXPECT(1, 6 + 20, 0,
	       "ld.global.u64 %rd3, [pointers]; ld.u64 %rd3, [%rd3+8]; ld.global.u64 %rd4, "
	       "[pointers+8];"
	       "ld.u64 %rd4, [%rd4]; add.u64 %rd5, %rd3, %rd4;",
	       globals);
	EXPECT(1, 0, 0,
	       "ld.const.u64 %rd3, [c+24]; ld.global.u64 %rd4, [g+16]; or.b64 %rd5, %rd3, %rd4;",
	       globals);
	EXPECT(1, 20, 0, "ld.global.u64 %rd3, [bytes]; ld.u64 %rd5, [%rd3+8];",
	       ".global .u64 g[2] = { 10, 20 }; .global .align 8 .u8 bytes[8] = { "
	       "0xff(generic(g)), 0xff00(generic(g)),"
	       "0xff0000(generic(g)), 0xff000000(generic(g)), 0xff00000000(generic(g)), "
	       "0xff0000000000(generic(g)) };");
	EXPECT(1, 0x3fc00000, 0, "ld.global.u32 %rd5, [f];", globals);
}

TEST(module_variables_are_found_by_name_for_copies)
{
	struct rig rig = rig_open(RIG_STEPPED(1));
	struct gw_cu_module *module;
	uint64_t address, value;
	size_t bytes;
	const char *ptx = RIG_HEADER ".const .u8 pad[3]; .const .u64 c[4] = { 5, 6 };"
				     ".global .u64 g[2] = { 10, 20 }; .shared .u32 s;";
	assert_int_equal(rig_load(&rig, ptx, &module), GW_CU_SUCCESS);
	for (int constant = 0; constant < 2; constant++) {
		rig_must(&rig, module_global, module, constant ? "c" : "g", &address, &bytes);
		rig_must(&rig, copy_to_host, rig.stream, &value, address + 8, sizeof(value));
		assert_int_equal(bytes, constant ? 32 : 16);
		assert_int_equal(value, constant ? 6 : 20);
	}
	assert_int_equal(GW_CALL(rig.device, module_global, module, "s", &address, &bytes),
			 GW_CU_NOT_FOUND);
	rig_close(&rig);
}

TEST(fresh_state_is_poisoned)
{
	EXPECT(40, GW_SOFT_POISON, 0, "");
	EXPECT(40, GW_SOFT_POISON, 0, ".local .b64 l; ld.local.u64 %rd5, [l];");
	EXPECT(40, GW_SOFT_POISON, 0, ".shared .b64 s[9]; ld.shared.u64 %rd5, [s+64];");
}

TEST(allocations_are_poisoned_and_independent_whatever_their_size)
{
	const size_t sizes[] = { 16, 1 << 20, (1 << 20) + 8, 1 << 30 };
	struct rig rig = rig_open(RIG_STEPPED(1));
	for (size_t i = 0; i < GW_COUNT(sizes); i++) {
		uint64_t address, written = 1, words[2];
		rig_must(&rig, alloc, sizes[i], &address);
		rig_must(&rig, copy_to_device, rig.stream, address, &written, 8);
		rig_must(&rig, copy_to_host, rig.stream, &words[0], address, 8);
		rig_must(&rig, copy_to_host, rig.stream, &words[1], address + sizes[i] - 8, 8);
		assert_int_equal(words[0], written);
		assert_int_equal(words[1], GW_SOFT_POISON);
		rig_must(&rig, free, address);
	}
	rig_close(&rig);
}

TEST(atomics_count_every_thread)
{
	static const struct {
		const char *text;
		uint64_t before, after;
	} cases[] = {
		{ "atom.global.add.u64 %rd3, [%rd0], %rd2;", UINT32_MAX, UINT32_MAX + 4950UL },
		{ "red.add.u32 [%rd0], 1;", UINT32_MAX, 99 },
		{ "red.release.gpu.global.max.u64 [%rd0], %rd2;", 5, 99 },
		{ "sub.s32 %r1, 50, %r0; red.min.s32 [%rd0], %r1;", 5, (uint32_t)-49 },
		{ "atom.inc.u32 %r1, [%rd0], 29;", 0, 10 },
		{ "atom.dec.u32 _, [%rd0], 29;", 0, 20 },
		{ "shl.b64 %rd3, 1, %r0; red.or.b64 [%rd0], %rd3;", 0, UINT64_MAX },
		{ "red.and.b32 [%rd0], 6; red.xor.b32 [%rd0+4], %r0;", 0x500000003, 0x500000002 },
		{ "red.add.f32 [%rd0], 0.5;", 0, 0x42480000 },
		{ "red.add.f64 [%rd0], 0.5;", 0, 0x4049000000000000 },
		{ "atom.exch.b32 %r1, [%rd0], 1; red.add.u32 [%rd0+4], %r1;", 7, 106UL << 32 | 1 },
		{ "A: ld.relaxed.gpu.u64 %rd3, [%rd0]; add.u64 %rd4, %rd3, 2; atom.cas.b64 %rd5, "
		  "[%rd0], %rd3, %rd4;"
		  "setp.ne.u64 %p0, %rd5, %rd3; @%p0 bra A;",
		  1, 201 },
	};
	struct rig rig = rig_open(RIG_STEPPED(1));
	for (size_t i = 0; i < GW_COUNT(cases); i++) {
		char body[512];
		snprintf(body, sizeof(body), "cvt.u64.u32 %%rd2, %%r0; %s", cases[i].text);
		rig.words[0] = cases[i].before;
		rig_run(&rig, rig_kernel(&rig, body), 100);
		assert_int_equal(rig.words[0], cases[i].after);
	}
	rig_close(&rig);
}

TEST(lane_registers_describe_the_lane)
{
	EXPECT(70, 0, 1,
	       "mov.u32 %r1, %warpid; mov.u32 %r2, %laneid; mad.lo.u32 %r1, %r1, WARP_SZ, %r2; "
	       "cvt.u64.u32 %rd5, %r1;");
	EXPECT(32, 1, 2,
	       "mov.u32 %r1, %lanemask_lt; mov.u32 %r2, %lanemask_le; popc.b32 %r1, %r1; popc.b32 "
	       "%r2, %r2; add.u32 %r1, %r1, %r2; cvt.u64.u32 %rd5, %r1;");
	EXPECT(32, 31, -1, "mov.u32 %r1, %lanemask_gt; popc.b32 %r1, %r1; cvt.u64.u32 %rd5, %r1;");
	EXPECT(1, 2, 0, "cvt.u64.u32 %rd5, %nsmid;");
}

TEST(a_stepped_timer_counts_instructions)
{
	EXPECT(32, 2 * GW_SOFTGPU_STEP_NS, 0,
	       "mov.u64 %rd3, %globaltimer; nanosleep.u32 1000; mov.u64 %rd4, %globaltimer; "
	       "sub.u64 %rd5, %rd4, %rd3;");
}

TEST(three_dimensions_number_every_thread_once)
{
	struct rig rig = rig_open(RIG_STEPPED(1));
	struct gw_cu_launch launch = { .grid = { 2, 3, 4 },
				       .block = { 5, 3, 7 },
				       .params = (void *[]){ &rig.address, &(uint32_t){ 0 } } };
#define FOLD(size, id) "mov.u32 %r2, " size "; mov.u32 %r3, " id "; mad.lo.u32 %r1, %r1, %r2, %r3;"
	launch.function = rig_kernel(
		&rig,
		"mov.u32 %r1, %ctaid.z;" FOLD("%nctaid.y", "%ctaid.y") FOLD("%nctaid.x", "%ctaid.x")
			FOLD("%ntid.z", "%tid.z") FOLD("%ntid.y", "%tid.y") FOLD(
				"%ntid.x",
				"%tid.x") "mad.wide.u32 %rd1, %r1, 8, %rd0; mov.u32 %r4, %laneid; "
					  "add.u32 %r4, %r4, 1; red.add.u32 [%rd1], %r4;");
	rig_must(&rig, launch, rig.stream, &launch);
	rig_must(&rig, stream_synchronize, rig.stream);
	for (uint32_t i = 0; i < RIG_WORDS; i++)
		assert_int_equal(rig.words[i], i < 24 * 105 ? i % 105 % 32 + 1 : 0);
	rig_close(&rig);
}

TEST(parameters_and_dynamic_shared_memory_are_aligned)
{
	struct rig rig = rig_open(RIG_STEPPED(1));
	struct gw_cu_module *module;
	struct gw_cu_launch launch = { .grid = { 1, 1, 1 },
				       .block = { 1, 1, 1 },
				       .shared = 32,
				       .params = (void *[]){ &(int8_t){ -3 },
							     (uint64_t[]){ 40, rig.address } } };
	assert_int_equal(
		rig_load(&rig,
			 RIG_HEADER
			 ".extern .shared .align 16 .b8 dynamic[]; .shared .b32 unused[99];"
			 ".entry k(.param .s8 small, .param .align 8 .b8 pair[16]) { .reg .b64 a, "
			 "b, c, p; .shared .b32 word;"
			 "ld.param.s8 a, [small]; mov.u64 p, pair; ld.param.u64 b, [p]; "
			 "ld.param.u64 p, [pair+8];"
			 "st.shared.v2.u64 [dynamic+16], {a, b}; st.shared.u32 [word], 0; "
			 "ld.shared.v2.u64 {b, a}, [dynamic+16];"
			 "add.u64 a, a, b; cvt.u64.u32 c, %dynamic_smem_size; st.v2.u64 [p], {a, "
			 "c}; }",
			 &module),
		0);
	rig_must(&rig, module_function, module, "k", &launch.function);
	rig_must(&rig, launch, rig.stream, &launch);
	rig_must(&rig, stream_synchronize, rig.stream);
	int bytes;
	rig_must(&rig, function_attribute, launch.function, GW_CU_FUNCTION_STATIC_SHARED, &bytes);
	assert_int_equal(bytes, 16);
	assert_int_equal(rig.words[0], 37);
	assert_int_equal(rig.words[1], 32);
	rig_close(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(loads_extend_as_their_type_says),
		cmocka_unit_test(vectors_move_in_order),
		cmocka_unit_test(a_vector_register_moves_whole_or_by_its_parts),
		cmocka_unit_test(a_parameter_has_a_generic_address),
		cmocka_unit_test(a_float_atomic_keeps_subnormals_only_in_shared_memory),
		cmocka_unit_test(local_memory_is_each_threads_own),
		cmocka_unit_test(the_lanes_of_a_generic_access_may_be_in_different_spaces),
		cmocka_unit_test(module_variables_start_with_their_initialisers),
		cmocka_unit_test(module_variables_are_found_by_name_for_copies),
		cmocka_unit_test(fresh_state_is_poisoned),
		cmocka_unit_test(allocations_are_poisoned_and_independent_whatever_their_size),
		cmocka_unit_test(atomics_count_every_thread),
		cmocka_unit_test(lane_registers_describe_the_lane),
		cmocka_unit_test(a_stepped_timer_counts_instructions),
		cmocka_unit_test(three_dimensions_number_every_thread_once),
		cmocka_unit_test(parameters_and_dynamic_shared_memory_are_aligned),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
