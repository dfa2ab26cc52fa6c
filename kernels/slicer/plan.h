/* plan.h: what the passes find out about a module and each kernel. They return 0 or -ENOMEM. */
#ifndef GW_SLICER_PLAN_H
#define GW_SLICER_PLAN_H

#include "kernels/ptx/taint.h"
#include "kernels/slicer/slicer.h"

/* What an instruction does, or a function with all that it calls. */
enum trait {
	READS_GRID = 1 << 0,   /* what a worker has to supply */
	NAMES_SHARED = 1 << 1, /* a variable, which a worker moves */
	SYNCHRONISES = 1 << 2, /* waits for other threads, may do, or exits */
	LOOPS = 1 << 3,
	WRITES = 1 << 4,      /* outside the block */
	SYNCS_GRID = 1 << 5,  /* so it needs a cooperative launch */
	COUNTS = 1 << 6,      /* threads, at a barrier */
	READS_CLOCK = 1 << 7, /* the SM's */
};

struct verdict {
	unsigned traits;
	enum gw_class class; /* the best that a kernel with it can be */
	struct gw_reason reason;
};

/* What lasts from one kernel to the next. */
struct slicing {
	struct gw_ptx_module *module;
	const struct gw_slice_options *options;
	struct verdict *callees; /* by function id; one more stands for a call through a pointer */
	uint64_t callees_shared; /* static bytes that functions other than kernels name */
	struct gw_ptx_module *support; /* counted_barriers.c's, once needed */
	struct home *homes;	       /* flatten.c's, by variable id */
	struct placement *placements;  /* layout.c's, by variable id */
	uint32_t passes;	       /* stamps those two, so that neither needs clearing */
	uint32_t inlined;	       /* instructions */
	bool has_waves;		       /* GW_WAVES has been declared */
};

/*
 * A loop whose trips end by comparing a counter with a bound. On each trip the counter is `base`
 * as it was at the header, plus `offset` and `term`; and `base` rises by `step`, or by `stride`.
 */
struct counted_loop {
	uint32_t compare, jump;				    /* instructions */
	uint32_t counter, base;				    /* registers */
	const struct gw_ptx_operand *bound, *term, *stride; /* the last two may be NULL */
	int64_t offset, step;
	bool upward, until_equal;
	bool repeats_if_taken;
	bool moves_on;	     /* the counter changes between the comparison and the jump */
	uint64_t most_trips; /* or 0 if that is not known */
};

/* Facts about a basic block. */
enum mark {
	FIRST = 1 << 0,		   /* the entry */
	LAST = 1 << 1,		   /* the exit */
	BARRIER = 1 << 2,	   /* it starts with one */
	COLLECTIVE = 1 << 3,	   /* it needs the warp's other lanes */
	MASKED = 1 << 4,	   /* those of a membermask */
	MATRIX = 1 << 5,	   /* all 32 */
	STORES = 1 << 6,	   /* outside the block */
	STORES_EACH_TRIP = 1 << 7, /* the loop that it heads does */
	NARROWS = 1 << 8,	   /* lanes may part here from the last collective in their reach */
	GATE = 1 << 9,		   /* lanes vote here, in case some stopped while they were apart */
	VOTES = 1 << 10,	   /* threads that returned or stopped attend its barrier too */
	STOPS_ALONE = 1 << 11,	   /* threads stop here, and not as a whole block */
	WARP_MATTERS = 1 << 12,	   /* a collective can be reached */
	WARP_WAITS = 1 << 13,	   /* and before any barrier */
	AFTER_NARROWING = 1 << 14,
	AFTER_STOP = 1 << 15,
	AFTER_STORE = 1 << 16,
	BEFORE_STORE = 1 << 17, /* it can be reached with nothing written */
	BEFORE_END = 1 << 18,	/* a barrier or the exit can be reached */
	SPINS = 1 << 19,	/* the loop that it heads may wait for another thread */
};

/* Who stops together at a safepoint. */
enum stop {
	NOBODY,
	THREAD,
	THREAD_THEN_WARP, /* the rest of the warp learns of it at the gate ahead */
	WARP,
	BLOCK,
};

/* Part of the way to the safepoint `goal`: as far as `next`. Both are blocks. */
struct leg {
	uint32_t goal, next;
};

struct site {
	unsigned marks;
	enum stop may_stop; /* at its start, as far as warps are concerned */
	uint32_t join;	    /* the first block from here on that a warp's lanes run together */

	enum stop stops; /* if it polls */
	uint32_t weight; /* instructions from one visit, or one trip of a strip, to the next */
	uint32_t strip;	 /* if not 0, it polls only after so many trips of `loop` */
	const struct counted_loop *loop;
	uint32_t point; /* if threads can stop here, its number, from 1 */

	struct leg *legs; /* on which resumed threads leave it */
	uint32_t leg_count;
};

/* How to work a register's value out again. */
struct recipe {
	uint32_t instruction;
	uint32_t steps; /* at most; 0 if there is no way */
	bool fixed;	/* it only copies something that holds for the whole launch */
};

struct plan {
	struct gw_pool *pool; /* lasts as long as the plan */
	struct slicing *slicing;
	struct gw_ptx_function *function; /* the workers' copy of the kernel */
	struct gw_sliced_kernel *kernel;
	unsigned inlined_traits, called_traits;
	bool copies_async, carries; /* it has cp.async; the carry flag outlives a basic block */
	bool reads_clock;
	struct gw_reason unsaveable, waits; /* the latter, for others in its own block */

	struct gw_ptx_flow flow;
	struct gw_ptx_known *known;
	struct gw_ptx_taint in_block, in_warp;
	struct gw_ptx_indices *live_in;
	struct recipe *recipes; /* for each register */
	struct site *sites;	/* for each block */
	unsigned any_marks;	/* of all the sites */
	uint32_t rows_line;	/* of a collective that is safe only in warps along x; or 0 */
	bool barriers_diverge;
	uint32_t first_store_line;
	bool votes_reduce; /* a barrier that votes is also a reduction of the kernel's own */

	struct gw_ptx_variable *shared; /* struct gw_worker, then the kernel's static variables */
	uint32_t shared_bytes;
	const struct gw_ptx_variable *dynamic_shared;
	uint32_t local_rows; /* of a context */
};

/* traits.c */
struct verdict gw_judge(const struct gw_ptx_instruction *at);
void gw_merge_verdict(struct verdict *into, struct verdict other);
bool gw_is_collective(const struct gw_ptx_instruction *at);
bool gw_is_matrix(const struct gw_ptx_instruction *at);
bool gw_has_membermask(const struct gw_ptx_instruction *at);
bool gw_is_counted_barrier(const struct gw_ptx_instruction *at);
bool gw_copies_async(const struct gw_ptx_instruction *at);
bool gw_observes_others(const struct gw_ptx_instruction *at);
bool gw_hints_at_waiting(const struct gw_ptx_instruction *at);
bool gw_reads_clock(const struct gw_ptx_instruction *at);
bool gw_is_grid_register(const struct gw_ptx_operand *operand);

/* callees.c */
int gw_judge_callees(struct slicing *slicing);
struct verdict gw_judge_call(const struct slicing *slicing, const struct gw_ptx_instruction *call);
bool gw_writes_outside(const struct slicing *slicing, const struct gw_ptx_instruction *at);

/* pin.c: fixes which products are fused, so that every entry made from the function agrees. */
int gw_pin_arithmetic(struct gw_ptx_module *module, struct gw_ptx_function *function);

/* flatten.c: makes plan->function, with as much inlined and lowered as the kernel's class needs. */
int gw_flatten(struct plan *plan, const struct gw_ptx_function *kernel);

/* builder.c */
int gw_declare(struct gw_pool *pool, struct gw_ptx_function *function,
	       struct gw_ptx_variable *variable);

/* counted_barriers.c: PTX functions that stand in for barriers with a thread count. */
enum support {
	OPEN_BARRIERS,
	MEET_AT_BARRIER, /* (id, count, whether to wait) */
	LEAVE_BARRIERS
};
int gw_find_support(struct slicing *slicing, enum support which, struct gw_ptx_function **function);

/* classify.c: lowers the kernel's class for what its instructions do. */
void gw_classify(struct plan *plan);
void gw_demote(struct gw_sliced_kernel *kernel, enum gw_class class, uint32_t line,
	       const char *why);

/* marks.c: makes `sites`. */
int gw_mark_blocks(struct plan *plan);
void gw_mark(struct plan *plan, uint32_t block, unsigned marks);
bool gw_is_marked(const struct plan *plan, uint32_t block, unsigned marks);

/* Gives `mark` to the `seeds`, and along edges from any block with it that is not a `wall`. */
int gw_flood(struct plan *plan, enum mark mark, unsigned seeds, unsigned walls, bool backward);

/* waits.c: makes a kernel guarded if it may wait for another block, and sets plan->waits. */
int gw_find_waits(struct plan *plan);

/* retries.c */
bool gw_only_retries(const struct gw_ptx_flow *flow, uint32_t index);

/* warps.c: says where lanes may stop, or makes a kernel guarded for its collectives. */
int gw_plan_warps(struct plan *plan);

/* counted_loops.c: fills one for each loop; `bound` is NULL for a loop that is not counted. */
int gw_find_counted_loops(const struct plan *plan, struct counted_loop *loops);

/* safepoints.c: completes `sites`, and the kernel's safepoints and techniques. */
int gw_place_safepoints(struct plan *plan);

/* hops.c: gives the sites their legs. */
int gw_plan_hops(struct plan *plan);

/* recipes.c */
int gw_find_recipes(struct plan *plan);

/* layout.c: packs shared memory into one array, and sizes the context. Changes the function. */
int gw_pack_shared(struct plan *plan, const struct gw_ptx_function *kernel);
void gw_size_context(struct plan *plan);

/* Our registers that a thread keeps if it stops there, besides the carry flag and the clock. */
uint32_t gw_own_registers(const struct plan *plan, uint32_t block, struct gw_ptx_register own[2]);
uint32_t gw_saved_rows(const struct plan *plan, uint32_t reg);
uint32_t gw_local_width(const struct gw_ptx_variable *local);

#endif
