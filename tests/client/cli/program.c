#include "tests/client/cli/program.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/test.h"

static void collect(int fd, char *text, size_t size)
{
	assert_in_range(pread(fd, text, size, 0), 0, size - 1);
	close(fd);
}

struct test_result test_giveway_argv(const char *const *arguments)
{
	struct test_path program = test_built("bin/giveway");
	char *argv[64] = { program.text };
	for (size_t i = 0; arguments[i]; i++) {
		assert_true(i + 2 < GW_COUNT(argv));
		argv[i + 1] = (char *)arguments[i];
	}

	int out = memfd_create("out", MFD_CLOEXEC), err = memfd_create("err", MFD_CLOEXEC), status;
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
	pid_t child;
	assert_int_equal(posix_spawn(&child, program.text, &actions, NULL, argv, environ), 0);
	posix_spawn_file_actions_destroy(&actions);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));

	struct test_result result = { .status = WEXITSTATUS(status) };
	collect(out, result.out, sizeof(result.out));
	collect(err, result.err, sizeof(result.err));
	return result;
}

json_t *test_json(struct test_result result, int status)
{
	if (result.status != status)
		fail_msg("exit status %d: %s", result.status, result.err);
	json_t *json = json_loads(result.out, 0, NULL);
	assert_non_null(json);
	return json;
}

json_t *test_member(json_t *json, const char *path)
{
	json_t *found = json;
	for (const char *key = path; *key && found;) {
		size_t length = strcspn(key, ".");
		found = json_is_array(found) ? json_array_get(found, strtoul(key, NULL, 10))
					     : json_object_getn(found, key, length);
		key += length + (key[length] == '.');
	}
	if (!found)
		fail_msg("there is no %s in %s", path, json_dumps(json, 0));
	return found;
}

int64_t test_number(json_t *json, const char *path)
{
	assert_true(json_is_integer(test_member(json, path)));
	return json_integer_value(test_member(json, path));
}

const char *test_text(json_t *json, const char *path)
{
	assert_true(json_is_string(test_member(json, path)));
	return json_string_value(test_member(json, path));
}

void assert_refusal(struct test_result result, int status, const char *cause)
{
	assert_contains(result.err, cause);
	assert_int_equal(result.status, status);
}
