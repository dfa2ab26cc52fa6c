/* A client sets and reads a module's variables by name, and reads and writes its buffers. */
#include <sched.h>

#include "tests/daemon/scene.h"
#include "tests/support/device.h"

enum {
	TABLE_WORDS = 40000
};

static struct actor join(const struct test_daemon *daemon, uint32_t blocks)
{
	return actor_join_with(daemon, blocks, test_built("ptx/tests/daemon/variables.ptx").text);
}

static void write_word(gw_buffer *buffer, size_t index, uint32_t word)
{
	assert_gw(gw_buffer_write(buffer, index * sizeof(word), &word, sizeof(word)));
}

TEST(a_variable_is_found_as_a_kernel_is_and_starts_as_its_source_says)
{
	struct actor actor = join(*state, 1);
	gw_buffer *gain = actor_variable(&actor, "gain"), *none;
	assert_int_equal(gw_buffer_size(gain), 16);
	assert_null(gw_buffer_data(gain));
	assert_int_equal(scene_word(gain, 2), 3);
	assert_int_equal(scene_word(actor_variable(&actor, "lidar::frames"), 0), 7);
	assert_int_equal(scene_word(actor_variable(&actor, "_ZN6camera6framesE"), 0), 0);
	assert_refused(gw_module_variable(actor.module, "frames", &none), -ENOTUNIQ,
		       "2 variables are called 'frames'");
	assert_contains(gw_last_error(), "_ZN5lidar6framesE");
	assert_refused(gw_module_variable(actor.module, "scale", &none), -ENOENT,
		       "no variable 'scale'");
	assert_contains(gw_last_error(), "table");
	assert_refused(gw_module_variable(actor.module, "", &none), -ENOENT, "no variable ''");
	gw_disconnect(actor.client);
}

TEST(a_kernel_sees_what_was_written_and_only_in_its_own_module)
{
	struct actor actor = join(*state, 1), other = join(*state, 1);
	gw_task *task = actor_task(&actor, "scale", 1, 0);
	uint32_t before = actor.words[5];
	write_word(actor_variable(&actor, "gain"), 1, 10);
	write_word(actor_variable(&actor, "table"), TABLE_WORDS - 1, 100);
	actor_round_trip(&actor, task, "scale", TABLE_WORDS - 1);
	assert_int_equal(scene_wait(scene_submit(task)).result, GW_DONE);
	assert_int_equal(actor.words[5], before * 10 + 100 + 7);
	assert_int_equal(scene_word(actor_variable(&actor, "camera::frames"), 0), SCENE_THREADS);
	assert_int_equal(scene_word(actor_variable(&other, "gain"), 1), 2);
	gw_disconnect(actor.client);
	gw_disconnect(other.client);
}

TEST(a_task_copies_to_and_from_variables_in_each_job)
{
	struct actor actor = join(*state, 1);
	gw_task *task = actor_task(&actor, "scale", 1, 0);
	gw_buffer *gain = actor_variable(&actor, "gain"),
		  *frames = actor_variable(&actor, "camera::frames");
	gw_buffer *notes;
	assert_gw(gw_buffer_create(actor.client, GW_BUFFER_SHARED, 8, &notes));
	assert_refused(gw_task_add_copy(task, gain, 12, notes, 0, 8), -ERANGE, "which has 16");
	assert_gw(gw_task_add_copy(task, gain, 4, notes, 0, 4));
	actor_round_trip(&actor, task, "scale", 0);
	assert_gw(gw_task_add_copy(task, notes, 4, frames, 0, 4));
	uint32_t *words = gw_buffer_data(notes);
	for (uint32_t job = 1; job <= 3; job++) {
		uint32_t before = actor.words[1];
		words[0] = 10 * job;
		assert_int_equal(scene_wait(scene_submit(task)).result, GW_DONE);
		assert_int_equal(actor.words[1], before * 10 * job + 7);
		assert_int_equal(words[1], job * SCENE_THREADS);
	}
	gw_disconnect(actor.client);
}

TEST(a_read_or_write_waits_for_the_jobs_before_it)
{
	enum {
		JOBS = 20
	};
	struct actor actor = join(*state, 4);
	gw_task *task = actor_task(&actor, "scale", 1, 0);
	gw_buffer *frames = actor_variable(&actor, "camera::frames");
	gw_job *jobs[2 * JOBS];
	actor_launch(&actor, task, "scale", actor.device, 0);
	for (size_t i = 0; i < GW_COUNT(jobs); i++) {
		if (i == JOBS)
			write_word(frames, 0, 1);
		jobs[i] = scene_submit(task);
	}
	assert_int_equal(scene_word(frames, 0), 1 + JOBS * 4 * SCENE_THREADS);
	for (size_t i = 0; i < GW_COUNT(jobs); i++)
		assert_gw(gw_wait(jobs[i], 0, NULL));
	gw_disconnect(actor.client);
}

static void moves_exactly_its_span(gw_buffer *buffer, size_t bytes)
{
	size_t size = gw_buffer_size(buffer);
	char *sent = malloc(size), *seen = calloc(1, size);
	assert_true(sent && seen);
	assert_gw(gw_buffer_write(buffer, 0, seen, size));
	for (size_t i = 0; i < size; i++)
		sent[i] = (char)(1 + i % 251);
	assert_refused(gw_buffer_write(buffer, 1, sent, size), -ERANGE, "at offset 1");
	assert_refused(gw_buffer_read(buffer, SIZE_MAX, seen, 2), -ERANGE, "outside");
	assert_gw(gw_buffer_write(buffer, 3, sent, bytes));
	assert_gw(gw_buffer_read(buffer, 1, seen, size - 1));
	for (size_t i = 1; i < size; i++)
		assert_int_equal(seen[i - 1], i >= 3 && i < 3 + bytes ? sent[i - 3] : 0);
	free(sent);
	free(seen);
}

TEST(a_write_moves_its_whole_span_or_nothing_in_a_buffer_of_any_kind)
{
	const size_t spans[] = { 0, 1, GW_WIRE_PIECE, 2 * GW_WIRE_PIECE + 1 };
	struct actor actor = join(*state, 128);
	gw_buffer *buffers[] = { actor_variable(&actor, "table"), actor.device, actor.shared };
	for (size_t i = 0; i < GW_COUNT(buffers); i++)
		for (size_t j = 0; j < GW_COUNT(spans); j++)
			moves_exactly_its_span(buffers[i], spans[j]);
	assert_int_equal(((char *)actor.words)[4], 2);

	struct gw_wire_message request = { .op = GW_WIRE_WRITE,
					   .transfer = { actor.device->object.handle, .bytes = 2 },
					   .tail = "abc",
					   .tail_bytes = 3 };
	assert_refused(gw_request(actor.client, &request), -EINVAL, "amount of data");
	gw_disconnect(actor.client);
}

TEST(variables_need_no_empty_gpu)
{
	struct actor actor = join(*state, 1),
		     background = actor_join(*state, scene_full(*state, 1));
	actor_hog(&background, actor_task(&background, "hog", 10, 0));
	gw_buffer *table = actor_variable(&actor, "table");
	write_word(table, 9, 99);
	assert_int_equal(scene_word(table, 9), 99);
	gw_buffer_destroy(table);
	assert_int_equal(test_query(*state, "SELECT count(*) FROM preemptions"), 0);
	gw_disconnect(actor.client);
	gw_disconnect(background.client);
}

TEST(a_variable_keeps_its_module_and_outlasts_its_handle)
{
	struct actor actor = join(*state, 1);
	gw_buffer *table = actor_variable(&actor, "table");
	write_word(table, 0, 5);
	gw_buffer_destroy(table);
	table = actor_variable(&actor, "table");
	gw_module_unload(actor.module);
	assert_int_equal(scene_word(table, 0), 5);
	assert_int_equal(test_status(*state).modules, 1);
	gw_buffer_destroy(table);
	while (test_status(*state).modules)
		sched_yield();
	gw_disconnect(actor.client);
}

static void assert_churned(const struct actor *actor, const uint32_t *before, uint32_t n)
{
	for (size_t i = 0; i < actor->bytes / sizeof(*before); i++) {
		uint32_t x = before[i];
		for (uint32_t j = 0; j < n; j++)
			x = x * (j % 4 ? 2 * (j % 4) + 1 : 9) + (j % 16 == 3 ? 12345 : 0);
		assert_int_equal(actor->words[i], x);
	}
}

/* With no rival it runs unsliced. With one it runs as workers, and after a switch as resumers. */
TEST(every_entry_of_a_kernel_has_the_same_variables)
{
	struct actor actor = join(*state, scene_full(*state, 1));
	struct actor camera = actor_join(*state, actor.blocks / 4);
	gw_task *slow = actor_task(&actor, "churn", 10, 0), *urgent = NULL;
	gw_buffer *frames = actor_variable(&actor, "camera::frames");
	uint32_t n = test_on_gpu() ? 20000 : 1000, *before = malloc(actor.bytes);
	assert_non_null(before);
	assert_gw(
		gw_buffer_write(actor_variable(&actor, "gain"), 0, (uint32_t[]){ 9, 3, 5, 7 }, 16));
	write_word(actor_variable(&actor, "table"), 3, 12345);
	actor_round_trip(&actor, slow, "churn", n);
	for (struct gw_outcome outcome = { 0 }; !outcome.blocks_switched;) {
		memcpy(before, actor.words, actor.bytes);
		write_word(frames, 0, 0);
		outcome =
			urgent ? scene_run_disturbed(slow, urgent) : scene_wait(scene_submit(slow));
		assert_churned(&actor, before, n);
		assert_int_equal(scene_word(frames, 0), actor.blocks * SCENE_THREADS);
		if (!urgent) {
			urgent = actor_task(&camera, "camera", 80, 0);
			actor_launch(&camera, urgent, "calls", camera.device, 4);
		}
	}
	free(before);
	gw_disconnect(actor.client);
	gw_disconnect(camera.client);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DAEMON_TEST(a_variable_is_found_as_a_kernel_is_and_starts_as_its_source_says),
		DAEMON_TEST(a_kernel_sees_what_was_written_and_only_in_its_own_module),
		DAEMON_TEST(a_task_copies_to_and_from_variables_in_each_job),
		DAEMON_TEST(a_read_or_write_waits_for_the_jobs_before_it),
		DAEMON_TEST(a_write_moves_its_whole_span_or_nothing_in_a_buffer_of_any_kind),
		DAEMON_TEST(variables_need_no_empty_gpu),
		DAEMON_TEST(a_variable_keeps_its_module_and_outlasts_its_handle),
		DAEMON_TEST(every_entry_of_a_kernel_has_the_same_variables),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
