#include "tests/daemon/scene.h"

#include <sched.h>

#include "policy/base/random.h"
#include "policy/base/units.h"

void actor_reset(const struct actor *actor)
{
	struct gw_random random = { 1 };
	for (size_t i = 0; i < actor->bytes / sizeof(*actor->words); i++)
		actor->words[i] = (uint32_t)gw_random_next(&random) & ~1U;
}

struct actor actor_join_with(const struct test_daemon *daemon, uint32_t blocks, const char *module)
{
	struct actor actor = { .client = test_connect(daemon),
			       .blocks = blocks,
			       .bytes = (size_t)blocks * SCENE_THREADS * sizeof(uint32_t) };
	assert_gw(gw_module_load_file(actor.client, module, &actor.module));
	assert_gw(gw_buffer_create(actor.client, GW_BUFFER_SHARED, actor.bytes, &actor.shared));
	assert_gw(gw_buffer_create(actor.client, GW_BUFFER_DEVICE, actor.bytes, &actor.device));
	actor.words = gw_buffer_data(actor.shared);
	actor_reset(&actor);
	return actor;
}

struct actor actor_join(const struct test_daemon *daemon, uint32_t blocks)
{
	return actor_join_with(daemon, blocks,
			       test_built("ptx/tests/kernels/runtime/shapes.ptx").text);
}

gw_buffer *actor_variable(const struct actor *actor, const char *name)
{
	gw_buffer *variable = NULL;
	assert_gw(gw_module_variable(actor->module, name, &variable));
	return variable;
}

uint32_t scene_word(gw_buffer *buffer, size_t index)
{
	uint32_t word = 0;
	assert_gw(gw_buffer_read(buffer, index * sizeof(word), &word, sizeof(word)));
	return word;
}

uint32_t scene_full(const struct test_daemon *daemon, uint32_t times)
{
	return test_status(daemon).sms * (2048 / SCENE_THREADS) * times;
}

gw_task *actor_task(const struct actor *actor, const char *name, uint32_t priority,
		    int64_t deadline_ns)
{
	struct gw_task_options options = { .size = sizeof(options),
					   .name = name,
					   .priority = priority,
					   .deadline_ns = deadline_ns };
	gw_task *task = NULL;
	assert_gw(gw_task_create(actor->client, &options, &task));
	return task;
}

void actor_launch(const struct actor *actor, gw_task *task, const char *kernel, gw_buffer *buffer,
		  uint32_t n)
{
	uint64_t address = gw_buffer_address(buffer);
	assert_gw(gw_task_add_launch(
		task, actor->module, kernel, (struct gw_dim3){ actor->blocks, 1, 1 },
		(struct gw_dim3){ SCENE_THREADS, 1, 1 }, 0, (void *[]){ &address, &n }));
}

void actor_round_trip(const struct actor *actor, gw_task *task, const char *kernel, uint32_t n)
{
	assert_gw(gw_task_add_copy(task, actor->device, 0, actor->shared, 0, actor->bytes));
	actor_launch(actor, task, kernel, actor->device, n);
	assert_gw(gw_task_add_copy(task, actor->shared, 0, actor->device, 0, actor->bytes));
}

gw_job *scene_submit(gw_task *task)
{
	gw_job *job = NULL;
	assert_gw(gw_submit(task, NULL, &job));
	return job;
}

struct gw_outcome scene_wait(gw_job *job)
{
	struct gw_outcome outcome = { .size = sizeof(outcome) };
	assert_gw(gw_wait(job, GW_FOREVER, &outcome));
	return outcome;
}

struct gw_outcome scene_run_disturbed(gw_task *background, gw_task *urgent)
{
	struct gw_outcome outcome = { .size = sizeof(outcome) };
	gw_job *job = scene_submit(background);
	/* On a slow device, a gap that did not grow could always end before a worker had begun. */
	for (int64_t gap_ns = GW_MS(1); gw_wait(job, gap_ns, &outcome) == -ETIMEDOUT;
	     gap_ns += gap_ns / 16)
		assert_int_equal(scene_wait(scene_submit(urgent)).result, GW_DONE);
	assert_int_equal(outcome.result, GW_DONE);
	return outcome;
}

gw_job *actor_start(const struct actor *actor, gw_task *task, const char *kernel)
{
	actor_launch(actor, task, kernel, actor->shared, 0);
	gw_job *job = scene_submit(task);
	while (!(__atomic_load_n(actor->words, __ATOMIC_RELAXED) & 1))
		sched_yield();
	return job;
}

gw_job *actor_hog(const struct actor *actor, gw_task *task)
{
	return actor_start(actor, task, "endless");
}
