/* convert.c: cvt. */
#include "kernels/softgpu/decode.h"
#include "kernels/softgpu/real.h"

#define R(cell) gw_real_read(op, cell)
#define INTEGRAL(cell) gw_real_integral(op->rounding, R(cell))
#define NARROW (GW_TYPE(F16) | GW_TYPE(BF16))
#define REALS (NARROW | GW_FLOATS)
#define NUMBERS (GW_INT8 | GW_INTEGERS | REALS)

/* The variant of a conversion to a narrow type. */
enum {
	SATURATE = 1,
	RECTIFY = 2,
	FINITE = 4
};

GW_INLINE uint64_t clamped_integer(const struct gw_soft_op *op, double a)
{
	struct gw_soft_width to = op->result;
	uint64_t most = to.mask ^ to.sign;
	if (isnan(a))
		return op->bytes == 8 || to.mask == UINT64_MAX
			       ? gw_soft_extend(to, to.mask ^ to.mask >> 1)
			       : 0;
	if (a >= (double)most)
		return most;
	if (a <= -(double)to.sign)
		return -to.sign;
	return to.sign ? (uint64_t)(int64_t)a : (uint64_t)a;
}

GW_INLINE uint64_t clamped(const struct gw_soft_op *op, uint64_t a)
{
	uint64_t value = gw_soft_extend(op->type, a), most = op->result.mask ^ op->result.sign;
	if (a & op->type.sign)
		return GW_MAX(value, -op->result.sign) * (op->result.sign != 0);
	return GW_MIN(value, most);
}

/* Some compilers' code for an unsigned 64-bit source makes 0 negative when rounding down. */
#define FROM_INTEGER(real, cell)                                                                  \
	(op->type.sign || !((cell)&op->type.mask) ? (real)(int64_t)gw_soft_extend(op->type, cell) \
						  : (real)((cell)&op->type.mask))

/* In two parts, since a double that had been rounded would be rounded again. */
static double from_integer(const struct gw_soft_op *op, uint64_t a)
{
	uint64_t value = gw_soft_extend(op->type, a), high = value & ~(uint64_t)UINT32_MAX;
	return gw_narrow_sum(op->type.sign ? (double)(int64_t)high : (double)high, (uint32_t)value);
}

static uint64_t narrowed(const struct gw_soft_op *op, double value)
{
	if (op->variant & SATURATE)
		value = gw_real_saturate(value);
	if (op->variant & RECTIFY)
		value = gw_real_rectify(value);
	if (op->variant & FINITE && fabs(value) > gw_narrow_largest(op->format))
		value = copysign(gw_narrow_largest(op->format), value);
	return gw_narrow_bits(op->format, value, op->rounding);
}

GW_LANEWISE(resize, gw_soft_extend(op->result, gw_soft_extend(op->type, a)))
GW_LANEWISE(resize_saturated, clamped(op, a))
/* The variant is the size of a part, in bits. */
GW_LANEWISE(pack_saturated, (c << op->variant | (clamped(op, a) & op->result.mask)) << op->variant |
				    (clamped(op, b) & op->result.mask))
GW_LANEWISE(integer_from_real, clamped_integer(op, INTEGRAL(a)))
GW_LANEWISE(round_off, gw_real_write(op, INTEGRAL(a)))
GW_LANEWISE(single_from_real, gw_f32_write(op, (float)R(a)))
GW_LANEWISE(single_from_integer, gw_f32_write(op, FROM_INTEGER(float, a)))
GW_LANEWISE(single_from_narrow, gw_f32_write(op, (float)gw_narrow_value(op->format, a)))
GW_LANEWISE(double_from_real, gw_f64_write(R(a)))
GW_LANEWISE(double_from_integer, gw_f64_write(FROM_INTEGER(double, a)))
GW_LANEWISE(narrow_from_real, narrowed(op, R(a)))
GW_LANEWISE(narrow_from_integer, narrowed(op, from_integer(op, a)))
GW_LANEWISE(pair_from_singles, narrowed(op, R(a)) << 16 | narrowed(op, R(b)))

static bool take_integral(struct gw_soft_decoder *decoder, struct gw_soft_op *op)
{
	int choice = gw_soft_take_one(decoder, "rni.rzi.rmi.rpi");
	if (choice >= 0)
		op->rounding = (uint8_t)choice;
	return choice >= 0;
}

/* Runs the op into a temporary, which it then reads. */
static void stage(struct gw_soft_decoder *decoder, struct gw_soft_op *op, gw_soft_handler *run)
{
	struct gw_soft_op first = *op;
	first.run = run;
	op->rows[1] = first.rows[0] = gw_soft_temporary(decoder);
	gw_soft_emit(decoder, first);
}

static void convert_to_integer(struct gw_soft_decoder *decoder, struct gw_soft_op op,
			       bool from_real)
{
	op.run = gw_soft_take(decoder, "sat") ? resize_saturated : resize;
	if (from_real) {
		op.run = integer_from_real;
		if (!take_integral(decoder, &op))
			gw_soft_reject(decoder, "needs an integer rounding modifier");
	}
	gw_soft_emit(decoder, op);
}

static void convert_to_real(struct gw_soft_decoder *decoder, struct gw_soft_op op, bool from_real)
{
	enum gw_ptx_type to = decoder->in->types[0], from = decoder->in->types[1];
	if (to == GW_PTX_F32)
		op.run = from_real ? single_from_real : single_from_integer;
	else
		op.run = from_real ? double_from_real : double_from_integer;
	bool loses = !from_real || op.bytes > decoder->blank.bytes;
	if (to == from && take_integral(decoder, &op))
		op.run = round_off;
	else if (loses || from == GW_PTX_BF16)
		gw_soft_take_rounding(decoder, &op, loses);
	gw_soft_emit(decoder, op);
	if (gw_soft_take(decoder, "sat"))
		gw_soft_apply(decoder, gw_soft_saturate, op.rows[0], op.rows[0], 0);
}

static void convert_to_narrow(struct gw_soft_decoder *decoder, struct gw_soft_op op, bool from_real)
{
	enum gw_ptx_type to = decoder->in->types[0], from = decoder->in->types[1];
	if (to == from && take_integral(decoder, &op))
		stage(decoder, &op, round_off);
	int choice =
		gw_soft_take_one(decoder, to == GW_PTX_TF32 ? "rn.rz.rm.rp.rna" : "rn.rz.rm.rp");
	if (choice < 0 && !(NARROW >> from & 1))
		gw_soft_reject(decoder, "needs a rounding modifier");
	op.rounding = (uint8_t)GW_MAX(choice, GW_SOFT_NEAREST);
	op.format = to;
	op.run = from_real ? narrow_from_real : narrow_from_integer;
	if (GW_PAIRS >> to & 1)
		op.run = pair_from_singles;
	if (to == GW_PTX_F16 && gw_soft_take(decoder, "sat"))
		op.variant |= SATURATE;
	if (from == GW_PTX_F32 && gw_soft_take(decoder, "relu"))
		op.variant |= RECTIFY;
	if (from == GW_PTX_F32 && gw_soft_take(decoder, "satfinite"))
		op.variant |= FINITE;
	gw_soft_emit(decoder, op);
}

static void decode_conversion(struct gw_soft_decoder *decoder)
{
	enum gw_ptx_type to = decoder->in->types[0], from = decoder->in->types[1];
	if (!((NUMBERS >> to & 1 ? NUMBERS : GW_TYPE(F32)) >> from & 1))
		gw_soft_reject(decoder, "cannot convert from this type");
	struct gw_soft_op op = gw_soft_plain(decoder);
	op.result = op.type;
	op.type = gw_soft_width_of(from);
	op.bytes = gw_ptx_type_info(from)->bytes;
	op.ftz = (to == GW_PTX_F32 || from == GW_PTX_F32) && gw_soft_take(decoder, "ftz");
	if (NARROW >> from & 1) {
		op.format = from;
		op.bytes = 4;
		stage(decoder, &op, single_from_narrow);
	}
	if (GW_FLOATS >> to & 1)
		convert_to_real(decoder, op, REALS >> from & 1);
	else if (gw_ptx_type_info(to)->family == 'f')
		convert_to_narrow(decoder, op, REALS >> from & 1);
	else
		convert_to_integer(decoder, op, REALS >> from & 1);
}

static void decode_pack(struct gw_soft_decoder *decoder)
{
	int choice = gw_soft_take_one(decoder, "u2.s2.u4.s4.u8.s8.u16.s16");
	if (choice < 0 || !gw_soft_take(decoder, "s32")) {
		gw_soft_reject(decoder, "packs .s32 into a narrower integer");
		return;
	}
	struct gw_soft_op op = decoder->blank;
	op.variant = 2U << choice / 2;
	op.type = gw_soft_width_of(GW_PTX_S32);
	op.result = gw_soft_field(op.variant, choice & 1);
	const struct gw_ptx_instruction *in = decoder->in;
	if (!gw_soft_expect(decoder, op.variant < 16 && gw_soft_take(decoder, "b32") ? 4 : 3))
		return;
	op.rows[0] = gw_soft_result(decoder, &in->operands[0], GW_PTX_B32);
	for (uint32_t i = 1; i < in->operand_count; i++)
		op.rows[i] = gw_soft_source(decoder, &in->operands[i], GW_PTX_B32);
	gw_soft_emit(decoder, op);
}

const struct gw_soft_form gw_soft_convert_forms[] = {
	{ GW_OP_CVT, "pack.sat", GW_OWN_TYPES, "", pack_saturated, .decode = decode_pack },
	{ GW_OP_CVT, "", NUMBERS | GW_TYPE(TF32), "ts", .decode = decode_conversion },
	{ GW_OP_CVT, "", GW_PAIRS, "tss", .decode = decode_conversion },
	{ 0 },
};
