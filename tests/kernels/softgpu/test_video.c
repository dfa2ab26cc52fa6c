/* The video instructions against C. */
#include "tests/kernels/softgpu/trial.h"

#define BYTE(word, i) ((int64_t)(uint8_t)((word) >> 8 * (i)))
#define SIGNED_BYTE(word, i) ((int64_t)(int8_t)((word) >> 8 * (i)))
#define HALF(word, i) ((int64_t)(uint16_t)((word) >> 16 * (i)))
#define SIGNED_HALF(word, i) ((int64_t)(int16_t)((word) >> 16 * (i)))

static int64_t distances(uint64_t a, uint64_t b)
{
	int64_t sum = 0;
	for (int i = 0; i < 4; i++)
		sum += llabs(BYTE(a, i) - BYTE(b, i));
	return sum;
}

static uint32_t saturated_sums(uint64_t a, uint64_t b)
{
	uint32_t sums = 0;
	for (int i = 0; i < 4; i++)
		sums |= (uint32_t)(uint8_t)CLAMP(SIGNED_BYTE(a, i) + BYTE(b, i), -128, 127)
			<< 8 * i;
	return sums;
}

TEST(simd_forms_select_merge_and_accumulate)
{
	U32("vabsdiff4.u32.u32.u32.add %r5, %r2, %r3, %r4", c + distances(a, b));
	U32("vadd4.s32.s32.u32.sat %r5, %r2, %r3, %r4", saturated_sums(a, b));
	U32("vsub4.u32.u32.u32 %r5.b20, %r2.b0716, %r3.b3333, %r4",
	    (c & 0xff00ff00) | (uint8_t)(BYTE(b, 2) - BYTE(a, 3)) |
		    (uint8_t)(BYTE(b, 3) - BYTE(a, 3)) << 16);
	U32("vmax2.s32.s32.s32 %r5.h1, %r2, %r3, %r4",
	    (c & 0xffff) + GW_MAX(SIGNED_HALF(a, 1), SIGNED_HALF(b, 1)) * 65536);
	U32("vavrg2.s32.s32.s32.add %r5.h0, %r2, %r3, %r4",
	    c + llround((SIGNED_HALF(a, 0) + SIGNED_HALF(b, 0)) / 2.0));
	U32("vset2.u32.s32.ge %r5, %r2, %r3, %r4",
	    (HALF(a, 0) >= SIGNED_HALF(b, 0)) | (HALF(a, 1) >= SIGNED_HALF(b, 1)) << 16);
	U32("vset4.u32.u32.ne.add %r5.b10, %r2, %r3, %r4",
	    c + (BYTE(a, 0) != BYTE(b, 0)) + (BYTE(a, 1) != BYTE(b, 1)));
}

TEST(scalar_forms_are_wider_than_their_operands)
{
	U32("vadd.u32.u32.u32.sat %r5, %r2, %r3", GW_MIN(a + b, UINT32_MAX));
	S32("vsub.s32.s32.u32.sat %r5, %r2, %r3.h1", CLAMP(a - HALF(b, 1), INT32_MIN, INT32_MAX));
	S32("vabsdiff.s32.s32.s32.max %r5, %r2, %r3.b2, %r4",
	    GW_MAX(llabs(a - SIGNED_BYTE(b, 2)), c));
	S32("vmin.u32.s32.s32.sat %r5.b1, %r2, %r3, %r4",
	    (c & ~0xff00) | CLAMP(GW_MIN(a, b), 0, 255) << 8);
	U32("vshl.u32.u32.u32.clamp.add %r5, %r2, %r3, %r4", (a << GW_MIN(b, 32)) + c);
	S32("vshr.s32.s32.u32.wrap %r5, %r2, %r3", a >> (b & 31));
	S32("vset.s32.s32.lt %r5, %r2, %r3", a < b);
	U32("vmad.u32.u32.u32.po.shr7 %r5, %r2.h0, %r3.h1, %r4",
	    (HALF(a, 0) * HALF(b, 1) + c + 1) >> 7);
	S32("vmad.s32.s32.s32.sat %r5, %r2, %r3, %r4", CLAMP(a * b + c, INT32_MIN, INT32_MAX));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(simd_forms_select_merge_and_accumulate),
		cmocka_unit_test(scalar_forms_are_wider_than_their_operands),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
