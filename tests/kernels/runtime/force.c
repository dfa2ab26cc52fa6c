#include "tests/kernels/runtime/force.h"

#include "config/gpu.h"
#include "kernels/device/clock.h"
#include "kernels/softgpu/softgpu.h"

/* Bounds the waste of flushing, so that every run ends. */
enum {
	MOST_ROUNDS_OF_ORDERS = 40
};

struct force *force_open(uint64_t seed, uint32_t poll_instructions)
{
	struct force *force = calloc(1, sizeof(*force));
	struct gw_error error;
	assert_non_null(force);
	force->random.state = seed;
	if (test_on_gpu()) {
		struct gw_opened_device opened = test_open_device();
		force->device = opened.device;
		force->gpu = opened.gpu;
	} else {
		struct gw_softgpu_options options = { .stepped = true, .seed = seed };
		assert_ok(gw_gpu_load("soft", &force->gpu, &error), &error);
		assert_ok(gw_softgpu_open(&force->gpu, options, &force->device, &error), &error);
		force->gpu.polling.listen_ns = seed % 2 ? 0 : 20 * GW_SOFTGPU_STEP_NS;
	}
	force->gpu.polling.instructions = poll_instructions;
	struct gw_runtime_options options = { .lanes = FORCE_LANES, .context_bytes = 64 << 20 };
	assert_ok(gw_runtime_open(force->device, &force->gpu, &options, &force->runtime, &error),
		  &error);
	assert_ok(gw_run_create(force->runtime, &force->run, &error), &error);
	assert_ok(GW_TRY(force->device, &error, stream_create, 0, &force->stream), &error);
	return force;
}

void force_close(struct force *force)
{
	GW_CALL(force->device, stream_destroy, force->stream);
	gw_run_destroy(force->run);
	gw_runtime_close(force->runtime);
	force->device->calls->close(force->device);
	free(force);
}

struct gw_program *force_load(struct force *force, const char *ptx)
{
	struct gw_program *program;
	struct gw_error error;
	struct gw_ptx_text file = { .text = ptx, .length = strlen(ptx) };
	assert_ok(gw_program_compile(force->device, &force->gpu, &file, 1, &program, &error),
		  &error);
	assert_ok(gw_program_load(program, &error), &error);
	if (!program->rewritten)
		fail_msg("%s", program->sliced->kernels[0].reason);
	return program;
}

struct gw_launch force_prepare(const struct gw_program *program, const char *kernel,
			       struct gw_shape shape, void **args)
{
	const struct gw_loaded_kernel *found;
	struct gw_launch launch;
	struct gw_error error;
	char values[256] = { 0 };
	assert_ok(gw_program_find(program, kernel, &found, &error), &error);
	const struct gw_sliced_kernel *sliced = found->sliced;
	assert_true(sliced->param_bytes <= sizeof(values));
	for (uint32_t i = 0; i < sliced->param_count; i++)
		memcpy(values + sliced->params[i].offset, args[i], sliced->params[i].bytes);
	assert_ok(gw_launch_prepare(&launch, found, &shape, values, sliced->param_bytes, &error),
		  &error);
	return launch;
}

static void on_sighting(void *data, uint32_t lane, const struct gw_sighting *sighting)
{
	struct force *force = data;
	if (!sighting->left)
		return;
	assert_false(force->lanes[lane].left[sighting->worker]);
	force->lanes[lane].left[sighting->worker] = true;
	force->live--;
	force->evicted[sighting->how] += sighting->evicted;
}

static void let_run(struct force *force, uint32_t instructions)
{
	if (!test_on_gpu()) {
		gw_softgpu_step(force->device, instructions);
		return;
	}
	/* A GPU cannot be stepped. Tests give it longer blocks, and this is a part of one. */
	for (int64_t until_ns = gw_now_ns() + 20 * (int64_t)instructions; gw_now_ns() < until_ns;)
		continue;
}

void force_advance(struct force *force, uint32_t instructions)
{
	struct gw_error error;
	let_run(force, 1 + gw_random_below(&force->random, instructions));
	for (uint32_t lane = 0; lane < FORCE_LANES; lane++) {
		uint32_t workers = force->lanes[lane].workers;
		int result =
			workers ? gw_lane_observe(force->runtime, lane, on_sighting, force, &error)
				: 0;
		if (result < 0)
			fail_msg("%s", error.text);
		/* Guarded and direct blocks are not seen to leave. */
		for (uint32_t i = 0; i < workers && result; i++)
			force->live -= !force->lanes[lane].left[i];
		if (result)
			force->lanes[lane].workers = 0;
	}
}

static uint32_t free_lane(const struct force *force)
{
	uint32_t lane = 0;
	while (lane < FORCE_LANES && force->lanes[lane].workers)
		lane++;
	return lane;
}

static void start(struct force *force, enum gw_entry entry, uint32_t workers)
{
	uint32_t lane = free_lane(force);
	assert_true(lane < FORCE_LANES);
	force->lanes[lane].workers = workers;
	memset(force->lanes[lane].left, 0, workers);
	force->live += workers;
	gw_lane_launch(force->runtime, lane, force->run, entry, workers);
}

void force_wave(struct force *force, uint32_t workers)
{
	assert_true(gw_run_reserve_contexts(force->run));
	start(force, gw_run_has_saved(force->run) ? GW_ENTRY_RESUME : GW_ENTRY_WORKER, workers);
}

void force_order_all(struct force *force, enum gw_order order)
{
	for (uint32_t lane = 0; lane < FORCE_LANES; lane++)
		for (uint32_t i = 0; i < force->lanes[lane].workers; i++)
			gw_lane_order(force->runtime, lane, i, order);
	gw_runtime_ring(force->runtime);
}

static bool is_busy(const struct force *force)
{
	for (uint32_t lane = 0; lane < FORCE_LANES; lane++)
		if (force->lanes[lane].workers)
			return true;
	return false;
}

void force_wait(struct force *force)
{
	while (is_busy(force))
		force_advance(force, 10000);
}

void force_direct(struct force *force, const struct gw_launch *launch)
{
	gw_run_begin(force->run, launch);
	start(force, GW_ENTRY_DIRECT, 1);
	force_wait(force);
	assert_int_equal(gw_run_backlog(force->run), 0);
	gw_run_end(force->run);
}

static void order_some(struct force *force, enum gw_technique technique)
{
	for (uint32_t lane = 0; lane < FORCE_LANES; lane++)
		for (uint32_t i = 0; i < force->lanes[lane].workers; i++) {
			enum gw_technique any = gw_random_below(&force->random, GW_TECHNIQUES);
			if (gw_random_below(&force->random, 3) == 0)
				gw_lane_order(
					force->runtime, lane, i,
					gw_order_for(technique == GW_TECHNIQUES ? any : technique));
		}
	gw_runtime_ring(force->runtime);
}

void force_sliced(struct force *force, const struct gw_launch *launch, enum gw_technique technique)
{
	const struct gw_gpu_limits *limits = &force->gpu.limits;
	uint32_t holds =
		limits->sms * gw_room_holds(gw_sm_room(limits), launch->room[GW_ENTRY_WORKER]);
	uint32_t most = (uint32_t)GW_MIN(holds, GW_MAX(launch->blocks / 2, 1));
	assert_true(launch->has_workers);
	gw_run_begin(force->run, launch);
	for (uint32_t round = 0; is_busy(force) || gw_run_backlog(force->run); round++) {
		uint64_t wanted = GW_MIN(most - force->live, gw_run_backlog(force->run));
		if (wanted && free_lane(force) < FORCE_LANES)
			force_wave(force, 1 + gw_random_below(&force->random, (uint32_t)wanted));
		/* Short stretches catch blocks before their first write, and long ones after. */
		force_advance(force, 100U << gw_random_below(&force->random, 6));
		if (round < MOST_ROUNDS_OF_ORDERS)
			order_some(force, technique);
	}
	gw_run_end(force->run);
}
