/* inspect.c: `giveway inspect`, what the slicer makes of each kernel, with no daemon. */
#include <stdlib.h>
#include <string.h>

#include "client/cli/command.h"
#include "client/cli/inspect_report.h"
#include "client/harness/arguments.h"
#include "client/harness/files.h"
#include "config/gpu.h"
#include "kernels/runtime/program.h"
#include "policy/base/units.h"

enum {
	GPU,
	BLOCK,
	SHARED,
	ESTIMATE,
	EMIT
};

static const struct gw_option options[] = {
	[GPU] = { "gpu", "NAME", "a profile: orin (the default), h100, soft or a file" },
	[BLOCK] = { "block", "X[,Y[,Z]]", "threads in a block (default: launch bounds, or 256)" },
	[SHARED] = { "shared", "BYTES", "dynamic shared memory" },
	[ESTIMATE] = { "estimate", NULL, "do not run ptxas, which is slow" },
	[EMIT] = { "emit", NULL, "print the rewritten PTX instead" },
	{ 0 },
};

static int parse_threads(const char *text, struct gw_survey_options *how, struct gw_error *error)
{
	struct gw_dim3 block;
	if (gw_parse_dim3(text, &block, error) < 0)
		return -EINVAL;
	double threads = (double)block.x * block.y * block.z;
	if (!threads || threads > how->gpu.limits.threads_per_block)
		return gw_fail(error, -EINVAL, "a block has from 1 to %u threads",
			       how->gpu.limits.threads_per_block);
	how->threads = (uint32_t)threads;
	return 0;
}

static enum gw_exit parse(const struct gw_invocation *call, struct gw_survey_options *how)
{
	const char *const *given = call->options;
	struct gw_error error;
	if (!call->operand_count)
		return gw_complain(call->command, GW_EXIT_USAGE, "name a file of PTX");
	if (given[EMIT] && call->format == GW_FORMAT_JSON)
		return gw_complain(call->command, GW_EXIT_USAGE, "--emit prints PTX, not JSON");
	if (gw_gpu_load(given[GPU] ? given[GPU] : "orin", &how->gpu, &error) < 0)
		return gw_complain(call->command, GW_EXIT_USAGE, "--gpu: %s", error.text);
	if (given[BLOCK] && parse_threads(given[BLOCK], how, &error) < 0)
		return gw_complain(call->command, GW_EXIT_USAGE, "--block: %s", error.text);
	if (given[SHARED] && gw_parse_shared(given[SHARED], &how->shared, &error) < 0)
		return gw_complain(call->command, GW_EXIT_USAGE, "--shared: %s", error.text);
	how->estimate = given[ESTIMATE];
	return GW_EXIT_OK;
}

static enum gw_exit emit(const struct gw_invocation *call, const struct gw_gpu *gpu)
{
	struct gw_slice_options how = gw_slice_options_for(gpu);
	struct gw_sliced_module *module = NULL;
	struct gw_error error;
	char *text = NULL;
	size_t length;
	int result = gw_read_module_file(call->operands[0], &text, &length, &error);
	if (!result && (result = gw_slice(text, length, &how, &module, &error)))
		gw_error_prefix(&error, "%s", call->operands[0]);
	if (!result)
		fputs(module->ptx, stdout);
	gw_sliced_free(module);
	free(text);
	struct gw_output output = gw_command_output(call);
	return result ? gw_complain(call->command, GW_EXIT_FAILED, "%s", error.text)
		      : gw_command_finish(call, &output, GW_EXIT_OK);
}

static enum gw_exit inspect_file(const struct gw_invocation *call, const char *path,
				 const struct gw_survey_options *how,
				 struct gw_inspect_report *report)
{
	struct gw_survey survey = { 0 };
	struct gw_error error;
	char *text = NULL;
	size_t length;
	int result = gw_read_module_file(path, &text, &length, &error);
	if (!result && (result = gw_survey(text, length, how, &survey, &error)))
		gw_error_prefix(&error, "%s", path);
	if (!result && gw_inspect_add(report, path, &survey) < 0)
		result = gw_fail_memory(&error);
	if (result)
		gw_complain(call->command, GW_EXIT_FAILED, "%s", error.text);
	else if (survey.estimated && !how->estimate)
		gw_complain(call->command, GW_EXIT_OK, "%s: figures are estimates: %s", path,
			    survey.caveat.text);
	bool failed = result || survey.rewrite_refused;
	gw_survey_free(&survey);
	free(text);
	return failed ? GW_EXIT_FAILED : GW_EXIT_OK;
}

static enum gw_exit run(const struct gw_invocation *call)
{
	struct gw_survey_options how = { 0 };
	enum gw_exit exit = parse(call, &how);
	if (exit != GW_EXIT_OK)
		return exit;
	if (call->options[EMIT])
		return emit(call, &how.gpu);

	struct gw_inspect_report report = { .options = &how };
	for (int i = 0; i < call->operand_count; i++)
		if (inspect_file(call, call->operands[i], &how, &report) != GW_EXIT_OK)
			exit = GW_EXIT_FAILED;
	struct gw_output output = gw_command_output(call);
	gw_inspect_print(&report, &output);
	gw_pool_free(&report.pool);
	return gw_command_finish(call, &output, exit);
}

const struct gw_command gw_inspect_command = {
	.name = "inspect",
	.summary = "show how each kernel of a file can be preempted",
	.operands = "FILE...",
	.description =
		"Shows each kernel's class, techniques, safepoints and saved context, its blocks\n"
		"per SM before and after the rewrite, and why anything is withheld. It needs no\n"
		"daemon and no GPU.\n",
	.options = options,
	.run = run,
};
