/* narrow.c: the floating-point types that C lacks. */
#include "kernels/softgpu/real.h"

#define DOUBLE_BIAS 1023
#define DOUBLE_FRACTION 52

/* Counts of bits. Those of `padding` lie below the fraction, and are ignored. */
struct format {
	int exponent, fraction, padding;
};

static struct format format_of(enum gw_ptx_type type)
{
	if (type == GW_PTX_F16 || type == GW_PTX_F16X2)
		return (struct format){ 5, 10, 0 };
	return type == GW_PTX_TF32 ? (struct format){ 8, 10, 13 } : (struct format){ 8, 7, 0 };
}

static uint32_t sign_bit(struct format format)
{
	return 1U << (format.exponent + format.fraction);
}

static uint32_t infinity(struct format format)
{
	return sign_bit(format) - (1U << format.fraction);
}

/* Of the smallest normal number. */
static int least_exponent(struct format format)
{
	return 2 - (1 << (format.exponent - 1));
}

static double two_to(int exponent)
{
	return gw_f64((uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION);
}

double gw_narrow_value(enum gw_ptx_type type, uint64_t cell)
{
	struct format format = format_of(type);
	uint32_t bits = (uint32_t)cell >> format.padding, size = bits & (sign_bit(format) - 1);
	/* Subnormals have the same step as the smallest normal numbers. */
	uint32_t binade = GW_MAX(size >> format.fraction, 1) - 1;
	double value = (size - (binade << format.fraction)) *
		       two_to(least_exponent(format) + (int)binade - format.fraction);
	if (size >= infinity(format))
		value = size == infinity(format) ? INFINITY : NAN;
	return bits & sign_bit(format) ? -value : value;
}

static uint32_t rounded_size(struct format format, double value, enum gw_soft_rounding rounding)
{
	if (isinf(value))
		return infinity(format);
	int exponent = (int)(gw_f64_bits(fabs(value)) >> DOUBLE_FRACTION) - DOUBLE_BIAS;
	exponent = GW_MAX(exponent, least_exponent(format));
	double steps = gw_real_integral(rounding, value * two_to(format.fraction - exponent));
	/* The leading one, and any carry out of the fraction, add to the exponent. */
	uint32_t size = ((uint32_t)(exponent - least_exponent(format)) << format.fraction) +
			(uint32_t)fabs(steps);
	bool inwards = rounding == GW_SOFT_TO_ZERO ||
		       rounding == (signbit(value) ? GW_SOFT_UP : GW_SOFT_DOWN);
	return GW_MIN(size, infinity(format) - inwards);
}

uint32_t gw_narrow_bits(enum gw_ptx_type type, double value, enum gw_soft_rounding rounding)
{
	struct format format = format_of(type);
	if (isnan(value))
		return (sign_bit(format) - 1) << format.padding;
	return ((signbit(value) ? sign_bit(format) : 0) | rounded_size(format, value, rounding))
	       << format.padding;
}

uint32_t gw_narrow_flush(enum gw_ptx_type type, uint64_t cell)
{
	struct format format = format_of(type);
	return (uint32_t)(cell & infinity(format) ? cell : cell & sign_bit(format));
}

double gw_narrow_largest(enum gw_ptx_type type)
{
	struct format format = format_of(type);
	return gw_narrow_value(type, (infinity(format) - 1) << format.padding);
}

/* Rounds to odd: an inexact sum gets a last bit of 1, so it is never mistaken for a tie. */
double gw_narrow_sum(double a, double b)
{
	double sum = a + b, from_b = sum - a;
	double lost = (a - (sum - from_b)) + (b - from_b);
	if (!isfinite(sum) || lost == 0 || gw_f64_bits(sum) & 1)
		return sum;
	return nextafter(sum, copysign(INFINITY, lost));
}
