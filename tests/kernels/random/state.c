/* What a thread keeps while other code runs, and a switch therefore has to save. */
#include "tests/kernels/random/writer.h"

void gen_start_state(struct writer *w, const char *by_block, const char *by_warp,
		     const char *by_lane)
{
	gen_emit(w, ".reg .b32 %%sum, %%by_block<2>, %%by_warp<2>, %%by_lane<2>;");
	gen_emit(w, "mov.u32 %%sum, %s;", by_lane);
	for (uint32_t i = 0; i < 2; i++) {
		gen_emit(w, "mad.lo.s32 %%by_block%u, %s, %u, %%n;", i, by_block, 1 + 2 * i);
		gen_emit(w, "mad.lo.s32 %%by_warp%u, %s, %u, %s;", i, by_warp, 1 + 2 * i, by_block);
		gen_emit(w, "mad.lo.s32 %%by_lane%u, %s, %u, %s;", i, by_lane, 1 + 2 * i, by_warp);
	}
	if (gen_has(w, GEN_WIDTHS)) {
		gen_emit(w,
			 ".reg .pred %%bit; .reg .b8 %%byte; .reg .b16 %%half; .reg .b64 %%long;");
		gen_emit(w, ".reg .f32 %%float; .reg .f64 %%double;");
		gen_emit(w, "setp.gt.u32 %%bit, %%sum, 9; cvt.u8.u32 %%byte, %%sum;");
		gen_emit(w, "cvt.u16.u32 %%half, %%sum; mul.wide.u32 %%long, %%sum, 0x9e3779b9;");
		gen_emit(w, "cvt.rn.f32.u32 %%float, %%sum; cvt.rn.f64.u32 %%double, %%sum;");
	}
	if (gen_has(w, GEN_MATRICES)) {
		gen_emit(w, ".reg .b32 %%products<8>;");
		for (int i = 0; i < 8; i++)
			gen_emit(w, "add.s32 %%products%d, %%sum, %d;", i, i);
	}
	if (gen_has(w, GEN_VECTORS)) {
		gen_emit(w, ".reg .v4 .b32 %%vector;");
		gen_emit(w, "mov.v4.b32 %%vector, {%%sum, %%n, %%by_warp0, %%by_lane1};");
	}
}

static void mix_halves(struct writer *w, const char *wide)
{
	gen_mix(w, gen_define(w, "cvt.u32.u64 #r, %s;", wide));
	gen_mix(w,
		gen_define(w, "cvt.u32.u64 #r, %s;", gen_define(w, "shr.u64 #d, %s, 32;", wide)));
}

void gen_fold_state(struct writer *w)
{
	static const char *const names[] = { "%by_block0", "%by_block1", "%by_warp0",
					     "%by_warp1",  "%by_lane0",	 "%by_lane1" };
	bool was_muted = gen_begin_part(w);
	for (size_t i = 0; i < GW_COUNT(names); i++)
		if (!gen_one_in(w, 4))
			gen_mix(w, names[i]);
	if (gen_uses(w, GEN_WIDTHS)) {
		gen_mix(w, gen_define(w, "selp.u32 #r, 1, 2, %%bit;"));
		gen_mix(w, gen_define(w, "cvt.u32.u8 #r, %%byte;"));
		gen_mix(w, gen_define(w, "cvt.u32.u16 #r, %%half;"));
		gen_mix(w, gen_define(w, "mov.b32 #r, %%float;"));
		mix_halves(w, "%long");
		mix_halves(w, gen_define(w, "mov.b64 #d, %%double;"));
	}
	for (const char *part = "xyzw"; *part && gen_uses(w, GEN_VECTORS); part++)
		gen_mix(w, gen_define(w, "mov.b32 #r, %%vector.%c;", *part));
	for (int i = 0; i < 8 && gen_has(w, GEN_MATRICES); i++)
		gen_mix(w, gen_format(w, "%%products%d", i));
	w->muted = was_muted;
}

/* Rounding is explicit, since the rewrite may fuse a bare mul and add. */
bool gen_stir_widths(struct writer *w)
{
	static const char *const steps[] = {
		"setp.lt.xor.s32 %bit, %sum, 0, %bit;",
		"@%bit add.s32 %sum, %sum, 77;",
		"cvt.u8.u32 %byte, %sum;",
		"mad.lo.s16 %half, %half, 31421, 6927;",
		"mad.wide.u32 %long, %sum, %sum, %long;",
		"fma.rn.f32 %float, %float, 0f3F7FF000, 0f3FC00000;",
		"fma.rn.f64 %double, %double, 0d3FEFFFF123456789, 0d3FF8000000000000;",
	};
	if (!gen_uses(w, GEN_WIDTHS))
		return false;
	for (int i = 0; i < 3; i++)
		gen_emit(w, "%s", GEN_PICK(w, steps));
	return true;
}

/* Writing one element leaves the others live. */
bool gen_stir_vector(struct writer *w)
{
	if (!gen_uses(w, GEN_VECTORS))
		return false;
	gen_emit(w, "mov.b32 %%vector.%s, %%sum;", gen_word(w, "x|y|z|w"));
	gen_mix(w, gen_define(w, "mov.b32 #r, %%vector.%s;", gen_word(w, "x|y|z|w")));
	return true;
}

/* A temporary that outlasts other code: plain, in a scope of its own, or only partly defined. */
bool gen_hold(struct writer *w)
{
	struct value value = gen_value(w, gen_spread(w));
	uint32_t form = gen_below(w, 4);
	const char *guard = form >= 2 ? gen_format(w, "@%s ", gen_condition(w, BY_LANE).reg) : "";
	const char *held = "held";
	if (form == 0)
		gen_emit(w, "{ .reg .b32 held; add.s32 held, %s, 1;", value.reg);
	else
		held = gen_define(w, "%sadd.s32 #r, %s, 1;", form == 2 ? guard : "", value.reg);
	bool was_in_braces = w->scope.in_braces;
	w->scope.in_braces |= form == 0;
	gen_block(w, w->scope.spread);
	w->scope.in_braces = was_in_braces;
	if (form == 3)
		gen_emit(w, "%smov.u32 %s, 5;", guard, held);
	gen_emit(w, "%sxor.b32 %%sum, %%sum, %s;%s", form == 2 ? guard : "", held,
		 form ? "" : " }");
	return true;
}

/* The ISA does not keep the flag across calls, so there are none inside. */
bool gen_carry(struct writer *w)
{
	if (!gen_uses(w, GEN_CARRY))
		return false;
	const char *name = w->borrows ? "sub" : "add";
	if (w->scope.keeps_carry) {
		if (gen_one_in(w, 4))
			gen_emit(w, "@%s %s.cc.u32 %%sum, %%sum, 0x87654321;",
				 gen_condition(w, BY_LANE).reg, name);
		gen_emit(w, "%sc.cc.u32 %%sum, %%sum, 0x87654321;", name);
		return true;
	}
	gen_emit(w, "%s.cc.u32 %%sum, %%sum, 0x87654321;", name);
	w->scope.keeps_carry = true;
	if (gen_one_in(w, 2) || !gen_counted_loop(w))
		gen_block(w, w->scope.spread);
	w->scope.keeps_carry = false;
	gen_emit(w, "%sc.u32 %%sum, %%sum, 1;", name);
	return true;
}

/* Time never runs backwards, and a wait for it ends. Its value goes nowhere. */
bool gen_timed(struct writer *w)
{
	if (w->scope.repeats > 8 || !gen_uses(w, GEN_CLOCKS))
		return false;
	const char *clock = gen_word(w, "%clock64|%globaltimer"), *top = gen_label(w);
	const char *began = gen_define(w, "mov.u64 #d, %s;", clock);
	if (gen_one_in(w, 2) || !gen_counted_loop(w))
		gen_block(w, w->scope.spread);
	gen_place(w, top);
	const char *now = gen_define(w, "mov.u64 #d, %s;", clock);
	const char *passed = gen_define(w, "sub.s64 #d, %s, %s;", now, began);
	gen_jump(w, gen_define(w, "setp.lt.u64 #p, %s, %u;", passed, gen_below(w, 300)), true, top);
	gen_mix(w, gen_define(w, "set.lt.u32.s64 #r, %s, 0;", passed));
	return true;
}
