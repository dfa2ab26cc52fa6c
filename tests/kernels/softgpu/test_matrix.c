/* Matrix instructions against a C product, with the layouts as the ISA's tables give them. */
#include <stdio.h>

#include "kernels/softgpu/real.h"
#include "policy/base/random.h"
#include "tests/kernels/softgpu/rig.h"

#define REGION 16384 /* bytes of the rig's memory for each of A, B, C and D */
#define PADDING 128  /* bits between the lines of a strided matrix */

/* Values are small whole numbers, which every type holds exactly. */
struct matrix {
	const char *type;
	uint32_t rows, columns;
	int values[4096];
};

static uint32_t bits_in(const char *type)
{
	return (uint32_t)strtoul(type + strcspn(type, "123468"), NULL, 10);
}

static uint64_t encode(const char *type, int value)
{
	uint32_t single = gw_f32_bits((float)value);
	if (!strcmp(type, "f16"))
		return value ? (single >> 16 & 0x8000) | ((single >> 13 & 0x3ffff) - (112 << 10))
			     : 0;
	if (strchr(type, 'f'))
		return bits_in(type) == 64 ? gw_f64_bits(value) : single >> (32 - bits_in(type));
	return (uint64_t)value & UINT64_MAX >> (64 - bits_in(type));
}

struct problem {
	struct matrix a, b, c, d;
};

static void fill(struct matrix *matrix, const char *type, uint32_t rows, uint32_t columns,
		 struct gw_random *random)
{
	*matrix = (struct matrix){ .type = type, .rows = rows, .columns = columns };
	uint32_t range = strchr(type, 'f') ? 16 : 1U << GW_MIN(bits_in(type), 8);
	bool is_signed = type[0] != 'u' && range > 2;
	for (uint32_t i = 0; i < rows * columns; i++)
		matrix->values[i] =
			(int)gw_random_below(random, range) - (is_signed ? (int)range / 2 : 0);
}

/* The types are those of A, B and the sums. To free(). */
static struct problem *pose(const uint32_t shape[3], const char *const types[3], bool by_xor)
{
	struct gw_random random = { 1 };
	struct problem *it = malloc(sizeof(*it));
	uint32_t m = shape[0], n = shape[1], k = shape[2];
	assert_non_null(it);
	fill(&it->a, types[0], m, k, &random);
	fill(&it->b, types[1], k, n, &random);
	fill(&it->c, types[2], m, n, &random);
	it->d = it->c;
	for (uint32_t i = 0; i < m * n * k; i++) {
		int a = it->a.values[i / k / n * k + i % k],
		    b = it->b.values[i % k * n + i / k % n];
		it->d.values[i / k] += by_xor ? a ^ b : a * b;
	}
	return it;
}

/* Into zeroed memory. */
static void put(uint64_t *words, uint64_t bit, const struct matrix *matrix, uint32_t row,
		uint32_t column)
{
	words[bit / 64] |= encode(matrix->type, matrix->values[row * matrix->columns + column])
			   << bit % 64;
}

static uint64_t *region(const struct rig *rig, size_t index)
{
	return rig->words + index * REGION / sizeof(*rig->words);
}

struct list {
	char text[128];
};

static struct list registers(char name, uint32_t count)
{
	struct list list = { "{" };
	for (uint32_t i = 0; i < count; i++)
		snprintf(list.text + strlen(list.text), 16, "%c%u%c", name, i,
			 i + 1 < count ? ',' : '}');
	return list;
}

/* The result in region 3 must be as in region 4. */
static void run_and_compare(struct rig *rig, const char *body, struct problem *problem)
{
	rig_run(rig, rig_kernel(rig, body), 32);
	if (memcmp(region(rig, 3), region(rig, 4), REGION) != 0)
		fail_msg("a wrong result: %s", body);
	rig_close(rig);
	free(problem);
}

/* Returns the stride. */
static uint32_t lay(uint64_t *words, const struct matrix *matrix, bool by_columns)
{
	uint32_t bits = bits_in(matrix->type), length = by_columns ? matrix->rows : matrix->columns;
	uint32_t stride = (uint32_t)(gw_round_up(length * bits, PADDING) + PADDING) / bits;
	for (uint32_t row = 0; row < matrix->rows; row++)
		for (uint32_t column = 0; column < matrix->columns; column++)
			put(words,
			    bits * (by_columns ? column * stride + row : row * stride + column),
			    matrix, row, column);
	return stride;
}

struct wmma {
	uint32_t shape[3];
	const char *factor, *sum;
	uint32_t registers[3];
};

/* `layouts` has a bit for each of A, B, C and D, which is set if it lies by columns. */
static void try_wmma(const struct wmma *it, uint32_t layouts)
{
	struct problem *problem =
		pose(it->shape, (const char *[]){ it->factor, it->factor, it->sum }, false);
	struct rig rig = rig_open(RIG_STEPPED(1));
	const struct matrix *matrices[] = { &problem->a, &problem->b, &problem->c, &problem->d };
	const char *names[] = { "row", "col" };
	char *body, shape[32], factors[32] = "";
	size_t length;
	snprintf(shape, sizeof(shape), "m%un%uk%u", it->shape[0], it->shape[1], it->shape[2]);
	if (strcmp(it->factor, "f16") != 0)
		snprintf(factors, sizeof(factors), ".%s.%s", it->factor, it->factor);
	FILE *out = open_memstream(&body, &length);
	fprintf(out, ".reg .b%u a<8>, b<8>, c<8>;", GW_MAX(bits_in(it->sum), 32));
	struct list lists[3];
	for (uint32_t i = 0; i < 3; i++) {
		lists[i] = registers("abc"[i], it -> registers[i]);
		fprintf(out, "wmma.load.%c.sync.aligned.%s.%s.%s %s, [%%rd0+%u], %u;", "abc"[i],
			names[layouts >> i & 1], shape, matrices[i] -> type, lists[i].text,
			i *REGION, lay(region(&rig, i), matrices[i], layouts >> i & 1));
	}
	fprintf(out, "wmma.mma%s.sync.aligned.%s.%s.%s.%s%s.%s %s, %s, %s, %s;",
		bits_in(it->factor) == 1 ? ".and.popc" : "", names[layouts & 1],
		names[layouts >> 1 & 1], shape, it->sum, factors, it->sum, lists[2].text,
		lists[0].text, lists[1].text, lists[2].text);
	fprintf(out, "wmma.store.d.sync.aligned.%s.%s.global.%s [%%rd0+%u], %s, %u;",
		names[layouts >> 3], shape, it->sum, 3 * REGION, lists[2].text,
		lay(region(&rig, 4), &problem->d, layouts >> 3));
	fclose(out);
	run_and_compare(&rig, body, problem);
	free(body);
}

TEST(wmma_multiplies_in_every_shape_type_and_layout)
{
	static const struct wmma cases[] = {
		{ { 16, 16, 16 }, "f16", "f32", { 8, 8, 8 } },
		{ { 16, 16, 16 }, "f16", "f16", { 8, 8, 4 } },
		{ { 8, 32, 16 }, "f16", "f32", { 8, 8, 8 } },
		{ { 32, 8, 16 }, "f16", "f16", { 8, 8, 4 } },
		{ { 16, 16, 16 }, "bf16", "f32", { 4, 4, 8 } },
		{ { 8, 32, 16 }, "bf16", "f32", { 2, 8, 8 } },
		{ { 32, 8, 16 }, "bf16", "f32", { 8, 2, 8 } },
		{ { 16, 16, 16 }, "u8", "s32", { 2, 2, 8 } },
		{ { 8, 32, 16 }, "s8", "s32", { 1, 4, 8 } },
		{ { 32, 8, 16 }, "s8", "s32", { 4, 1, 8 } },
		{ { 16, 16, 8 }, "tf32", "f32", { 4, 4, 8 } },
		{ { 8, 8, 4 }, "f64", "f64", { 1, 1, 2 } },
		{ { 8, 8, 32 }, "s4", "s32", { 1, 1, 2 } },
		{ { 8, 8, 128 }, "b1", "s32", { 1, 1, 2 } },
	};
	for (size_t i = 0; i < GW_COUNT(cases); i++)
		for (uint32_t layouts = 0; layouts < 16; layouts++)
			if (bits_in(cases[i].factor) >= 8 || layouts % 4 == 2)
				try_wmma(&cases[i], layouts);
}

/*
 * For element i of the lane that is number t in its group: how far A's row is past the group's, and
 * so on.
 */
struct place {
	uint32_t a_row, a_column, b_row;
};

#define LAYOUT(name, ...)                                \
	static struct place name(uint32_t t, uint32_t i) \
	{                                                \
		(void)i;                                 \
		return (struct place){ __VA_ARGS__ };    \
	}

LAYOUT(k4_words, 8 * i, t, t)
LAYOUT(k8_words, i & 1 ? 8 : 0, i < 2 ? t : t + 4, t + 4 * i)
LAYOUT(k8_halves, i < 2 ? 0 : 8, 2 * t + (i & 1), 2 * t + i)
LAYOUT(k16_halves, i < 2 || (i >= 4 && i < 6) ? 0 : 8, 2 * t + (i & 1) + (i < 4 ? 0 : 8),
       2 * t + (i & 1) + (i < 2 ? 0 : 8))
LAYOUT(k16_bytes, i < 4 ? 0 : 8, 4 * t + (i & 3), 4 * t + i)
LAYOUT(k32_bytes, i < 4 || (i >= 8 && i < 12) ? 0 : 8, 4 * t + (i & 3) + (i < 8 ? 0 : 16),
       4 * t + (i & 3) + (i < 4 ? 0 : 16))
LAYOUT(k64_nibbles, i < 8 || (i >= 16 && i < 24) ? 0 : 8, 8 * t + (i & 7) + (i < 16 ? 0 : 32),
       8 * t + (i & 7) + (i < 8 ? 0 : 32))
LAYOUT(k128_bits, i < 32 ? 0 : 8, 32 * t + (i & 31), 32 * t + i)

struct mma {
	uint32_t shape[3];
	const char *types[3];
	struct place (*layout)(uint32_t t, uint32_t i);
};

/* Each lane has 64 bytes of each region. */
static void deal(struct rig *rig, const struct mma *it, const struct problem *problem,
		 uint32_t lane)
{
	uint32_t group = lane / 4, t = lane % 4, m = it->shape[0], k = it->shape[2];
	uint32_t start = 512 * lane, bits = bits_in(it->types[0]), sum = bits_in(it->types[2]);
	for (uint32_t i = 0; i < m * k / 32; i++)
		put(region(rig, 0), start + i * bits, &problem->a, group + it->layout(t, i).a_row,
		    it->layout(t, i).a_column);
	for (uint32_t i = 0; i < 8 * k / 32; i++)
		put(region(rig, 1), start + i * bits, &problem->b, it->layout(t, i).b_row, group);
	for (uint32_t i = 0; i < m * 8 / 32; i++) {
		put(region(rig, 2), start + i * sum, &problem->c, group + (i < 2 ? 0 : 8),
		    2 * t + (i & 1));
		put(region(rig, 4), start + i * sum, &problem->d, group + (i < 2 ? 0 : 8),
		    2 * t + (i & 1));
	}
}

static void try_mma(const struct mma *it)
{
	bool by_xor = bits_in(it->types[0]) == 1;
	struct problem *problem = pose(it->shape, it->types, by_xor);
	struct rig rig = rig_open(RIG_STEPPED(1));
	for (uint32_t lane = 0; lane < 32; lane++)
		deal(&rig, it, problem, lane);
	const struct matrix *matrices[] = { &problem->a, &problem->b, &problem->c };
	uint32_t size = GW_MAX(bits_in(it->types[2]), 32), count = 0;
	char *body;
	size_t length;
	FILE *out = open_memstream(&body, &length);
	fprintf(out, ".reg .b%u a<8>, b<8>, c<8>; mad.wide.u32 %%rd1, %%r0, 64, %%rd0;", size);
	struct list lists[3];
	for (uint32_t i = 0; i < 3; i++) {
		count = matrices[i]->rows * matrices[i]->columns * bits_in(it->types[i]) / 32 /
			size;
		lists[i] = registers("abc"[i], count);
		for (uint32_t j = 0; j < count; j++)
			fprintf(out, "ld.b%u %c%u, [%%rd1+%u];", size, "abc"[i], j,
				i * REGION + j * size / 8);
	}
	fprintf(out, "mma.sync.aligned.m%un8k%u.row.col.%s.%s.%s.%s%s %s, %s, %s, %s;",
		it->shape[0], it->shape[2], it->types[2], it->types[0], it->types[1], it->types[2],
		by_xor ? ".xor.popc" : "", lists[2].text, lists[0].text, lists[1].text,
		lists[2].text);
	for (uint32_t j = 0; j < count; j++)
		fprintf(out, "st.b%u [%%rd1+%u], c%u;", size, 3 * REGION + j * size / 8, j);
	fclose(out);
	run_and_compare(&rig, body, problem);
	free(body);
}

TEST(mma_has_the_isas_layouts)
{
	static const struct mma cases[] = {
		{ { 16, 8, 8 }, { "f16", "f16", "f16" }, k8_halves },
		{ { 16, 8, 8 }, { "bf16", "bf16", "f32" }, k8_halves },
		{ { 16, 8, 16 }, { "f16", "f16", "f32" }, k16_halves },
		{ { 16, 8, 4 }, { "tf32", "tf32", "f32" }, k4_words },
		{ { 16, 8, 8 }, { "tf32", "tf32", "f32" }, k8_words },
		{ { 8, 8, 4 }, { "f64", "f64", "f64" }, k4_words },
		{ { 8, 8, 16 }, { "s8", "u8", "s32" }, k16_bytes },
		{ { 16, 8, 16 }, { "u8", "s8", "s32" }, k16_bytes },
		{ { 16, 8, 32 }, { "s8", "s8", "s32" }, k32_bytes },
		{ { 16, 8, 64 }, { "u4", "s4", "s32" }, k64_nibbles },
		{ { 16, 8, 128 }, { "b1", "b1", "s32" }, k128_bits },
	};
	for (size_t i = 0; i < GW_COUNT(cases); i++)
		try_mma(&cases[i]);
}

#define SUM_OF_ONES(how)                                    \
	"mov.b32 %r1, 0x01010101; mov.b32 %r2, 0x7ffffffa;" \
	"mma.sync.aligned.m8n8k16.row.col" how              \
	".s32.s8.s8.s32 {%r3, %r4}, {%r1}, {%r1}, {%r2, %r2}; cvt.u64.u32 %rd5, %r3;"
#define TINY_PRODUCTS(how)                        \
	"mov.f64 %rd3, 1e-20; mov.f64 %rd4, 1.0;" \
	"mma.sync.aligned.m8n8k4.row.col" how     \
	".f64.f64.f64.f64 {%rd5, %rd6}, {%rd3}, {%rd4}, {%rd4, %rd4};"

TEST(sums_wrap_saturate_and_round_as_they_are_told)
{
	EXPECT(32, 0x8000000a, 0, SUM_OF_ONES(""));
	EXPECT(32, 0x7fffffff, 0, SUM_OF_ONES(".satfinite"));
	EXPECT(32, gw_f64_bits(1), 0, TINY_PRODUCTS(""));
	EXPECT(32, gw_f64_bits(1) + 4, 0, TINY_PRODUCTS(".rp"));
}

/* Element j of the line that lane L gives is 8 * (L ^ 5) + j. */
TEST(ldmatrix_gives_each_lane_two_elements_of_each_matrix)
{
	struct rig rig = rig_open(RIG_STEPPED(1));
	uint16_t *halves = (uint16_t *)rig.words;
	for (uint16_t i = 0; i < 256; i++)
		halves[i] = i;
	rig_run(&rig,
		rig_kernel(&rig, ".shared .align 16 .b8 s[512]; mad.wide.u32 %rd1, %r0, 16, %rd0; "
				 "ld.v2.u64 {%rd2, %rd3}, [%rd1];"
				 "mov.u32 %r1, s; mad.lo.u32 %r1, %r0, 16, %r1; st.shared.v2.u64 "
				 "[%r1], {%rd2, %rd3}; bar.sync 0; xor.b32 %r1, %r1, 80;"
				 "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r2, %r3, %r4, %r5}, "
				 "[%r1]; st.v4.b32 [%rd1], {%r2, %r3, %r4, %r5};"
				 "movmatrix.sync.aligned.m8n8.trans.b16 %r4, %r4; "
				 "movmatrix.sync.aligned.m8n8.trans.b16 %r5, %r5;"
				 "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r2, %r3}, "
				 "[%r1]; st.v4.b32 [%rd1+512], {%r2, %r3, %r4, %r5};"),
		32);
	for (uint32_t i = 0; i < 256; i++) {
		uint32_t lane = i / 8, matrix = i % 8 / 2, row = lane / 4,
			 column = lane % 4 * 2 + i % 2;
		assert_int_equal(halves[i], 8 * ((8 * matrix + row) ^ 5) + column);
		assert_int_equal(halves[256 + i], 8 * ((8 * matrix + column) ^ 5) + row);
	}
	rig_close(&rig);
}

#define LOAD "wmma.load.a.sync.aligned.row.m8n8k4.f64 {%rd5}, "
#define FAULT(result, what, text) \
	rig_expect_fault((struct rig_source){ .body = (text) }, GW_CU_##result, "wmma.load", what)

TEST(the_whole_warp_must_come_to_one_instruction)
{
	EXPECT(32, 0, 0,
	       "setp.lt.u32 %p0, %r0, 9; @%p0 bra B; A:" LOAD "[%rd0]; bra C; B: bra A; C:");
	FAULT(ILLEGAL_INSTRUCTION, "lane 3 has exited",
	      "setp.eq.u32 %p0, %r0, 3; @%p0 exit;" LOAD "[%rd0];");
	FAULT(LAUNCH_FAILED, "never complete",
	      "setp.eq.u32 %p0, %r0, 3; @%p0 " LOAD "[%rd0]; @!%p0 " LOAD "[%rd0];");
	FAULT(ILLEGAL_INSTRUCTION, "differs from lane 0's", LOAD "[%rd1];");
	FAULT(MISALIGNED_ADDRESS, "misaligned", LOAD "[%rd0+4];");
	FAULT(ILLEGAL_ADDRESS, "out of bounds", LOAD "[%rd0], 4096;");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(wmma_multiplies_in_every_shape_type_and_layout),
		cmocka_unit_test(mma_has_the_isas_layouts),
		cmocka_unit_test(sums_wrap_saturate_and_round_as_they_are_told),
		cmocka_unit_test(ldmatrix_gives_each_lane_two_elements_of_each_matrix),
		cmocka_unit_test(the_whole_warp_must_come_to_one_instruction),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
