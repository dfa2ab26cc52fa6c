/* addressing.c: decodes the instructions that take an address. */
#include "kernels/softgpu/access.h"
#include "kernels/softgpu/decode.h"

GW_LANEWISE(extend, gw_soft_extend(op->type, a))
GW_LANEWISE(to_generic, a + gw_soft_window(op->space))
GW_LANEWISE(from_generic, a - gw_soft_window(op->space))
GW_LANEWISE(is_in_space, gw_soft_space_at(a) == op->space)

enum gw_ptx_space gw_soft_take_space(struct gw_soft_decoder *decoder)
{
	gw_soft_take_one(decoder, "global.shared.local.const.param.shared::cta.param::entry."
				  "param::func");
	return decoder->in->space;
}

#define SCOPES "cta.gpu.sys"

/* Returns whether the access is strong. */
static bool take_ordering(struct gw_soft_decoder *decoder, bool loads)
{
	if (gw_soft_take_one(decoder, loads ? "relaxed.acquire" : "relaxed.release") < 0)
		return gw_soft_take_one(decoder, "weak.volatile") == 1;
	gw_soft_take(decoder, "mmio");
	if (gw_soft_take_one(decoder, SCOPES) < 0)
		gw_soft_reject(decoder, "needs a scope");
	return true;
}

uint32_t gw_soft_take_hints(struct gw_soft_decoder *decoder)
{
	while (gw_soft_take_one(decoder, "nc.ca.cg.cs.lu.cv.wb.wt.L1::evict_normal.L1::evict_first."
					 "L1::evict_last.L1::evict_unchanged.L1::no_allocate."
					 "L2::evict_normal.L2::evict_first.L2::evict_last."
					 "L2::64B.L2::128B.L2::256B") >= 0)
		continue;
	return gw_soft_take(decoder, "L2::cache_hint");
}

static enum gw_ptx_space space_of_variable(struct gw_soft_decoder *decoder, enum gw_ptx_space named,
					   const struct gw_ptx_variable *variable)
{
	if (named && named != variable->space)
		gw_soft_reject(decoder, "%s is in another state space", variable->name);
	return gw_soft_space(variable);
}

static uint32_t register_bytes(const struct gw_soft_decoder *decoder,
			       const struct gw_ptx_operand *reg)
{
	return gw_ptx_type_info(decoder->function->registers[reg->index].type)->bytes;
}

void gw_soft_decode_address(struct gw_soft_decoder *decoder, const struct gw_ptx_operand *address,
			    enum gw_ptx_space space, struct gw_soft_op *op)
{
	op->space = space;
	if (address->kind != GW_PTX_ADDRESS || address->count != 1) {
		gw_soft_reject(decoder, "needs an address in brackets");
		return;
	}
	const struct gw_ptx_operand *base = &address->items[0];
	enum gw_ptx_type type = GW_PTX_U64;
	if (base->kind == GW_PTX_REGISTER && op->space > GW_PTX_GLOBAL &&
	    register_bytes(decoder, base) < 8)
		type = register_bytes(decoder, base) == 4 ? GW_PTX_U32 : GW_PTX_U16;
	op->result = gw_soft_width_of(type);
	op->offset = (uint64_t)address->offset;
	if (base->kind == GW_PTX_INTEGER && op->space != GW_PTX_LOCAL)
		gw_soft_reject(decoder, "only a .local address may be a number");
	if (base->kind != GW_PTX_VARIABLE) {
		op->rows[GW_SOFT_ADDRESS] = gw_soft_source(decoder, base, type);
		return;
	}
	struct gw_soft_place place = gw_soft_place_of(decoder, base->variable);
	op->space = space_of_variable(decoder, space, base->variable);
	op->rows[GW_SOFT_ADDRESS] = place.row;
	op->offset += place.offset + (uint64_t)base->offset;
}

static void check_transfer(struct gw_soft_decoder *decoder, const struct gw_soft_op *op,
			   bool strong)
{
	bool shareable = decoder->in->space <= GW_PTX_SHARED;
	if (decoder->in->op == GW_OP_ST && (op->space == GW_PTX_CONST || op->space == GW_PTX_PARAM))
		gw_soft_reject(decoder, "the space is read-only");
	if (strong && !shareable)
		gw_soft_reject(decoder, "only global and shared memory have strong accesses");
	if (op->space != GW_PTX_GLOBAL && gw_ptx_has(decoder->in, "nc"))
		gw_soft_reject(decoder, ".nc needs .global");
	if (op->bytes * op->count > 16)
		gw_soft_refuse(decoder, "a vector of more than 128 bits");
}

static void decode_transfer(struct gw_soft_decoder *decoder)
{
	const struct gw_ptx_instruction *in = decoder->in;
	bool loads = in->op != GW_OP_ST;
	struct gw_soft_op op = decoder->blank;
	bool strong = take_ordering(decoder, loads);
	if (strong)
		op.run = loads ? gw_soft_load_strong : gw_soft_store_strong;
	op.count = (uint8_t)(1 << (1 + gw_soft_take_one(decoder, "v2.v4")));
	if (!gw_soft_expect(decoder, 2 + gw_soft_take_hints(decoder)))
		return;
	gw_soft_decode_address(decoder, &in->operands[loads], gw_soft_take_space(decoder), &op);
	check_transfer(decoder, &op, strong);

	const struct gw_ptx_operand *values = &in->operands[!loads];
	enum gw_ptx_type type = in->types[0];
	if (type == GW_PTX_B128) {
		type = GW_PTX_B64;
		op.bytes = 8;
		op.count = 2;
	}
	gw_soft_elements(decoder, values, type, loads, op.count, op.rows);
	gw_soft_emit(decoder, op);
	for (uint32_t i = 0; loads && op.type.sign && !decoder->status && i < op.count; i++) {
		const struct gw_ptx_operand *value = values->count ? &values->items[i] : values;
		if (value->kind == GW_PTX_REGISTER && register_bytes(decoder, value) > op.bytes)
			gw_soft_apply(decoder, extend, op.rows[i], op.rows[i], 0);
	}
}

static void decode_atomic(struct gw_soft_decoder *decoder)
{
	static const uint64_t types[] = {
		[GW_ATOM_ADD] = GW_INT32 | GW_TYPE(U64) | GW_FLOATS | GW_HALVES,
		[GW_ATOM_MIN] = GW_INT32 | GW_INT64,
		[GW_ATOM_MAX] = GW_INT32 | GW_INT64,
		[GW_ATOM_INC] = GW_TYPE(U32),
		[GW_ATOM_DEC] = GW_TYPE(U32),
		[GW_ATOM_AND] = GW_LONG_BITS,
		[GW_ATOM_OR] = GW_LONG_BITS,
		[GW_ATOM_XOR] = GW_LONG_BITS,
		[GW_ATOM_EXCH] = GW_LONG_BITS,
		[GW_ATOM_CAS] = GW_BITS,
	};
	const struct gw_ptx_instruction *in = decoder->in;
	uint32_t results = in->op == GW_OP_ATOM;
	int kind = gw_soft_take_one(decoder, "add.min.max.inc.dec.and.or.xor.exch.cas");
	if (gw_soft_take_one(decoder, "v2.v4") >= 0)
		gw_soft_refuse(decoder, "vector atomics");
	if (kind < 0 || !(types[kind] >> in->types[0] & 1) || (!results && kind >= GW_ATOM_EXCH)) {
		gw_soft_reject(decoder, "needs an operation that its type has");
		return;
	}
	gw_soft_take_one(decoder, results ? "relaxed.release.acquire.acq_rel" : "relaxed.release");
	gw_soft_take_one(decoder, SCOPES);
	uint32_t inputs = kind == GW_ATOM_CAS ? 2 : 1;
	if (!gw_soft_expect(decoder,
			    results + 1 + inputs + gw_soft_take(decoder, "L2::cache_hint")))
		return;
	struct gw_soft_op op = decoder->blank;
	op.variant = (uint32_t)kind;
	op.count = 1;
	gw_soft_decode_address(decoder, &in->operands[results], gw_soft_take_space(decoder), &op);
	if (GW_HALVES >> in->types[0] & 1 && !gw_soft_take(decoder, "noftz"))
		gw_soft_reject(decoder, "needs .noftz");
	if (op.space > GW_PTX_SHARED)
		gw_soft_reject(decoder, "works on global and shared memory only");
	if (results)
		op.rows[0] = gw_soft_result(decoder, &in->operands[0], in->types[0]);
	for (uint32_t i = 1; i <= inputs; i++)
		op.rows[i] = gw_soft_source(decoder, &in->operands[results + i], in->types[0]);
	gw_soft_emit(decoder, op);
}

static void decode_fence(struct gw_soft_decoder *decoder)
{
	bool legacy = decoder->in->op == GW_OP_MEMBAR;
	if (!legacy)
		gw_soft_take_one(decoder, "sc.acq_rel.acquire.release");
	bool of_aliases = gw_soft_take(decoder, "proxy") && gw_soft_take(decoder, "alias");
	if (!of_aliases && gw_soft_take_one(decoder, legacy ? "cta.gl.sys" : SCOPES) < 0)
		gw_soft_reject(decoder, "needs a scope");
	gw_soft_emit(decoder, gw_soft_plain(decoder));
}

static void decode_window(struct gw_soft_decoder *decoder)
{
	const struct gw_ptx_operand *from = &decoder->in->operands[1];
	struct gw_soft_op op = gw_soft_plain(decoder);
	op.space = gw_soft_take_space(decoder);
	if (!op.space)
		gw_soft_reject(decoder, "needs a state space");
	if (from->kind == GW_PTX_VARIABLE)
		op.space = space_of_variable(decoder, op.space, from->variable);
	gw_soft_emit(decoder, op);
}

/* There is no cache to warm or to empty. */
static void decode_prefetch(struct gw_soft_decoder *decoder)
{
	gw_soft_take_space(decoder);
	gw_soft_take_one(decoder, "L1.L2.L2::evict_last.L2::evict_normal");
}

/* Nor does a policy for it mean anything. */
static void decode_policy(struct gw_soft_decoder *decoder)
{
	decoder->word_count = 0;
	gw_soft_apply(decoder, gw_soft_move,
		      gw_soft_result(decoder, &decoder->in->operands[0], GW_PTX_B64),
		      gw_soft_constant(decoder, 0), 0);
}

#define STORED (GW_VALUES | GW_INT8 | GW_TYPE(B8) | GW_TYPE(B128))
#define POINTERS GW_TYPE(U64)

const struct gw_soft_form gw_soft_access_forms[] = {
	{ GW_OP_LD, "", STORED, "", gw_soft_load, .decode = decode_transfer },
	{ GW_OP_LDU, "", STORED, "", gw_soft_load, .decode = decode_transfer },
	{ GW_OP_ST, "", STORED, "", gw_soft_store, .decode = decode_transfer },
	{ GW_OP_ATOM, "", GW_VALUES | GW_HALVES, "", gw_soft_atomic, .decode = decode_atomic },
	{ GW_OP_RED, "", GW_VALUES | GW_HALVES, "", gw_soft_atomic, .decode = decode_atomic },
	{ GW_OP_FENCE, "", GW_UNTYPED, "", gw_soft_fence, .decode = decode_fence },
	{ GW_OP_MEMBAR, "", GW_UNTYPED, "", gw_soft_fence, .decode = decode_fence },
	{ GW_OP_CVTA, "to", POINTERS, "tt", from_generic, .decode = decode_window },
	{ GW_OP_CVTA, "", POINTERS, "tt", to_generic, .decode = decode_window },
	{ GW_OP_ISSPACEP, "", GW_UNTYPED, "pw", is_in_space, .decode = decode_window },
	{ GW_OP_PREFETCH, "", GW_UNTYPED, "", .decode = decode_prefetch },
	{ GW_OP_PREFETCHU, "", GW_UNTYPED, "", .decode = decode_prefetch },
	{ GW_OP_APPLYPRIORITY, "", GW_UNTYPED, "", .decode = decode_prefetch },
	{ GW_OP_DISCARD, "", GW_UNTYPED, "", .decode = decode_prefetch },
	{ GW_OP_CREATEPOLICY, "", GW_TYPE(B64), "", .decode = decode_policy },
	{ 0 },
};
