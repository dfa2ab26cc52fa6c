/* Which values and branches may differ among the threads of a block, or the lanes of a warp. */
#include <string.h>

#include "kernels/ptx/taint.h"

struct question {
	const struct gw_ptx_known *known;
	enum gw_ptx_among among;
};

static bool is_one_of(const char *name, const char *const *prefixes)
{
	while (*prefixes && strncmp(name, *prefixes, strlen(*prefixes)) != 0)
		prefixes++;
	return *prefixes;
}

static enum gw_ptx_level special_level(const char *name, enum gw_ptx_among among)
{
	static const char *const uniform[] = { "%ntid", "%ctaid", "%nctaid", "%dynamic_smem_size",
					       NULL };
	static const char *const across[] = { "%tid.y", "%tid.z", NULL };
	if (is_one_of(name, uniform) || (among == GW_PTX_ROW_WARP && is_one_of(name, across)))
		return GW_PTX_CLEAN;
	return among == GW_PTX_ROW_WARP && (!strcmp(name, "%tid.x") || !strcmp(name, "%laneid"))
		       ? GW_PTX_LOW_BITS
		       : GW_PTX_TAINTED;
}

static enum gw_ptx_level level_of(const struct question *q, const struct gw_ptx_taint *taint,
				  const struct gw_ptx_operand *operand)
{
	bool tainted = false;
	for (uint32_t i = 0; i < operand->count; i++)
		tainted |= level_of(q, taint, &operand->items[i]) != GW_PTX_CLEAN;
	if (operand->kind == GW_PTX_SPECIAL)
		return special_level(operand->name, q->among);
	if (operand->kind == GW_PTX_REGISTER && !operand->selector)
		return taint->registers[operand->index];
	tainted |= operand->kind == GW_PTX_REGISTER && taint->registers[operand->index];
	return tainted ? GW_PTX_TAINTED : GW_PTX_CLEAN;
}

bool gw_ptx_loads_launch_param(const struct gw_ptx_instruction *load)
{
	const struct gw_ptx_operand *address = &load->operands[1];
	if (load->space != GW_PTX_PARAM || address->kind != GW_PTX_ADDRESS ||
	    address->items[0].kind != GW_PTX_VARIABLE)
		return false;
	/* Parameters are declared first, so they have their function's lowest ids. */
	const struct gw_ptx_variable *variable = address->items[0].variable;
	const struct gw_ptx_function *owner = variable->owner;
	return owner && owner->is_entry && owner->params.count &&
	       variable->id <= owner->params.items[owner->params.count - 1]->id;
}

/* Memory that can change may be read at different times, and a call's .param is the thread's. */
static bool loads_constant(const struct gw_ptx_instruction *load)
{
	return load->space == GW_PTX_CONST || gw_ptx_has(load, "nc") ||
	       gw_ptx_loads_launch_param(load);
}

/* Whether the result may differ though the inputs do not. */
static bool varies(const struct gw_ptx_instruction *at)
{
	switch (at->op) {
	case GW_OP_LD:
		return !loads_constant(at);
	case GW_OP_CVTA:
		return at->space == GW_PTX_LOCAL;
	case GW_OP_CALL:
	case GW_OP_LDU:
	case GW_OP_SULD:
	case GW_OP_ADDC:
	case GW_OP_SUBC:
	case GW_OP_MADC:
		return true;
	default:
		return gw_ptx_op_info(at->op)->flags & (GW_OPF_WARP | GW_OPF_STORE | GW_OPF_STATE);
	}
}

/* Whether all get one result though the inputs differ. */
static bool agrees(const struct question *q, const struct gw_ptx_taint *taint,
		   const struct gw_ptx_instruction *at)
{
	if (gw_ptx_is_barrier(at))
		return at->operand_count == 3; /* a reduction with no thread count */
	bool broadcasts = at->op == GW_OP_SHFL && gw_ptx_has(at, "idx") &&
			  !level_of(q, taint, &at->operands[2]) &&
			  gw_ptx_known_of(q->known, &at->operands[3]).value == 31;
	return q->among != GW_PTX_BLOCK &&
	       (broadcasts || at->op == GW_OP_VOTE || at->op == GW_OP_REDUX) &&
	       gw_ptx_has(at, "sync") && gw_ptx_names_all_lanes(q->known, at);
}

/* x < 64 and x > 63 are the same for 32 neighbours. `other` is the second operand if `first`. */
static bool splits_between_warps(const struct gw_ptx_instruction *compare,
				 struct gw_ptx_known other, bool first)
{
	bool below = gw_ptx_has(compare, "lt") || gw_ptx_has(compare, "ge");
	bool above = gw_ptx_has(compare, "gt") || gw_ptx_has(compare, "le");
	if (first ? below : above)
		return other.whole_warps;
	return (below || above) && other.constant && other.value % 32 == 31;
}

/* For an instruction of which only operand `low` differs, and only in its low bits. */
static enum gw_ptx_level follow_low_bits(const struct question *q,
					 const struct gw_ptx_instruction *at, uint32_t low)
{
	if (at->op == GW_OP_MOV || at->op == GW_OP_CVT)
		return at->operands[0].kind == GW_PTX_REGISTER ? GW_PTX_LOW_BITS : GW_PTX_TAINTED;
	if (at->op == GW_OP_MAD && low == 3 && !gw_ptx_has(at, "hi") &&
	    (gw_ptx_known_of(q->known, &at->operands[1]).whole_warps ||
	     gw_ptx_known_of(q->known, &at->operands[2]).whole_warps))
		return GW_PTX_LOW_BITS;
	if (at->operand_count != 3)
		return GW_PTX_TAINTED;
	struct gw_ptx_known other = gw_ptx_known_of(q->known, &at->operands[3 - low]);
	bool is_unsigned = gw_ptx_type_info(at->types[0])->family == 'u', clean = false;
	switch (at->op) {
	case GW_OP_ADD:
		return other.whole_warps ? GW_PTX_LOW_BITS : GW_PTX_TAINTED;
	case GW_OP_AND:
		return other.whole_warps ? GW_PTX_CLEAN : GW_PTX_LOW_BITS;
	case GW_OP_OR:
	case GW_OP_XOR:
		return GW_PTX_LOW_BITS;
	case GW_OP_SHR:
		clean = low == 1 && other.constant && (uint32_t)other.value >= 5;
		break;
	case GW_OP_DIV:
		clean = low == 1 && is_unsigned && other.whole_warps;
		break;
	case GW_OP_SETP:
		clean = splits_between_warps(at, other, low == 1);
		break;
	default:
		break;
	}
	return clean ? GW_PTX_CLEAN : GW_PTX_TAINTED;
}

static enum gw_ptx_level result_level(const struct gw_ptx_instruction *at,
				      const struct gw_ptx_taint *taint, const void *data)
{
	const struct question *q = data;
	if (agrees(q, taint, at))
		return GW_PTX_CLEAN;
	if (varies(at))
		return GW_PTX_TAINTED;
	uint32_t low = GW_PTX_NONE;
	for (uint32_t i = gw_ptx_has_result(at); i < at->operand_count; i++) {
		enum gw_ptx_level level = level_of(q, taint, &at->operands[i]);
		if (level == GW_PTX_TAINTED || (level && (low != GW_PTX_NONE || i == 0)))
			return GW_PTX_TAINTED;
		low = level ? i : low;
	}
	if (low == GW_PTX_NONE)
		return GW_PTX_CLEAN;
	return gw_ptx_is_plain_integer(at) ? follow_low_bits(q, at, low) : GW_PTX_TAINTED;
}

int gw_ptx_find_divergence(struct gw_pool *pool, const struct gw_ptx_flow *flow,
			   const struct gw_ptx_known *known, enum gw_ptx_among among,
			   const bool *parts, struct gw_ptx_taint *taint)
{
	struct question question = { known, among };
	return gw_ptx_taint(pool, flow, (struct gw_ptx_rule){ result_level, &question, parts },
			    taint);
}
