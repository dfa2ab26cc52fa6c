/*
 * float.c: floating-point arithmetic. An approximate instruction gives the C
 * library's result, which is within the ISA's bounds but need not be a GPU's to the bit.
 */
#include <fenv.h>

#include "kernels/softgpu/decode.h"
#include "kernels/softgpu/real.h"

#define F(cell) gw_f32_read(op, cell)
#define D(cell) gw_f64(cell)
#define R(cell) gw_real_read(op, cell)
#define SINGLE(name, expression) GW_LANEWISE(name, gw_f32_write(op, expression))
#define DOUBLE(name, expression) GW_LANEWISE(name, gw_f64_write(expression))
#define EITHER(name, expression) GW_LANEWISE(name, gw_real_write(op, expression))

/* What a form's variant allows, beside .ftz on any f32. */
enum {
	MAY_ROUND = 1,
	MUST_ROUND = 2,
	MAY_SATURATE = 4,
	EXTREME = 8
};

/* As a * (1 / b), where the reciprocal of a huge b is flushed. */
GW_INLINE float rough_quotient(float a, float b)
{
	return fabsf(b) > 0x1p126F ? a * copysignf(0, b) : a / b;
}

/* The rough f64 instructions see and give only the upper word, and flush subnormals. */
GW_INLINE uint64_t upper_word(uint64_t cell)
{
	if (isnan(gw_f64(cell)))
		return 0x7fffffff00000000;
	return cell & (cell & 0x7ff0000000000000 ? 0xffffffff00000000 : 0x8000000000000000);
}

SINGLE(add32, F(a) + F(b))
SINGLE(subtract32, F(a) - F(b))
SINGLE(multiply32, F(a) * F(b))
SINGLE(fuse32, fmaf(F(a), F(b), F(c)))
SINGLE(divide32, F(a) / F(b))
SINGLE(divide_roughly, rough_quotient(F(a), F(b)))
SINGLE(reciprocal32, 1 / F(a))
SINGLE(root32, sqrtf(F(a)))
SINGLE(sine, sinf(F(a)))
SINGLE(cosine, cosf(F(a)))
SINGLE(logarithm, log2f(F(a)))
SINGLE(power, exp2f(F(a)))
SINGLE(tangent, tanhf(F(a)))
DOUBLE(add64, D(a) + D(b))
DOUBLE(subtract64, D(a) - D(b))
DOUBLE(multiply64, D(a) * D(b))
DOUBLE(fuse64, fma(D(a), D(b), D(c)))
DOUBLE(divide64, D(a) / D(b))
DOUBLE(reciprocal64, 1 / D(a))
DOUBLE(root64, sqrt(D(a)))
EITHER(reciprocal_root, 1 / sqrt(R(a)))
GW_LANEWISE(rough_reciprocal, upper_word(gw_f64_bits(1 / D(upper_word(a)))))
GW_LANEWISE(rough_reciprocal_root, upper_word(gw_f64_bits(1 / sqrt(D(upper_word(a))))))
SINGLE(absolute32, fabsf(F(a)))
GW_LANEWISE(absolute64, isnan(D(a)) ? a : gw_f64_bits(fabs(D(a))))
EITHER(negate, -R(a))
EITHER(minimum, gw_real_extreme(op, 1, R(a), R(b)))
EITHER(maximum, gw_real_extreme(op, -1, R(a), R(b)))
EITHER(saturate, gw_real_saturate(R(a)))
GW_LANEWISE(copy_sign, (b & op->type.mask >> 1) | (a & ~(op->type.mask >> 1)))

GW_HANDLER(gw_soft_saturate)
{
	saturate(warp, op, mask);
}

/* The compiler cannot move arithmetic out of an indirect call, and so out of the mode. */
static GW_HANDLER(run_rounded)
{
	static const int modes[] = { FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD };
	fesetround(modes[op->rounding]);
	op->inner(warp, op, mask);
	fesetround(FE_TONEAREST);
}

void gw_soft_take_rounding(struct gw_soft_decoder *decoder, struct gw_soft_op *op, bool required)
{
	int choice = gw_soft_take_one(decoder, "rn.rz.rm.rp");
	if (choice < 0 && required)
		gw_soft_reject(decoder, "needs a rounding modifier");
	if (choice > GW_SOFT_NEAREST) {
		op->rounding = (uint8_t)choice;
		op->inner = op->run;
		op->run = run_rounded;
	}
}

uint32_t gw_soft_take_extreme(struct gw_soft_decoder *decoder)
{
	uint32_t flags = gw_soft_take(decoder, "NaN") ? GW_REAL_KEEPS_NAN : 0;
	if (!gw_soft_take(decoder, "xorsign"))
		return flags;
	if (!gw_soft_take(decoder, "abs"))
		gw_soft_reject(decoder, ".xorsign needs .abs");
	return flags | GW_REAL_XORSIGN;
}

static void decode_arithmetic(struct gw_soft_decoder *decoder)
{
	struct gw_soft_op op = gw_soft_plain(decoder);
	op.ftz = op.bytes == 4 && gw_soft_take(decoder, "ftz");
	if (op.variant & EXTREME)
		op.variant |= gw_soft_take_extreme(decoder);
	if (op.variant & (MAY_ROUND | MUST_ROUND))
		gw_soft_take_rounding(decoder, &op, op.variant & MUST_ROUND);
	gw_soft_emit(decoder, op);
	if (op.variant & MAY_SATURATE && gw_soft_take(decoder, "sat"))
		gw_soft_apply(decoder, saturate, op.rows[0], op.rows[0], 0);
}

#define F32 GW_TYPE(F32)
#define F64 GW_TYPE(F64)

const struct gw_soft_form gw_soft_float_forms[] = {
	{ GW_OP_ADD, "", F32, "ttt", add32, decode_arithmetic, MAY_ROUND | MAY_SATURATE },
	{ GW_OP_ADD, "", F64, "ttt", add64, decode_arithmetic, MAY_ROUND },
	{ GW_OP_SUB, "", F32, "ttt", subtract32, decode_arithmetic, MAY_ROUND | MAY_SATURATE },
	{ GW_OP_SUB, "", F64, "ttt", subtract64, decode_arithmetic, MAY_ROUND },
	{ GW_OP_MUL, "", F32, "ttt", multiply32, decode_arithmetic, MAY_ROUND | MAY_SATURATE },
	{ GW_OP_MUL, "", F64, "ttt", multiply64, decode_arithmetic, MAY_ROUND },
	{ GW_OP_FMA, "", F32, "tttt", fuse32, decode_arithmetic, MUST_ROUND | MAY_SATURATE },
	{ GW_OP_FMA, "", F64, "tttt", fuse64, decode_arithmetic, MUST_ROUND },
	{ GW_OP_MAD, "", F32, "tttt", fuse32, decode_arithmetic, MUST_ROUND | MAY_SATURATE },
	{ GW_OP_MAD, "", F64, "tttt", fuse64, decode_arithmetic, MUST_ROUND },
	{ GW_OP_DIV, "approx", F32, "ttt", divide_roughly, decode_arithmetic, 0 },
	{ GW_OP_DIV, "full", F32, "ttt", divide32, decode_arithmetic, 0 },
	{ GW_OP_DIV, "", F32, "ttt", divide32, decode_arithmetic, MUST_ROUND },
	{ GW_OP_DIV, "", F64, "ttt", divide64, decode_arithmetic, MUST_ROUND },
	{ GW_OP_RCP, "approx", F32, "tt", reciprocal32, decode_arithmetic, 0 },
	{ GW_OP_RCP, "approx.ftz", F64, "tt", rough_reciprocal, decode_arithmetic, 0 },
	{ GW_OP_RCP, "ftz", F64, "tt", reciprocal64, decode_arithmetic, MUST_ROUND },
	{ GW_OP_RCP, "", F32, "tt", reciprocal32, decode_arithmetic, MUST_ROUND },
	{ GW_OP_RCP, "", F64, "tt", reciprocal64, decode_arithmetic, MUST_ROUND },
	{ GW_OP_SQRT, "approx", F32, "tt", root32, decode_arithmetic, 0 },
	{ GW_OP_SQRT, "", F32, "tt", root32, decode_arithmetic, MUST_ROUND },
	{ GW_OP_SQRT, "", F64, "tt", root64, decode_arithmetic, MUST_ROUND },
	{ GW_OP_RSQRT, "approx.ftz", F64, "tt", rough_reciprocal_root, decode_arithmetic, 0 },
	{ GW_OP_RSQRT, "approx", GW_FLOATS, "tt", reciprocal_root, decode_arithmetic, 0 },
	{ GW_OP_SIN, "approx", F32, "tt", sine, decode_arithmetic, 0 },
	{ GW_OP_COS, "approx", F32, "tt", cosine, decode_arithmetic, 0 },
	{ GW_OP_LG2, "approx", F32, "tt", logarithm, decode_arithmetic, 0 },
	{ GW_OP_EX2, "approx", F32, "tt", power, decode_arithmetic, 0 },
	{ GW_OP_TANH, "approx", F32, "tt", .run = tangent },
	{ GW_OP_ABS, "", F32, "tt", absolute32, decode_arithmetic, 0 },
	{ GW_OP_ABS, "", F64, "tt", absolute64, decode_arithmetic, 0 },
	{ GW_OP_NEG, "", GW_FLOATS, "tt", negate, decode_arithmetic, 0 },
	{ GW_OP_MIN, "", F32, "ttt", minimum, decode_arithmetic, EXTREME },
	{ GW_OP_MIN, "", F64, "ttt", minimum, decode_arithmetic, 0 },
	{ GW_OP_MAX, "", F32, "ttt", maximum, decode_arithmetic, EXTREME },
	{ GW_OP_MAX, "", F64, "ttt", maximum, decode_arithmetic, 0 },
	{ GW_OP_COPYSIGN, "", GW_FLOATS, "ttt", .run = copy_sign },
	{ 0 },
};
