/* survey.h: what the slicer makes of each kernel in some files, and what that costs an SM. */
#ifndef GW_HARNESS_SURVEY_H
#define GW_HARNESS_SURVEY_H

#include "client/harness/footprint.h"
#include "kernels/slicer/slicer.h"

struct gw_survey_options {
	struct gw_gpu gpu;
	uint32_t threads; /* in a block; 0 leaves it to each kernel's launch bounds */
	uint32_t width;	  /* its x */
	uint32_t shared;  /* dynamic bytes */
	bool estimate;	  /* do not run ptxas */
};

struct gw_entry_cost {
	bool exists;
	struct gw_footprint footprint;
	uint32_t blocks_per_sm;
};

struct gw_surveyed_kernel {
	const struct gw_sliced_kernel *sliced; /* the form that a block of this shape gets */
	uint32_t line, threads;		       /* 0, and no costs, in a cubin or fatbin */
	struct gw_entry_cost original, entries[GW_ENTRIES];
};

struct gw_survey {
	struct gw_sliced_module *module;
	struct gw_surveyed_kernel *kernels; /* one for each of the module's */
	bool estimated;
	bool rewrite_refused;	/* though the original was taken: a fault of ours */
	struct gw_error caveat; /* why figures are missing, or are estimates unasked; or "" */
};

/* Of the files as one module. Fails as gw_slice() does; free it even then. */
int gw_survey(const struct gw_ptx_text *files, uint32_t count,
	      const struct gw_survey_options *options, struct gw_survey *survey,
	      struct gw_error *error);
void gw_survey_free(struct gw_survey *survey);

#endif
