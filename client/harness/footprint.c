#include "client/harness/footprint.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/ptx/flow.h"
#include "policy/hardware/room.h"

enum {
	BARRIER_IDS = 16,
	MOST_THREADS = 1024
};

struct gw_footprint *gw_footprints_add(struct gw_footprints *footprints, const char *entry,
				       size_t length)
{
	struct gw_footprint *items = gw_pool_grow(&footprints->pool, footprints->items,
						  footprints->count, sizeof(*items));
	const char *name = gw_pool_string(&footprints->pool, entry, length);
	if (!items || !name)
		return NULL;
	footprints->items = items;
	items[footprints->count] = (struct gw_footprint){ .entry = name };
	return &items[footprints->count++];
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct gw_footprint *)a)->entry,
		      ((const struct gw_footprint *)b)->entry);
}

const struct gw_footprint *gw_footprints_find(struct gw_footprints *footprints, const char *entry)
{
	if (!footprints->count)
		return NULL;
	if (!footprints->sorted)
		qsort(footprints->items, footprints->count, sizeof(*footprints->items),
		      compare_entries);
	footprints->sorted = true;
	return bsearch(&(struct gw_footprint){ .entry = entry }, footprints->items,
		       footprints->count, sizeof(*footprints->items), compare_entries);
}

uint32_t gw_thread_bound(const struct gw_ptx_function *kernel)
{
	const struct gw_ptx_tuning *bound = gw_ptx_tuning(kernel, ".reqntid");
	if (!bound && !(bound = gw_ptx_tuning(kernel, ".maxntid")))
		return 0;
	uint64_t threads = 1;
	for (uint32_t i = 0; i < bound->count; i++)
		threads = GW_MIN(threads * bound->values[i], MOST_THREADS);
	return (uint32_t)threads;
}

/* As in cuda_occupancy.h, where barriers limit only sm_90 and later. */
static uint32_t blocks_by_barriers(const struct gw_gpu_limits *limits, uint32_t barriers)
{
	if (limits->capability < 90 || !barriers)
		return UINT32_MAX;
	bool doubled = limits->capability < 110 && limits->capability != 101;
	return limits->blocks_per_sm * (doubled ? 2 : 1) / barriers;
}

uint32_t gw_blocks_per_sm(const struct gw_gpu_limits *limits, const struct gw_footprint *footprint,
			  uint32_t threads, uint32_t dynamic_shared)
{
	uint64_t shared = (uint64_t)footprint->shared + dynamic_shared;
	uint64_t warp =
		gw_round_up((uint64_t)footprint->registers * GW_WARP, limits->register_unit);
	if (shared > limits->shared_per_block ||
	    warp * gw_divide_up(threads, GW_WARP) > limits->registers_per_block)
		return 0;
	struct gw_room block =
		gw_block_room(limits, threads, footprint->registers, (uint32_t)shared);
	return GW_MIN(gw_room_holds(gw_sm_room(limits), block),
		      blocks_by_barriers(limits, footprint->barriers));
}

/* A walk from one entry through all that it names. Marks hold the entry's id, plus one. */
struct walk {
	const struct gw_ptx_function **pending;
	uint32_t *function_marks, *variable_marks, *registers;
	uint32_t pending_count, mark;
	struct gw_footprint *footprint;
};

static void reach(struct walk *walk, const struct gw_ptx_function *function)
{
	if (function->is_defined && walk->function_marks[function->id] != walk->mark)
		walk->pending[walk->pending_count++] = function;
	walk->function_marks[function->id] = walk->mark;
}

static void note_operand(const struct gw_ptx_operand *operand, bool written, void *data)
{
	struct walk *walk = data;
	(void)written;
	if (operand->kind == GW_PTX_FUNCTION && !operand->function->is_entry)
		reach(walk, operand->function);
	if (operand->kind != GW_PTX_VARIABLE || operand->variable->space != GW_PTX_SHARED ||
	    walk->variable_marks[operand->variable->id] == walk->mark)
		return;
	const struct gw_ptx_variable *variable = operand->variable;
	uint64_t end = gw_round_up(walk->footprint->shared, variable->align) + variable->bytes;
	walk->variable_marks[variable->id] = walk->mark;
	walk->footprint->shared = (uint32_t)GW_MIN(end, INT32_MAX);
}

static uint32_t barriers_needed(const struct gw_ptx_instruction *at)
{
	if (!gw_ptx_is_barrier(at))
		return 0;
	const struct gw_ptx_operand *id = &at->operands[gw_ptx_has_result(at)];
	return id->kind == GW_PTX_INTEGER && id->bits < BARRIER_IDS ? (uint32_t)id->bits + 1
								    : BARRIER_IDS;
}

static int walk_from(struct walk *walk, const struct gw_ptx_function *entry)
{
	struct gw_footprint *footprint = walk->footprint;
	walk->mark = entry->id + 1;
	for (reach(walk, entry); walk->pending_count;) {
		const struct gw_ptx_function *function = walk->pending[--walk->pending_count];
		uint32_t *registers = &walk->registers[function->id];
		if (!*registers && gw_ptx_estimate_registers(function, registers) < 0)
			return -ENOMEM;
		footprint->registers = GW_MAX(footprint->registers, *registers);
		for (uint32_t i = 0; i < function->length; i++) {
			gw_ptx_visit(&function->body[i], note_operand, walk);
			footprint->barriers =
				GW_MAX(footprint->barriers, barriers_needed(&function->body[i]));
		}
	}
	return 0;
}

/* ptxas spills until a kernel keeps to its .maxnreg, and until its launch bounds fit. */
static void keep_to_bounds(const struct gw_gpu_limits *limits, const struct gw_ptx_function *entry,
			   uint32_t *registers)
{
	const struct gw_ptx_tuning *most = gw_ptx_tuning(entry, ".maxnreg");
	const struct gw_ptx_tuning *least = gw_ptx_tuning(entry, ".minnctapersm");
	uint32_t threads = gw_thread_bound(entry);
	struct gw_footprint trial = { .registers =
					      GW_MIN(*registers, limits->registers_per_thread) };
	if (most)
		trial.registers = GW_MIN(trial.registers, most->values[0]);
	if (threads) {
		uint32_t fit = gw_blocks_per_sm(limits, &(struct gw_footprint){ 0 }, threads, 0);
		uint32_t wanted = GW_MIN(least ? least->values[0] : 1, fit);
		while (gw_blocks_per_sm(limits, &trial, threads, 0) < wanted)
			trial.registers--;
	}
	*registers = trial.registers;
}

int gw_footprints_estimate(const struct gw_ptx_module *module, const struct gw_gpu_limits *limits,
			   struct gw_footprints *footprints)
{
	struct gw_pool *pool = &footprints->pool;
	struct walk walk = {
		.pending =
			gw_pool_new(pool, const struct gw_ptx_function *, module->function_count),
		.function_marks = gw_pool_new(pool, uint32_t, module->function_count),
		.variable_marks = gw_pool_new(pool, uint32_t, module->variable_ids),
		.registers = gw_pool_new(pool, uint32_t, module->function_count),
	};
	if (!walk.pending || !walk.function_marks || !walk.variable_marks || !walk.registers)
		return -ENOMEM;
	for (uint32_t i = 0; i < module->function_count; i++) {
		const struct gw_ptx_function *entry = module->functions[i];
		if (!entry->is_entry || !entry->is_defined)
			continue;
		walk.footprint = gw_footprints_add(footprints, entry->name, strlen(entry->name));
		if (!walk.footprint || walk_from(&walk, entry) < 0)
			return -ENOMEM;
		keep_to_bounds(limits, entry, &walk.footprint->registers);
	}
	return 0;
}
