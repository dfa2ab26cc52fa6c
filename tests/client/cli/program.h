/* program.h: runs the built `giveway` as a user would. */
#ifndef GW_TESTS_CLI_PROGRAM_H
#define GW_TESTS_CLI_PROGRAM_H

#include <jansson.h>
#include <stdint.h>

struct test_result {
	int status;
	char out[65536], err[4096];
};

/* `arguments` ends with NULL. Fails the test if a signal ends the program. */
struct test_result test_giveway_argv(const char *const *arguments);

#define test_giveway(...) test_giveway_argv((const char *const[]){ __VA_ARGS__, NULL })

/* Its output, to json_decref(). Fails the test if the exit status is another. */
json_t *test_json(struct test_result result, int status);

/* By a path such as "kernels.0.name". These fail the test if it is missing, or of another type. */
json_t *test_member(json_t *json, const char *path);
int64_t test_number(json_t *json, const char *path);
const char *test_text(json_t *json, const char *path);

void assert_refusal(struct test_result result, int status, const char *cause);

#endif
