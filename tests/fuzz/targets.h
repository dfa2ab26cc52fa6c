/*
 * targets.h: what has to hold for any bytes at all. libFuzzer and the tests both call these, and
 * they fail as a test does. A line that starts with .version starts another file.
 */
#ifndef GW_TESTS_FUZZ_TARGETS_H
#define GW_TESTS_FUZZ_TARGETS_H

#include <stdbool.h>
#include <stddef.h>

#include "policy/base/random.h"

/* Each returns whether the text was accepted. */
bool parser_survives(const char *text, size_t length);
bool slicer_survives(const char *text, size_t length);

/*
 * Puts a byte, a word or a line from elsewhere in the text in the place of another, or none.
 * The text has a NUL after it, and room to grow by MUTATION_BYTES. Returns its new length.
 */
#define MUTATION_BYTES 128
size_t mutate(char *text, size_t length, struct gw_random *random);

#endif
