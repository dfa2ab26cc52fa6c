/* libFuzzer's ways in. The linker gives one of the two the name LLVMFuzzerTestOneInput. */
#include <stdint.h>

#include "tests/fuzz/targets.h"

int fuzz_parser(const char *text, size_t length);
int fuzz_slicer(const char *text, size_t length);
size_t LLVMFuzzerMutate(char *text, size_t length, size_t room);
size_t LLVMFuzzerCustomMutator(char *text, size_t length, size_t room, unsigned seed);

int fuzz_parser(const char *text, size_t length)
{
	parser_survives(text, length);
	return 0;
}

int fuzz_slicer(const char *text, size_t length)
{
	slicer_survives(text, length);
	return 0;
}

/* Changed bytes seldom parse, so half the changes are of whole words and lines. */
size_t LLVMFuzzerCustomMutator(char *text, size_t length, size_t room, unsigned seed)
{
	struct gw_random random = { seed };
	if (!length || length + MUTATION_BYTES >= room || gw_random_below(&random, 2))
		return LLVMFuzzerMutate(text, length, room);
	text[length] = '\0';
	return mutate(text, length, &random);
}
