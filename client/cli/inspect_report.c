#include "client/cli/inspect_report.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/runtime/program.h"

struct cost {
	int64_t blocks, registers, shared, barriers, spill_stores, spill_loads;
};

struct reason {
	const char *why, *file, *source_file;
	int64_t line, source_line;
};

struct kernel_row {
	const char *name, *shown, *file, *class;
	struct gw_words techniques;
	struct reason reason, withheld[GW_TECHNIQUES], ragged, unpolled;
	uint32_t loops, safepoints;
	int64_t threads, context, block_bytes, thread_bytes;
	bool estimated;
	int64_t blocks_after;
	struct cost original, entries[GW_ENTRIES];
	char registers_text[24], blocks_text[24];
};

struct withheld_row {
	const char *kernel, *what, *why;
	char place[160];
};

#define KERNEL(member) GW_MEMBER(struct kernel_row, member)
/* NOLINTBEGIN(bugprone-macro-parentheses): members' names */
/* clang-format off */
#define REASON_FIELDS(prefix, file_key, member)                               \
	{ prefix "reason", NULL, KERNEL(member.why), GW_PLAIN },              \
	{ prefix file_key, NULL, KERNEL(member.file), GW_PLAIN },             \
	{ prefix "line", NULL, KERNEL(member.line), GW_PLAIN },               \
	{ prefix "source_file", NULL, KERNEL(member.source_file), GW_PLAIN }, \
	{ prefix "source_line", NULL, KERNEL(member.source_line), GW_PLAIN }
#define COST_FIELDS(key, member)                                                    \
	{ key ".blocks_per_sm", NULL, KERNEL(member.blocks), GW_PLAIN },            \
	{ key ".registers", NULL, KERNEL(member.registers), GW_PLAIN },             \
	{ key ".shared_bytes", NULL, KERNEL(member.shared), GW_PLAIN },             \
	{ key ".barriers", NULL, KERNEL(member.barriers), GW_PLAIN },               \
	{ key ".spill_store_bytes", NULL, KERNEL(member.spill_stores), GW_PLAIN },  \
	{ key ".spill_load_bytes", NULL, KERNEL(member.spill_loads), GW_PLAIN }
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct gw_field kernel_fields[] = {
	{ "name", NULL, KERNEL(name), GW_PLAIN },
	{ "plain_name", "kernel", KERNEL(shown), GW_PLAIN },
	{ "file", NULL, KERNEL(file), GW_PLAIN },
	{ "class", "class", KERNEL(class), GW_PLAIN },
	{ "techniques", "techniques", KERNEL(techniques), GW_PLAIN },
	REASON_FIELDS("", "reason_file", reason),
	REASON_FIELDS("withheld.flush.", "file", withheld[GW_FLUSH]),
	REASON_FIELDS("withheld.switch.", "file", withheld[GW_SWITCH]),
	REASON_FIELDS("withheld.safepoint.", "file", unpolled),
	REASON_FIELDS("withheld.if_ragged.", "file", ragged),
	{ "loops", NULL, KERNEL(loops), GW_PLAIN },
	{ "safepoints", "safepoints", KERNEL(safepoints), GW_PLAIN },
	{ "threads", "threads", KERNEL(threads), GW_PLAIN },
	{ "context_bytes", "context", KERNEL(context), GW_BYTES },
	{ "context_block_bytes", NULL, KERNEL(block_bytes), GW_PLAIN },
	{ "context_thread_bytes", NULL, KERNEL(thread_bytes), GW_PLAIN },
	{ "estimated", NULL, KERNEL(estimated), GW_PLAIN },
	{ NULL, "registers", KERNEL(registers_text), GW_PLAIN },
	{ NULL, "blocks/SM", KERNEL(blocks_text), GW_PLAIN },
	{ "blocks_per_sm.before", NULL, KERNEL(original.blocks), GW_PLAIN },
	{ "blocks_per_sm.after", NULL, KERNEL(blocks_after), GW_PLAIN },
	COST_FIELDS("original", original),
	COST_FIELDS("direct", entries[GW_ENTRY_DIRECT]),
	COST_FIELDS("worker", entries[GW_ENTRY_WORKER]),
	COST_FIELDS("resume", entries[GW_ENTRY_RESUME]),
	{ NULL, "file", KERNEL(file), GW_PLAIN },
	{ 0 },
};

#define WITHHELD(member) GW_MEMBER(struct withheld_row, member)

static const struct gw_field withheld_fields[] = {
	{ NULL, "kernel", WITHHELD(kernel), GW_PLAIN },
	{ NULL, "withheld", WITHHELD(what), GW_PLAIN },
	{ NULL, "where", WITHHELD(place), GW_PLAIN },
	{ NULL, "why", WITHHELD(why), GW_PLAIN },
	{ 0 },
};

static const struct gw_field gpu_fields[] = {
	{ "gpu", NULL, GW_MEMBER(struct gw_gpu, name), GW_PLAIN },
	{ "capability", NULL, GW_MEMBER(struct gw_gpu, limits.capability), GW_PLAIN },
	{ 0 },
};

static const char *keep(struct gw_inspect_report *report, const char *text)
{
	const char *copy = text ? gw_pool_string(&report->pool, text, strlen(text)) : NULL;
	report->out_of_memory |= text && !copy;
	return copy;
}

static struct cost describe_cost(const struct gw_entry_cost *cost, bool estimated)
{
	const struct gw_footprint *has = &cost->footprint;
	if (!cost->exists)
		return (struct cost){ GW_ABSENT, GW_ABSENT, GW_ABSENT,
				      GW_ABSENT, GW_ABSENT, GW_ABSENT };
	return (struct cost){ cost->blocks_per_sm,
			      has->registers,
			      has->shared,
			      has->barriers,
			      estimated ? GW_ABSENT : has->spill_stores,
			      estimated ? GW_ABSENT : has->spill_loads };
}

static void describe_costs(struct kernel_row *row, const struct gw_surveyed_kernel *kernel)
{
	row->original = describe_cost(&kernel->original, row->estimated);
	for (enum gw_entry entry = 0; entry < GW_ENTRIES; entry++)
		row->entries[entry] = describe_cost(&kernel->entries[entry], row->estimated);
	const struct cost *after = kernel->sliced->class != GW_OPAQUE
					   ? &row->entries[GW_ENTRY_WORKER]
					   : &row->original;
	row->blocks_after = after->blocks;
	if (!kernel->original.exists || after->blocks == GW_ABSENT)
		return;
	const char *about = row->estimated ? "~" : "";
	snprintf(row->registers_text, sizeof(row->registers_text), "%s%d -> %s%d%s", about,
		 (int)row->original.registers, about, (int)after->registers,
		 after->spill_stores > row->original.spill_stores ? ", spills" : "");
	snprintf(row->blocks_text, sizeof(row->blocks_text), "%s%d -> %s%d", about,
		 (int)row->original.blocks, about, (int)after->blocks);
}

static struct reason describe_reason(struct gw_inspect_report *report,
				     const struct gw_ptx_lines *lines, struct gw_reason given)
{
	struct gw_ptx_origin origin = gw_ptx_locate(lines, given.why ? given.line : 0);
	/* The user's own line says more than one in the toolkit's header that it inlined. */
	struct gw_ptx_position source = origin.caller.line ? origin.caller : origin.source;
	return (struct reason){ .why = keep(report, given.why),
				.file = origin.ptx.line ? keep(report, origin.ptx.file) : NULL,
				.line = origin.ptx.line ? origin.ptx.line : GW_ABSENT,
				.source_file = source.line ? keep(report, source.file) : NULL,
				.source_line = source.line ? source.line : GW_ABSENT };
}

static void add_withheld(struct gw_inspect_report *report, const char *kernel, const char *what,
			 const struct reason *reason)
{
	if (!reason->why)
		return;
	struct withheld_row *rows = gw_pool_grow(&report->pool, report->withheld,
						 report->withheld_count, sizeof(*rows));
	report->out_of_memory |= !rows;
	if (!rows)
		return;
	report->withheld = rows;
	struct withheld_row *row = &rows[report->withheld_count++];
	*row = (struct withheld_row){ kernel, what, reason->why, "" };
	char source[sizeof(row->place)] = "";
	if (reason->source_file)
		snprintf(source, sizeof(source), " (%s:%u)", basename(reason->source_file),
			 (uint32_t)reason->source_line);
	if (reason->file)
		snprintf(row->place, sizeof(row->place), "%s:%u%s", basename(reason->file),
			 (uint32_t)reason->line, source);
}

static void describe_techniques(struct gw_inspect_report *report, struct kernel_row *row,
				const struct gw_ptx_lines *lines,
				const struct gw_sliced_kernel *kernel)
{
	char *end = row->techniques.text;
	row->reason = describe_reason(report, lines,
				      (struct gw_reason){ kernel->reason, kernel->reason_line });
	for (enum gw_technique i = 0; i < GW_TECHNIQUES; i++) {
		if (kernel->can[i])
			end += sprintf(end, "%s%s", i ? "," : "", gw_technique_name(i));
		row->withheld[i] = kernel->class == GW_SLICED
					   ? describe_reason(report, lines, kernel->withheld[i])
					   : row->reason;
	}
	const struct reason *flush = &row->withheld[GW_FLUSH], *swap = &row->withheld[GW_SWITCH];
	if (kernel->class == GW_OPAQUE) {
		add_withheld(report, row->shown, "all", &row->reason);
	} else if (flush->why && swap->why && strcmp(flush->why, swap->why) == 0) {
		add_withheld(report, row->shown, "flush,switch", swap);
	} else {
		add_withheld(report, row->shown, "flush", flush);
		add_withheld(report, row->shown, "switch", swap);
	}
	struct gw_reason none = { 0 }, ragged = { 0 };
	row->unpolled =
		describe_reason(report, lines, kernel->can[GW_SWITCH] ? kernel->unpolled : none);
	add_withheld(report, row->shown, "a safepoint", &row->unpolled);
	if (kernel->ragged && kernel->can[GW_SWITCH])
		ragged = (struct gw_reason){ kernel->ragged->reason, kernel->ragged->reason_line };
	row->ragged = describe_reason(report, lines, ragged);
	add_withheld(report, row->shown, "at some shapes", &row->ragged);
}

struct name {
	const char *plain;
	uint32_t kernel;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct name *)a)->plain, ((const struct name *)b)->plain);
}

/* What to call each in `giveway run`: its plain name, unless another has that too. Or NULL. */
static const char **choose_names(struct gw_inspect_report *report,
				 const struct gw_sliced_module *module)
{
	uint32_t count = module->kernel_count;
	struct name *names = gw_pool_new(&report->pool, struct name, count);
	const char **shown = gw_pool_new(&report->pool, const char *, count);
	for (uint32_t i = 0; names && i < count; i++) {
		char plain[1024];
		gw_demangle(module->kernels[i].name, plain, sizeof(plain));
		names[i] =
			(struct name){ keep(report, *plain ? plain : module->kernels[i].name), i };
	}
	if (!names || !shown || report->out_of_memory)
		return NULL;
	qsort(names, count, sizeof(*names), compare_names);
	for (const struct name *at = names; at < names + count; at++) {
		bool shared = (at > names && compare_names(at - 1, at) == 0) ||
			      (at + 1 < names + count && compare_names(at, at + 1) == 0);
		shown[at->kernel] =
			shared ? keep(report, module->kernels[at->kernel].name) : at->plain;
	}
	return shown;
}

static struct kernel_row describe(struct gw_inspect_report *report, const char *path,
				  const struct gw_survey *survey, uint32_t which, const char *shown)
{
	const struct gw_surveyed_kernel *kernel = &survey->kernels[which];
	const struct gw_sliced_kernel *sliced = kernel->sliced;
	struct kernel_row row = { .name = keep(report, sliced->name),
				  .shown = shown,
				  .file = path,
				  .class = gw_class_name(sliced->class),
				  .loops = sliced->loops,
				  .safepoints = sliced->safepoints,
				  .threads = kernel->threads ? kernel->threads : GW_ABSENT,
				  .estimated = survey->estimated };
	if (sliced->can[GW_SWITCH]) {
		row.block_bytes = (int64_t)sliced->block_bytes + report->options->shared;
		row.thread_bytes = sliced->thread_bytes;
		row.context =
			(int64_t)gw_context_bytes(sliced, kernel->threads, report->options->shared);
	}
	describe_techniques(report, &row, &survey->module->lines, sliced);
	describe_costs(&row, kernel);
	return row;
}

int gw_inspect_add(struct gw_inspect_report *report, const char *path,
		   const struct gw_survey *survey)
{
	const char **shown = choose_names(report, survey->module);
	if (!shown)
		return -ENOMEM;
	for (uint32_t i = 0; i < survey->module->kernel_count && !report->out_of_memory; i++) {
		const char *home =
			gw_ptx_locate(&survey->module->lines, survey->kernels[i].line).ptx.file;
		if (home && strcmp(home, path) != 0)
			continue;
		struct kernel_row *rows = gw_pool_grow(&report->pool, report->kernels,
						       report->kernel_count, sizeof(*rows));
		if (!rows)
			return -ENOMEM;
		report->kernels = rows;
		rows[report->kernel_count++] = describe(report, path, survey, i, shown[i]);
	}
	return report->out_of_memory ? -ENOMEM : 0;
}

void gw_inspect_print(const struct gw_inspect_report *report, struct gw_output *output)
{
	bool table = output->format == GW_FORMAT_TABLE;
	gw_output_record(output, gpu_fields, &report->options->gpu);
	if (report->kernel_count || !table)
		gw_output_table(output, "kernels", kernel_fields, report->kernels,
				report->kernel_count, sizeof(*report->kernels));
	if (report->withheld_count && table)
		gw_output_table(output, NULL, withheld_fields, report->withheld,
				report->withheld_count, sizeof(*report->withheld));
}
