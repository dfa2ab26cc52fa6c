/* fragment_moves.c: wmma.load, wmma.store, ldmatrix, stmatrix and movmatrix. */
#include <string.h>

#include "kernels/softgpu/access.h"
#include "kernels/softgpu/fragment.h"

#define TILE 8	      /* ldmatrix moves matrices of this many lines, and as many b16 in each */
#define LINE_ALIGN 16 /* or a lane's part of the matrix, if that is smaller */

/* The variant. */
enum {
	STORE = 1,
	TRANSPOSE = 2 /* a stretch of memory goes down the lines, not along one */
};

/* Consecutive elements in memory, and their places in the matrix. */
struct stretch {
	uint64_t *elements;
	uint32_t count, step, bits;
};

static bool move_stretch(struct gw_soft_warp *warp, const struct gw_soft_op *op, uint32_t lane,
			 uint64_t address, uint32_t align, struct stretch it)
{
	struct gw_soft_access access = { op->space, address, it.count * it.bits / 8, align,
					 op->variant & STORE };
	char *host = gw_soft_reach(warp, op, lane, access);
	for (uint32_t i = 0; host && i < it.count; i++) {
		uint64_t *element = &it.elements[i * it.step], bits = 0;
		if (access.writes) {
			memcpy(host + i * it.bits / 8, element, it.bits / 8);
		} else {
			memcpy(&bits, host + i * it.bits / 8, gw_divide_up(it.bits, 8));
			*element = bits >> i * it.bits % 8 & UINT64_MAX >> (64 - it.bits);
		}
	}
	return host;
}

/* The stride is in rows[0]. */
static bool all_agree(struct gw_soft_warp *warp, const struct gw_soft_op *op)
{
	const uint64_t *strides = gw_soft_lanes(warp, op->rows[0]);
	for (uint32_t lane = 1; lane < GW_WARP; lane++) {
		if (gw_soft_address_in(warp, op, lane) != gw_soft_address_in(warp, op, 0) ||
		    (uint32_t)strides[lane] != (uint32_t)strides[0]) {
			gw_soft_fault(warp, op, lane, GW_CU_ILLEGAL_INSTRUCTION,
				      "the address or the stride differs from lane 0's");
			return false;
		}
	}
	return true;
}

static GW_HANDLER(move_strided)
{
	const struct gw_soft_fragment *it = op->detail;
	uint64_t elements[GW_SOFT_MAX_ELEMENTS];
	if (!all_agree(warp, op))
		return;
	if (op->variant & STORE)
		gw_soft_gather(warp, it, elements);
	bool down = op->variant & TRANSPOSE;
	uint32_t bits = it->element.bits;
	uint32_t align = GW_MIN(it->registers * GW_MAX(bits, 32) / 8, LINE_ALIGN);
	uint64_t stride = (gw_soft_lanes(warp, op->rows[0])[0] & UINT32_MAX) * bits / 8;
	for (uint32_t i = 0; i < (down ? it->depth : it->lines); i++) {
		struct stretch stretch = { elements + i * it->depth, it->depth, 1, bits };
		if (down)
			stretch = (struct stretch){ elements + i, it->lines, it->depth, bits };
		if (!move_stretch(warp, op, 0, gw_soft_address_in(warp, op, 0) + i * stride, align,
				  stretch))
			return;
	}
	if (!(op->variant & STORE))
		gw_soft_scatter(warp, it, elements);
}

/* The tiles lie side by side in one matrix, and each lane gives the address of a line of one. */
static GW_HANDLER(move_tiles)
{
	const struct gw_soft_fragment *it = op->detail;
	uint64_t elements[GW_WARP * TILE];
	if (op->variant & STORE)
		gw_soft_gather(warp, it, elements);
	for (uint32_t lane = 0; lane < it->depth; lane++) {
		struct stretch stretch = { elements + lane % TILE * it->depth + lane / TILE * TILE,
					   TILE, 1, 16 };
		if (op->variant & TRANSPOSE)
			stretch = (struct stretch){ elements + lane, TILE, it->depth, 16 };
		uint64_t address = gw_soft_address_in(warp, op, lane);
		if (!op->space && gw_soft_space_at(address) != GW_PTX_SHARED) {
			gw_soft_fault(warp, op, lane, GW_CU_ILLEGAL_ADDRESS,
				      "the address is not in shared memory");
			return;
		}
		if (!move_stretch(warp, op, lane, address, LINE_ALIGN, stretch))
			return;
	}
	if (!(op->variant & STORE))
		gw_soft_scatter(warp, it, elements);
}

static GW_HANDLER(transpose)
{
	uint64_t from[GW_WARP], *to = gw_soft_lanes(warp, op->rows[0]);
	memcpy(from, gw_soft_lanes(warp, op->rows[1]), sizeof(from));
	for (uint32_t lane = 0; lane < GW_WARP; lane++) {
		uint32_t row = lane / 4, column = lane % 4 * 2, shift = row % 2 * 16;
		to[lane] = (uint16_t)(from[4 * column + row / 2] >> shift) |
			   (uint64_t)(uint16_t)(from[4 * (column + 1) + row / 2] >> shift) << 16;
	}
}

static void emit_move(struct gw_soft_decoder *decoder, struct gw_soft_op op,
		      const struct gw_soft_fragment *fragment)
{
	gw_soft_decode_address(decoder, &decoder->in->operands[!(op.variant & STORE)],
			       gw_soft_take_space(decoder), &op);
	if (op.space > GW_PTX_SHARED || (op.space == GW_PTX_GLOBAL && op.run == move_tiles))
		gw_soft_reject(decoder, "does not work on .%s", gw_ptx_space_name(op.space));
	op.detail = gw_soft_keep(decoder, fragment, sizeof(*fragment));
	gw_soft_emit_aligned(decoder, op);
}

static void decode_strided(struct gw_soft_decoder *decoder)
{
	const struct gw_ptx_instruction *in = decoder->in;
	struct gw_soft_op op = decoder->blank;
	bool stores = op.variant & STORE;
	int which = stores ? 3 : gw_soft_take_one(decoder, "a.b.c");
	int by_columns = gw_soft_take_one(decoder, "row.col");
	struct gw_soft_shape shape;
	struct gw_soft_element element;
	if (which < 0 || by_columns < 0 || !gw_soft_take_shape(decoder, &shape) ||
	    !gw_soft_take_element(decoder, &element) || (which >= 2 && element.bits < 16)) {
		gw_soft_reject(decoder, "needs a matrix, its layout, a shape and a type");
		return;
	}
	if (!gw_soft_expect(decoder, GW_MIN(in->operand_count, 3)))
		return;
	char matrix = "abcd"[which];
	struct gw_soft_fragment fragment =
		gw_soft_decode_fragment(decoder, matrix, shape, element, &in->operands[stores]);
	if (by_columns != (matrix == 'b'))
		op.variant |= TRANSPOSE;
	op.rows[0] = in->operand_count == 3
			     ? gw_soft_source(decoder, &in->operands[2], GW_PTX_U32)
			     : gw_soft_constant(decoder, op.variant & TRANSPOSE ? fragment.lines
										: fragment.depth);
	emit_move(decoder, op, &fragment);
}

static void decode_tiles(struct gw_soft_decoder *decoder)
{
	struct gw_soft_op op = decoder->blank;
	int doublings = gw_soft_take_one(decoder, "x1.x2.x4");
	if (doublings < 0) {
		gw_soft_reject(decoder, "needs a number of matrices");
		return;
	}
	if (gw_soft_take(decoder, "trans"))
		op.variant |= TRANSPOSE;
	struct gw_soft_fragment fragment = gw_soft_decode_fragment(
		decoder, 'a', (struct gw_soft_shape){ .m = TILE, .k = TILE << doublings },
		(struct gw_soft_element){ 16, 'b', GW_PTX_UNTYPED },
		&decoder->in->operands[op.variant & STORE]);
	emit_move(decoder, op, &fragment);
}

static void decode_transpose(struct gw_soft_decoder *decoder)
{
	gw_soft_emit_aligned(decoder, gw_soft_plain(decoder));
}

const struct gw_soft_form gw_soft_fragment_forms[] = {
	{ GW_OP_WMMA, "load", GW_OWN_TYPES, "", move_strided, decode_strided, 0 },
	{ GW_OP_WMMA, "store.d", GW_OWN_TYPES, "", move_strided, decode_strided, STORE },
	{ GW_OP_LDMATRIX, "m8n8", GW_TYPE(B16), "", move_tiles, decode_tiles, 0 },
	{ GW_OP_STMATRIX, "m8n8", GW_TYPE(B16), "", move_tiles, decode_tiles, STORE },
	{ GW_OP_MOVMATRIX, "m8n8.trans", GW_TYPE(B16), "uu", transpose, decode_transpose, 0 },
	{ 0 },
};
