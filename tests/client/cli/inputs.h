/* inputs.h: files and arguments that the tests of several commands give them. */
#ifndef GW_TESTS_CLI_INPUTS_H
#define GW_TESTS_CLI_INPUTS_H

#include "tests/support/test.h"

#define TEST_PTX_HEADER ".version 7.4\n.target sm_75\n.address_size 64\n"

struct test_argument {
	char text[600];
};

/* A scratch file's path between two texts: test_argument("out:", "result", ":16"). */
struct test_argument test_argument(const char *before, const char *name, const char *after);

/* Writes a scratch file, and returns its path. */
struct test_path test_write_text(const char *name, const char *text);

/*
 * Scratch files caller.ptx and callee.ptx. In kernel `outer`, of no parameters, each thread sets
 * its word of `seen` to `factor` (2) times its word of `table` (1, 2, 3, 4).
 */
void test_write_linked_pair(void);

#endif
