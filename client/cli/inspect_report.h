/* inspect_report.h: the rows that `giveway inspect` gathers from its surveys, and prints. */
#ifndef GW_CLI_INSPECT_REPORT_H
#define GW_CLI_INSPECT_REPORT_H

#include "client/cli/output.h"
#include "client/harness/survey.h"

/* Set `options` and zero the rest. Its owner frees the pool. */
struct gw_inspect_report {
	const struct gw_survey_options *options;
	struct gw_pool pool;
	struct kernel_row *kernels;
	struct withheld_row *withheld;
	size_t kernel_count, withheld_count;
	bool out_of_memory;
};

/* Copies what it needs of those kernels that are in the file at `path`. Returns 0 or -ENOMEM. */
int gw_inspect_add(struct gw_inspect_report *report, const char *path,
		   const struct gw_survey *survey);

void gw_inspect_print(const struct gw_inspect_report *report, struct gw_output *output);

#endif
