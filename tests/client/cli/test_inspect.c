/* `giveway inspect` as a user runs it. */
#include <stdio.h>
#include <sys/stat.h>

#include "kernels/ptx/ptx.h"
#include "tests/client/cli/inputs.h"
#include "tests/client/cli/program.h"

/* With 20,000 bytes of shared memory, and bounds of 128 threads. */
static const char loop_ptx[] =
	TEST_PTX_HEADER ".visible .entry _ZN2ns4loopEPj(.param .u64 data) .maxntid 64, 2, 1 {\n"
			".reg .pred p; .reg .b32 x; .reg .b64 at; .shared .u32 s[5000];\n"
			"ld.param.u64 at, [data]; ld.u32 x, [at];\n"
			"again: st.volatile.shared.u32 [s], x; mad.lo.u32 x, x, 5, 1;\n"
			"setp.ne.u32 p, x, 0; @p bra again;\n"
			"st.u32 [at], x; ret; }\n";

static const char spin_ptx[] =
	TEST_PTX_HEADER ".file 1 \"/src/lock.cu\"\n"
			".visible .entry spin(.param .u64 flag) {\n"
			".reg .pred p; .reg .b32 x; .reg .b64 at; ld.param.u64 at, [flag];\n"
			".loc 1 42 3\n"
			"again: ld.volatile.u32 x, [at]; setp.eq.u32 p, x, 0; @p bra again;\n"
			"ret; }\n"
			".visible .entry nothing() { ret; }\n";

static void assert_json(json_t *json, const char *path, const char *expected)
{
	char *text = json_dumps(test_member(json, path), JSON_COMPACT | JSON_ENCODE_ANY);
	assert_string_equal(text, expected);
	free(text);
}

TEST(a_kernel_with_a_loop_has_every_technique)
{
	struct test_path path = test_write_text("loop.ptx", loop_ptx);
	json_t *json = test_json(test_giveway("inspect", "--estimate", "--json", path.text), 0);
	json_t *kernel = test_member(json, "kernels.0");
	assert_string_equal(test_text(kernel, "name"), "_ZN2ns4loopEPj");
	assert_string_equal(test_text(kernel, "class"), "sliced");
	assert_json(kernel, "techniques", "[\"drain\",\"flush\",\"switch\"]");
	assert_json(kernel, "reason", "null");
	assert_json(kernel, "withheld.switch.reason", "null");
	assert_int_equal(test_number(kernel, "loops"), 1);
	assert_int_equal(test_number(kernel, "safepoints"), 1);
	/* Each thread keeps at least its place and x. */
	assert_in_range(test_number(kernel, "context_bytes"), 20000 + 128 * 8, 20100 + 128 * 64);
	json_decref(json);

	struct test_result table = test_giveway("inspect", "--estimate", path.text);
	assert_contains(table.out, "\nns::loop  sliced  drain,flush,switch");
	assert_contains(table.out, "~7 -> ~7");
}

TEST(overloads_keep_their_mangled_names)
{
	struct test_path path =
		test_write_text("names.ptx", TEST_PTX_HEADER
				".entry _Z1kIiEvv() { ret; }\n.entry _Z1av() { ret; }\n"
				".entry _Z1kIfEvv() { ret; }\n");
	json_t *json = test_json(test_giveway("inspect", "--estimate", "--json", path.text), 0);
	assert_string_equal(test_text(json, "kernels.0.plain_name"), "_Z1kIiEvv");
	assert_string_equal(test_text(json, "kernels.1.plain_name"), "a");
	assert_string_equal(test_text(json, "kernels.2.plain_name"), "_Z1kIfEvv");
	json_decref(json);
}

TEST(what_is_withheld_has_a_reason_and_a_line)
{
	struct test_path path = test_write_text("spin.ptx", spin_ptx);
	json_t *json = test_json(test_giveway("inspect", "--estimate", "--json", path.text), 0);
	assert_string_equal(test_text(json, "kernels.0.class"), "guarded");
	assert_json(json, "kernels.0.techniques", "[\"drain\"]");
	assert_contains(test_text(json, "kernels.0.reason"), "wait");
	assert_int_equal(test_number(json, "kernels.0.line"), 8);
	assert_string_equal(test_text(json, "kernels.0.source_file"), "/src/lock.cu");
	assert_int_equal(test_number(json, "kernels.0.source_line"), 42);
	assert_string_equal(test_text(json, "kernels.1.class"), "sliced");
	assert_contains(test_text(json, "kernels.1.withheld.switch.reason"), "no loop");
	assert_int_equal(test_number(json, "kernels.1.withheld.switch.line"), 10);
	json_decref(json);
	assert_contains(test_giveway("inspect", "--estimate", path.text).out,
			"flush,switch  spin.ptx:8 (lock.cu:42)");
}

TEST(a_class_can_depend_on_the_blocks_shape)
{
	struct test_path path = test_write_text(
		"rows.ptx", TEST_PTX_HEADER
		".entry rows(.param .u32 n) { .reg .pred p; .reg .b32 t, x; ld.param.u32 x, [n];\n"
		"again: mad.lo.u32 x, x, 5, 1; setp.ne.u32 p, x, 0; @p bra again;\n"
		"mov.u32 t, %tid.x; setp.lt.u32 p, t, 64; @p bra low;\n"
		"shfl.sync.idx.b32 t, t, 0, 31, -1; ret;\n"
		"low: shfl.sync.idx.b32 t, t, 1, 31, -1; ret; }\n");
	json_t *json = test_json(test_giveway("inspect", "--estimate", "--json", path.text), 0);
	assert_string_equal(test_text(json, "kernels.0.class"), "sliced");
	assert_contains(test_text(json, "kernels.0.withheld.if_ragged.reason"), "multiple of 32");
	json_decref(json);
	json = test_json(
		test_giveway("inspect", "--estimate", "--json", "--block=16,16", path.text), 0);
	assert_string_equal(test_text(json, "kernels.0.class"), "guarded");
	assert_int_equal(test_number(json, "kernels.0.blocks_per_sm.after"), 6);
	json_decref(json);
}

TEST(a_loop_that_cannot_be_left_is_named)
{
	struct test_path path =
		test_write_text("deaf.ptx", TEST_PTX_HEADER
				".func deep() { .reg .pred p; again: call deep; @p bra again; }\n"
				".entry k() { .reg .pred p;\n"
				"call deep;\n"
				"again: @p bra again; }\n");
	json_t *json = test_json(test_giveway("inspect", "--estimate", "--json", path.text), 0);
	assert_json(json, "kernels.0.techniques", "[\"drain\",\"flush\",\"switch\"]");
	assert_contains(test_text(json, "kernels.0.withheld.safepoint.reason"), "recursive");
	assert_int_equal(test_number(json, "kernels.0.withheld.safepoint.line"), 4);
	json_decref(json);
}

static void assert_blocks(const char *ptx, const char *option, const char *another, int threads,
			  int blocks)
{
	struct test_path path = test_write_text("shape.ptx", ptx);
	json_t *json = test_json(
		test_giveway("inspect", "--estimate", "--json", path.text, option, another), 0);
	assert_int_equal(test_number(json, "kernels.0.threads"), threads);
	assert_int_equal(test_number(json, "kernels.0.blocks_per_sm.before"), blocks);
	assert_int_equal(test_number(json, "kernels.0.blocks_per_sm.after"), blocks);
	assert_json(json, "kernels.0.estimated", "true");
	assert_json(json, "kernels.0.worker.spill_store_bytes", "null");
	json_decref(json);
}

/* Orin has 1,536 threads and 164 KiB to an SM, and H100 2,048 and 228; a block takes 1 KiB more. */
TEST(blocks_per_sm_follow_the_gpu_and_the_shape)
{
	assert_blocks(spin_ptx, NULL, NULL, 256, 6);
	assert_blocks(spin_ptx, "--gpu=h100", NULL, 256, 8);
	assert_blocks(spin_ptx, "--block=32,16", NULL, 512, 3);
	assert_blocks(spin_ptx, "--shared=60KiB", NULL, 256, 2);
	assert_blocks(spin_ptx, "--shared=1MiB", NULL, 256, 0);
	assert_blocks(loop_ptx, NULL, NULL, 128, 7);
	assert_blocks(loop_ptx, "--gpu=h100", "--block=512", 128, 11);
	assert_blocks(loop_ptx, "--block=32", "--shared=30000", 32, 3);
	/* Guarded, so that it keeps its barrier's number. */
	/* Its worker takes the kernel's static shared memory as dynamic memory. */
	assert_blocks(TEST_PTX_HEADER
		      ".entry full() { .shared .u32 s[12288]; st.shared.u32 [s], 1; }",
		      NULL, NULL, 256, 3);
	assert_blocks(TEST_PTX_HEADER ".entry last() { bar.sync 15; brkpt; ret; }", "--gpu=h100",
		      NULL, 256, 4);
}

static struct test_result with_path(const char *folder, const char *file)
{
	char *before = strdup(getenv("PATH") ?: "");
	assert_non_null(before);
	setenv("PATH", folder, 1);
	struct test_result result = test_giveway("inspect", "--json", file);
	setenv("PATH", before, 1);
	free(before);
	return result;
}

TEST(without_ptxas_the_figures_are_estimates)
{
	struct test_path path = test_write_text("loop.ptx", loop_ptx);
	struct test_result result = with_path(test_scratch("nowhere").text, path.text);
	json_t *json = test_json(result, 0);
	assert_json(json, "kernels.0.estimated", "true");
	assert_contains(result.err, "cannot run ptxas");
	json_decref(json);
}

/* A stand-in for ptxas, which takes anything but a rewrite. */
TEST(a_rewrite_that_ptxas_refuses_fails_the_command)
{
	struct test_path script = test_write_text(
		"ptxas", "#!/bin/sh\nwhile read -r line; do case $line in *'$worker'*)\n"
			 "echo 'ptxas x, line 9; error   : Not today'; exit 255;; esac; done\n");
	assert_int_equal(chmod(script.text, 0700), 0);
	assert_refusal(with_path(test_scratch("").text, test_write_text("loop.ptx", loop_ptx).text),
		       1, "ptxas refuses giveway's rewrite of it for sm_87: line 9: Not today");
}

static void needs_toolkit(void)
{
#ifndef GW_HAVE_TOOLKIT
	skip();
#endif
}

/* 64 loads that all come before their stores cannot keep to 24 registers. */
TEST(ptxas_gives_registers_and_spills)
{
	needs_toolkit();
	char ptx[8192], folder[512];
	char *end =
		stpcpy(ptx, TEST_PTX_HEADER ".entry wide(.param .u64 data) .maxnreg 24 {\n"
					    ".reg .b32 r<64>; .reg .b64 at; .shared .u32 s[3];\n"
					    "ld.param.u64 at, [data];\n");
	for (int i = 0; i < 64; i++)
		end += sprintf(end, "ld.volatile.u32 r%d, [at+%d];\n", i, 4 * i);
	for (int i = 0; i < 64; i++)
		end += sprintf(end, "st.volatile.u32 [at], r%d;\n", i);
	stpcpy(end, "st.volatile.shared.u32 [s], r0; bar.sync 0; ret; }\n.entry slim() { ret; }\n");
	snprintf(folder, sizeof(folder), "%s/bin", getenv("GW_CUDA_HOME"));
	json_t *json = test_json(with_path(folder, test_write_text("wide.ptx", ptx).text), 0);
	assert_json(json, "kernels.0.estimated", "false");
	assert_int_equal(test_number(json, "kernels.0.original.registers"), 24);
	assert_int_equal(test_number(json, "kernels.0.original.shared_bytes"), 12);
	assert_true(test_number(json, "kernels.0.original.spill_store_bytes") >= 4 * (64 - 24));
	assert_true(test_number(json, "kernels.0.worker.spill_load_bytes") >= 4 * (64 - 24));
	assert_int_equal(test_number(json, "kernels.1.worker.spill_store_bytes"), 0);
	assert_json(json, "kernels.1.resume.registers", "null");
	json_decref(json);
}

TEST(a_cubin_is_opaque)
{
	needs_toolkit();
	struct test_path cubin = test_scratch("loop.cubin");
	char command[1200];
	snprintf(command, sizeof(command), "\"$GW_CUDA_HOME/bin/ptxas\" -arch sm_87 '%s' -o '%s'",
		 test_write_text("loop.ptx", loop_ptx).text, cubin.text);
	assert_int_equal(system(command), 0);
	json_t *json = test_json(test_giveway("inspect", "--json", cubin.text), 0);
	assert_string_equal(test_text(json, "kernels.0.class"), "opaque");
	assert_json(json, "kernels.0.techniques", "[]");
	assert_contains(test_text(json, "kernels.0.reason"), "cubin");
	json_decref(json);
	assert_refusal(test_giveway("inspect", "--emit", cubin.text), 1, "machine code");
}

TEST(a_file_is_linked_with_those_that_it_needs_and_no_others)
{
	struct test_path caller = test_scratch("caller.ptx"), callee = test_scratch("callee.ptx");
	struct test_path other =
		test_write_text("other.ptx", TEST_PTX_HEADER ".visible .entry outer() { ret; }");
	test_write_linked_pair();
	json_t *json = test_json(test_giveway("inspect", "--estimate", "--json", caller.text), 0);
	assert_string_equal(test_text(json, "kernels.0.class"), "opaque");
	json_decref(json);

	struct test_result result = test_giveway("inspect", "--estimate", "--json", other.text,
						 callee.text, caller.text);
	json = test_json(result, 0);
	assert_string_equal(result.err, "");
	assert_int_equal(json_array_size(test_member(json, "kernels")), 3);
	assert_string_equal(test_text(json, "kernels.1.name"), "inner");
	assert_string_equal(test_text(json, "kernels.2.file"), caller.text);
	assert_string_equal(test_text(json, "kernels.2.class"), "sliced");
	json_decref(json);
	assert_refusal(test_giveway("inspect", "--emit", other.text, caller.text), 1, "outer");
}

TEST(emit_prints_one_module_of_ptx)
{
	test_write_linked_pair();
	struct test_result emitted =
		test_giveway("inspect", "--emit", test_scratch("caller.ptx").text,
			     test_scratch("callee.ptx").text);
	assert_int_equal(emitted.status, 0);
	struct gw_ptx_module *module;
	struct gw_error error;
	assert_ok(gw_ptx_parse(emitted.out, strlen(emitted.out), &module, &error), &error);
	assert_contains(emitted.out, "outer$worker");
	assert_contains(emitted.out, "inner$worker");
	gw_ptx_free(module);
}

TEST(a_bad_file_is_named_and_hides_no_other)
{
	struct test_path good = test_write_text("loop.ptx", loop_ptx);
	struct test_path bad = test_write_text("bad.ptx", TEST_PTX_HEADER ".entry k() { mov; }");
	struct test_result result = test_giveway("inspect", "--estimate", bad.text, "no/such",
						 good.text, "/dev/zero", ".");
	assert_refusal(result, 1, "bad.ptx: line 4");
	assert_contains(result.err, "cannot read no/such");
	assert_contains(result.err, "/dev/zero is over the limit");
	assert_contains(result.err, "cannot read .: Is a directory");
	assert_contains(result.out, "ns::loop");
	assert_refusal(test_giveway("inspect", "--emit", "--json", good.text), 2, "not JSON");
	assert_refusal(test_giveway("inspect"), 2, "name a file");
	assert_refusal(test_giveway("inspect", "--gpu=orion", good.text), 2, "orion");
	assert_refusal(test_giveway("inspect", "--block=33,33", good.text), 2, "1 to 1024");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_kernel_with_a_loop_has_every_technique),
		cmocka_unit_test(overloads_keep_their_mangled_names),
		cmocka_unit_test(what_is_withheld_has_a_reason_and_a_line),
		cmocka_unit_test(a_class_can_depend_on_the_blocks_shape),
		cmocka_unit_test(a_loop_that_cannot_be_left_is_named),
		cmocka_unit_test(blocks_per_sm_follow_the_gpu_and_the_shape),
		cmocka_unit_test(without_ptxas_the_figures_are_estimates),
		cmocka_unit_test(a_rewrite_that_ptxas_refuses_fails_the_command),
		cmocka_unit_test(ptxas_gives_registers_and_spills),
		cmocka_unit_test(a_cubin_is_opaque),
		cmocka_unit_test(a_file_is_linked_with_those_that_it_needs_and_no_others),
		cmocka_unit_test(emit_prints_one_module_of_ptx),
		cmocka_unit_test(a_bad_file_is_named_and_hides_no_other),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
