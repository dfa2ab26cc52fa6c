/* A module around the random statements: its features, its shape, and how it starts and ends. */
#include "tests/kernels/random/writer.h"
#include "tests/support/test.h"

static uint32_t eighths_for(enum gen_feature feature, uint32_t usual)
{
	switch (feature) {
	case GEN_WARP_FLOW:
	case GEN_LANE_FLOW:
	case GEN_ODD_LOOPS:
	case GEN_DISGUISES:
	case GEN_BARRIERS:
	case GEN_COLLECTIVES:
	case GEN_CALLS:
	case GEN_CALLED_GRID:
	case GEN_CALLED_SYNC:
	case GEN_CALLED_SHARED:
	case GEN_CALLED_EXITS:
		return usual + 2;
	case GEN_ODD_CALLS:
	case GEN_MATRICES:
	case GEN_FULL_SHARED:
	case GEN_FULL_PARAMS:
	case GEN_NO_PARAMS:
		return (usual + 1) / 3;
	case GEN_RETRIES:
	case GEN_SIGNALS:
	case GEN_LOCKS:
	case GEN_CHAIN:
		return 0;
	default:
		return usual;
	}
}

static void settle_conflicts(struct writer *w)
{
	if (gen_has(w, GEN_NO_PARAMS))
		w->enabled &= ~GEN_BIT(GEN_STRUCT);
	if (gen_has(w, GEN_DYNAMIC_SHARED) || !gen_has(w, GEN_STATIC_SHARED))
		w->enabled &= ~GEN_BIT(GEN_FULL_SHARED);
	if (gen_has(w, GEN_LANE_EXITS) || w->threads % 32)
		w->enabled &= ~GEN_BIT(GEN_MATRICES);
}

static void choose_features(struct writer *w)
{
	uint32_t usual = 1 + gen_below(w, 5);
	for (enum gen_feature feature = 0; feature < GEN_FEATURE_COUNT; feature++)
		if (gen_below(w, 8) < eighths_for(feature, usual))
			w->enabled |= GEN_BIT(feature);
	/* These can keep a kernel from being sliced at all, which would hide the rest. */
	if (gen_one_in(w, 8))
		w->enabled |= GEN_BIT(GEN_RETRIES + gen_below(w, 4));
	if (gen_one_in(w, 16))
		w->enabled |= GEN_BIT(GEN_SIGNALS);
	settle_conflicts(w);
	if (gen_has(w, GEN_STRUCT))
		w->struct_bytes =
			gen_uses(w, GEN_FULL_PARAMS)
				? sizeof(struct gen_params) - offsetof(struct gen_params, by_value)
				: 4 * ARRAY_WORDS;
	for (int i = 0; i < ARRAYS; i++)
		w->rows[i] = gen_has(w, GEN_STATIC_SHARED + i);
	w->first_barrier = 1 + gen_below(w, 15);
	for (uint32_t count = gen_below(w, 12); count; count--)
		w->tastes |= UINT64_C(1) << gen_below(w, 64);
	w->masks_in_registers = gen_one_in(w, 2);
	w->borrows = gen_one_in(w, 3);
}

static void choose_shape(struct writer *w)
{
	static const uint32_t blocks[][3] = {
		{ 32, 1, 1 }, { 64, 1, 1 }, { 64, 1, 1 }, { 64, 1, 1 }, { 96, 1, 1 }, { 128, 1, 1 },
		{ 32, 2, 1 }, { 32, 1, 3 }, { 64, 2, 1 }, { 48, 2, 1 }, { 48, 2, 1 }, { 16, 4, 1 },
		{ 16, 2, 2 }, { 8, 4, 3 },  { 40, 1, 2 }, { 7, 5, 2 },	{ 33, 1, 1 }, { 70, 1, 1 },
		{ 20, 1, 1 }, { 1, 1, 1 },  { 1, 64, 1 }, { 33, 3, 1 },
	};
	static const uint32_t grids[][3] = { { 2, 1, 1 }, { 3, 1, 1 }, { 4, 1, 1 }, { 7, 1, 1 },
					     { 2, 2, 1 }, { 1, 3, 1 }, { 2, 1, 3 }, { 2, 2, 2 } };
	static const uint32_t polls[][4] = { { 1, 2, 7, 20 }, { 40, 80, 160, 512 } };
	static const uint32_t counts[] = { 5, 32, 47, 64, 70, 131 };
	struct gw_shape *shape = &w->kernel.shape;
	memcpy(shape->block, GEN_PICK(w, blocks), sizeof(shape->block));
	memcpy(shape->grid, GEN_PICK(w, grids), sizeof(shape->grid));
	if (gen_one_in(w, 40))
		shape->block[0] *= 4;
	w->threads = shape->block[0] * shape->block[1] * shape->block[2];
	w->blocks = shape->grid[0] * shape->grid[1] * shape->grid[2];
	w->most_repeats = 1000 / (w->blocks * (uint32_t)gw_divide_up(w->threads, 32) + 8);
	for (size_t i = 0; i < GW_COUNT(polls); i++)
		w->kernel.polls[i] = GEN_PICK(w, polls[i]);
	w->kernel.n = GEN_PICK(w, counts);
	w->kernel.zero_words = FLAG_WORDS;
	w->kernel.words = OWN_AT / 4 + (OWN_WORDS + TILE_WORDS / 32) * w->threads * w->blocks;
}

static void fill_shared(struct writer *w)
{
	uint32_t used = (w->rows[0] + w->rows[1]) * 4 * w->threads;
	gen_emit(w, ".shared .align 4 .b8 padding[%u];", (48 << 10) - used);
	gen_emit(w, "red.shared.add.u32 [padding], 1;");
}

static void write_start(struct writer *w)
{
	if (gen_uses(w, GEN_FULL_SHARED))
		fill_shared(w);
	if (w->rows[0])
		gen_emit(w, ".shared .align 4 .b8 in_kernel[%u];", w->rows[0] * 4 * w->threads);
	gen_emit(w, ".reg .b32 %%block; .reg .b64 %%memory, %%own, %%anywhere;");
	if (gen_uses(w, GEN_NO_PARAMS))
		gen_emit(w, "ld.global.u64 %%memory, [memory_address]; mov.u32 %%n, %u;",
			 w->kernel.n);
	else
		gen_emit(w, "ld.param.u64 %%memory, [memory]; ld.param.u32 %%n, [n];");
	gen_emit(w, "cvta.to.global.u64 %%memory, %%memory;");
	gen_emit(w, "mov.u32 %%thread, %s;",
		 w->kernel.shape.block[0] == w->threads ? "%tid.x"
							: gen_flat_index(w, "tid", "ntid"));
	gen_emit(w, "mov.u32 %%block, %s;", gen_flat_index(w, "ctaid", "nctaid"));
	const char *index = gen_define(w, "mad.lo.s32 #r, %%block, %u, %%thread;", w->threads);
	gen_emit(w, "mad.wide.u32 %%own, %s, %u, %%memory; add.s64 %%own, %%own, %u;", index,
		 4 * OWN_WORDS, OWN_AT);
	gen_start_state(w, "%block", gen_define(w, "shr.u32 #r, %%thread, 5;"), index);
	gen_start_memory(w);
}

/* Without a loop, few kernels could be switched. */
static void write_middle(struct writer *w)
{
	bool was_muted = gen_begin_part(w);
	gen_wait(w);
	w->muted = was_muted;
	gen_begin_part(w);
	if (!gen_one_in(w, 8))
		gen_counted_loop(w);
	w->muted = was_muted;
}

static void write_statements(struct writer *w)
{
	w->statements_left = 1 + (int)gen_below(w, 3U << gen_below(w, 4));
	w->scope = (struct scope){ .spread = BY_BLOCK, .repeats = 1 };
	int loop_at = (int)gen_below(w, (uint32_t)w->statements_left);
	while (w->statements_left > loop_at)
		gen_statement(w);
	write_middle(w);
	while (w->statements_left > 0)
		gen_statement(w);
	gen_place(w, "FINISH");
	gen_fold_state(w);
	bool was_muted = gen_begin_part(w);
	w->scope.spread = BY_LANE;
	w->scope.keeps_threads = true;
	for (int i = 0; i < 6; i++) {
		struct value own = gen_load_own(w, BY_LANE);
		if (own.reg)
			gen_mix(w, own.reg);
	}
	w->muted = was_muted;
	gen_update_result(w);
	gen_place(w, "END");
	gen_emit(w, "ret;");
}

static const char *capture(struct writer *w, void (*write)(struct writer *w))
{
	struct text text;
	gen_open(&text);
	w->out = text.file;
	write(w);
	return gen_close(w, &text);
}

static const char *launch_bounds(struct writer *w)
{
	const uint32_t *block = w->kernel.shape.block;
	if (gen_one_in(w, 6))
		return gen_format(w, " .reqntid %u, %u, %u", block[0], block[1], block[2]);
	/* This one bounds only the product, so it says nothing about the shape. */
	return gen_one_in(w, 5) ? gen_format(w, " .maxntid %u, 1, 1", w->threads) : "";
}

static const char *write_entry(struct writer *w)
{
	struct frame frame = { 0 };
	gen_open(&frame.cold);
	w->frame = &frame;
	const char *statements = capture(w, write_statements), *start = capture(w, write_start);
	const char *params = ".param .u64 memory, .param .u32 n";
	if (gen_has(w, GEN_NO_PARAMS))
		params = "";
	else if (gen_has(w, GEN_STRUCT))
		params = gen_format(w, "%s, .param .align 8 .b8 by_value[%u]", params,
				    w->struct_bytes);
	const char *text = gen_frame(
		w, gen_format(w, ".visible .entry random(%s)%s", params, launch_bounds(w)),
		gen_format(w, "%s\n%s", start, statements));
	w->frame = NULL;
	return text;
}

static void write_variables(struct writer *w, FILE *file)
{
	if (w->rows[1])
		fprintf(file, ".shared .align 4 .b8 in_module[%u];\n", w->rows[1] * 4 * w->threads);
	if (w->rows[2]) {
		fputs(".extern .shared .align 16 .b8 dynamic[];\n", file);
		w->kernel.shape.shared = w->rows[2] * 4 * w->threads + gen_below(w, 4);
	}
	if (gen_has(w, GEN_CONSTANTS))
		fputs(".const .align 4 .u32 constants[8] = {3, 14, 15, 92, 65, 35, 89, 79};\n",
		      file);
	if (gen_has(w, GEN_NO_PARAMS))
		fputs(".visible .global .align 8 .u64 memory_address;\n", file);
}

struct gen_kernel gen_kernel(uint64_t seed, const struct gen_cuts *cuts)
{
	struct writer w = { .random = { seed }, .cuts = cuts };
	struct text module;
	choose_shape(&w);
	choose_features(&w);
	const char *entry = write_entry(&w);
	gen_open(&module);
	fputs(".version 7.4\n.target sm_80\n.address_size 64\n\n", module.file);
	write_variables(&w, module.file);
	for (uint32_t i = 0; i < w.function_count; i++)
		if (w.functions[i].called)
			fputs(w.functions[i].text, module.file);
	fputs(entry, module.file);
	assert_int_equal(fclose(module.file), 0);
	w.kernel.ptx = module.bytes;
	gw_pool_free(&w.pool);
	return w.kernel;
}
