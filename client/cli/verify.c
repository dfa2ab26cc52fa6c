/* verify.c: `giveway verify`, one launch with and without preemption, with no daemon. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/launch.h"
#include "client/harness/verify.h"
#include "config/config.h"
#include "config/gpu.h"
#include "kernels/runtime/open.h"
#include "kernels/softgpu/softgpu.h"
#include "policy/base/units.h"

enum {
	DEVICE = GW_LAUNCH_OPTION_COUNT,
	SEEDS,
	GPU
};

enum {
	USUAL_SEEDS = 4,
	MOST_SEEDS = 1000000
};

static const struct gw_option options[] = {
	GW_LAUNCH_OPTIONS,
	[DEVICE] = { "device", "D", "auto (the default), cuda or soft" },
	[SEEDS] = { "seeds", "N", "how many runs to preempt (default 4)" },
	[GPU] = { "gpu", "NAME", "a profile or its file (default: chosen by the device)" },
	{ 0 },
};

struct place {
	const char *buffer;
	int64_t offset, bytes;
};

struct report {
	struct gw_verification found;
	bool stepped, identical, order_dependent, untouched_identical;
	const char *verdict, *reason, *class, *class_reason;
	char device[sizeof(((struct gw_device *)0)->name)];
	struct place mismatch, untouched;
	int64_t seeds, seed;
};

#define REPORT(member) GW_MEMBER(struct report, member)

static const struct gw_field fields[] = {
	{ "identical", NULL, REPORT(identical), GW_PLAIN },
	{ "verdict", "verdict", REPORT(verdict), GW_PLAIN },
	{ "reason", NULL, REPORT(reason), GW_PLAIN },
	{ "order_dependent", NULL, REPORT(order_dependent), GW_PLAIN },
	{ "class", "class", REPORT(class), GW_PLAIN },
	{ "class_reason", NULL, REPORT(class_reason), GW_PLAIN },
	{ "device", "device", REPORT(device), GW_PLAIN },
	{ "seeds", NULL, REPORT(seeds), GW_PLAIN },
	{ "runs", "runs", REPORT(found.runs), GW_PLAIN },
	{ "preemptions.drain", "blocks drained", REPORT(found.preemptions[GW_DRAIN]), GW_PLAIN },
	{ "preemptions.flush", "blocks flushed", REPORT(found.preemptions[GW_FLUSH]), GW_PLAIN },
	{ "preemptions.switch", "blocks switched", REPORT(found.preemptions[GW_SWITCH]), GW_PLAIN },
	{ 0 },
};

static const struct gw_field mismatch_fields[] = {
	{ "difference.buffer", "differs in", REPORT(mismatch.buffer), GW_PLAIN },
	{ "difference.offset", "from byte", REPORT(mismatch.offset), GW_PLAIN },
	{ "difference.bytes", "bytes that differ", REPORT(mismatch.bytes), GW_PLAIN },
	{ "difference.seed", "with seed", REPORT(seed), GW_PLAIN },
	{ 0 },
};

static const struct gw_field untouched_fields[] = {
	{ "untouched.identical", NULL, REPORT(untouched_identical), GW_PLAIN },
	{ "untouched.buffer", "the untouched PTX differs in", REPORT(untouched.buffer), GW_PLAIN },
	{ "untouched.offset", "from byte", REPORT(untouched.offset), GW_PLAIN },
	{ "untouched.bytes", "bytes that differ", REPORT(untouched.bytes), GW_PLAIN },
	{ 0 },
};

struct request {
	struct gw_launch_line line;
	struct gw_files files;
	enum gw_device_choice device;
	int64_t seeds;
};

static enum gw_exit parse(const struct gw_invocation *call, struct request *request)
{
	const char *const *given = call->options;
	struct gw_error error;
	if (gw_launch_line_parse(gw_launch_words(call), &request->line, &error) < 0)
		return gw_complain(call->command, GW_EXIT_USAGE, "%s", error.text);
	if (given[DEVICE] && gw_parse_device_choice(given[DEVICE], &request->device, &error) < 0)
		return gw_complain(call->command, GW_EXIT_USAGE, "--device: %s", error.text);
	if (given[SEEDS] &&
	    gw_parse_integer(given[SEEDS], 1, MOST_SEEDS, &request->seeds, &error) < 0)
		return gw_complain(call->command, GW_EXIT_USAGE, "--seeds: %s", error.text);
	if (given[GPU] && gw_gpu_load(given[GPU], &(struct gw_gpu){ 0 }, &error) < 0)
		return gw_complain(call->command, GW_EXIT_USAGE, "--gpu: %s", error.text);
	return GW_EXIT_OK;
}

static int try_on_device(const struct gw_invocation *call, struct request *request,
			 struct report *report, struct gw_error *error)
{
	struct gw_device_request wanted = { .try_cuda = request->device != GW_CHOOSE_SOFT,
					    .try_soft = request->device != GW_CHOOSE_CUDA,
					    .profile = call->options[GPU],
					    .load_profile = gw_gpu_load,
					    .step_soft = true };
	struct gw_opened_device opened;
	int result = gw_open_device(wanted, &opened, error);
	if (result)
		return result;
	bool again = report->found.faulted;
	report->stepped = opened.fell_back || !wanted.try_cuda;
	if (opened.fell_back && !again)
		gw_complain(call->command, GW_EXIT_OK, "no GPU, so this runs on softgpu: %s",
			    opened.why_not_cuda.text);
	snprintf(report->device, sizeof(report->device), "%s", opened.device->name);
	struct gw_verify_options how = { .device = opened.device,
					 .gpu = &opened.gpu,
					 .stepped = report->stepped,
					 .seeds = (uint32_t)request->seeds,
					 .files = &request->files,
					 .line = &request->line };
	result = (again ? gw_verify_fault : gw_verify)(&how, &report->found, error);
	if (!report->found.hung)
		opened.device->calls->close(opened.device);
	return result;
}

/* A kernel's printf would be heard once for each run, and in the middle of the JSON. */
static int try_silently(const struct gw_invocation *call, struct request *request,
			struct report *report, struct gw_error *error)
{
	int out = dup(STDOUT_FILENO), null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (out < 0 || null < 0 || dup2(null, STDOUT_FILENO) < 0)
		return gw_fail_errno(error, "cannot set standard output aside");
	int result = try_on_device(call, request, report, error);
	/* A GPU would take a new process. */
	if (!result && report->stepped && report->found.faulted &&
	    report->found.verdict == GW_REWRITE_FAULT)
		result = try_on_device(call, request, report, error);
	fflush(stdout);
	dup2(out, STDOUT_FILENO);
	close(out);
	close(null);
	return result;
}

static struct place place_of(const struct gw_mismatch *mismatch)
{
	if (!mismatch->bytes)
		return (struct place){ NULL, GW_ABSENT, GW_ABSENT };
	return (struct place){ mismatch->buffer, (int64_t)mismatch->offset,
			       (int64_t)mismatch->bytes };
}

static enum gw_exit print(const struct gw_invocation *call, struct report *report)
{
	const struct gw_verification *found = &report->found;
	bool json = call->format == GW_FORMAT_JSON;
	report->identical = found->verdict == GW_IDENTICAL;
	report->order_dependent = found->verdict == GW_ORDER_DEPENDENT;
	report->verdict = gw_verdict_name(found->verdict);
	report->reason = report->identical ? NULL : found->reason.text;
	report->class = gw_class_name(found->class);
	report->class_reason = found->class == GW_SLICED ? NULL : found->class_reason.text;
	report->mismatch = place_of(&found->mismatch);
	report->seed = found->mismatch.seed ? found->mismatch.seed : GW_ABSENT;
	report->untouched = place_of(&found->untouched);
	report->untouched_identical = !found->untouched.bytes;
	if (found->class == GW_GUARDED && !json)
		gw_complain(call->command, GW_EXIT_OK, "the kernel is guarded: %s",
			    report->class_reason);
	if (report->reason)
		gw_complain(call->command, GW_EXIT_FAILED, "%s: %s", report->verdict,
			    report->reason);

	struct gw_output output = gw_command_output(call);
	gw_output_record(&output, fields, report);
	if (found->mismatch.bytes || found->mismatch.seed)
		gw_output_record(&output, mismatch_fields, report);
	if (json ? found->ran_untouched : found->untouched.bytes)
		gw_output_record(&output, untouched_fields, report);
	return gw_command_finish(call, &output, report->identical ? GW_EXIT_OK : GW_EXIT_FAILED);
}

static enum gw_exit verify(const struct gw_invocation *call, struct request *request)
{
	struct report report = { .seeds = request->seeds };
	struct gw_error error;
	int result = gw_launch_line_check(&request->line, &error);
	for (size_t i = 0; i < request->line.path_count && !result; i++)
		result = gw_files_read(&request->files, request->line.paths[i], &error);
	if (result || try_silently(call, request, &report, &error) < 0)
		return gw_complain(call->command, GW_EXIT_FAILED, "%s", error.text);
	return print(call, &report);
}

static enum gw_exit run(const struct gw_invocation *call)
{
	struct request request = { .device = GW_CHOOSE_AUTO, .seeds = USUAL_SEEDS };
	enum gw_exit exit = parse(call, &request);
	if (exit == GW_EXIT_OK)
		exit = verify(call, &request);
	gw_launch_line_free(&request.line);
	gw_files_free(&request.files);
	return exit;
}

const struct gw_command gw_verify_command = {
	.name = "verify",
	.summary = "check that preemption does not change a kernel's results",
	.operands = GW_LAUNCH_OPERANDS,
	.description =
		"Runs a kernel whole, then under forced preemptions, and compares every buffer "
		"and\n"
		"variable. It needs no daemon. Files are written from the last preempted "
		"run.\n" GW_LAUNCH_HELP
		"The exit status is 0 only if there were preemptions and they changed nothing.\n",
	.options = options,
	.run = run,
};
