/* f16, bf16 and tf32, against a reference that searches each type's values for the nearest. */
#include <fenv.h>

#include "tests/kernels/softgpu/trial.h"

struct format {
	int fraction, bias;
	uint32_t infinity, sign;
};

static const struct format half = { 10, 15, 0x7c00, 0x8000 }, brain = { 7, 127, 0x7f80, 0x8000 },
			   tensor = { 10, 127, 0x3fc00, 0x40000 };

/* With infinity as the power of two that it takes the place of. */
static double size_of(struct format format, uint32_t bits)
{
	int exponent = (int)bits >> format.fraction, one = 1 << format.fraction;
	return ldexp((int)bits % one + (exponent ? one : 0),
		     (exponent ? exponent : 1) - format.bias - format.fraction);
}

static double value_of(struct format format, uint64_t cell)
{
	uint32_t bits = cell % format.sign;
	double size = bits < format.infinity	? size_of(format, bits)
		      : bits == format.infinity ? INFINITY
						: NAN;
	return cell & format.sign ? -size : size;
}

/* `how` is the rounding modifier's last letter. With `more`, the true size is a little greater. */
static uint32_t search(struct format format, double value, bool more, char how)
{
	if (isnan(value))
		return format.sign - 1;
	uint32_t below = 0, sign = signbit(value) ? format.sign : 0;
	double size = fabs(value);
	for (uint32_t bit = format.sign / 2; bit; bit /= 2)
		if ((below | bit) < format.infinity && size_of(format, below | bit) <= size)
			below |= bit;
	double middle = (size_of(format, below) + size_of(format, below + 1)) / 2;
	bool up = how == (sign ? 'm' : 'p') && (more || size > size_of(format, below));
	if (how == 'n' || how == 'a')
		up = size > middle || (size == middle && (more || how == 'a' || below & 1));
	return sign | (below + (up || isinf(size)));
}

static uint32_t nearest(struct format format, double value)
{
	return search(format, value, false, 'n');
}

/* a * b + c, rounded once. */
static uint32_t fused(struct format format, double a, double b, double c)
{
	volatile double factor = a, result;
	fesetround(FE_TOWARDZERO);
	feclearexcept(FE_INEXACT);
	result = fma(factor, b, c);
	bool more = fetestexcept(FE_INEXACT);
	fesetround(FE_TONEAREST);
	return search(format, result, more, 'n');
}

static uint32_t from_integer(struct format format, __int128 value, char how)
{
	unsigned __int128 size = value < 0 ? -value : value,
			  kept = size >> 53 ? size & ~(__int128)0x7ff : size;
	return search(format, copysign((double)kept, (double)value), kept != size, how);
}

/* Many are near each other or have few bits, so that sums cancel and tie. */
static uint64_t pick_pair(struct gw_random *random)
{
	static const uint16_t edges[] = { 0,	  1,	  0x7f,	  0x80,	  0x3ff,  0x400, 0x3c00,
					  0x3f80, 0x7bff, 0x7c00, 0x7f7f, 0x7f80, 0x7fc1 };
	uint64_t pair = 0;
	for (int i = 0; i < 4; i++) {
		uint16_t bits = (uint16_t)gw_random_next(random);
		uint16_t choices[] = { edges[bits % GW_COUNT(edges)] | (bits & 0x8000),
				       0x3800 | (bits & 0x87ff), bits & 0xff40, bits };
		pair = pair << 16 | choices[gw_random_below(random, GW_COUNT(choices))];
	}
	return pair;
}

/* Most are in f16's range, and at or next to a tie for one type or another. */
static uint64_t pick_near(struct gw_random *random)
{
	uint64_t bits = gw_random_next(random);
	if (bits % 4 == 0)
		return pick_double(random);
	double tie = ldexp((int16_t)(bits >> 8) >> (3 + bits % 4),
			   (int)gw_random_below(random, 48) - 38);
	return gw_f64_bits(tie * (1 + ((int)gw_random_below(random, 3) - 1) *
					      (bits >> 63 ? 0x1p-23 : 0x1p-50)));
}

static uint64_t pick_near_single(struct gw_random *random)
{
	return gw_f32_bits((float)gw_f64(pick_near(random)));
}

#define H(cell) value_of(half, cell)
#define B(cell) value_of(brain, cell)
#define HALF(text, bits) CHECK(double, pick_pair, H, text, bits)
#define BRAIN(text, bits) CHECK(double, pick_pair, B, text, bits)
#define PAIR(text, bits) CHECK(uint64_t, pick_pair, (uint32_t), text, bits)
#define NEAR32(text, bits) CHECK(double, pick_near_single, gw_f32, text, bits)
#define NEAR64(text, bits) CHECK(double, pick_near, gw_f64, text, bits)

static double flush(double value)
{
	return fabs(value) < 0x1p-14 ? copysign(0, value) : value;
}

static double least(double a, double b)
{
	return a == b && signbit(a) ? a : a == b ? b : fmin(a, b);
}

static double rectify(double value)
{
	return isnan(value) || value > 0 ? value : 0;
}

TEST(arithmetic_rounds_once)
{
	HALF("add.f16 %h5, %h2, %h3", fused(half, a, 1, b));
	HALF("sub.rn.f16 %h5, %h2, %h3", fused(half, a, 1, -b));
	HALF("mul.f16 %h5, %h2, %h3", nearest(half, a * b));
	HALF("fma.rn.f16 %h5, %h2, %h3, %h4", fused(half, a, b, c));
	BRAIN("add.bf16 %h5, %h2, %h3", fused(brain, a, 1, b));
	BRAIN("mul.rn.bf16 %h5, %h2, %h3", nearest(brain, a * b));
	BRAIN("fma.rn.bf16 %h5, %h2, %h3, %h4", fused(brain, a, b, c));
	HALF("tanh.approx.f16 %h5, %h2", nearest(half, tanh(a)));
	HALF("ex2.approx.f16 %h5, %h2", nearest(half, exp2(a)));
	BRAIN("ex2.approx.ftz.bf16 %h5, %h2",
	      B(nearest(brain, exp2(a))) < 0x1p-126 ? 0 : nearest(brain, exp2(a)));
}

TEST(modifiers_flush_and_clamp)
{
	HALF("mul.ftz.f16 %h5, %h2, %h3",
	     nearest(half, flush(H(nearest(half, flush(a) * flush(b))))));
	HALF("add.sat.f16 %h5, %h2, %h3", nearest(half, a + b > 0 ? fmin(a + b, 1) : 0));
	HALF("fma.rn.relu.f16 %h5, %h2, %h3, %h4", nearest(half, rectify(H(fused(half, a, b, c)))));
	HALF("neg.ftz.f16 %h5, %h2", nearest(half, -flush(a)));
	BRAIN("abs.bf16 %h5, %h2", nearest(brain, fabs(a)));
	HALF("min.f16 %h5, %h2, %h3", nearest(half, least(a, b)));
	BRAIN("max.NaN.bf16 %h5, %h2, %h3",
	      nearest(brain, isunordered(a, b) ? NAN : -least(-a, -b)));
	HALF("min.xorsign.abs.f16 %h5, %h2, %h3",
	     nearest(half, fmin(fabs(a), fabs(b)) * (!signbit(a) == !signbit(b) ? 1 : -1)));
}

TEST(the_halves_of_a_pair_are_independent)
{
	PAIR("add.f16x2 %r5, %r2, %r3",
	     fused(half, H(a), 1, H(b)) | fused(half, H(a >> 16), 1, H(b >> 16)) << 16);
	PAIR("fma.rn.bf16x2 %r5, %r2, %r3, %r4",
	     fused(brain, B(a), B(b), B(c)) | fused(brain, B(a >> 16), B(b >> 16), B(c >> 16))
						      << 16);
	PAIR("neg.ftz.f16x2 %r5, %r2",
	     nearest(half, -flush(H(a))) | nearest(half, -flush(H(a >> 16))) << 16);
	PAIR("st.u32 [%rd1+24], %r2; red.add.noftz.bf16x2 [%rd1+24], %r3; ld.u32 %r5, [%rd1+24]",
	     fused(brain, B(a), 1, B(b)) | fused(brain, B(a >> 16), 1, B(b >> 16)) << 16);
	PAIR("st.u32 [%rd1+24], %r2; atom.add.noftz.f16 %h0, [%rd1+24], %h3; ld.u32 %r5, [%rd1+24]",
	     fused(half, H(a), 1, H(b)) | (a & 0xffff0000));
}

TEST(comparisons_know_nans_and_pairs)
{
	HALF("setp.le.f16 %p5, %h2, %h3", a <= b);
	HALF("setp.neu.ftz.f16 %p5, %h2, %h3", flush(a) != flush(b));
	BRAIN("set.gtu.bf16.bf16 %h5, %h2, %h3", a <= b ? 0 : 0x3f80);
	HALF("set.lt.u32.f16 %r5, %h2, %h3", a < b ? UINT32_MAX : 0);
	F32("set.lt.f16.f32 %h5, %r2, %r3", a < b ? 0x3c00 : 0);
	PAIR("setp.lt.f16x2 %p5|%p6, %r2, %r3", H(a) < H(b));
	PAIR("setp.ne.b32 %p3, %r4, 0; setp.gt.xor.bf16x2 %p6|%p5, %r2, %r3, !%p3",
	     (B(a >> 16) > B(b >> 16)) != !c);
	PAIR("set.ge.f16x2.f16x2 %r5, %r2, %r3",
	     (H(a) >= H(b)) * 0x3c00 + (H(a >> 16) >= H(b >> 16)) * 0x3c000000);
	PAIR("set.eq.u32.f16x2 %r5, %r2, %r3",
	     (H(a) == H(b)) * 0xffff + (H(a >> 16) == H(b >> 16)) * 0xffff0000);
}

TEST(conversions_to_a_narrow_type_round_every_way)
{
	NEAR32("cvt.rn.f16.f32 %h5, %r2", nearest(half, a));
	NEAR32("cvt.rz.f16.f32 %h5, %r2", search(half, a, false, 'z'));
	NEAR32("cvt.rm.f16.f32 %h5, %r2", search(half, a, false, 'm'));
	NEAR32("cvt.rp.bf16.f32 %h5, %r2", search(brain, a, false, 'p'));
	NEAR64("cvt.rn.f16.f64 %h5, %rd2", nearest(half, a));
	NEAR64("cvt.rn.bf16.f64 %h5, %rd2", nearest(brain, a));
	NEAR32("cvt.rna.tf32.f32 %r5, %r2", search(tensor, a, false, 'a') << 13);
	NEAR32("cvt.rn.f16x2.f32 %r5, %r2, %r3", nearest(half, a) << 16 | nearest(half, b));
	NEAR32("cvt.rz.relu.bf16x2.f32 %r5, %r2, %r3",
	       search(brain, rectify(a), false, 'z') << 16 | search(brain, rectify(b), false, 'z'));
	NEAR32("cvt.rn.satfinite.f16.f32 %h5, %r2",
	       nearest(half, CLAMP(a, -65504, 65504) + (isnan(a) ? a : -0.0)));
	NEAR32("cvt.rn.sat.f16.f32 %h5, %r2", nearest(half, a > 0 ? fmin(a, 1) : 0));
	NEAR32("cvt.rp.ftz.bf16.f32 %h5, %r2",
	       search(brain, fabs(a) < 0x1p-126 ? a * 0 : a, false, 'p'));
	S16("cvt.rn.f16.s16 %h5, %h2", from_integer(half, a, 'n'));
	U16("cvt.rn.f16.u16 %h5, %h2", from_integer(half, a, 'n'));
	S32("cvt.rz.f16.s32 %h5, %r2", from_integer(half, a, 'z'));
	S64("cvt.rm.bf16.s64 %h5, %rd2", from_integer(brain, a, 'm'));
	U64("cvt.rz.bf16.u64 %h5, %rd2", from_integer(brain, a, 'z'));
	BRAIN("cvt.rn.f16.bf16 %h5, %h2", nearest(half, a));
	HALF("cvt.rni.f16.f16 %h5, %h2", nearest(half, rint(a)));
	HALF("cvt.rmi.f16.f16 %h5, %h2", nearest(half, floor(a)));
}

TEST(conversions_from_a_narrow_type_are_exact_or_clamp)
{
	HALF("cvt.f32.f16 %r5, %h2", f32((float)a));
	BRAIN("cvt.f32.bf16 %r5, %h2", f32((float)a));
	HALF("cvt.f64.f16 %rd5, %h2", f64(a));
	HALF("cvt.rzi.s16.f16 %h5, %h2", isnan(a) ? 0 : (uint16_t)(int16_t)CLAMP(a, -32768, 32767));
	BRAIN("cvt.rpi.u32.bf16 %r5, %h2", isnan(a) ? 0 : (uint32_t)CLAMP(ceil(a), 0, UINT32_MAX));
}

/* Each would come out one lower if it went through a double. */
TEST(no_tie_is_made_by_rounding_twice)
{
	static const struct known cases[] = {
		{ "cvt.rn.bf16.u64 %h5, 0x8080000000000001", 0x5f01 },
		{ "mov.b16 %h0, 0x3fc0; mov.b16 %h1, 0x3f83; mov.b16 %h6, 1;"
		  "fma.rn.bf16 %h5, %h0, %h1, %h6",
		  0x3fc5 },
	};
	check_known(cases, GW_COUNT(cases));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arithmetic_rounds_once),
		cmocka_unit_test(modifiers_flush_and_clamp),
		cmocka_unit_test(the_halves_of_a_pair_are_independent),
		cmocka_unit_test(comparisons_know_nans_and_pairs),
		cmocka_unit_test(conversions_to_a_narrow_type_round_every_way),
		cmocka_unit_test(conversions_from_a_narrow_type_are_exact_or_clamp),
		cmocka_unit_test(no_tie_is_made_by_rounding_twice),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
