/* The library as a program meets it: from C++, from its own event loop, and across versions. */
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/daemon/scene.h"

TEST(a_cpp_program_compiles_and_links)
{
	static const char program[] =
		"#include <giveway.h>\n"
		"int main() {\n"
		"  gw_client *client; gw_task *task; gw_task_options options{};\n"
		"  gw_outcome outcome{}; outcome.size = sizeof outcome;\n"
		"  return gw_connect(nullptr, &client) || gw_task_create(client, &options, &task) "
		"||\n"
		"    gw_task_add_launch(task, nullptr, \"k\", {1, 1, 1}, {1, 1, 1}, 0, nullptr);\n"
		"}\n";
	char command[4096];
	if (system("command -v c++ >/dev/null") != 0)
		skip();
	test_write(test_scratch("program.cpp").text, program, strlen(program));
	/* A library that was built with a sanitizer leaves that undefined. */
	snprintf(command, sizeof(command),
		 "c++ -std=c++11 -Wall -Wextra -Wshadow -pedantic -Werror -I%s %s -L%s -lgiveway "
		 "-Wl,--allow-shlib-undefined -o %s",
		 test_built("include").text, test_scratch("program.cpp").text,
		 test_built("lib").text, test_scratch("program").text);
	assert_int_equal(system(command), 0);
}

TEST(the_descriptor_becomes_readable_when_a_job_ends)
{
	struct actor actor = actor_join(*state, 1);
	gw_task *task = actor_task(&actor, "gate", 1, 0);
	struct pollfd watch = { .fd = gw_fd(actor.client), .events = POLLIN };
	actor.words[0] = 0;
	actor_launch(&actor, task, "gate", actor.shared, 1);
	gw_job *job = scene_submit(task);
	assert_int_equal(poll(&watch, 1, 0), 0);
	assert_int_equal(gw_wait(job, 0, NULL), -ETIMEDOUT);

	__atomic_store_n(actor.words, 1, __ATOMIC_RELAXED);
	assert_int_equal(poll(&watch, 1, -1), 1);
	assert_gw(gw_wait(job, 0, NULL));
	gw_disconnect(actor.client);
}

TEST(a_newer_programs_options_work_unless_it_sets_a_new_one)
{
	struct {
		struct gw_task_options known;
		uint64_t newer;
	} options = { { .size = sizeof(options), .name = "future" }, 0 };
	gw_client *client = test_connect(*state);
	gw_task *task;
	assert_gw(gw_task_create(client, &options.known, &task));
	options.newer = 1;
	assert_refused(gw_task_create(client, &options.known, &task), -E2BIG, "newer");
	gw_disconnect(client);
}

/* Says yes to each message of version 1, with that version's reply, and hangs up at any other. */
static void *serve_as_first_version(void *listener)
{
	static struct gw_wire_packet packet;
	struct {
		struct gw_wire_header header;
		int32_t result;
		uint32_t handle;
		char rest[8 + 512];
	} reply = { { GW_WIRE_REPLY, sizeof(reply) - sizeof(reply.header) }, .handle = 1 };
	struct gw_wire_message request;
	int socket = accept(*(int *)listener, NULL, NULL);
	while (gw_wire_receive(socket, &packet, &request, 0) == 0 && request.op <= GW_WIRE_STATUS &&
	       (request.op != GW_WIRE_HELLO || request.hello.version == 1)) {
		if (request.has_fd)
			close(request.fd);
		send(socket, &reply, sizeof(reply), 0);
	}
	close(socket);
	return NULL;
}

TEST(an_older_daemon_serves_the_calls_that_it_knows)
{
	struct test_path path = test_scratch("old");
	struct sockaddr_un address;
	struct gw_error error;
	int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	pthread_t thread;
	assert_true(listener >= 0);
	assert_ok(gw_wire_address(path.text, &address, &error), &error);
	assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof(address)), 0);
	assert_int_equal(listen(listener, 1), 0);
	assert_int_equal(pthread_create(&thread, NULL, serve_as_first_version, &listener), 0);

	gw_client *client;
	gw_module *module;
	gw_buffer *buffer;
	assert_gw(gw_connect(path.text, &client));
	assert_refused(gw_module_link(client, &(struct gw_source){ "a", "", 0 }, 1, &module),
		       -EPROTO, "too old");
	assert_gw(gw_module_load_files(client, (const char *[]){ "/dev/null" }, 1, &module));
	assert_refused(gw_module_variable(module, "v", &buffer), -EPROTO, "too old");
	assert_gw(gw_buffer_create(client, GW_BUFFER_DEVICE, 4, &buffer));
	assert_int_equal(gw_buffer_size(buffer), 4);
	assert_refused(gw_buffer_write(buffer, 0, "abc", 4), -EPROTO, "too old");
	gw_disconnect(client);
	pthread_join(thread, NULL);
	close(listener);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DAEMON_TEST(a_cpp_program_compiles_and_links),
		DAEMON_TEST(the_descriptor_becomes_readable_when_a_job_ends),
		DAEMON_TEST(a_newer_programs_options_work_unless_it_sets_a_new_one),
		cmocka_unit_test(an_older_daemon_serves_the_calls_that_it_knows),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
