/*
 * program.h: a kernel and the functions it calls, decoded for the interpreter.
 *
 * Every operand is a row: a 64-bit cell for each lane. A narrower value lies in the low bits of its
 * cell and readers ignore the rest, so one handler serves every width. A predicate is bit 0.
 */
#ifndef GW_SOFTGPU_PROGRAM_H
#define GW_SOFTGPU_PROGRAM_H

#include "kernels/ptx/ptx.h"
#include "kernels/softgpu/memory.h"
#include "policy/hardware/gpu.h"

/* Shared, local, constant and parameter addresses start here, so that 0 faults in every space. */
#define GW_SOFT_ORIGIN 1024
#define GW_SOFT_STATIC_SHARED (48 << 10)
#define GW_SOFT_LOCAL_BYTES (512 << 10)

struct gw_soft_row {
	_Alignas(64) uint64_t lanes[GW_WARP];
};

/* An integer type: its bits, and its sign bit if it is signed. */
struct gw_soft_width {
	uint64_t mask, sign;
};

struct gw_soft_warp;
struct gw_soft_op;

/* `mask` has the lanes that execute the op, and is not 0. */
typedef void gw_soft_handler(struct gw_soft_warp *warp, const struct gw_soft_op *op, uint32_t mask);

#define GW_SOFT_OPERANDS 5

enum gw_soft_rounding {
	GW_SOFT_NEAREST,
	GW_SOFT_TO_ZERO,
	GW_SOFT_DOWN,
	GW_SOFT_UP,
	GW_SOFT_AWAY /* the nearest, with ties away from zero */
};

struct gw_soft_op {
	gw_soft_handler *run;
	uint32_t guard, guard_flip;	 /* a row or GW_PTX_NONE; all ones for @!p */
	uint32_t rows[GW_SOFT_OPERANDS]; /* 2 * index, plus 1 for a constant; the result first */
	uint32_t variant;		 /* the handler's own */
	struct gw_soft_width type, result;
	uint64_t offset; /* of an address; or the target of a branch */
	uint8_t space, bytes, count;
	bool ftz;
	uint8_t rounding;
	uint8_t format;		/* the type of a float that C has no type for */
	gw_soft_handler *inner; /* what `run` calls, if it is a wrapper */
	const void *detail;	/* the handler's own, in the program's pool */
	const struct gw_ptx_instruction *source;
};

/* A parsed module, and where its variables are. */
struct gw_soft_module {
	struct gw_ptx_module *ptx;
	uint64_t *addresses; /* by variable id, for global and constant ones; 0 if it has none */
	char *constants;
	uint64_t bank; /* the global address of `constants`, for copies; 0 if there are none */
	uint32_t constant_bytes;
};

/* The sizes of a call's lists in transit. */
struct gw_soft_signature {
	uint32_t argument_bytes, result_bytes;
};

struct gw_soft_callee {
	uint64_t address;
	const struct gw_ptx_function *function;
	uint32_t entry;
	struct gw_soft_signature signature;
	struct gw_ptx_instruction header; /* stands for the ops at its ends, in messages */
};

static inline int gw_soft_compare_callees(const void *left, const void *right)
{
	const struct gw_soft_callee *a = left, *b = right;
	return (a->address > b->address) - (a->address < b->address);
}

struct gw_soft_program {
	struct gw_pool pool;
	const struct gw_soft_module *module;
	const struct gw_ptx_function *kernel;
	const struct gw_ptx_function **functions; /* callees before callers, so the kernel last */
	struct gw_soft_callee *callees;		  /* the same, by address */
	struct gw_soft_op *ops;
	struct gw_soft_row *constants;
	uint32_t *param_offsets;
	uint32_t function_count, op_count, entry, row_count;
	uint32_t param_bytes, shared_bytes, local_bytes;
	uint32_t frame_bytes;	 /* local memory, and after it the parameters of calls */
	uint32_t stack_bytes;	 /* one frame of each function on the stack; 0 if none needs it */
	uint32_t transit_bytes;	 /* the longest list of arguments or results */
	uint32_t reserved_bytes; /* of shared memory below the origin, for CUDA's own headers */
};

/*
 * Returns 0, or -ENOTSUP for what softgpu cannot run or -EINVAL for what no GPU can, each with
 * "line 12: ...", or -ENOMEM. The module must outlive the program, which is freed on failure.
 */
int gw_soft_link(const struct gw_soft_module *module, const struct gw_ptx_function *kernel,
		 struct gw_soft_program *program, struct gw_error *error);

/* Looks through every function for what no GPU can run. Returns 0, -EINVAL or -ENOMEM. */
int gw_soft_check(struct gw_ptx_module *ptx, struct gw_error *error);

void gw_soft_program_free(struct gw_soft_program *program);

/* Where a space lies among generic addresses. Global addresses are generic as they are. */
static inline uint64_t gw_soft_window(enum gw_ptx_space space)
{
	return space <= GW_PTX_GLOBAL ? 0 : (uint64_t)space << 56;
}

/* The bits of a literal, as an operand of this type. */
uint64_t gw_soft_literal(const struct gw_ptx_operand *literal, enum gw_ptx_type type);

/* A function's address, which is good for calls alone. */
static inline uint64_t gw_soft_function_address(const struct gw_ptx_function *function)
{
	return 16 * ((uint64_t)function->id + 1);
}

#endif
