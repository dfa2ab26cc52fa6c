/* slicer.h: rewrites a module's kernels so that their blocks can be evicted. */
#ifndef GW_SLICER_SLICER_H
#define GW_SLICER_SLICER_H

#include "kernels/ptx/ptx.h"
#include "policy/base/technique.h"

enum gw_class {
	GW_SLICED,  /* persistent workers */
	GW_GUARDED, /* one block a worker, with real exits: it can only drain */
	GW_OPAQUE,  /* unchanged */
};

/*
 * The entries made from a kernel. An opaque kernel has only itself. The others take a struct
 * gw_wave after the kernel's parameters.
 */
enum gw_entry {
	GW_ENTRY_DIRECT, /* unsliced, for the kernel's own grid; it only reports that it started */
	GW_ENTRY_WORKER,
	GW_ENTRY_RESUME, /* a worker that can also start from a saved block */
	GW_ENTRIES
};

struct gw_kernel_param {
	uint32_t offset, bytes;
	char family; /* as in struct gw_ptx_type_info; 'b' for a struct */
};

/* Why something is withheld, as a clause about the kernel, and the line of PTX that shows it. */
struct gw_reason {
	const char *why; /* NULL if it is not withheld */
	uint32_t line;
};

struct gw_sliced_kernel {
	const char *name;
	const char *entries[GW_ENTRIES]; /* NULL for one that was not made; two may be the same */
	enum gw_class class;
	const char *reason; /* why it is not sliced, or NULL */
	uint32_t reason_line;
	bool can[GW_TECHNIQUES];
	struct gw_reason withheld[GW_TECHNIQUES]; /* for each that a sliced kernel cannot */
	struct gw_reason unpolled; /* of a long loop that a block may have to finish first */
	uint32_t loops;
	bool cooperative;
	uint32_t safepoints;
	uint32_t block_bytes, thread_bytes; /* of a saved context, without dynamic shared memory */
	struct gw_kernel_param *params;
	uint32_t param_count, param_bytes;
	uint32_t required_block[3]; /* from .reqntid, or zeros */
	uint32_t extra_shared;	    /* dynamic bytes that workers need before the client's */
	bool wave_in_memory;	    /* in GW_WAVES, and the direct entry reports nothing */
	/* If set, this guarded form is for blocks whose x is not a multiple of 32. */
	struct gw_sliced_kernel *ragged;
};

/* One that a module defines, in .global or .const. */
struct gw_module_variable {
	const char *name;
	uint64_t bytes;
	enum gw_ptx_space space;
};

struct gw_sliced_module {
	struct gw_pool pool;
	char *ptx; /* the files, linked into one */
	struct gw_sliced_kernel *kernels;
	struct gw_module_variable *variables;
	uint32_t kernel_count, variable_count;
	struct gw_ptx_lines lines; /* for the lines of reasons, and the notes in `ptx` */
};

struct gw_slice_options {
	uint32_t poll_instructions; /* a thread runs about this many between polls; at least 1 */
	uint32_t listen_ns;	    /* a worker reads the doorbell at most this often */
	uint32_t report_ns;	    /* and reports its progress at most this often */
	const char *leave_opaque;   /* if set, nothing is rewritten, and this is the reason */
};

/*
 * Links and rewrites. Returns 0, or an error of gw_ptx_link(): a kernel that cannot be sliced
 * is not an error, but gets another class. The result is the caller's, to gw_sliced_free().
 */
int gw_slice(const struct gw_ptx_text *files, size_t count, const struct gw_slice_options *options,
	     struct gw_sliced_module **module, struct gw_error *error);

/* Accepts NULL. */
void gw_sliced_free(struct gw_sliced_module *module);

/* Of a saved block of this many threads, with this much dynamic shared memory. */
uint64_t gw_context_bytes(const struct gw_sliced_kernel *kernel, uint32_t threads, uint32_t shared);

/* The dynamic shared bytes to launch an entry with. `place` is the wave's in GW_WAVES. */
uint32_t gw_dynamic_shared(const struct gw_sliced_kernel *kernel, enum gw_entry entry,
			   uint32_t shared, uint32_t place);

const char *gw_class_name(enum gw_class class);

#endif
