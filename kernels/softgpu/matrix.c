/*
 * matrix.c: mma and wmma.mma. The ISA leaves the order and rounding of a sum open. Here it is made
 * in double precision, in the order of k, and rounded to its type at the end.
 */
#include "kernels/softgpu/fragment.h"
#include "kernels/softgpu/real.h"

#define MAX_RESULTS 256

/* The variant. */
enum {
	SATURATE = 1,
	XOR = 2
};

struct product {
	struct gw_soft_fragment d, a, b, c;
};

static double value_of(struct gw_soft_element element, uint64_t bits)
{
	if (element.family != 'f')
		return (double)(int64_t)gw_soft_extend(
			gw_soft_field(element.bits, element.family == 's'), bits);
	if (element.type == GW_PTX_F32 || element.type == GW_PTX_F64)
		return element.bits == 32 ? gw_f32(bits) : gw_f64(bits);
	return gw_narrow_value(element.type, bits);
}

static uint64_t bits_of(const struct gw_soft_op *op, struct gw_soft_element element, double value)
{
	if (element.family != 'f') {
		int64_t sum = isfinite(value) ? llrint(value) : 0;
		return (uint32_t)(op->variant & SATURATE ? GW_MAX(GW_MIN(sum, INT32_MAX), INT32_MIN)
							 : sum);
	}
	if (element.type == GW_PTX_F32 || element.type == GW_PTX_F64)
		return element.bits == 32 ? gw_f32_write(op, (float)value) : gw_f64_write(value);
	return gw_narrow_bits(element.type, value, GW_SOFT_NEAREST);
}

static void read_matrix(const struct gw_soft_warp *warp, const struct gw_soft_fragment *fragment,
			double *values)
{
	uint64_t elements[GW_SOFT_MAX_ELEMENTS];
	gw_soft_gather(warp, fragment, elements);
	for (uint32_t i = 0; i < fragment->lines * fragment->depth; i++)
		values[i] = value_of(fragment->element, elements[i]);
}

GW_VECTORISED static GW_HANDLER(multiply)
{
	const struct product *it = op->detail;
	double a[GW_SOFT_MAX_ELEMENTS], b[GW_SOFT_MAX_ELEMENTS], c[MAX_RESULTS];
	uint64_t d[MAX_RESULTS];
	read_matrix(warp, &it->a, a);
	read_matrix(warp, &it->b, b);
	read_matrix(warp, &it->c, c);
	uint32_t columns = it->b.lines, depth = it->a.depth;
	/* NOLINTBEGIN(clang-analyzer-core.*): the three fragments have one shape. */
	for (uint32_t i = 0; i < it->a.lines * columns; i++) {
		const double *row = a + i / columns * depth, *column = b + i % columns * depth;
		double sum = c[i];
		for (uint32_t k = 0; k < depth; k++)
			sum = op->variant & XOR ? sum + (row[k] != column[k])
						: fma(row[k], column[k], sum);
		d[i] = bits_of(op, it->d.element, sum);
	}
	/* NOLINTEND(clang-analyzer-core.*) */
	gw_soft_scatter(warp, &it->d, d);
}

/* Those of D, A, B and C. wmma leaves out the middle two if they are f16. */
static bool take_types(struct gw_soft_decoder *decoder, struct gw_soft_element types[4])
{
	uint32_t count = 0;
	while (count < 4 && gw_soft_take_element(decoder, &types[count]))
		count++;
	if (count == 2 && decoder->in->op == GW_OP_WMMA) {
		types[3] = types[1];
		types[1] = types[2] = (struct gw_soft_element){ 16, 'f', GW_PTX_F16 };
		count = 4;
	}
	return count == 4 && types[0].bits >= 16 && types[1].bits == types[2].bits &&
	       (types[0].family == 'f') == (types[1].family == 'f');
}

static void take_modifiers(struct gw_soft_decoder *decoder, struct gw_soft_op *op,
			   struct gw_soft_element factor)
{
	/* wmma's fragments are the same whichever way they lay in memory. */
	int first = gw_soft_take_next(decoder, "row.col"),
	    second = gw_soft_take_next(decoder, "row.col");
	if (second < 0 || (decoder->in->op == GW_OP_MMA && (first != 0 || second != 1)))
		gw_soft_reject(decoder, "needs layouts that its shape has");
	if (factor.type == GW_PTX_F64)
		gw_soft_take_rounding(decoder, op, false);
	if (factor.family != 'f' && gw_soft_take(decoder, "satfinite"))
		op->variant |= SATURATE;
	if (factor.bits > 1)
		return;
	int logic = gw_soft_take_one(decoder, "and.xor");
	if (logic < 0 || !gw_soft_take(decoder, "popc"))
		gw_soft_reject(decoder, "needs .and.popc or .xor.popc");
	op->variant |= logic ? XOR : 0;
}

static void decode_product(struct gw_soft_decoder *decoder)
{
	struct gw_soft_shape shape;
	struct gw_soft_element types[4];
	if (!gw_soft_take_shape(decoder, &shape) || !take_types(decoder, types)) {
		gw_soft_reject(decoder, "needs a shape, and types that go together");
		return;
	}
	if (!gw_soft_expect(decoder, 4))
		return;
	const struct gw_ptx_operand *operands = decoder->in->operands;
	struct product product;
	product.a = gw_soft_decode_fragment(decoder, 'a', shape, types[1], &operands[1]);
	product.b = gw_soft_decode_fragment(decoder, 'b', shape, types[2], &operands[2]);
	product.c = gw_soft_decode_fragment(decoder, 'c', shape, types[3], &operands[3]);
	product.d = gw_soft_decode_fragment(decoder, 'd', shape, types[0], &operands[0]);
	struct gw_soft_op op = decoder->blank;
	op.detail = gw_soft_keep(decoder, &product, sizeof(product));
	take_modifiers(decoder, &op, types[1]);
	gw_soft_emit_aligned(decoder, op);
}

const struct gw_soft_form gw_soft_matrix_forms[] = {
	{ GW_OP_MMA, "", GW_OWN_TYPES, "", multiply, .decode = decode_product },
	{ GW_OP_WMMA, "mma", GW_OWN_TYPES, "", multiply, .decode = decode_product },
	{ 0 },
};
