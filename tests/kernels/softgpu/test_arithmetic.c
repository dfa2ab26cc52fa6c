/* Integer, f32 and f64 instructions against C. */
#include "tests/kernels/softgpu/trial.h"

static float flush(float value)
{
	return fpclassify(value) == FP_SUBNORMAL ? copysignf(0, value) : value;
}

TEST(integers_add_and_multiply)
{
	U16("add.u16 %h5, %h2, %h3", a + b);
	U32("sub.u32 %r5, %r2, %r3", a - b);
	U64("add.s64 %rd5, %rd2, -7", a - 7);
	S32("add.sat.s32 %r5, %r2, %r3", CLAMP(a + b, INT32_MIN, INT32_MAX));
	S32("sub.sat.s32 %r5, %r2, %r3", CLAMP(a - b, INT32_MIN, INT32_MAX));
	S32("mul.lo.s32 %r5, %r2, %r3", (a * b));
	S16("mul.hi.s16 %h5, %h2, %h3", (a * b) >> 16);
	S32("mul.hi.s32 %r5, %r2, %r3", (a * b) >> 32);
	U32("mad.hi.u32 %r5, %r2, %r3, %r4", (a * b >> 32) + c);
	S32("mad.hi.sat.s32 %r5, %r2, %r3, %r4", CLAMP((a * b >> 32) + c, INT32_MIN, INT32_MAX));
	S64("mul.hi.s64 %rd5, %rd2, %rd3", (a * b) >> 64);
	U64("mul.hi.u64 %rd5, %rd2, %rd3", (unsigned __int128)a * b >> 64);
	U64("mad.lo.u64 %rd5, %rd2, %rd3, %rd4", (a * b) + c);
	S64("mad.wide.s32 %rd5, %r2, %r3, %rd4", (int64_t)(int32_t)a * (int32_t)b + c);
	U32("mul.wide.u16 %r5, %h2, %h3", (a & 0xffff) * (b & 0xffff));
	U32("mul24.hi.u32 %r5, %r2, %r3", (a & 0xffffff) * (b & 0xffffff) >> 16);
	S32("mad24.lo.s32 %r5, %r2, %r3, %r4",
	    ((int32_t)(a * 256) / 256L) * ((int32_t)(b * 256) / 256) + c);
	S32("sad.s32 %r5, %r2, %r3, %r4", llabs(a - b) + c);
	S32("dp4a.s32.u32 %r5, %r2, 0x80030201, %r4",
	    c + (int8_t)a + 2 * (int8_t)(a >> 8) + 3 * (int8_t)(a >> 16) + 128 * (a >> 24));
	U32("dp2a.hi.u32.s32 %r5, %r2, 0xff030201, %r4", c + 3 * (a & 0xffff) - (a >> 16));
}

TEST(integers_divide_and_compare)
{
	U16("div.u16 %h5, %h2, %h3", b ? a / b : -1);
	S32("div.s32 %r5, %r2, %r3", b ? a / b : -1);
	S32("rem.s32 %r5, %r2, %r3", b ? a % b : a + 0);
	S64("div.s64 %rd5, %rd2, %rd3", b ? a / b : -1);
	U64("rem.u64 %rd5, %rd2, %rd3", b ? a % b : a);
	S16("abs.s16 %h5, %h2", llabs(a));
	S64("neg.s64 %rd5, %rd2", -a);
	S32("min.s32 %r5, %r2, %r3", GW_MIN(a, b));
	U64("max.u64 %rd5, %rd2, %rd3", GW_MAX(a, b));
	S16("setp.lt.s16 %p5, %h2, %h3", a < b);
	U32("setp.hs.u32 %p5, %r2, %r3", a >= b);
	U32("setp.ne.b32 %p5, %r2, %r3", a != b);
	S64("setp.le.and.s64 %p5, %rd2, %rd3, !%p4", a <= b && c >= 0);
	S64("setp.gt.xor.s64 %p6|%p5, %rd2, %rd3, %p4", (a <= b) != (c < 0));
	S64("mov.pred %p5, 0; @%p4 setp.gt.s64 %p4|%p5, %rd2, %rd3", c < 0 && a <= b);
	S32("setp.gt.s32 _, %r3, %r2; setp.gt.s32 _|%p5, %r2, %r3", a <= b);
	S32("set.gt.u32.s32 %r5, %r2, %r3", -(a > b));
	S64("selp.b64 %rd5, %rd2, %rd3, %p4", c < 0 ? a : b);
	S32("slct.b32.s32 %r5, %r2, %r3, %r4", c >= 0 ? a : b);
}

TEST(the_carry_joins_narrow_operations_into_wide_ones)
{
#define HALVES "mov.b64 {_, %r6}, %rd2; mov.b64 {_, %r7}, %rd3; mov.b64 {_, %r10}, %rd4;"
#define JOIN "mov.b64 %rd5, {%r8, %r9}"
	U64(HALVES "add.cc.u32 %r8, %r2, %r3; addc.u32 %r9, %r6, %r7;" JOIN, a + b);
	U64(HALVES "sub.cc.u32 %r8, %r2, %r3; subc.u32 %r9, %r6, %r7;" JOIN, a - b);
	U64(HALVES "mad.lo.cc.u32 %r8, %r2, %r3, %r4; madc.hi.u32 %r9, %r2, %r3, %r10;" JOIN,
	    (a & UINT32_MAX) * (b & UINT32_MAX) + c);
	U64("add.cc.u64 %rd6, %rd2, %rd3; addc.u64 %rd5, %rd4, 0", c + (a + b < a));
}

/* The ISA's own loops. */
static uint64_t extract(uint64_t a, uint64_t start, uint64_t length, uint64_t top, bool is_signed)
{
	uint64_t sign = is_signed && length ? a >> GW_MIN(start + length - 1, top) & 1 : 0, d = 0;
	for (uint64_t i = 0; i <= top; i++)
		d |= (i < length && start + i <= top ? a >> (start + i) & 1 : sign) << i;
	return d;
}

static uint64_t insert(uint64_t a, uint64_t b, uint64_t start, uint64_t length)
{
	for (uint64_t i = 0; i < length && start + i < 64; i++)
		b = (b & ~(1UL << (start + i))) | (a >> i & 1) << (start + i);
	return b;
}

static uint32_t reverse(uint64_t a)
{
	uint32_t d = 0;
	for (uint32_t i = 0; i < 32; i++)
		d |= (a >> i & 1) << (31 - i);
	return d;
}

TEST(bits_shift_and_combine)
{
	U32("and.b32 %r6, %r2, %r3; or.b32 %r6, %r6, 8; not.b32 %r6, %r6; xor.b32 %r5, %r6, %r4",
	    ~((a & b) | 8) ^ c);
	U16("cnot.b16 %h5, %h2", !a);
	U32("lop3.b32 %r5, %r2, %r3, %r4, 0x1a", ((a & b) | c) ^ a);
	U32("shl.b32 %r5, %r2, %r3", b < 32 ? a << b : 0);
	U32("shr.u32 %r5, %r2, %r3", b < 32 ? a >> b : 0);
	S32("shr.s32 %r5, %r2, %r3", a >> GW_MIN((uint32_t)b, 31));
	S64("shr.s64 %rd5, %rd2, %r3", a >> GW_MIN((uint32_t)b, 63));
	U32("shf.l.wrap.b32 %r5, %r2, %r3, %r4", b << c % 32 | a >> (32 - c % 32));
	U32("shf.r.clamp.b32 %r5, %r2, %r3, %r4", c >= 32 ? b : b << (32 - c) | a >> c);
	U32("popc.b32 %r5, %r2", __builtin_popcountl(a));
	U32("clz.b32 %r5, %r2", a ? __builtin_clz(a) : 32);
	S32("bfind.s32 %r5, %r2", 30 - __builtin_clrsb(a));
	U64("bfind.shiftamt.u64 %r5, %rd2", a ? (uint32_t)__builtin_clzl(a) : UINT32_MAX);
	U32("brev.b32 %r5, %r2", reverse(a));
	U32("bfe.s32 %r5, %r2, %r3, %r4", extract(a, b & 255, c & 255, 31, true));
	U64("bfe.u64 %rd5, %rd2, %r3, %r4", extract(a, b & 255, c & 255, 63, false));
	U64("bfi.b64 %rd5, %rd2, %rd3, %r4, 13", insert(a, b, c & 255, 13));
	U32("szext.wrap.s32 %r5, %r2, %r3", extract(a, 0, b & 31, 31, true));
	U32("bmsk.clamp.b32 %r5, %r2, %r3", insert(UINT64_MAX, 0, a, b));
	U32("prmt.b32 %r5, %r2, %r3, 0x9703",
	    a >> 24 | (a & 255) << 8 | b >> 24 << 16 | (a & 0x8000 ? 0xff000000 : 0));
	U32("prmt.b32.f4e %r5, %r2, %r3, %r4", (b << 32 | a) >> 8 * (c & 3));
	U32("prmt.b32.b4e %r5, %r2, %r3, 3", __builtin_bswap32(a));
	U32("prmt.b32.rc8 %r5, %r2, %r3, %r4", (a >> 8 * (c & 3) & 255) * 0x01010101);
	U32("prmt.b32.ecl %r5, %r2, %r3, 2", (a & 0xff000000) | (a >> 16 & 255) * 0x010101);
	U32("prmt.b32.ecr %r5, %r2, %r3, 1", (a & 255) | (a >> 8 & 255) * 0x01010100);
	U32("prmt.b32.rc16 %r5, %r2, %r3, %r4", (a >> 16 * (c & 1) & 0xffff) * 0x10001);
	U32("fns.b32 %r5, %r2, 0, 2", a & (a - 1) ? __builtin_ctz(a & (a - 1)) : -1);
	U64("mov.b64 {%h0, %h1, %h6, %h7}, %rd2; mov.b64 %rd5, {%h1, %h6, %h7, %h0}",
	    a >> 16 | a << 48);
}

TEST(floats_follow_ieee_754)
{
	F32("add.f32 %r5, %r2, %r3", f32(a + b));
	F32("sub.rn.f32 %r5, %r2, 1.5", f32(a - 1.5F));
	F32("fma.rn.f32 %r5, %r2, %r3, %r4", f32(fmaf(a, b, c)));
	F32("mul.f32 %r6, %r2, %r3; add.f32 %r5, %r6, %r4", f32(a * b + c));
	F32("mul.ftz.f32 %r5, %r2, %r3", f32(flush(flush(a) * flush(b))));
	F32("add.sat.f32 %r5, %r2, %r3", f32(a + b > 0 ? fminf(a + b, 1) : 0));
	F32("div.rn.f32 %r5, %r2, %r3", f32(a / b));
	F32("rcp.rn.f32 %r5, %r2", f32(1 / a));
	F32("sqrt.rn.f32 %r5, %r2", f32(sqrtf(a)));
	F32("abs.f32 %r6, %r2; neg.ftz.f32 %r5, %r6", f32(-flush(fabsf(a))));
	F32("copysign.f32 %r5, %r2, %r3", gw_f32_bits(copysignf(b, a)));
	F32("min.f32 %r5, %r2, %r3", f32(a == b && signbit(a) ? a : a == b ? b : fminf(a, b)));
	F32("max.NaN.f32 %r5, %r2, 0f3F800000", f32(isnan(a) ? a : fmaxf(a, 1)));
	F32("max.xorsign.abs.f32 %r5, %r2, %r3",
	    f32(fmaxf(fabsf(a), fabsf(b)) * (!signbit(a) == !signbit(b) ? 1 : -1)));
	F64("abs.f64 %rd5, %rd2", gw_f64_bits(isnan(a) ? a : fabs(a)));
	F64("max.f64 %rd5, %rd2, %rd3", f64(a == b && signbit(a) ? b : a == b ? a : fmax(a, b)));
	F64("mul.f64 %rd6, %rd2, %rd3; sub.f64 %rd5, %rd6, %rd4", f64(a * b - c));
	F64("fma.rn.f64 %rd5, %rd2, %rd3, %rd4", f64(fma(a, b, c)));
	F64("div.rn.f64 %rd6, %rd2, %rd3; add.f64 %rd5, %rd6, %rd4", f64(a / b + c));
	F64("sqrt.rn.f64 %rd6, %rd2; rcp.rn.f64 %rd5, %rd6", f64(1 / sqrt(a)));
	F32("setp.ne.f32 %p5, %r2, %r3", islessgreater(a, b));
	F32("setp.eq.ftz.f32 %p5, %r2, %r3", flush(a) == flush(b));
	F64("setp.geu.f64 %p5, %rd2, %rd3", !(a < b));
	F64("setp.nan.f64 %p5, %rd2, %rd3", isunordered(a, b));
	F32("set.lt.f32.f32 %r5, %r2, %r3", f32(a < b));
	F32("testp.subnormal.f32 %p5, %r2", fpclassify(a) == FP_SUBNORMAL);
	F64("testp.finite.f64 %p5, %rd2", isfinite(a) != 0);
}

TEST(approximations_are_the_c_librarys)
{
	F32("sin.approx.f32 %r5, %r2", f32(sinf(a)));
	F32("cos.approx.f32 %r5, %r2", f32(cosf(a)));
	F32("lg2.approx.ftz.f32 %r5, %r2", f32(log2f(flush(a))));
	F32("ex2.approx.f32 %r5, %r2", f32(exp2f(a)));
	F32("tanh.approx.f32 %r5, %r2", f32(tanhf(a)));
	F32("rsqrt.approx.f32 %r5, %r2", f32((float)(1 / sqrt((double)a))));
}

TEST(conversions_extend_round_and_saturate)
{
	S64("cvt.s64.s32 %rd5, %r2", (int32_t)a);
	U64("cvt.u64.u16 %rd5, %h2", (uint16_t)a);
	S32("cvt.s32.s8 %r5, %r2", (int8_t)a);
	S32("cvt.s8.s32 %r5, %r2", (int8_t)a);
	S32("cvt.sat.u8.s32 %r5, %r2", CLAMP(a, 0, 255));
	S32("cvt.sat.s16.s32 %r5, %r2", CLAMP(a, INT16_MIN, INT16_MAX));
	U64("cvt.sat.s32.u64 %r5, %rd2", GW_MIN(a, INT32_MAX));
	S32("cvt.pack.sat.s16.s32 %r5, %r2, %r3",
	    CLAMP(a, -32768, 32767) * 65536 + (CLAMP(b, -32768, 32767) & 0xffff));
	S32("cvt.pack.sat.u4.s32.b32 %r5, %r2, %r3, %r4",
	    c * 256 + CLAMP(a, 0, 15) * 16 + CLAMP(b, 0, 15));
	S32("cvt.rn.f32.s32 %r5, %r2", f32((float)a));
	U64("cvt.rn.f32.u64 %r5, %rd2", f32((float)a));
	U64("cvt.rn.f64.s64 %rd5, %rd2", f64((double)(int64_t)a));
	F32("cvt.rzi.s32.f32 %r5, %r2",
	    isnan(a) ? 0 : (uint32_t)(int32_t)CLAMP((double)a, INT32_MIN, INT32_MAX));
	F32("cvt.rni.u32.f32 %r5, %r2",
	    isnan(a) ? 0 : (uint32_t)CLAMP(rint((double)a), 0, UINT32_MAX));
	F64("cvt.rmi.s64.f64 %rd5, %rd2",
	    a >= 0x1p63 ? INT64_MAX : (uint64_t)(int64_t)fmax(floor(a), -0x1p63));
	F32("cvt.rpi.f32.f32 %r5, %r2", f32(ceilf(a)));
	F64("cvt.rni.f64.f64 %rd5, %rd2", f64(rint(a)));
	F32("cvt.sat.f32.f32 %r5, %r2", f32(a > 0 ? fminf(a, 1) : 0));
	F32("cvt.ftz.f64.f32 %rd5, %r2", f64(flush(a)));
	F64("cvt.rn.f32.f64 %r5, %rd2", f32((float)a));
}

TEST(directed_rounding_lasts_for_one_instruction)
{
	static const struct known cases[] = {
		{ "add.rp.f32 %r5, 1.0, 1e-20", 0x3f800001 },
		{ "sub.rz.f32 %r5, 1.0, 1e-20", 0x3f7fffff },
		{ "fma.rm.f32 %r5, -1.0, 1.0, -1e-20", 0xbf800001 },
		{ "mul.rz.f32 %r5, 1e30, 1e30", 0x7f7fffff },
		{ "div.rz.f32 %r5, 1.0, 3.0", 0x3eaaaaaa },
		{ "div.rp.f64 %rd5, 1.0, 3.0", 0x3fd5555555555556 },
		{ "sqrt.rm.f64 %rd5, 2.0", 0x3ff6a09e667f3bcc },
		{ "cvt.rz.f32.u32 %r5, 0xffffffff", 0x4f7fffff },
		{ "cvt.rm.f64.u64 %rd5, 0", 0 },
		{ "cvt.rp.f32.f64 %r5, 1.00000000001", 0x3f800001 },
		{ "add.rp.f32 %r6, 1.0, 1e-20; add.f32 %r5, %r6, 1e-20", 0x3f800001 },
	};
	check_known(cases, GW_COUNT(cases));
}

TEST(rough_divisions_have_the_isas_corners)
{
	static const struct known cases[] = {
		{ "div.approx.f32 %r5, -3e38, 1e38", 0x80000000 },
		{ "div.approx.f32 %r5, 0f7F800000, 1e38", 0x7fffffff },
		{ "div.full.f32 %r5, 1e38, 1e38", 0x3f800000 },
		{ "rcp.approx.ftz.f64 %rd5, 0d40080000FFFFFFFF", 0x3fd5555500000000 },
		{ "rcp.approx.ftz.f64 %rd5, -1e-310", 0xfff0000000000000 },
		{ "rsqrt.approx.ftz.f64 %rd5, -1.0", 0x7fffffff00000000 },
		{ "rsqrt.approx.ftz.f64 %rd5, 2.0", 0x3fe6a09e00000000 },
	};
	check_known(cases, GW_COUNT(cases));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_add_and_multiply),
		cmocka_unit_test(integers_divide_and_compare),
		cmocka_unit_test(the_carry_joins_narrow_operations_into_wide_ones),
		cmocka_unit_test(bits_shift_and_combine),
		cmocka_unit_test(floats_follow_ieee_754),
		cmocka_unit_test(approximations_are_the_c_librarys),
		cmocka_unit_test(conversions_extend_round_and_saturate),
		cmocka_unit_test(directed_rounding_lasts_for_one_instruction),
		cmocka_unit_test(rough_divisions_have_the_isas_corners),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
