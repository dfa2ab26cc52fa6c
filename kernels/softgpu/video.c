/* video.c: the video instructions, which work on the bytes or halves of words. */
#include <string.h>

#include "kernels/softgpu/decode.h"

/* The low bits of the variant. */
enum operation {
	ADD,
	SUBTRACT,
	AVERAGE,
	DISTANCE,
	LESSER,
	GREATER,
	SHIFT_LEFT,
	SHIFT_RIGHT,
	COMPARE,
	OPERATION = 15
};
/* The rest of it, for an instruction of more than one part. */
#define PARTS(count) (((count)-1) << 4)

/* For a, b or d: the type of its parts, and the bit at which each starts. a and b count as one. */
struct selection {
	struct gw_soft_width width;
	uint8_t starts[4];
};

struct video {
	struct selection d, a, b;
	uint32_t parts, kept; /* which parts count towards the result */
	int second;	      /* how the result joins c: ADD, LESSER, GREATER, or -1 to merge */
	uint32_t relations;   /* for vset, which of less, equal and greater give 1 */
	bool saturates, wraps;

	/* For vmad. */
	int product_sign, addend_sign, plus, scale;
};

static int64_t part(const struct selection *selection, uint32_t index, uint64_t both)
{
	return (int64_t)gw_soft_extend(selection->width, both >> selection->starts[index]);
}

static __int128 operate(const struct video *it, enum operation operation, __int128 a, __int128 b)
{
	uint32_t places = it->wraps ? b & 31 : GW_MIN((uint32_t)b, 32);
	switch (operation) {
	case ADD:
		return a + b;
	case SUBTRACT:
		return a - b;
	case AVERAGE:
		return (a + b + (a + b >= 0)) >> 1;
	case DISTANCE:
		return a < b ? b - a : a - b;
	case LESSER:
		return GW_MIN(a, b);
	case GREATER:
		return GW_MAX(a, b);
	case SHIFT_LEFT:
		return a * ((int64_t)1 << places);
	case SHIFT_RIGHT:
		return a >> places;
	default:
		return it->relations >> ((a >= b) + (a > b)) & 1;
	}
}

static __int128 saturated(const struct video *it, __int128 value)
{
	int64_t least = -(int64_t)it->d.width.sign,
		most = (int64_t)(it->d.width.mask ^ it->d.width.sign);
	return it->saturates ? GW_MAX(GW_MIN(value, most), least) : value;
}

static uint64_t work_out(const struct gw_soft_op *op, uint64_t both, uint64_t c)
{
	const struct video *it = op->detail;
	struct gw_soft_width word = gw_soft_field(32, it->d.width.sign);
	gw_for_each_bit(i, it->kept) {
		__int128 value =
			saturated(it, operate(it, op->variant & OPERATION, part(&it->a, i, both),
					      part(&it->b, i, both)));
		uint64_t place = it->d.width.mask << it->d.starts[i];
		c = it->second < 0 ? (c & ~place) | ((uint64_t)value << it->d.starts[i] & place)
				   : (uint64_t)operate(it, it->second, value,
						       (int64_t)gw_soft_extend(word, c));
	}
	return c;
}

static uint64_t multiply_out(const struct video *it, uint64_t both, uint64_t c)
{
	__int128 product = (__int128)part(&it->a, 0, both) * part(&it->b, 0, both);
	__int128 sum = it->product_sign * product + it->plus +
		       it->addend_sign * (int64_t)gw_soft_extend(it->d.width, c);
	return (uint64_t)saturated(it, sum >> it->scale);
}

GW_LANEWISE(compute, work_out(op, b << 32 | (uint32_t)a, c))
GW_LANEWISE(multiply, multiply_out(op->detail, b << 32 | (uint32_t)a, c))

static bool take_sign(struct gw_soft_decoder *decoder)
{
	int choice = gw_soft_take_next(decoder, "u32.s32");
	if (choice < 0)
		gw_soft_reject(decoder, "needs .u32 or .s32 for each operand");
	return choice > 0;
}

/*
 * Reads a selector such as .b3210, whose last digit is for part 0, and returns how many digits it
 * has. With one part, each operand numbers its own bytes; with more, b's follow a's.
 */
static uint32_t read_selector(struct gw_soft_decoder *decoder, uint32_t index, uint32_t parts,
			      bool is_signed, struct selection *selection)
{
	const char *text = decoder->in->operands[index].selector;
	uint32_t bits = 32 / parts, own = index == 2 ? 32 : 0, digits = parts;
	for (uint32_t i = 0; i < parts; i++)
		selection->starts[i] = (uint8_t)(own + i * bits);
	if (text) {
		bits = text[1] == 'b' ? 8 : 16;
		digits = (uint32_t)strlen(text + 2);
		uint32_t range = (parts > 1 && index ? 64 : 32) / bits;
		bool good = strchr("bh", text[1]) && (parts == 1 || bits * parts == 32) &&
			    (index ? digits == parts : digits && digits <= parts);
		for (uint32_t i = 0; good && i < digits; i++) {
			uint32_t digit = (uint32_t)(text[1 + digits - i] - '0');
			good = digit < range;
			selection->starts[i] = (uint8_t)(digit * bits + (parts == 1 ? own : 0));
		}
		if (!good)
			gw_soft_reject(decoder, "cannot select %s", text);
	}
	selection->width = gw_soft_field(bits, is_signed);
	return decoder->status ? 0 : digits;
}

/* d's selector says which parts are kept, and with more than one they stay where they are. */
static void select_results(struct gw_soft_decoder *decoder, struct video *it, bool is_signed)
{
	uint32_t digits = read_selector(decoder, 0, it->parts, is_signed, &it->d);
	uint32_t bits = 32 / it->parts;
	for (uint32_t i = 0; i < digits; i++)
		it->kept |= 1U << it->d.starts[i] / bits;
	for (uint32_t i = 0; it->parts > 1 && i < it->parts; i++)
		it->d.starts[i] = (uint8_t)(i * bits);
}

static void emit_video(struct gw_soft_decoder *decoder, const struct video *it)
{
	struct gw_soft_op op = decoder->blank;
	for (uint32_t i = 0; i < decoder->in->operand_count; i++) {
		struct gw_ptx_operand whole = decoder->in->operands[i];
		whole.selector = i < 3 ? NULL : whole.selector;
		whole.negated &= decoder->in->op != GW_OP_VMAD;
		op.rows[i] = (i ? gw_soft_source : gw_soft_result)(decoder, &whole, GW_PTX_B32);
	}
	op.detail = gw_soft_keep(decoder, it, sizeof(*it));
	gw_soft_emit(decoder, op);
}

static void decode_video(struct gw_soft_decoder *decoder)
{
	enum operation operation = decoder->blank.variant & OPERATION;
	struct video it = { .parts = 1 + (decoder->blank.variant >> 4) };
	select_results(decoder, &it, operation != COMPARE && take_sign(decoder));
	read_selector(decoder, 1, it.parts, take_sign(decoder), &it.a);
	read_selector(decoder, 2, it.parts, take_sign(decoder), &it.b);
	it.saturates = operation != COMPARE && gw_soft_take(decoder, "sat");
	int second = gw_soft_take_one(decoder, it.parts > 1 ? "add" : "add.min.max");
	it.second = (int[]){ -1, ADD, LESSER, GREATER }[1 + second];
	/* In the order of their sets of relations. */
	if (operation == COMPARE &&
	    !(it.relations = (uint32_t)(1 + gw_soft_take_one(decoder, "lt.eq.le.gt.ne.ge"))))
		gw_soft_reject(decoder, "needs a comparison");
	if (operation == SHIFT_LEFT || operation == SHIFT_RIGHT)
		it.wraps = gw_soft_take_one(decoder, "clamp.wrap") == 1;
	bool reads_c = it.parts > 1 || second >= 0 || decoder->in->operands[0].selector;
	if (!reads_c || gw_soft_expect(decoder, 4))
		emit_video(decoder, &it);
}

static void decode_multiply(struct gw_soft_decoder *decoder)
{
	const struct gw_ptx_operand *operands = decoder->in->operands;
	struct video it = { .product_sign = operands[1].negated != operands[2].negated ? -1 : 1,
			    .addend_sign = operands[3].negated ? -1 : 1,
			    .plus = gw_soft_take(decoder, "po"),
			    .scale = (int[]){ 0, 7,
					      15 }[1 + gw_soft_take_one(decoder, "shr7.shr15")],
			    .saturates = gw_soft_take(decoder, "sat") };
	take_sign(decoder); /* the result's sign follows from the operands' */
	read_selector(decoder, 1, 1, take_sign(decoder), &it.a);
	read_selector(decoder, 2, 1, take_sign(decoder), &it.b);
	it.d.width = gw_soft_field(32, it.a.width.sign || it.b.width.sign || it.product_sign < 0 ||
					       it.addend_sign < 0);
	emit_video(decoder, &it);
}

#define FORM(name, variant)                                                        \
	{                                                                          \
		GW_OP_##name, "", GW_OWN_TYPES, "", compute, decode_video, variant \
	}
#define SIMD(name, operation) \
	FORM(name##2, (operation) | PARTS(2)), FORM(name##4, (operation) | PARTS(4))

const struct gw_soft_form gw_soft_video_forms[] = {
	FORM(VADD, ADD),
	SIMD(VADD, ADD),
	FORM(VSUB, SUBTRACT),
	SIMD(VSUB, SUBTRACT),
	SIMD(VAVRG, AVERAGE),
	FORM(VABSDIFF, DISTANCE),
	SIMD(VABSDIFF, DISTANCE),
	FORM(VMIN, LESSER),
	SIMD(VMIN, LESSER),
	FORM(VMAX, GREATER),
	SIMD(VMAX, GREATER),
	FORM(VSET, COMPARE),
	SIMD(VSET, COMPARE),
	FORM(VSHL, SHIFT_LEFT),
	FORM(VSHR, SHIFT_RIGHT),
	{ GW_OP_VMAD, "", GW_OWN_TYPES, "", multiply, .decode = decode_multiply },
	{ 0 },
};
