/* half.c: arithmetic on f16 and bf16, alone and in pairs. Each result is rounded once. */
#include "kernels/softgpu/decode.h"
#include "kernels/softgpu/real.h"

/* In the variant: what a form allows, and then what the instruction asks for. */
enum {
	ROUND = 1,
	FLUSH = 2,
	SATURATE = 4,
	RECTIFY = 8,
	EXTREME = 16
};

static double operate(const struct gw_soft_op *op, double a, double b, double c)
{
	switch (op->source->op) {
	case GW_OP_ADD:
		return gw_narrow_sum(a, b);
	case GW_OP_SUB:
		return gw_narrow_sum(a, -b);
	case GW_OP_MUL:
		return a * b;
	case GW_OP_FMA:
		return gw_narrow_sum(a * b, c);
	case GW_OP_NEG:
		return -a;
	case GW_OP_ABS:
		return fabs(a);
	case GW_OP_MIN:
		return gw_real_extreme(op, 1, a, b);
	case GW_OP_MAX:
		return gw_real_extreme(op, -1, a, b);
	case GW_OP_TANH:
		return tanh(a);
	default:
		return exp2(a);
	}
}

static uint64_t flushed(const struct gw_soft_op *op, uint64_t cell)
{
	return op->ftz ? gw_narrow_flush(op->format, cell) : cell;
}

static uint64_t one(const struct gw_soft_op *op, uint64_t a, uint64_t b, uint64_t c)
{
	double value = operate(op, gw_narrow_value(op->format, flushed(op, a)),
			       gw_narrow_value(op->format, flushed(op, b)),
			       gw_narrow_value(op->format, flushed(op, c)));
	if (op->variant & SATURATE)
		value = gw_real_saturate(value);
	if (op->variant & RECTIFY)
		value = gw_real_rectify(value);
	return flushed(op, gw_narrow_bits(op->format, value, GW_SOFT_NEAREST));
}

GW_LANEWISE(compute,
	    one(op, a, b, c) | (op->bytes == 4 ? one(op, a >> 16, b >> 16, c >> 16) << 16 : 0))

static void decode_half(struct gw_soft_decoder *decoder)
{
	struct gw_soft_op op = gw_soft_plain(decoder);
	uint32_t allowed = op.variant;
	op.run = compute;
	op.format = decoder->in->types[0];
	if (GW_BF16S >> op.format & 1)
		allowed &= ~(FLUSH | SATURATE);
	if (allowed & ROUND)
		gw_soft_take(decoder, "rn");
	if (allowed & FLUSH)
		gw_soft_take(decoder, "ftz");
	op.ftz = gw_ptx_has(decoder->in, "ftz");
	op.variant = allowed & EXTREME ? gw_soft_take_extreme(decoder) : 0;
	if (allowed & SATURATE && gw_soft_take(decoder, "sat"))
		op.variant = SATURATE;
	else if (allowed & RECTIFY && gw_soft_take(decoder, "relu"))
		op.variant = RECTIFY;
	gw_soft_emit(decoder, op);
}

const struct gw_soft_form gw_soft_half_forms[] = {
	{ GW_OP_ADD, "", GW_HALVES, "ttt", NULL, decode_half, ROUND | FLUSH | SATURATE },
	{ GW_OP_SUB, "", GW_HALVES, "ttt", NULL, decode_half, ROUND | FLUSH | SATURATE },
	{ GW_OP_MUL, "", GW_HALVES, "ttt", NULL, decode_half, ROUND | FLUSH | SATURATE },
	{ GW_OP_FMA, "rn", GW_HALVES, "tttt", NULL, decode_half, FLUSH | SATURATE | RECTIFY },
	{ GW_OP_NEG, "", GW_HALVES, "tt", NULL, decode_half, FLUSH },
	{ GW_OP_ABS, "", GW_HALVES, "tt", NULL, decode_half, FLUSH },
	{ GW_OP_MIN, "", GW_HALVES, "ttt", NULL, decode_half, FLUSH | EXTREME },
	{ GW_OP_MAX, "", GW_HALVES, "ttt", NULL, decode_half, FLUSH | EXTREME },
	{ GW_OP_TANH, "approx", GW_HALVES, "tt", NULL, decode_half, 0 },
	{ GW_OP_EX2, "approx", GW_F16S, "tt", NULL, decode_half, 0 },
	{ GW_OP_EX2, "approx.ftz", GW_BF16S, "tt", NULL, decode_half, 0 },
	{ 0 },
};
