/* integer.c: integer arithmetic. */
#include "kernels/softgpu/decode.h"

#define VALUE(cell) gw_soft_extend(op->type, cell)
#define RANK(cell) gw_soft_rank(op->type, cell)
#define BITS (8U * op->bytes)

GW_INLINE bool is_negative(const struct gw_soft_op *op, uint64_t a)
{
	return a & op->type.sign;
}

GW_INLINE uint64_t magnitude(const struct gw_soft_op *op, uint64_t a)
{
	return is_negative(op, a) ? -VALUE(a) : VALUE(a);
}

GW_INLINE uint64_t high_half(const struct gw_soft_op *op, uint64_t a, uint64_t b)
{
	if (op->bytes < 8)
		return VALUE(a) * VALUE(b) >> BITS;
	uint64_t high = (uint64_t)((unsigned __int128)a * b >> 64);
	return high - (is_negative(op, a) ? b : 0) - (is_negative(op, b) ? a : 0);
}

/* The variant is how far the 48-bit product is shifted down. */
GW_INLINE uint64_t product24(const struct gw_soft_op *op, uint64_t a, uint64_t b)
{
	struct gw_soft_width narrow = { 0xffffff, op->type.sign >> 8 };
	return gw_soft_extend(narrow, a) * gw_soft_extend(narrow, b) >> op->variant;
}

GW_INLINE uint64_t saturate32(int64_t value)
{
	return (uint64_t)GW_MAX(GW_MIN(value, INT32_MAX), INT32_MIN);
}

/* Division by zero gives all ones; the ISA leaves it to the machine. */
GW_INLINE uint64_t quotient(const struct gw_soft_op *op, uint64_t a, uint64_t b)
{
	if (!VALUE(b))
		return UINT64_MAX;
	uint64_t size = magnitude(op, a) / magnitude(op, b);
	return is_negative(op, a ^ b) ? -size : size;
}

/* Of op->count parts of a, with the bytes of b from the variant's bit on. */
GW_INLINE uint64_t dot(const struct gw_soft_op *op, uint64_t a, uint64_t b)
{
	uint32_t size = 32 / op->count;
	struct gw_soft_width left = gw_soft_field(size, op->type.sign);
	struct gw_soft_width right = gw_soft_field(8, op->result.sign);
	uint64_t sum = 0;
	for (uint32_t i = 0; i < op->count; i++)
		sum += gw_soft_extend(left, a >> size * i) *
		       gw_soft_extend(right, b >> (op->variant + 8 * i));
	return sum;
}

GW_LANEWISE(add, a + b)
GW_LANEWISE(subtract, a - b)
GW_LANEWISE(add_saturated, saturate32((int64_t)(VALUE(a) + VALUE(b))))
GW_LANEWISE(subtract_saturated, saturate32((int64_t)(VALUE(a) - VALUE(b))))
GW_LANEWISE(multiply, (a * b))
GW_LANEWISE(multiply_high, high_half(op, a, b))
GW_LANEWISE(multiply_wide, VALUE(a) * VALUE(b))
GW_LANEWISE(multiply24, product24(op, a, b))
GW_LANEWISE(mad, (a * b) + c)
GW_LANEWISE(mad_high, high_half(op, a, b) + c)
GW_LANEWISE(mad_saturated, saturate32((int64_t)(VALUE(high_half(op, a, b)) + VALUE(c))))
GW_LANEWISE(mad_wide, VALUE(a) * VALUE(b) + c)
GW_LANEWISE(mad24, product24(op, a, b) + c)
GW_LANEWISE(mad24_saturated, saturate32((int64_t)(VALUE(product24(op, a, b)) + VALUE(c))))
GW_LANEWISE(distance, c + (RANK(a) < RANK(b) ? b - a : a - b))
GW_LANEWISE(divide, quotient(op, a, b))
GW_LANEWISE(modulo, a - quotient(op, a, b) * b)
GW_LANEWISE(absolute, magnitude(op, a))
GW_LANEWISE(negate, -a)
GW_LANEWISE(minimum, RANK(a) < RANK(b) ? a : b)
GW_LANEWISE(maximum, RANK(a) > RANK(b) ? a : b)
GW_LANEWISE(dot_product, dot(op, a, b) + c)

GW_HANDLER(gw_soft_add)
{
	add(warp, op, mask);
}

enum {
	CARRY_IN = 1,
	CARRY_OUT = 2,
	BORROW = 4
};

static GW_HANDLER(add_with_carry)
{
	uint64_t *d = gw_soft_lanes(warp, op->rows[0]),
		 *flag = gw_soft_lanes(warp, GW_SOFT_CARRY_ROW);
	gw_for_each_bit(lane, mask) {
		unsigned __int128 a = gw_soft_lanes(warp, op->rows[1])[lane] & op->type.mask;
		unsigned __int128 b = gw_soft_lanes(warp, op->rows[2])[lane] & op->type.mask;
		b += op->variant & CARRY_IN ? flag[lane] & 1 : 0;
		unsigned __int128 sum = op->variant & BORROW ? a - b : a + b;
		d[lane] = (uint64_t)sum;
		if (op->variant & CARRY_OUT)
			flag[lane] = (uint64_t)(sum >> BITS);
	}
}

/* The form's handler, if it has one, makes the product that is added. */
static void decode_carry(struct gw_soft_decoder *decoder)
{
	struct gw_soft_op op = gw_soft_plain(decoder);
	if (op.run) {
		op.rows[1] = gw_soft_apply(decoder, op.run, gw_soft_temporary(decoder), op.rows[1],
					   op.rows[2]);
		op.rows[2] = op.rows[3];
	}
	op.run = add_with_carry;
	if (gw_soft_take(decoder, "cc"))
		op.variant |= CARRY_OUT;
	gw_soft_emit(decoder, op);
}

static void decode_dot(struct gw_soft_decoder *decoder)
{
	struct gw_soft_op op = gw_soft_plain(decoder);
	op.count = decoder->in->op == GW_OP_DP4A ? 4 : 2;
	op.result = gw_soft_width_of(decoder->in->types[1]);
	gw_soft_emit(decoder, op);
}

#define LONG (GW_INT32 | GW_INT64)
#define SHORT (GW_INTEGERS & ~GW_INT64)

const struct gw_soft_form gw_soft_integer_forms[] = {
	{ GW_OP_ADD, "cc", LONG, "ttt", NULL, decode_carry, CARRY_OUT },
	{ GW_OP_ADD, "sat", GW_TYPE(S32), "ttt", .run = add_saturated },
	{ GW_OP_ADD, "", GW_INTEGERS, "ttt", .run = add },
	{ GW_OP_ADDC, "", LONG, "ttt", NULL, decode_carry, CARRY_IN },
	{ GW_OP_SUB, "cc", LONG, "ttt", NULL, decode_carry, BORROW | CARRY_OUT },
	{ GW_OP_SUB, "sat", GW_TYPE(S32), "ttt", .run = subtract_saturated },
	{ GW_OP_SUB, "", GW_INTEGERS, "ttt", .run = subtract },
	{ GW_OP_SUBC, "", LONG, "ttt", NULL, decode_carry, BORROW | CARRY_IN },
	{ GW_OP_MUL, "lo", GW_INTEGERS, "ttt", .run = multiply },
	{ GW_OP_MUL, "hi", GW_INTEGERS, "ttt", .run = multiply_high },
	{ GW_OP_MUL, "wide", SHORT, "wtt", .run = multiply_wide },
	{ GW_OP_MAD, "lo.cc", LONG, "tttt", multiply, decode_carry, CARRY_OUT },
	{ GW_OP_MAD, "hi.cc", LONG, "tttt", multiply_high, decode_carry, CARRY_OUT },
	{ GW_OP_MAD, "hi.sat", GW_TYPE(S32), "tttt", .run = mad_saturated },
	{ GW_OP_MAD, "lo", GW_INTEGERS, "tttt", .run = mad },
	{ GW_OP_MAD, "hi", GW_INTEGERS, "tttt", .run = mad_high },
	{ GW_OP_MAD, "wide", SHORT, "wttw", .run = mad_wide },
	{ GW_OP_MADC, "lo", LONG, "tttt", multiply, decode_carry, CARRY_IN },
	{ GW_OP_MADC, "hi", LONG, "tttt", multiply_high, decode_carry, CARRY_IN },
	{ GW_OP_MUL24, "lo", GW_INT32, "ttt", multiply24, .variant = 0 },
	{ GW_OP_MUL24, "hi", GW_INT32, "ttt", multiply24, .variant = 16 },
	{ GW_OP_MAD24, "hi.sat", GW_TYPE(S32), "tttt", mad24_saturated, .variant = 16 },
	{ GW_OP_MAD24, "lo", GW_INT32, "tttt", mad24, .variant = 0 },
	{ GW_OP_MAD24, "hi", GW_INT32, "tttt", mad24, .variant = 16 },
	{ GW_OP_SAD, "", GW_INTEGERS, "tttt", .run = distance },
	{ GW_OP_DIV, "", GW_INTEGERS, "ttt", .run = divide },
	{ GW_OP_REM, "", GW_INTEGERS, "ttt", .run = modulo },
	{ GW_OP_ABS, "", GW_SIGNED, "tt", .run = absolute },
	{ GW_OP_NEG, "", GW_SIGNED, "tt", .run = negate },
	{ GW_OP_MIN, "", GW_INTEGERS, "ttt", .run = minimum },
	{ GW_OP_MAX, "", GW_INTEGERS, "ttt", .run = maximum },
	{ GW_OP_DP4A, "", GW_INT32, "utsu", dot_product, decode_dot, 0 },
	{ GW_OP_DP2A, "lo", GW_INT32, "utsu", dot_product, decode_dot, 0 },
	{ GW_OP_DP2A, "hi", GW_INT32, "utsu", dot_product, decode_dot, 16 },
	{ 0 },
};
