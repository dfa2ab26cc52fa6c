/* The workloads as the slicer rewrites them: the room that they take, and what slicing costs. */
#include <semaphore.h>
#include <string.h>

#include "client/harness/direct.h"
#include "kernels/runtime/runtime.h"
#include "tests/gpu/probe.h"

enum {
	REPEATS = 5,
	BLOCKS_PER_WORKER = 4,
	SHORT_DEPTH = 2,
	CHECK_STEPS = 20000000,
};

#define LONG_RUN_NS GW_MS(10)

static const char *const entry_names[GW_ENTRIES] = { "direct", "worker", "resume" };

struct subject {
	struct gw_workload_instance *instance;
	struct gw_program *program;
	const struct gw_loaded_kernel *kernel;
};

static struct subject load(struct probe *probe, const struct gw_workload *workload)
{
	struct gw_error *error = &probe->error;
	struct subject made = { 0 };
	must(probe, gw_workload_prepare(workload, 1, 1, 1, &made.instance, error));
	struct gw_ptx_text file = { NULL, made.instance->ptx, strlen(made.instance->ptx) };
	must(probe, gw_program_compile(probe->device, &probe->gpu, &file, 1, &made.program, error));
	must(probe, gw_program_load(made.program, error));
	must(probe, gw_program_find(made.program, workload->kernel, &made.kernel, error));
	if (made.kernel->sliced->class != GW_SLICED)
		failed(probe, "%s is not sliced: %s", workload->name, made.kernel->sliced->reason);
	return made;
}

static void unload(struct subject *subject)
{
	gw_program_free(subject->program);
	gw_workload_free(subject->instance);
}

static uint32_t compare_occupancy(struct probe *probe, const struct subject *subject,
				  enum gw_entry which)
{
	const struct gw_gpu_limits *limits = &probe->gpu.limits;
	const struct gw_loaded_entry *entry = &subject->kernel->entries[which];
	const uint32_t dynamic[] = { 0, subject->instance->shared, 5000, 40000 };
	uint32_t shapes = 0;
	for (uint32_t threads = GW_WARP; threads <= entry->max_threads; threads += GW_WARP)
		for (size_t i = 0; i < GW_COUNT(dynamic); i++, shapes++) {
			struct gw_room block = gw_block_room(limits, threads, entry->registers,
							     entry->static_shared + dynamic[i]);
			int ours = (int)gw_room_holds(gw_sm_room(limits), block), theirs = 0;
			CALL(probe, occupancy, entry->function, (int)threads, dynamic[i], &theirs);
			if (ours != theirs)
				failed(probe,
				       "%s, %s entry, %u threads, %u registers, %u + %u bytes "
				       "shared: the driver fits %d blocks and giveway %d",
				       subject->instance->workload->name, entry_names[which],
				       threads, entry->registers, entry->static_shared, dynamic[i],
				       theirs, ours);
		}
	return shapes;
}

void probe_occupancy(struct probe *probe)
{
	for (size_t i = 0; i < GW_WORKLOADS; i++) {
		struct subject subject = load(probe, gw_workloads[i]);
		const struct gw_loaded_entry *entries = subject.kernel->entries;
		uint32_t shapes = 0;
		for (enum gw_entry which = 0; which < GW_ENTRIES; which++)
			shapes += compare_occupancy(probe, &subject, which);
		held(probe, "%s agrees in %u shapes; registers: direct %u, worker %u, resume %u",
		     gw_workloads[i]->name, shapes, entries[GW_ENTRY_DIRECT].registers,
		     entries[GW_ENTRY_WORKER].registers, entries[GW_ENTRY_RESUME].registers);
		unload(&subject);
	}
}

struct track {
	struct probe *probe;
	struct gw_cu_stream *stream; /* for the buffers */
	struct gw_runtime *runtime;
	struct gw_run *run;
	sem_t ended;
	int64_t ended_ns;
};

static void on_end(void *data)
{
	struct track *track = data;
	track->ended_ns = gw_now_ns();
	sem_post(&track->ended);
}

static void ignore(void *data, uint32_t lane, const struct gw_sighting *sighting)
{
	(void)data, (void)lane, (void)sighting;
}

static uint32_t resident(const struct probe *probe, struct gw_room block)
{
	return probe->gpu.limits.sms * gw_room_holds(gw_sm_room(&probe->gpu.limits), block);
}

static int64_t time_run(struct track *track, const struct gw_launch *launch, enum gw_entry entry)
{
	struct probe *probe = track->probe;
	gw_run_begin(track->run, launch);
	int64_t began_ns = gw_now_ns();
	gw_lane_launch(track->runtime, 0, track->run, entry, resident(probe, launch->room[entry]));
	while (sem_wait(&track->ended) != 0)
		continue;
	must(probe, gw_lane_observe(track->runtime, 0, ignore, NULL, &probe->error) < 0);
	gw_run_end(track->run);
	return track->ended_ns - began_ns;
}

/* The fastest of several runs, of which the last has to have given the right result. */
static int64_t time_entry(struct track *track, struct gw_direct_buffers *buffers,
			  const struct gw_launch *launch, enum gw_entry entry)
{
	struct probe *probe = track->probe;
	int64_t least_ns = GW_NEVER;
	for (int i = 0; i < REPEATS; i++) {
		must(probe, gw_direct_reset(buffers, track->stream, &probe->error));
		CALL(probe, stream_synchronize, track->stream);
		int64_t ns = time_run(track, launch, entry);
		least_ns = GW_MIN(least_ns, ns);
	}
	must(probe, gw_direct_read_back(buffers, track->stream, &probe->error));
	CALL(probe, stream_synchronize, track->stream);
	if (gw_workload_check(buffers->instance, buffers->outputs, CHECK_STEPS, NULL,
			      &probe->error))
		failed(probe, "%s entry: %s", entry_names[entry], probe->error.text);
	return least_ns;
}

static void prepare_launch(struct probe *probe, const struct gw_loaded_kernel *kernel,
			   const struct gw_direct_buffers *buffers, struct gw_launch *launch)
{
	const struct gw_sliced_kernel *sliced = kernel->sliced;
	struct gw_shape shape = { .shared = buffers->instance->shared };
	char values[sizeof(buffers->params)] = { 0 };
	memcpy(shape.grid, buffers->instance->grid, sizeof(shape.grid));
	memcpy(shape.block, buffers->instance->block, sizeof(shape.block));
	for (uint32_t i = 0; i < sliced->param_count; i++)
		memcpy(values + sliced->params[i].offset, buffers->params.pointers[i],
		       sliced->params[i].bytes);
	must(probe,
	     gw_launch_prepare(launch, kernel, &shape, values, sliced->param_bytes, &probe->error));
}

/* Times the first `entries` entries. */
static void time_depth(struct track *track, const struct subject *subject, uint32_t depth,
		       uint32_t entries, int64_t *times_ns)
{
	struct probe *probe = track->probe;
	const uint32_t *block = subject->instance->block;
	struct gw_room room =
		gw_block_room(&probe->gpu.limits, block[0] * block[1] * block[2], 0, 0);
	struct gw_workload_instance *instance = NULL;
	struct gw_direct_buffers buffers;
	struct gw_launch launch;
	must(probe, gw_workload_prepare(subject->instance->workload,
					BLOCKS_PER_WORKER * resident(probe, room), depth, 1,
					&instance, &probe->error));
	must(probe, gw_direct_open_buffers(&buffers, probe->device, track->stream, instance,
					   &probe->error));
	prepare_launch(probe, subject->kernel, &buffers, &launch);
	for (enum gw_entry entry = 0; entry < entries; entry++)
		times_ns[entry] = time_entry(track, &buffers, &launch, entry);
	gw_launch_release(&launch);
	gw_direct_close_buffers(&buffers);
	gw_workload_free(instance);
}

static void compare_entries(struct track *track, const struct subject *subject, uint32_t depth)
{
	int64_t ns[GW_ENTRIES] = { 0 };
	time_depth(track, subject, depth, GW_ENTRIES, ns);
	double direct = (double)ns[GW_ENTRY_DIRECT];
	measured(track->probe, "%s at depth %u: direct %s, worker %+.1f%%, resume %+.1f%%",
		 subject->instance->workload->name, depth,
		 gw_format_duration(ns[GW_ENTRY_DIRECT]).text,
		 100 * ((double)ns[GW_ENTRY_WORKER] / direct - 1),
		 100 * ((double)ns[GW_ENTRY_RESUME] / direct - 1));
}

/* Short blocks show the cost of a claim, and long ones that of the polls. */
void probe_overhead(struct probe *probe)
{
	struct track track = { .probe = probe, .stream = make_stream(probe, 0) };
	struct gw_runtime_options options = { .lanes = 1, .wake = on_end, .data = &track };
	sem_init(&track.ended, 0, 0);
	must(probe,
	     gw_runtime_open(probe->device, &probe->gpu, &options, &track.runtime, &probe->error));
	must(probe, gw_run_create(track.runtime, &track.run, &probe->error));
	for (size_t i = 0; i < GW_WORKLOADS; i++) {
		struct subject subject = load(probe, gw_workloads[i]);
		uint32_t depth = SHORT_DEPTH;
		int64_t direct_ns = 0;
		compare_entries(&track, &subject, depth);
		while (direct_ns < LONG_RUN_NS && depth * 4 <= GW_WORKLOAD_MAX_DEPTH)
			time_depth(&track, &subject, depth *= 4, 1, &direct_ns);
		compare_entries(&track, &subject, depth);
		unload(&subject);
	}
}
