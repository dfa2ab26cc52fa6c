/* real.h: floating-point values in cells. */
#ifndef GW_SOFTGPU_REAL_H
#define GW_SOFTGPU_REAL_H

#include <math.h>

#include "kernels/softgpu/warp.h"

union gw_f32_cell {
	uint32_t bits;
	float value;
};

union gw_f64_cell {
	uint64_t bits;
	double value;
};

GW_INLINE float gw_f32(uint64_t cell)
{
	return (union gw_f32_cell){ .bits = (uint32_t)cell }.value;
}

GW_INLINE double gw_f64(uint64_t cell)
{
	return (union gw_f64_cell){ .bits = cell }.value;
}

GW_INLINE uint32_t gw_f32_bits(float value)
{
	return (union gw_f32_cell){ .value = value }.bits;
}

GW_INLINE uint64_t gw_f64_bits(double value)
{
	return (union gw_f64_cell){ .value = value }.bits;
}

/* With .ftz, a subnormal becomes a zero of its sign. */
GW_INLINE uint32_t gw_f32_flush(bool ftz, uint32_t bits)
{
	uint32_t subnormal = -(uint32_t)((bits & 0x7f800000) == 0);
	return bits & ~(subnormal & 0x7fffffffU * ftz);
}

GW_INLINE float gw_f32_read(const struct gw_soft_op *op, uint64_t cell)
{
	return gw_f32(gw_f32_flush(op->ftz, (uint32_t)cell));
}

/* There is one NaN, so that results do not depend on the CPU or on which lanes ran together. */
GW_INLINE uint64_t gw_f32_write(const struct gw_soft_op *op, float value)
{
	uint32_t bits = gw_f32_flush(op->ftz, gw_f32_bits(value));
	return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fffffff : bits;
}

GW_INLINE uint64_t gw_f64_write(double value)
{
	return isnan(value) ? 0xfff8000000000000 : gw_f64_bits(value);
}

/* An operand of the op's size, for operations that lose nothing by widening it. */
GW_INLINE double gw_real_read(const struct gw_soft_op *op, uint64_t cell)
{
	return op->bytes == 4 ? gw_f32_read(op, cell) : gw_f64(cell);
}

GW_INLINE uint64_t gw_real_write(const struct gw_soft_op *op, double value)
{
	return op->bytes == 4 ? gw_f32_write(op, (float)value) : gw_f64_write(value);
}

/* The lesser, where -0 is below +0 and a NaN loses to a number unless `keeps_nan`. */
GW_INLINE double gw_real_min(double a, double b, bool keeps_nan)
{
	if (isnan(a) || isnan(b))
		return keeps_nan ? NAN : isnan(a) ? b : a;
	return a < b || (a == b && signbit(a)) ? a : b;
}

/* Flags in the variant of a min or max, above those of the handler's own. */
enum {
	GW_REAL_KEEPS_NAN = 1 << 8,
	GW_REAL_XORSIGN = 1 << 9
};

/* `way` is 1 for min and -1 for max. */
GW_INLINE double gw_real_extreme(const struct gw_soft_op *op, double way, double a, double b)
{
	bool keeps_nan = op->variant & GW_REAL_KEEPS_NAN;
	if (!(op->variant & GW_REAL_XORSIGN))
		return way * gw_real_min(way * a, way * b, keeps_nan);
	return copysign(gw_real_min(way * fabs(a), way * fabs(b), keeps_nan),
			copysign(1, a) * copysign(1, b));
}

/* As .sat does, which makes a NaN 0. */
GW_INLINE double gw_real_saturate(double value)
{
	return value > 0 ? GW_MIN(value, 1) : 0;
}

/* As .relu does, which keeps a NaN. */
GW_INLINE double gw_real_rectify(double value)
{
	return value <= 0 ? 0 : value;
}

GW_INLINE double gw_real_integral(enum gw_soft_rounding rounding, double value)
{
	switch (rounding) {
	case GW_SOFT_TO_ZERO:
		return trunc(value);
	case GW_SOFT_DOWN:
		return floor(value);
	case GW_SOFT_UP:
		return ceil(value);
	case GW_SOFT_AWAY:
		return round(value);
	default:
		return rint(value);
	}
}

/* narrow.c: f16, bf16 and tf32, whose values all fit in a float. A pair's type means its part's. */

/* Reads the low bits of the cell. */
double gw_narrow_value(enum gw_ptx_type type, uint64_t cell);
uint32_t gw_narrow_bits(enum gw_ptx_type type, double value, enum gw_soft_rounding rounding);

/* As .ftz does. */
uint32_t gw_narrow_flush(enum gw_ptx_type type, uint64_t cell);
double gw_narrow_largest(enum gw_ptx_type type);

/* a + b, in a form that rounds to a narrow type as the exact sum would. */
double gw_narrow_sum(double a, double b);

#endif
