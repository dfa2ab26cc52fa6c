/*
 * Barriers with a thread count, in shared memory.
 *
 * The hardware's cannot be saved, reset between two blocks, or told that a warp has returned. So a
 * barrier is a word with a bit for each warp that has arrived, and a warp waits until its bit is
 * cleared. That is an ordinary loop on ordinary memory, which the other passes can stop and save.
 */
#include <string.h>

#include "kernels/slicer/plan.h"

/* Sets thread and threads, and this warp's number and bit. */
#define FIND_WARP                                             \
	"mov.u32 thread, %tid.z; mov.u32 a, %ntid.y;"         \
	"mov.u32 b, %tid.y; mad.lo.u32 thread, thread, a, b;" \
	"mov.u32 threads, %ntid.x; mov.u32 b, %tid.x;"        \
	"mad.lo.u32 thread, thread, threads, b;"              \
	"mul.lo.u32 threads, threads, a; mov.u32 a, %ntid.z;" \
	"mul.lo.u32 threads, threads, a;"                     \
	"shr.u32 warp, thread, 5; shl.b32 bit, 1, warp;"
#define BEGIN "{ .reg .pred p; .reg .b32 a, b, at, thread, threads, warp, bit, seen;"

/* In the order of enum support. */
static const char text[] =
	".version 6.3 .target sm_70 .address_size 64\n"
	/* Sixteen barriers; the warps that have left; and how many lanes of each warp have. */
	".shared .align 16 .u32 words[52];"

	".func open()" BEGIN FIND_WARP "	setp.ne.u32 p, thread, 0; @p bra ready;"
	"	mov.u32 a, 0;"
	"clear:	mov.u32 at, words; add.u32 at, at, a; st.shared.v4.u32 [at], {0, 0, 0, 0};"
	"	add.u32 a, a, 16; setp.ne.u32 p, a, 208; @p bra clear;"
	"ready:	bar.sync 0; }"

	".func meet(.reg .b32 id, .reg .b32 count, .reg .b32 waits)" BEGIN "	bar.warp.sync -1;"
	"	mov.pred p, 1; vote.sync.ballot.b32 a, p, -1;"
	"	mov.u32 b, %lanemask_lt; and.b32 a, a, b; setp.ne.u32 p, a, 0; @p bra "
	"done;" FIND_WARP "	setp.eq.u32 p, count, 0; @p mov.u32 count, threads;"
	"	mov.u32 at, words; mad.lo.u32 at, id, 4, at;"
	"arrive: ld.relaxed.cta.shared.u32 seen, [at]; or.b32 a, seen, bit;"
	"	popc.b32 b, a; shl.b32 b, b, 5; setp.ge.u32 p, b, count; selp.b32 a, 0, a, p;"
	"	atom.acq_rel.cta.shared.cas.b32 a, [at], seen, a;"
	"	setp.ne.u32 p, a, seen; @p bra arrive;"
	"	setp.eq.u32 p, waits, 0; @p bra done;"
	"wait:	ld.acquire.cta.shared.u32 seen, [at];"
	"	and.b32 a, seen, bit; setp.eq.u32 p, a, 0; @p bra done;"
	/* A barrier that waits only for warps that have left is complete. */
	"	ld.acquire.cta.shared.u32 a, [words+64]; or.b32 a, a, seen;"
	"	popc.b32 a, a; shl.b32 a, a, 5; setp.ge.u32 p, a, threads;"
	"	@p atom.acq_rel.cta.shared.cas.b32 a, [at], seen, 0;"
	"	bra wait;"
	"done:	bar.warp.sync -1; }"

	".func leave()" BEGIN FIND_WARP "	mov.u32 at, words; mad.lo.u32 at, warp, 4, at;"
	"	atom.acq_rel.cta.shared.add.u32 a, [at+68], 1; add.u32 a, a, 1;"
	"	shl.b32 b, warp, 5; sub.u32 b, threads, b; min.u32 b, b, 32; setp.eq.u32 p, a, b;"
	"	@p red.release.cta.shared.or.b32 [words+64], bit; }";

int gw_find_support(struct slicing *slicing, enum support which, struct gw_ptx_function **function)
{
	struct gw_error error;
	if (!slicing->support) {
		if (gw_ptx_parse(text, strlen(text), &slicing->support, &error) < 0)
			return -ENOMEM;
		/* The tables by variable id have one place to spare for it. */
		slicing->support->variables.items[0]->id = slicing->module->variable_ids;
	}
	*function = slicing->support->functions[which];
	return 0;
}
