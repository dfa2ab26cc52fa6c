/* toolkit.h: the CUDA toolkit's programs, for tests that are skipped without them. */
#ifndef GW_TESTS_TOOLKIT_H
#define GW_TESTS_TOOLKIT_H

#include "tests/support/test.h"

/* test_toolkit("ptxas %s", path) runs that in a shell. Fails the test if it fails. */
void test_toolkit(const char *format, ...) GW_PRINTF(1, 2);

#endif
