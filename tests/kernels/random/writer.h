/*
 * writer.h: what the generator's files share.
 *
 * One idea keeps the kernels valid. Every value, and every place in the code, has a spread: the
 * widest set of threads that truly agree on it at this launch shape, whatever an analysis could
 * prove. A barrier is written only where the block agrees, and a collective where its lanes do.
 *
 * C leaves the order of arguments open, so no two arguments of one call may draw random numbers.
 */
#ifndef GW_TESTS_RANDOM_WRITER_H
#define GW_TESTS_RANDOM_WRITER_H

#include <stdio.h>

#include "policy/base/pool.h"
#include "policy/base/random.h"
#include "policy/base/util.h"
#include "tests/kernels/random/kernel.h"

/* Threads that have exited do not count. Teams do not nest, and nor do groups. */
enum spread {
	BY_BLOCK,
	BY_TEAM, /* the warps that share a barrier with a count */
	BY_WARP,
	BY_GROUP, /* the lanes of one membermask */
	BY_LANE
};

/* A 32-bit register, or a predicate. Without `reg`, none could be made here. */
struct value {
	const char *reg;
	enum spread spread;
};

/* A label that code may leave for, if it has the same spread. */
struct target {
	const char *label;
	enum spread spread;
	const struct target *outer;
};

struct scope {
	enum spread spread;
	uint32_t depth;
	uint32_t repeats; /* the most times that a thread gets here */
	const struct target *targets;
	struct value counter; /* of the nearest loop */
	struct {
		uint32_t barrier, first, threads;
	} team;
	const char *mask;      /* of the group */
	uint32_t tile;	       /* its size if it is an aligned run of lanes, or 0 */
	const char *stages[2]; /* of a cp.async pipeline; a copy to the first is pending */
	bool in_function;
	bool in_braces;	  /* whose labels cannot be seen from outside */
	bool keeps_warps; /* a barrier may yet count on every warp */
	bool keeps_threads;
	bool keeps_carry;
};

struct text {
	FILE *file;
	char *bytes;
	size_t length;
};

/* The function that is being written. */
struct frame {
	struct text cold; /* blocks that go after its end */
	uint32_t registers[3];
};

enum passing {
	IN_REGISTERS,
	IN_PARAMS,
	IN_A_STRUCT,
	PASSINGS
};

struct function {
	const char *name, *text;
	enum spread spread;
	uint32_t repeats; /* the most that a place which calls it may have */
	enum passing passing;
	bool called;
};

enum {
	ARRAYS = 3, /* of shared memory, in the order of their features */
	MOST_FUNCTIONS = 4,
	ARRAY_WORDS = 8, /* that are read of the constants, and at the end of the struct */
	/* Memory starts with these, in words. The threads' own words follow. */
	FLAG_WORDS = 64,
	COUNTER_WORDS = 32,
	TABLE_WORDS = 512,
	OWN_WORDS = 4,
	TILE_WORDS = 16 * 16, /* and after those, each warp's matrix */
	COUNTERS_AT = 4 * FLAG_WORDS,
	TABLE_AT = COUNTERS_AT + 4 * COUNTER_WORDS,
	OWN_AT = TABLE_AT + 4 * TABLE_WORDS
};

struct writer {
	struct gw_random random;
	struct gw_pool pool;
	struct gen_kernel kernel;
	const struct gen_cuts *cuts;
	uint64_t enabled;
	uint32_t threads, blocks;
	uint32_t most_repeats;
	uint32_t struct_bytes;
	uint32_t first_barrier; /* ids are counted from this one */
	uint64_t tastes;
	bool masks_in_registers; /* as nvcc has them */
	bool borrows;		 /* its carry chains subtract */

	FILE *out;
	bool muted;
	struct scope scope;
	struct frame *frame;
	int statements_left;
	uint32_t labels, value_depth, team_barriers;
	uint32_t rows[ARRAYS]; /* each is a word for every thread */
	bool has_exits, may_lack_warps;
	struct function functions[MOST_FUNCTIONS];
	uint32_t function_count, functions_begun;
};

/* writer.c */
uint32_t gen_below(struct writer *w, uint32_t bound);
bool gen_one_in(struct writer *w, uint32_t odds);
#define GEN_PICK(w, array) ((array)[gen_below(w, GW_COUNT(array))])
const char *gen_word(struct writer *w, const char *choices); /* one of "a|b|c" */
/* Whether to go on with a choice among many. Each kernel favours a few of them. */
bool gen_likes(struct writer *w, uint32_t choice);
bool gen_has(const struct writer *w, enum gen_feature feature);
bool gen_uses(struct writer *w, enum gen_feature feature); /* the same, and notes it if so */
const char *gen_format(struct writer *w, const char *format, ...) GW_PRINTF(2, 3);
void gen_emit(struct writer *w, const char *format, ...) GW_PRINTF(2, 3);
/* Emits an instruction with a new register for #r, #d (64 bits) or #p, and returns that. */
const char *gen_define(struct writer *w, const char *format, ...) GW_PRINTF(2, 3);
const char *gen_label(struct writer *w);
void gen_place(struct writer *w, const char *label);
void gen_open(struct text *text);
const char *gen_close(struct writer *w, struct text *text);
bool gen_begin_part(struct writer *w); /* returns what to put back in `muted` at its end */

/* Each maker gives a value of at most that spread. */
struct value gen_value(struct writer *w, enum spread most);
struct value gen_condition(struct writer *w, enum spread most);
struct value gen_index(struct writer *w, enum spread most);
struct value gen_index_test(struct writer *w, enum spread most);
struct value gen_disguise(struct writer *w, enum spread most);
struct value gen_load(struct writer *w, enum spread most);
struct value gen_load_own(struct writer *w, enum spread most);
struct value gen_collective(struct writer *w, enum spread most);
struct value gen_reduction(struct writer *w, enum spread most);
struct value gen_call(struct writer *w, enum spread most);

/* indices.c: a loop that is tested at its end, from a thread's index up to a common bound. */
struct sweep {
	const char *counter, *stride;
	uint32_t bound;
	enum spread spread; /* of its number of trips */
};
struct sweep gen_sweep(struct writer *w, uint32_t most_trips);

/* values.c */
enum spread gen_spread(struct writer *w); /* for a branch or loop here */
void gen_keep(struct writer *w, struct value value);
void gen_mix(struct writer *w, const char *operand); /* into the thread's result */

/* state.c */
void gen_start_state(struct writer *w, const char *by_block, const char *by_warp,
		     const char *by_lane);
void gen_fold_state(struct writer *w);

/* statements.c */
void gen_statement(struct writer *w);
void gen_block(struct writer *w, enum spread spread);
void gen_jump(struct writer *w, const char *predicate, bool if_true, const char *label);

/* memory.c */
struct row {
	const char *array; /* NULL if there is no more */
	uint32_t offset;
};
struct row gen_new_row(struct writer *w);
const char *gen_slot(struct writer *w, struct row row, const char *thread);
const char *gen_table_address(struct writer *w, const char *index);
void gen_start_memory(struct writer *w);
void gen_update_result(struct writer *w);

/* barriers.c, warps.c and functions.c */
bool gen_may_sync(struct writer *w);
const char *gen_flat_index(struct writer *w, const char *index, const char *size);
const char *gen_frame(struct writer *w, const char *head, const char *body);

/* waits.c: at most once, where the whole block comes. */
void gen_wait(struct writer *w);

/* units.c */
void gen_advance_pipeline(struct writer *w);

/* Statements. Each returns false, having written nothing, if it cannot stand here. */
bool gen_exit(struct writer *w);
bool gen_counted_loop(struct writer *w);
bool gen_tight_loops(struct writer *w);
bool gen_sweep_loop(struct writer *w);
bool gen_data_loop(struct writer *w);
bool gen_barrier(struct writer *w);
bool gen_split_barrier(struct writer *w);
bool gen_exchange(struct writer *w);
bool gen_teams(struct writer *w);
bool gen_hand_over(struct writer *w);
bool gen_group(struct writer *w);
bool gen_split_collective(struct writer *w);
bool gen_update(struct writer *w);
bool gen_atomic(struct writer *w);
bool gen_lock(struct writer *w);
bool gen_retry(struct writer *w);
bool gen_aggregate(struct writer *w);
bool gen_lure(struct writer *w);
bool gen_stir_widths(struct writer *w);
bool gen_stir_vector(struct writer *w);
bool gen_hold(struct writer *w);
bool gen_timed(struct writer *w);
bool gen_carry(struct writer *w);
bool gen_pipeline(struct writer *w);
bool gen_matrices(struct writer *w);

#endif
