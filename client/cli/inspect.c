/* inspect.c: `giveway inspect`, what the slicer makes of each kernel, with no daemon. */
#include <stdlib.h>
#include <string.h>

#include "client/cli/command.h"
#include "client/cli/inspect_report.h"
#include "client/harness/arguments.h"
#include "client/harness/files.h"
#include "config/gpu.h"
#include "kernels/runtime/files.h"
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
	[EMIT] = { "emit", NULL, "print the rewritten PTX of all the files, as one module" },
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
	how->width = block.x;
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

static enum gw_exit emit(const struct gw_invocation *call, const struct gw_files *files,
			 const struct gw_gpu *gpu)
{
	struct gw_slice_options how = gw_slice_options_for(gpu);
	struct gw_sliced_module *module;
	struct gw_error error;
	if (gw_slice_files(files->items, files->count, &how, &module, &error) != 0)
		return gw_complain(call->command, GW_EXIT_FAILED, "%s", error.text);
	bool has_ptx = module->ptx;
	fputs(has_ptx ? module->ptx : "", stdout);
	gw_sliced_free(module);
	if (!has_ptx)
		return gw_complain(call->command, GW_EXIT_FAILED,
				   "%s is machine code, which is not rewritten", call->operands[0]);
	struct gw_output output = gw_command_output(call);
	return gw_command_finish(call, &output, GW_EXIT_OK);
}

static enum gw_exit add_group(const struct gw_invocation *call, struct gw_file_group group,
			      struct gw_inspect_report *report)
{
	const char *path = group.items[0].name;
	struct gw_survey survey;
	struct gw_error error;
	int result = gw_survey(group.items, group.count, report->options, &survey, &error);
	if (result && group.count > 1) {
		gw_complain(call->command, GW_EXIT_OK, "%s is taken alone: %s", path, error.text);
		gw_survey_free(&survey);
		result = gw_survey(group.items, 1, report->options, &survey, &error);
	}
	if (!result && gw_inspect_add(report, path, &survey) < 0)
		result = gw_fail_memory(&error);
	if (result)
		gw_complain(call->command, GW_EXIT_FAILED, "%s", error.text);
	else if (survey.estimated && survey.caveat.text[0])
		gw_complain(call->command, GW_EXIT_OK, "%s: figures are estimates: %s", path,
			    survey.caveat.text);
	gw_survey_free(&survey);
	return result || survey.rewrite_refused ? GW_EXIT_FAILED : GW_EXIT_OK;
}

/* A bad file fails the command, but does not hide the others. */
static enum gw_exit show(const struct gw_invocation *call, struct gw_files *files,
			 const struct gw_survey_options *how, enum gw_exit exit)
{
	struct gw_inspect_report report = { .options = how };
	struct gw_file_group *groups = gw_files_group(files);
	if (!groups)
		return gw_complain(call->command, GW_EXIT_FAILED, "out of memory");
	for (uint32_t i = 0; i < files->count; i++)
		if (add_group(call, groups[i], &report) != GW_EXIT_OK)
			exit = GW_EXIT_FAILED;
	if (!report.kernel_count && exit == GW_EXIT_OK)
		gw_complain(call->command, GW_EXIT_OK, "there are no kernels");
	struct gw_output output = gw_command_output(call);
	gw_inspect_print(&report, &output);
	gw_pool_free(&report.pool);
	return gw_command_finish(call, &output, exit);
}

static enum gw_exit run(const struct gw_invocation *call)
{
	struct gw_survey_options how = { 0 };
	struct gw_files files = { 0 };
	struct gw_error error;
	enum gw_exit exit = parse(call, &how);
	if (exit != GW_EXIT_OK)
		return exit;
	for (int i = 0; i < call->operand_count; i++)
		if (gw_files_read(&files, call->operands[i], &error) < 0)
			exit = gw_complain(call->command, GW_EXIT_FAILED, "%s", error.text);
	if (!call->options[EMIT])
		exit = show(call, &files, &how, exit);
	else if (exit == GW_EXIT_OK)
		exit = emit(call, &files, &how.gpu);
	gw_files_free(&files);
	return exit;
}

const struct gw_command gw_inspect_command = {
	.name = "inspect",
	.summary = "show how each kernel of a file can be preempted",
	.operands = "FILE...",
	.description =
		"Shows each kernel's class, techniques, safepoints and saved context, its blocks\n"
		"per SM before and after the rewrite, and why anything is withheld. It needs no\n"
		"daemon and no GPU. Each file is a module, linked with those of the others that\n"
		"define what it lacks.\n",
	.options = options,
	.run = run,
};
