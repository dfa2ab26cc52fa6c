/* What one instruction means for slicing. Whatever is not known to be safe in a worker is not. */
#include <string.h>

#include "kernels/slicer/plan.h"

struct judging {
	const struct gw_ptx_instruction *at;
	struct verdict verdict;
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool gw_is_matrix(const struct gw_ptx_instruction *at)
{
	return at->op == GW_OP_MMA || at->op == GW_OP_WMMA || at->op == GW_OP_LDMATRIX ||
	       at->op == GW_OP_STMATRIX || at->op == GW_OP_MOVMATRIX;
}

bool gw_is_collective(const struct gw_ptx_instruction *at)
{
	if (at->op == GW_OP_BAR)
		return !gw_ptx_is_barrier(at);
	return gw_ptx_op_info(at->op)->flags & GW_OPF_WARP && at->op != GW_OP_ACTIVEMASK;
}

bool gw_has_membermask(const struct gw_ptx_instruction *at)
{
	return gw_is_collective(at) && !gw_is_matrix(at);
}

bool gw_is_counted_barrier(const struct gw_ptx_instruction *at)
{
	return gw_ptx_is_barrier(at) && at->operand_count == (gw_ptx_has(at, "red") ? 4 : 2);
}

bool gw_copies_async(const struct gw_ptx_instruction *at)
{
	return at->op == GW_OP_CP && starts_with(at->spelling, "cp.async.") &&
	       !gw_ptx_has(at, "bulk") && !gw_ptx_has(at, "mbarrier");
}

bool gw_observes_others(const struct gw_ptx_instruction *at)
{
	static const char *const strong[] = { "volatile", "relaxed", "acquire", "cv", "cg" };
	for (size_t i = 0; at->op == GW_OP_LD && i < GW_COUNT(strong); i++)
		if (gw_ptx_has(at, strong[i]))
			return true;
	return at->op == GW_OP_ATOM;
}

/* After a fence even a plain load sees others' writes, and only a waiter sleeps. */
bool gw_hints_at_waiting(const struct gw_ptx_instruction *at)
{
	return at->op == GW_OP_MEMBAR || at->op == GW_OP_FENCE || at->op == GW_OP_NANOSLEEP;
}

bool gw_is_grid_register(const struct gw_ptx_operand *operand)
{
	return operand->kind == GW_PTX_SPECIAL &&
	       (starts_with(operand->name, "%ctaid") || starts_with(operand->name, "%nctaid") ||
		starts_with(operand->name, "%dynamic_smem_size"));
}

bool gw_reads_clock(const struct gw_ptx_instruction *at)
{
	return at->operand_count == 2 && at->operands[1].kind == GW_PTX_SPECIAL &&
	       starts_with(at->operands[1].name, "%clock");
}

void gw_merge_verdict(struct verdict *into, struct verdict other)
{
	other.traits |= into->traits;
	if (other.class > into->class)
		*into = other;
	into->traits = other.traits;
}

static void find(struct judging *j, enum gw_class class, const char *why)
{
	gw_merge_verdict(&j->verdict, (struct verdict){ 0, class, { why, j->at->line } });
}

static bool is_plain_read(const struct gw_ptx_instruction *at, const struct gw_ptx_operand *special)
{
	const char *axis = strchr(special->name, '.');
	return (at->op == GW_OP_MOV || at->op == GW_OP_CVT) && at->operand_count == 2 &&
	       special == &at->operands[1] &&
	       (axis ? strchr("xyz", axis[1]) && !axis[2] : special->name[1] == 'd') &&
	       gw_ptx_type_info(at->types[at->op == GW_OP_CVT])->bytes == 4;
}

static void judge_special(struct judging *j, const struct gw_ptx_operand *special)
{
	if (starts_with(special->name, "%envreg")) {
		j->verdict.traits |= SYNCS_GRID;
		find(j, GW_OPAQUE, "it synchronises the whole grid");
	} else if (strstr(special->name, "cluster")) {
		find(j, GW_OPAQUE, "it uses clusters");
	} else if (starts_with(special->name, "%reserved_smem")) {
		find(j, GW_GUARDED, "it keeps state in the driver's part of shared memory");
	} else if (starts_with(special->name, "%total_smem") ||
		   starts_with(special->name, "%aggr_smem")) {
		find(j, GW_OPAQUE, "it reads the size of all its shared memory");
	} else if (gw_is_grid_register(special)) {
		j->verdict.traits |= READS_GRID;
		if (!is_plain_read(j->at, special))
			find(j, GW_OPAQUE,
			     "it reads the block's index or the grid other than as 32 bits");
	}
}

static void judge_operand(const struct gw_ptx_operand *operand, bool written, void *data)
{
	struct judging *j = data;
	(void)written;
	if (operand->kind == GW_PTX_SPECIAL)
		judge_special(j, operand);
	if (operand->kind != GW_PTX_VARIABLE)
		return;
	if (operand->variable->space == GW_PTX_SHARED)
		j->verdict.traits |= NAMES_SHARED;
	if (operand->variable->space == GW_PTX_LOCAL && !operand->variable->owner)
		find(j, GW_GUARDED, "it uses local memory of the module's");
}

/* The parser leaves it to the device to say which operands go with which modifiers. */
static bool is_odd_barrier(const struct gw_ptx_instruction *at)
{
	if (!gw_ptx_is_barrier(at))
		return false;
	if (!gw_ptx_has(at, "red"))
		return at->operand_count < 1 || at->operand_count > 2;
	return at->operand_count < 3 || at->operands[0].kind == GW_PTX_ADDRESS ||
	       (at->operands[2].kind != GW_PTX_REGISTER && at->operands[2].kind != GW_PTX_INTEGER);
}

static void judge_state(struct judging *j)
{
	const struct gw_ptx_instruction *at = j->at;
	if (at->op == GW_OP_WGMMA || at->op == GW_OP_TCGEN05 || at->op == GW_OP_SETMAXNREG ||
	    at->op == GW_OP_GRIDDEPCONTROL || strstr(at->spelling, "cluster"))
		find(j, GW_OPAQUE, "it uses clusters, warp groups or dependent launch");
	else if (at->op == GW_OP_UNKNOWN || is_odd_barrier(at))
		find(j, GW_GUARDED, "it has an instruction that the analyses do not know");
	else if (at->op == GW_OP_MBARRIER || gw_ptx_has(at, "mbarrier"))
		find(j, GW_GUARDED, "it uses an mbarrier, whose state cannot be saved or reused");
	else if (gw_ptx_op_info(at->op)->flags & GW_OPF_STATE && !gw_copies_async(at))
		find(j, GW_GUARDED, "it has an instruction whose state cannot be saved");
}

static bool stores_outside(const struct gw_ptx_instruction *at)
{
	bool stores = (gw_ptx_op_info(at->op)->flags & GW_OPF_STORE && !gw_copies_async(at) &&
		       at->op != GW_OP_STMATRIX) ||
		      (at->op == GW_OP_WMMA && gw_ptx_has(at, "store"));
	return stores && (at->space == GW_PTX_GLOBAL || at->space == GW_PTX_GENERIC);
}

struct verdict gw_judge(const struct gw_ptx_instruction *at)
{
	struct judging j = { .at = at };
	if (at->op == GW_OP_PRAGMA || at->op == GW_OP_LABEL)
		return j.verdict;
	gw_ptx_visit(at, judge_operand, &j);
	judge_state(&j);
	if (gw_is_counted_barrier(at) && gw_ptx_has(at, "red"))
		find(&j, GW_GUARDED, "it has a reducing barrier with a thread count");
	if (gw_is_collective(at) && !gw_ptx_has(at, "sync"))
		find(&j, GW_GUARDED, "it has a warp collective without .sync");
	if (gw_ptx_is_barrier(at) || gw_is_collective(at) || at->op == GW_OP_EXIT ||
	    gw_copies_async(at) || gw_observes_others(at) || gw_hints_at_waiting(at))
		j.verdict.traits |= SYNCHRONISES;
	if (gw_is_counted_barrier(at))
		j.verdict.traits |= COUNTS;
	if (gw_reads_clock(at))
		j.verdict.traits |= READS_CLOCK;
	if (stores_outside(at))
		j.verdict.traits |= WRITES;
	return j.verdict;
}
