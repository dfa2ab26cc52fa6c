/* bits.c: logic, shifts and bit fields. */
#include "kernels/softgpu/decode.h"

#define VALUE(cell) gw_soft_extend(op->type, cell)
#define BITS (8U * op->bytes)

GW_INLINE uint64_t low_bits(uint64_t count)
{
	return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

GW_INLINE uint64_t shift_down(const struct gw_soft_op *op, uint64_t a, uint64_t count)
{
	uint64_t fill = -(uint64_t)((a & op->type.sign) != 0);
	return (((VALUE(a) ^ fill) >> (count & 63)) & -(uint64_t)(count < 64)) ^ fill;
}

GW_INLINE uint64_t significant_bits(uint64_t value)
{
	return value ? 64 - (uint64_t)__builtin_clzll(value) : 0;
}

GW_INLINE uint64_t find_top(const struct gw_soft_op *op, uint64_t a)
{
	uint64_t length = significant_bits(a & op->type.sign ? ~VALUE(a) : VALUE(a));
	return length && op->variant ? BITS - length : length - 1;
}

GW_INLINE uint64_t reversed(uint64_t a)
{
	a = (a & 0x5555555555555555) << 1 | (a >> 1 & 0x5555555555555555);
	a = (a & 0x3333333333333333) << 2 | (a >> 2 & 0x3333333333333333);
	return __builtin_bswap64((a & 0x0f0f0f0f0f0f0f0f) << 4 | (a >> 4 & 0x0f0f0f0f0f0f0f0f));
}

GW_INLINE uint64_t field(const struct gw_soft_op *op, uint64_t a, uint64_t start, uint64_t length)
{
	uint64_t bits = low_bits(length);
	struct gw_soft_width width = { bits, op->type.sign ? bits ^ bits >> 1 : 0 };
	return gw_soft_extend(width, shift_down(op, a, start));
}

GW_INLINE uint64_t with_field(uint64_t a, uint64_t b, uint64_t start, uint64_t length)
{
	if (start >= 64)
		return b;
	uint64_t bits = low_bits(length) << start;
	return (b & ~bits) | (a << start & bits);
}

enum {
	WRAP,
	CLAMP
};

GW_INLINE uint32_t amount(const struct gw_soft_op *op, uint64_t a)
{
	return op->variant == CLAMP ? GW_MIN((uint32_t)a, 32) : a & 31;
}

GW_INLINE uint64_t joined(uint64_t low, uint64_t high)
{
	return high << 32 | (uint32_t)low;
}

GW_INLINE uint64_t permuted(uint64_t bytes, uint64_t selectors)
{
	uint64_t result = 0;
	for (uint32_t i = 0; i < 4; i++, selectors >>= 4) {
		uint64_t byte = bytes >> 8 * (selectors & 7) & 0xff;
		result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
	}
	return result;
}

GW_INLINE uint64_t looked_up(uint64_t a, uint64_t b, uint64_t c, uint64_t table)
{
	uint64_t result = 0;
	for (uint32_t i = 0; i < 8; i++)
		result |=
			(i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c) & -(table >> i & 1);
	return result;
}

GW_INLINE uint64_t nth_set_bit(uint32_t bits, uint32_t base, int32_t offset)
{
	if (!offset)
		return base < 32 && bits >> base & 1 ? base : UINT32_MAX;
	int32_t step = offset > 0 ? 1 : -1;
	for (uint32_t place = base; place < 32; place += (uint32_t)step)
		if (bits >> place & 1 && !(offset -= step))
			return place;
	return UINT32_MAX;
}

GW_LANEWISE(both, (a & b))
GW_LANEWISE(either, a | b)
GW_LANEWISE(differ, a ^ b)
GW_LANEWISE(is_zero, !VALUE(a))
GW_LANEWISE(look_up, looked_up(a, b, c, e))
GW_LANEWISE(shift_left, a << (b & 63) & -(uint64_t)((b & UINT32_MAX) < 64))
GW_LANEWISE(shift_right, shift_down(op, a, b &UINT32_MAX))
GW_LANEWISE(funnel_left, joined(a, b) << amount(op, c) >> 32)
GW_LANEWISE(funnel_right, joined(a, b) >> amount(op, c))
GW_LANEWISE(count_ones, (uint64_t)__builtin_popcountll(VALUE(a)))
GW_LANEWISE(count_leading, BITS - significant_bits(VALUE(a)))
GW_LANEWISE(find_leading, find_top(op, a))
GW_LANEWISE(find_nth, nth_set_bit((uint32_t)a, (uint32_t)b, (int32_t)c))
GW_LANEWISE(reverse, reversed(a) >> (64 - BITS))
GW_LANEWISE(extract, field(op, a, b & 0xff, c & 0xff))
GW_LANEWISE(insert, with_field(a, b, c & 0xff, e & 0xff))
GW_LANEWISE(extend, field(op, a, 0, amount(op, b)))
GW_LANEWISE(make_mask, low_bits(amount(op, b)) << amount(op, a))
GW_LANEWISE(permute, permuted(joined(a, b), c))
/* The offset has the mode's four sets of selectors. */
GW_LANEWISE(permute_by_mode, permuted(joined(a, b), op->offset >> 16 * (c & 3)))

static void decode_table(struct gw_soft_decoder *decoder)
{
	if (gw_soft_take_one(decoder, "and.or") >= 0)
		gw_soft_refuse(decoder, "a predicate result");
	gw_soft_emit(decoder, gw_soft_plain(decoder));
}

static void decode_permute(struct gw_soft_decoder *decoder)
{
	static const uint64_t modes[] = { 0x6543543243213210, 0x0123701267015670,
					  0x3333222211110000, 0x3333322232113210,
					  0x3210221011100000, 0x3232101032321010 };
	struct gw_soft_op op = gw_soft_plain(decoder);
	int mode = gw_soft_take_one(decoder, "f4e.b4e.rc8.ecl.ecr.rc16");
	if (mode >= 0) {
		op.run = permute_by_mode;
		op.offset = modes[mode];
	}
	gw_soft_emit(decoder, op);
}

#define LOGICAL (GW_BITS | GW_TYPE(PRED))
#define LONG (GW_INT32 | GW_INT64)

const struct gw_soft_form gw_soft_bit_forms[] = {
	{ GW_OP_AND, "", LOGICAL, "ttt", .run = both },
	{ GW_OP_OR, "", LOGICAL, "ttt", .run = either },
	{ GW_OP_XOR, "", LOGICAL, "ttt", .run = differ },
	{ GW_OP_NOT, "", LOGICAL, "tt", .run = gw_soft_invert },
	{ GW_OP_CNOT, "", GW_BITS, "tt", .run = is_zero },
	{ GW_OP_LOP3, "", GW_TYPE(B32), "ttttu", look_up, .decode = decode_table },
	{ GW_OP_SHL, "", GW_BITS, "ttu", .run = shift_left },
	{ GW_OP_SHR, "", GW_BITS | GW_INTEGERS, "ttu", .run = shift_right },
	{ GW_OP_SHF, "l.wrap", GW_TYPE(B32), "tttu", funnel_left, .variant = WRAP },
	{ GW_OP_SHF, "l.clamp", GW_TYPE(B32), "tttu", funnel_left, .variant = CLAMP },
	{ GW_OP_SHF, "r.wrap", GW_TYPE(B32), "tttu", funnel_right, .variant = WRAP },
	{ GW_OP_SHF, "r.clamp", GW_TYPE(B32), "tttu", funnel_right, .variant = CLAMP },
	{ GW_OP_POPC, "", GW_LONG_BITS, "ut", .run = count_ones },
	{ GW_OP_CLZ, "", GW_LONG_BITS, "ut", .run = count_leading },
	{ GW_OP_BFIND, "shiftamt", LONG, "ut", find_leading, .variant = true },
	{ GW_OP_BFIND, "", LONG, "ut", find_leading, .variant = false },
	{ GW_OP_FNS, "", GW_TYPE(B32), "tttt", .run = find_nth },
	{ GW_OP_BREV, "", GW_LONG_BITS, "tt", .run = reverse },
	{ GW_OP_BFE, "", LONG, "ttuu", .run = extract },
	{ GW_OP_BFI, "", GW_LONG_BITS, "tttuu", .run = insert },
	{ GW_OP_SZEXT, "wrap", GW_INT32, "ttu", extend, .variant = WRAP },
	{ GW_OP_SZEXT, "clamp", GW_INT32, "ttu", extend, .variant = CLAMP },
	{ GW_OP_BMSK, "wrap", GW_TYPE(B32), "ttt", make_mask, .variant = WRAP },
	{ GW_OP_BMSK, "clamp", GW_TYPE(B32), "ttt", make_mask, .variant = CLAMP },
	{ GW_OP_PRMT, "", GW_TYPE(B32), "tttt", permute, .decode = decode_permute },
	{ 0 },
};
