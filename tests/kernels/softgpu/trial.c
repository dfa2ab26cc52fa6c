#include "tests/kernels/softgpu/trial.h"

#include <float.h>
#include <stdio.h>

static const char frame[] =
	"mad.wide.u32 %%rd1, %%r0, 32, %%rd0; ld.v2.u64 {%%rd2, %%rd3}, [%%rd1];"
	"ld.u64 %%rd4, [%%rd1+16]; mov.b64 {%%r2, _}, %%rd2; mov.b64 {%%r3, _}, %%rd3;"
	"mov.b64 {%%r4, _}, %%rd4; mov.b32 {%%h2, _}, %%r2; mov.b32 {%%h3, _}, %%r3;"
	"mov.b32 {%%h4, _}, %%r4; setp.lt.s64 %%p4, %%rd4, 0; and.b32 %%r1, %%r0, 33;"
	"setp.eq.u32 %%p0, %%r1, 33; @%%p0 bra ODD; %s; bra END; ODD: %s; END: %s;";

/* Leaves each thread's result after its inputs. */
static void compute(struct rig *rig, const char *text, uint32_t threads)
{
	const char *store = strstr(text, "%rd5")  ? "st.u64 [%rd1+24], %rd5"
			    : strstr(text, "%r5") ? "st.u32 [%rd1+24], %r5"
			    : strstr(text, "%h5") ? "st.u16 [%rd1+24], %h5"
						  : "@%p5 st.u8 [%rd1+24], 1";
	char body[2048];
	snprintf(body, sizeof(body), frame, text, text, store);
	for (uint32_t t = 0; t < threads; t++)
		rig->words[4 * t + 3] = 0;
	rig_run(rig, rig_kernel(rig, body), threads);
}

uint64_t pick_integer(struct gw_random *random)
{
	uint64_t bits = gw_random_next(random);
	switch (gw_random_below(random, 4)) {
	case 0:
		return bits % 5 - 2;
	case 1:
		return ((uint64_t)1 << (bits % 8 * 8 + 7)) - (bits >> 63);
	case 2:
		return bits % 70;
	default:
		return bits;
	}
}

double pick_real(struct gw_random *random)
{
	static const double edges[] = { 0,	  1,	     0.5,     1.5,    2.5,
					0x1p-130, 0x1p-1030, FLT_MAX, 0x1p31, 0x1p32,
					0x1p63,	  INFINITY,  NAN };
	double size = gw_random_below(random, 2) ? edges[gw_random_below(random, GW_COUNT(edges))]
						 : ldexp((double)gw_random_next(random),
							 (int)gw_random_below(random, 50) - 80);
	return gw_random_below(random, 2) ? size : -size;
}

uint64_t pick_single(struct gw_random *random)
{
	return gw_f32_bits((float)pick_real(random));
}

uint64_t pick_double(struct gw_random *random)
{
	return gw_f64_bits(pick_real(random));
}

void try_out(struct rig *rig, const char *text, uint64_t (*pick)(struct gw_random *))
{
	struct gw_random random = { 1 };
	*rig = rig_open(RIG_STEPPED(1));
	for (uint32_t i = 0; i < 4 * THREADS; i++)
		rig->words[i] = pick(&random);
	compute(rig, text, THREADS);
}

void compare(const char *text, const uint64_t *in, uint64_t expected)
{
	if (in[3] != expected)
		fail_msg("%s of %lx, %lx, %lx gave %lx, not %lx", text, in[0], in[1], in[2], in[3],
			 expected);
}

void check_known(const struct known *cases, size_t count)
{
	struct rig rig = rig_open(RIG_STEPPED(1));
	for (size_t i = 0; i < count; i++) {
		compute(&rig, cases[i].text, 1);
		compare(cases[i].text, rig.words, cases[i].result);
	}
	rig_close(&rig);
}

uint32_t f32(float value)
{
	return isnan(value) ? 0x7fffffff : gw_f32_bits(value);
}

uint64_t f64(double value)
{
	return isnan(value) ? 0xfff8000000000000 : gw_f64_bits(value);
}
