/* How a worker hears orders and reports progress, and the small pieces that others share. */
#include "kernels/slicer/control.h"
#include "kernels/slicer/emit.h"

void gw_emit_thread_count(const struct emitter *e)
{
	gw_emit(e, "mov.u32 $threads, %%ntid.x;\n"
		   "mov.u32 $b, %%ntid.y;\n"
		   "mul.lo.u32 $threads, $threads, $b;\n"
		   "mov.u32 $b, %%ntid.z;\n"
		   "mul.lo.u32 $threads, $threads, $b;\n");
}

void gw_emit_own_slot(const struct emitter *e, bool mailbox)
{
	if (mailbox)
		gw_emit(e, "ld.<wave>.u64 $x, [<wave.mailboxes>];\n");
	else
		gw_emit(e, "ld.<wave>.u64 $x, [<wave.reports>];\n");
	gw_emit(e,
		"mov.u32 $a, %%ctaid.x;\n"
		"mad.wide.u32 $x, $a, %u, $x;\n",
		(unsigned)(mailbox ? sizeof(struct gw_mailbox) : sizeof(struct gw_report)));
}

/*
 * Leaves the bell's count in $y. Of all who find the copy stale, one wins the right to refresh;
 * only one lane of a warp tries.
 */
static void read_bell(const struct emitter *e)
{
	gw_emit(e,
		"ld.<wave>.u64 $x, [<wave.bell>];\n"
		"ld.relaxed.gpu.global.u32 $a, [$x+<bell.refreshed>];\n"
		"ld.relaxed.gpu.global.u64 $y, [$x+<bell.count>];\n"
		"sub.s32 $b, $now, $a;\n"
		"abs.s32 $b, $b;\n"
		"setp.lt.u32 $p, $b, %u;\n"
		"@$p bra $fresh#;\n"
		"activemask.b32 $b;\n"
		"mov.u32 $c, %%lanemask_lt;\n"
		"and.b32 $b, $b, $c;\n"
		"setp.ne.u32 $p, $b, 0;\n"
		"@$p bra $fresh#;\n"
		"atom.relaxed.gpu.global.cas.b32 $b, [$x+<bell.refreshed>], $a, $now;\n"
		"setp.ne.u32 $p, $b, $a;\n"
		"@$p bra $fresh#;\n"
		"ld.<wave>.u64 $y, [<wave.host_bell>];\n"
		"ld.relaxed.sys.global.u64 $y, [$y];\n"
		"ld.relaxed.gpu.global.u64 $z, [$x+<bell.count>];\n"
		"setp.le.u64 $p, $y, $z;\n"
		"@$p bra $fresh#;\n"
		"fence.acq_rel.sys;\n"
		"red.relaxed.gpu.global.max.u64 [$x+<bell.count>], $y;\n"
		"$fresh#:\n",
		e->plan->slicing->options->listen_ns);
}

void gw_emit_listen(const struct emitter *e)
{
	gw_emit(e, "st.volatile.shared.u32 [<worker.listened>], $now;\n");
	read_bell(e);
	gw_emit(e, "ld.volatile.shared.u64 $z, [<worker.bell>];\n"
		   "setp.le.u64 $p, $y, $z;\n"
		   "@$p bra $listened#;\n"
		   "st.volatile.shared.u64 [<worker.bell>], $y;\n"
		   "fence.acq_rel.gpu;\n");
	gw_emit_own_slot(e, true);
	gw_emit(e, "ld.relaxed.sys.global.u32 $a, [$x+<mailbox.order>];\n"
		   "red.shared.max.u32 [<worker.order>], $a;\n"
		   "$listened#:\n");
}

void gw_emit_progress(const struct emitter *e)
{
	gw_emit(e, "mov.u64 $z, %%globaltimer;\n"
		   "ld.volatile.shared.u64 $y, [<worker.began>];\n"
		   "sub.s64 $z, $z, $y;\n"
		   "shr.u64 $z, $z, <TICK_SHIFT>;\n"
		   "min.u64 $z, $z, 0xffffffff;\n"
		   "cvt.u32.u64 $a, $z;\n"
		   "ld.volatile.shared.u32 $b, [<worker.polls>];\n"
		   "shr.u32 $b, $b, 5;\n"
		   "ld.volatile.shared.u32 $c, [<worker.wrote>];\n"
		   "or.b32 $b, $b, $c;\n"
		   "mov.b64 $z, {$a, $b};\n");
}

static void report(const struct emitter *e)
{
	gw_emit(e,
		"ld.volatile.shared.u32 $a, [<worker.reported>];\n"
		"sub.s32 $a, $now, $a;\n"
		"setp.lt.u32 $p, $a, %u;\n"
		"@$p bra $heard#;\n"
		"st.volatile.shared.u32 [<worker.reported>], $now;\n",
		e->plan->slicing->options->report_ns);
	gw_emit_progress(e);
	gw_emit_own_slot(e, false);
	gw_emit(e,
		"or.b64 $z, $z, %llu;\n"
		"st.relaxed.sys.global.u64 [$x+<report.progress>], $z;\n"
		"$heard#:\n",
		(unsigned long long)GW_WORKER_RUNNING << GW_STATE_SHIFT);
}

/*
 * Most polls only look at the clock, and jump to `quiet`: one gate serves the whole block, or
 * thousands of warps would queue for one word. Whoever finds an order to stop opens the gate again,
 * so that the others find it too.
 */
void gw_emit_poll(const struct emitter *e, const char *quiet)
{
	gw_emit(e, "red.shared.add.u32 [<worker.polls>], 1;\n");
	if (gw_is_marked(e->plan, e->instance, AFTER_STORE))
		gw_emit(e, "@$wrote st.volatile.shared.u32 [<worker.wrote>], <WROTE_BIT>;\n");
	gw_emit(e,
		"mov.u32 $now, %%globaltimer_lo;\n"
		"ld.volatile.shared.u32 $a, [<worker.listened>];\n"
		"sub.s32 $a, $now, $a;\n"
		"setp.ge.u32 $stop, $a, %u;\n"
		"@!$stop bra $%s#;\n",
		e->plan->slicing->options->listen_ns, quiet);
	gw_emit_listen(e);
	report(e);
	gw_emit(e, "ld.volatile.shared.u32 $a, [<worker.order>];\n"
		   "setp.ge.u32 $stop, $a, <SWITCH>;\n"
		   "xor.b32 $a, $now, 0x80000000;\n"
		   "@$stop st.volatile.shared.u32 [<worker.listened>], $a;\n");
}
