/*
 * Lays out a worker's shared memory and a block's saved context.
 *
 * Saved registers hold shared addresses, and a block that one entry saved is resumed by another.
 * ptxas places variables as it likes in each entry, so they are packed into one array here. If
 * ours take that past the limit on static memory, it becomes the start of the dynamic memory.
 */
#include <stdio.h>

#include "kernels/slicer/control.h"
#include "kernels/slicer/plan.h"

enum {
	MAX_STATIC_SHARED = 48 << 10
};

struct placement {
	uint32_t pass, offset;
};

struct packing {
	struct plan *plan;
	uint32_t pass;
	uint64_t bytes;
	uint32_t dynamic_align;
	bool spills; /* into dynamic memory */
};

static uint32_t rows_of(const struct gw_ptx_register *reg)
{
	return reg->vector * (uint32_t)gw_divide_up(gw_ptx_type_info(reg->type)->bytes, 4);
}

uint32_t gw_saved_rows(const struct plan *plan, uint32_t reg)
{
	return plan->recipes[reg].steps ? 0 : rows_of(&plan->function->registers[reg]);
}

uint32_t gw_local_width(const struct gw_ptx_variable *local)
{
	return local->align % 4 == 0 && local->bytes % 4 == 0 ? 4 : 1;
}

/* Nothing polls inside a strip, but a barrier there may learn of a thread that stopped before. */
static const struct counted_loop *strip_around(const struct plan *plan, uint32_t block)
{
	const struct gw_ptx_flow *flow = &plan->flow;
	uint32_t loop = plan->sites[block].stops ? GW_PTX_NONE : flow->blocks[block].loop;
	while (loop != GW_PTX_NONE && !plan->sites[flow->loops[loop].header].strip)
		loop = flow->loops[loop].parent;
	return loop == GW_PTX_NONE ? NULL : plan->sites[flow->loops[loop].header].loop;
}

uint32_t gw_own_registers(const struct plan *plan, uint32_t block, struct gw_ptx_register own[2])
{
	const struct counted_loop *strip = strip_around(plan, block);
	uint32_t count = 0;
	if (gw_is_marked(plan, block, AFTER_NARROWING))
		own[count++] = (struct gw_ptx_register){ "gw$live", GW_PTX_B32, 1 };
	if (strip && gw_ptx_type_info(plan->function->body[strip->compare].types[0])->bytes == 4)
		own[count++] = (struct gw_ptx_register){ "gw$limit32", GW_PTX_B32, 1 };
	else if (strip)
		own[count++] = (struct gw_ptx_register){ "gw$limit64", GW_PTX_B64, 1 };
	return count;
}

static uint32_t count_rows(const struct plan *plan, uint32_t block)
{
	const struct gw_ptx_indices *live = &plan->live_in[block];
	struct gw_ptx_register own[2];
	uint32_t rows = plan->carries + 2 * plan->reads_clock;
	for (uint32_t i = gw_own_registers(plan, block, own); i-- > 0;)
		rows += rows_of(&own[i]);
	for (uint32_t i = 0; i < live->count; i++)
		rows += gw_saved_rows(plan, live->items[i]);
	return rows;
}

static bool is_shared(const struct gw_ptx_operand *operand)
{
	return operand->kind == GW_PTX_VARIABLE && operand->variable->space == GW_PTX_SHARED;
}

static void place(const struct gw_ptx_operand *operand, bool written, void *data)
{
	struct packing *p = data;
	(void)written;
	if (!is_shared(operand))
		return;
	const struct gw_ptx_variable *variable = operand->variable;
	struct placement *placement = &p->plan->slicing->placements[variable->id];
	if (!variable->bytes) {
		p->plan->dynamic_shared = variable;
		p->dynamic_align = GW_MAX(p->dynamic_align, variable->align);
	} else if (placement->pass != p->pass) {
		uint64_t offset = gw_round_up(p->bytes, variable->align);
		*placement = (struct placement){ p->pass, (uint32_t)offset };
		p->bytes = GW_MIN(offset + variable->bytes, INT32_MAX);
		p->plan->shared->align = GW_MAX(p->plan->shared->align, variable->align);
	}
}

static void relocate(const struct packing *p, struct gw_ptx_operand *operand)
{
	for (uint32_t i = 0; i < operand->count; i++)
		relocate(p, &operand->items[i]);
	if (!is_shared(operand) || (!operand->variable->bytes && !p->spills))
		return;
	operand->offset += operand->variable->bytes
				   ? p->plan->slicing->placements[operand->variable->id].offset
				   : p->plan->kernel->extra_shared;
	operand->variable = p->plan->shared;
}

/* A function that stays a call knows the variables by their names, so they stay as they are. */
static int leave_in_place(const struct packing *p, const struct gw_ptx_variables *own)
{
	struct plan *plan = p->plan;
	int result = gw_declare(plan->pool, plan->function, plan->shared);
	for (uint32_t i = 0; i < own->count && !result; i++)
		if (own->items[i]->space == GW_PTX_SHARED)
			result = gw_declare(plan->pool, plan->function, own->items[i]);
	if (p->bytes + plan->slicing->callees_shared > MAX_STATIC_SHARED)
		gw_demote(plan->kernel, GW_OPAQUE, plan->function->line,
			  "its functions' static shared memory may leave no room for ours");
	return result;
}

/* Dynamic memory with no static memory before it is better aligned than a kernel has to ask for. */
static uint32_t usual_alignment(const struct gw_ptx_function *function)
{
	for (uint32_t i = 0; i < function->length; i++)
		if (function->body[i].op == GW_OP_CP && gw_ptx_has(&function->body[i], "tensor"))
			return 1024;
	return 128;
}

static int spill(struct packing *p)
{
	struct plan *plan = p->plan;
	char name[32];
	int length = snprintf(name, sizeof(name), "gw$shared%u", p->pass);
	plan->shared->name = gw_pool_string(plan->pool, name, (size_t)length);
	plan->shared->linkage = ".extern";
	plan->shared->align = GW_MAX(plan->shared->align, p->dynamic_align);
	plan->shared->bytes = 0;
	plan->kernel->extra_shared = (uint32_t)gw_round_up(plan->shared_bytes, plan->shared->align);
	return plan->shared->name ? 0 : -ENOMEM;
}

int gw_pack_shared(struct plan *plan, const struct gw_ptx_function *kernel)
{
	struct slicing *slicing = plan->slicing;
	struct gw_ptx_function *function = plan->function;
	struct packing p = { .plan = plan,
			     .pass = ++slicing->passes,
			     .bytes = sizeof(struct gw_worker) };
	if (!slicing->placements)
		slicing->placements = gw_pool_new(&slicing->module->pool, struct placement,
						  slicing->module->variable_ids + 1);
	plan->shared = gw_pool_new(plan->pool, struct gw_ptx_variable, 1);
	if (!slicing->placements || !plan->shared)
		return -ENOMEM;
	*plan->shared = (struct gw_ptx_variable){ .name = "gw$shared",
						  .space = GW_PTX_SHARED,
						  .type = GW_PTX_B8,
						  .vector = 1,
						  .align = 16,
						  .is_array = true,
						  .bytes = sizeof(struct gw_worker) };
	for (uint32_t i = 0; i < function->length; i++)
		gw_ptx_visit(&function->body[i], place, &p);
	if (plan->called_traits & NAMES_SHARED)
		return leave_in_place(&p, &kernel->variables);

	plan->shared->bytes = plan->shared_bytes = (uint32_t)gw_round_up(p.bytes, 16);
	if (plan->dynamic_shared && p.bytes == sizeof(struct gw_worker))
		plan->shared->bytes = usual_alignment(function);
	p.spills = gw_round_up(plan->shared_bytes, GW_MAX(p.dynamic_align, 1)) > MAX_STATIC_SHARED;
	int result = p.spills ? spill(&p) : gw_declare(plan->pool, plan->function, plan->shared);
	for (uint32_t i = 0; i < function->length; i++)
		for (uint32_t k = 0; k < function->body[i].operand_count; k++)
			relocate(&p, &function->body[i].operands[k]);
	return result;
}

void gw_size_context(struct plan *plan)
{
	const struct gw_ptx_function *function = plan->function;
	uint32_t most = 0;
	for (uint32_t i = 0; i < function->variables.count; i++) {
		const struct gw_ptx_variable *variable = function->variables.items[i];
		if (variable->space == GW_PTX_LOCAL)
			plan->local_rows += (uint32_t)(variable->bytes / gw_local_width(variable));
	}
	for (uint32_t block = 0; block < plan->flow.block_count; block++) {
		uint32_t rows = plan->sites[block].point ? count_rows(plan, block) : 0;
		most = GW_MAX(most, rows);
	}
	plan->kernel->thread_bytes = 4 * (1 + plan->local_rows + most);
	plan->kernel->block_bytes =
		sizeof(struct gw_context) + plan->shared_bytes - sizeof(struct gw_worker);
}
