/* launch_line.h: LAUNCH, as `giveway run` and `giveway verify` take it. */
#ifndef GW_HARNESS_LAUNCH_LINE_H
#define GW_HARNESS_LAUNCH_LINE_H

#include "client/harness/arguments.h"

/* The words of the command line, which have to last. An option that was not given is NULL. */
struct gw_launch_words {
	char *const *operands;
	size_t operand_count;
	const char *grid, *block, *shared;
};

struct gw_launch_line {
	const char **paths; /* FILE, then each link:FILE */
	size_t path_count;
	const char *kernel;
	struct gw_dim3 grid, block;
	uint32_t shared;
	struct gw_argument *arguments; /* the kernel's parameters, then the module's variables */
	size_t param_count, count;
};

/* Touches no file. Whatever it returns, free the line. */
int gw_launch_line_parse(struct gw_launch_words words, struct gw_launch_line *line,
			 struct gw_error *error);

/* gw_argument_check() for each argument. */
int gw_launch_line_check(struct gw_launch_line *line, struct gw_error *error);

void gw_launch_line_free(struct gw_launch_line *line);

#endif
