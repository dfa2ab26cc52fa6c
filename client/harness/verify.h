/* verify.h: finds out whether preemption changes what one launch computes. */
#ifndef GW_HARNESS_VERIFY_H
#define GW_HARNESS_VERIFY_H

#include "client/harness/files.h"
#include "client/harness/launch_line.h"
#include "kernels/device/device.h"
#include "kernels/slicer/slicer.h"
#include "policy/hardware/gpu.h"

struct gw_verify_options {
	struct gw_device *device;
	const struct gw_gpu *gpu;
	bool stepped; /* it is a stepped softgpu */
	uint32_t seeds;
	const struct gw_files *files;
	struct gw_launch_line *line; /* checked */
};

enum gw_verdict {
	GW_IDENTICAL,
	GW_INCONCLUSIVE,
	GW_ORDER_DEPENDENT, /* runs of the untouched PTX differ among themselves as well */
	GW_KERNEL_FAULT,    /* the untouched PTX faults */
	GW_REWRITE_FAULT,   /* ours: only the rewrite differs, faults or hangs */
};

/* The first byte that differed. */
struct gw_mismatch {
	char buffer[256]; /* a file's path or a variable's name; "" if nothing differed */
	uint64_t offset, bytes;
	uint32_t seed; /* 0 for a run that was not preempted */
};

struct gw_verification {
	enum gw_verdict verdict;
	struct gw_error reason; /* "" if it is identical */
	enum gw_class class;
	struct gw_error class_reason;
	uint32_t runs; /* under preemption */
	uint64_t preemptions[GW_TECHNIQUES];
	struct gw_mismatch mismatch;
	bool ran_untouched;
	struct gw_mismatch untouched; /* against the unsliced entry of the rewrite */
	bool faulted;		      /* so the device is of no more use */
	bool hung; /* workers are still running, so nothing was freed: just exit */
};

/*
 * Writes the line's files too, unless there was a fault. Returns 0 if there is a verdict, or a
 * negative errno value for a launch that could not be tried.
 */
int gw_verify(const struct gw_verify_options *options, struct gw_verification *verification,
	      struct gw_error *error);

/*
 * A kernel with a race may fault in some orders only. If the rewrite has faulted, this tries the
 * untouched PTX in other orders, on a fresh device, and changes the verdict if that faults too.
 */
int gw_verify_fault(const struct gw_verify_options *options, struct gw_verification *verification,
		    struct gw_error *error);

const char *gw_verdict_name(enum gw_verdict verdict);

#endif
