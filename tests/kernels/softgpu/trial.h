/*
 * trial.h: an instruction against a C expression, on edge cases and random bits, in whole warps and
 * in divergent ones. The inputs a, b and c are in registers 2, 3 and 4 of each size, %p4 is c's top
 * bit, and register 5 is the result.
 */
#ifndef GW_TESTS_SOFTGPU_TRIAL_H
#define GW_TESTS_SOFTGPU_TRIAL_H

#include "kernels/softgpu/real.h"
#include "policy/base/random.h"
#include "tests/kernels/softgpu/rig.h"

#define THREADS 1024

uint64_t pick_integer(struct gw_random *random);
double pick_real(struct gw_random *random);
uint64_t pick_single(struct gw_random *random);
uint64_t pick_double(struct gw_random *random);

/* Prepares `rig` and runs the text, for the caller to compare. */
void try_out(struct rig *rig, const char *text, uint64_t (*pick)(struct gw_random *));
void compare(const char *text, const uint64_t *in, uint64_t expected);

struct known {
	const char *text;
	uint64_t result;
};

void check_known(const struct known *cases, size_t count);

/* A result's bits, with softgpu's one NaN. */
uint32_t f32(float value);
uint64_t f64(double value);

#define CHECK(type, pick, read, text, expected)                                               \
	do {                                                                                  \
		struct rig rig;                                                               \
		try_out(&rig, text, pick);                                                    \
		for (const uint64_t *in = rig.words; in < rig.words + 4 * THREADS; in += 4) { \
			type a = read(in[0]), b = read(in[1]), c = read(in[2]);               \
			(void)a, (void)b, (void)c;                                            \
			compare(text, in, expected);                                          \
		}                                                                             \
		rig_close(&rig);                                                              \
	} while (0)

#define U16(text, value) CHECK(uint16_t, pick_integer, (uint16_t), text, (uint16_t)(value))
#define S16(text, value) CHECK(int64_t, pick_integer, (int16_t), text, (uint16_t)(value))
#define U32(text, value) CHECK(uint64_t, pick_integer, (uint32_t), text, (uint32_t)(value))
#define S32(text, value) CHECK(int64_t, pick_integer, (int32_t), text, (uint32_t)(value))
#define U64(text, value) CHECK(uint64_t, pick_integer, (uint64_t), text, (uint64_t)(value))
#define S64(text, value) CHECK(__int128, pick_integer, (int64_t), text, (uint64_t)(value))
#define F32(text, bits) CHECK(float, pick_single, gw_f32, text, bits)
#define F64(text, bits) CHECK(double, pick_double, gw_f64, text, bits)
#define CLAMP(value, least, most) GW_MIN(GW_MAX(value, least), most)

#endif
