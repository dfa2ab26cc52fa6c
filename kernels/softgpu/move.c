/* move.c: mov in its several meanings. */
#include "kernels/softgpu/decode.h"

GW_LANEWISE(copy, a)
GW_LANEWISE(invert, ~a)
/* The variant is the size of a part, in bits. */
GW_LANEWISE(pack2, (a & op->type.mask) | b << op->variant)
GW_LANEWISE(pack4, (a & op->type.mask) | (b & op->type.mask) << op->variant |
			   (c & op->type.mask) << 2 * op->variant | e << 3 * op->variant)
GW_LANEWISE(unpack, a >> op->variant)

GW_HANDLER(gw_soft_move)
{
	copy(warp, op, mask);
}

GW_HANDLER(gw_soft_invert)
{
	invert(warp, op, mask);
}

static GW_HANDLER(read_active)
{
	gw_for_each_bit(lane, mask)
		gw_soft_lanes(warp, op->rows[0])[lane] = mask;
}

static uint32_t count_parts(const struct gw_soft_decoder *decoder,
			    const struct gw_ptx_operand *operand)
{
	if (operand->kind == GW_PTX_REGISTER && !operand->selector)
		return gw_soft_parts(&decoder->function->registers[operand->index]);
	return operand->kind == GW_PTX_VECTOR ? operand->count : 1;
}

static enum gw_ptx_type part_type(struct gw_soft_decoder *decoder, uint32_t parts)
{
	uint32_t bytes = decoder->blank.bytes;
	if (!(GW_BITS >> decoder->in->types[0] & 1) || (parts != 2 && parts != 4) ||
	    bytes < parts) {
		gw_soft_reject(decoder, "cannot have %u parts", parts);
		return GW_PTX_UNTYPED;
	}
	bytes /= parts;
	return bytes == 1 ? GW_PTX_B8 : bytes == 2 ? GW_PTX_B16 : GW_PTX_B32;
}

static void decode_pack(struct gw_soft_decoder *decoder, uint32_t whole,
			const struct gw_ptx_operand *parts)
{
	uint32_t count = count_parts(decoder, parts);
	enum gw_ptx_type type = part_type(decoder, count);
	if (!type)
		return;
	struct gw_soft_op op = decoder->blank;
	op.run = count == 2 ? pack2 : pack4;
	op.type = gw_soft_width_of(type);
	op.variant = 8 * gw_ptx_type_info(type)->bytes;
	op.rows[0] = whole;
	gw_soft_elements(decoder, parts, type, false, count, op.rows + 1);
	gw_soft_emit(decoder, op);
}

static void decode_unpack(struct gw_soft_decoder *decoder, const struct gw_ptx_operand *parts,
			  uint32_t whole)
{
	uint32_t count = count_parts(decoder, parts), rows[4] = { 0 };
	enum gw_ptx_type type = part_type(decoder, count);
	if (!type)
		return;
	gw_soft_elements(decoder, parts, type, true, count, rows);
	for (uint32_t i = 0; i < count; i++) {
		decoder->blank.variant = 8 * i * gw_ptx_type_info(type)->bytes;
		gw_soft_apply(decoder, unpack, rows[i], whole, 0);
	}
}

/* Through temporaries, since the parts may change places. */
static void decode_vector(struct gw_soft_decoder *decoder, enum gw_ptx_type type, uint32_t count)
{
	uint32_t to[4] = { 0 }, from[4] = { 0 };
	gw_soft_elements(decoder, &decoder->in->operands[0], type, true, count, to);
	gw_soft_elements(decoder, &decoder->in->operands[1], type, false, count, from);
	for (uint32_t i = 0; i < count; i++)
		from[i] = gw_soft_apply(decoder, copy, gw_soft_temporary(decoder), from[i], 0);
	for (uint32_t i = 0; i < count; i++)
		gw_soft_apply(decoder, copy, to[i], from[i], 0);
}

static void decode_wide(struct gw_soft_decoder *decoder)
{
	if (decoder->in->operands[0].count == 4 || decoder->in->operands[1].count == 4)
		gw_soft_refuse(decoder, "128 bits in four parts");
	decode_vector(decoder, GW_PTX_B64, 2);
}

static void decode_move(struct gw_soft_decoder *decoder)
{
	const struct gw_ptx_operand *to = &decoder->in->operands[0], *from = to + 1;
	enum gw_ptx_type type = decoder->in->types[0];
	int vector = gw_soft_take_one(decoder, "v2.v4");
	if (vector >= 0 && from->kind == GW_PTX_SPECIAL)
		gw_soft_refuse(decoder, "%s as a vector", from->name);
	else if (vector >= 0)
		decode_vector(decoder, type, 2U << vector);
	else if (count_parts(decoder, to) > 1)
		decode_unpack(decoder, to, gw_soft_source(decoder, from, type));
	else if (count_parts(decoder, from) > 1)
		decode_pack(decoder, gw_soft_result(decoder, to, type), from);
	else if (from->kind == GW_PTX_SPECIAL)
		gw_soft_read_special(decoder, gw_soft_result(decoder, to, type), from->name, type);
	else
		gw_soft_emit(decoder, gw_soft_plain(decoder));
}

const struct gw_soft_form gw_soft_move_forms[] = {
	{ GW_OP_MOV, "", GW_VALUES | GW_TYPE(PRED), "tt", copy, .decode = decode_move },
	{ GW_OP_MOV, "", GW_TYPE(B128), "", .decode = decode_wide },
	{ GW_OP_ACTIVEMASK, "", GW_TYPE(B32), "t", .run = read_active },
	{ 0 },
};
