#include "kernels/softgpu/fragment.h"

bool gw_soft_take_shape(struct gw_soft_decoder *decoder, struct gw_soft_shape *shape)
{
	static const struct gw_soft_shape shapes[] = {
		{ 8, 8, 4 },	{ 8, 8, 16 },  { 8, 8, 32 },   { 8, 8, 128 }, { 16, 8, 4 },
		{ 16, 8, 8 },	{ 16, 8, 16 }, { 16, 8, 32 },  { 16, 8, 64 }, { 16, 8, 128 },
		{ 16, 8, 256 }, { 16, 16, 8 }, { 16, 16, 16 }, { 8, 32, 16 }, { 32, 8, 16 },
	};
	for (size_t i = 0; i < GW_COUNT(shapes); i++) {
		char name[32];
		*shape = shapes[i];
		snprintf(name, sizeof(name), "m%un%uk%u", shape->m, shape->n, shape->k);
		if (gw_soft_take(decoder, name))
			return true;
	}
	return false;
}

bool gw_soft_take_element(struct gw_soft_decoder *decoder, struct gw_soft_element *element)
{
	static const struct gw_soft_element elements[] = {
		{ 16, 'f', GW_PTX_F16 },    { 16, 'f', GW_PTX_BF16 },	{ 32, 'f', GW_PTX_TF32 },
		{ 32, 'f', GW_PTX_F32 },    { 64, 'f', GW_PTX_F64 },	{ 32, 's', GW_PTX_UNTYPED },
		{ 8, 's', GW_PTX_UNTYPED }, { 8, 'u', GW_PTX_UNTYPED }, { 4, 's', GW_PTX_UNTYPED },
		{ 4, 'u', GW_PTX_UNTYPED }, { 1, 'b', GW_PTX_UNTYPED },
	};
	int choice = gw_soft_take_next(decoder, "f16.bf16.tf32.f32.f64.s32.s8.u8.s4.u4.b1");
	if (choice >= 0)
		*element = elements[choice];
	return choice >= 0;
}

static uint32_t per_register(const struct gw_soft_fragment *fragment)
{
	return GW_MAX(32 / fragment->element.bits, 1);
}

static uint32_t per_lane(const struct gw_soft_fragment *fragment)
{
	return fragment->lines * fragment->depth / GW_WARP;
}

struct gw_soft_fragment gw_soft_decode_fragment(struct gw_soft_decoder *decoder, char matrix,
						struct gw_soft_shape shape,
						struct gw_soft_element element,
						const struct gw_ptx_operand *operand)
{
	bool factor = matrix <= 'b';
	struct gw_soft_fragment it = { .element = element,
				       .lines = matrix == 'b' ? shape.n : shape.m,
				       .depth = factor ? shape.k : shape.n };
	it.run = factor ? per_register(&it) : 2;
	it.registers = per_lane(&it) / per_register(&it);
	if (it.depth % (4 * it.run) || !it.registers || it.registers > GW_SOFT_MAX_REGISTERS) {
		gw_soft_refuse(decoder, "this shape with this type");
		return it;
	}
	/* These are the same size in every shape, so some hold each element several times. */
	if (factor && element.type == GW_PTX_F16 && decoder->in->op == GW_OP_WMMA)
		it.registers = GW_SOFT_MAX_REGISTERS;
	bool written = operand == decoder->in->operands;
	gw_soft_elements(decoder, operand, element.bits == 64 ? GW_PTX_B64 : GW_PTX_B32, written,
			 it.registers, it.rows);
	return it;
}

/* Where lane 0's element of this index lies in the matrix. */
static uint32_t first_place(const struct gw_soft_fragment *it, uint32_t index)
{
	uint32_t tile = index % per_lane(it) / it->run, down = it->lines / 8;
	return tile % down * 8 * it->depth + tile / down * 4 * it->run + index % it->run;
}

GW_INLINE uint32_t lane_place(const struct gw_soft_fragment *it, uint32_t lane)
{
	return lane / 4 * it->depth + lane % 4 * it->run;
}

void gw_soft_gather(const struct gw_soft_warp *warp, const struct gw_soft_fragment *fragment,
		    uint64_t *elements)
{
	uint32_t bits = fragment->element.bits, each = per_register(fragment);
	for (uint32_t i = 0; i < per_lane(fragment); i++) {
		const uint64_t *cells = gw_soft_lanes(warp, fragment->rows[i / each]);
		uint64_t *first = elements + first_place(fragment, i);
		for (uint32_t lane = 0; lane < GW_WARP; lane++)
			first[lane_place(fragment, lane)] =
				cells[lane] >> i % each * bits & UINT64_MAX >> (64 - bits);
	}
}

void gw_soft_scatter(const struct gw_soft_warp *warp, const struct gw_soft_fragment *fragment,
		     const uint64_t *elements)
{
	uint32_t bits = fragment->element.bits, each = per_register(fragment);
	for (uint32_t i = 0; i < fragment->registers * each; i++) {
		uint64_t *cells = gw_soft_lanes(warp, fragment->rows[i / each]);
		const uint64_t *first = elements + first_place(fragment, i);
		for (uint32_t lane = 0; lane < GW_WARP; lane++)
			cells[lane] = (i % each ? cells[lane] : 0) |
				      first[lane_place(fragment, lane)] << i % each * bits;
	}
}
