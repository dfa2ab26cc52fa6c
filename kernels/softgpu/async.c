/*
 * async.c: cp.async. A copy lands as late as the ISA allows, at the wait that covers it. Until then
 * it is a fault to touch its destination or to change its source.
 */
#include <stdlib.h>
#include <string.h>

#include "kernels/softgpu/access.h"
#include "kernels/softgpu/decode.h"

#define WORD 4 /* the least that a copy writes */
#define MOST_BYTES 16

struct copy {
	const struct gw_soft_op *op; /* whose `bytes` it writes */
	uint64_t from;
	uint32_t to; /* from the start of the block's shared memory */
	uint32_t group;
	uint8_t lane, read; /* the bytes after those read are zero */
	char data[MOST_BYTES];
};

/* A warp's, in the order of issue. */
struct gw_soft_copies {
	uint32_t committed[GW_WARP]; /* groups, and so the number of each lane's open one */
	uint32_t count, capacity;
	struct copy pending[];
};

/* The variant of a copy: what the operand in rows[0] is. */
enum {
	SOURCE_SIZE,
	IGNORE_SOURCE
};

static const struct copy *copy_over(const struct gw_soft_block *block, uint32_t start, uint32_t end)
{
	for (uint32_t i = 0; i < block->warp_count; i++) {
		const struct gw_soft_copies *copies = block->warps[i].copies;
		for (uint32_t j = 0; copies && j < copies->count; j++) {
			const struct copy *copy = &copies->pending[j];
			if (copy->to < end && start < copy->to + copy->op->bytes)
				return copy;
		}
	}
	return NULL;
}

bool gw_soft_has_landed(struct gw_soft_warp *warp, const struct gw_soft_op *op, uint32_t lane,
			uintptr_t where, uint32_t bytes)
{
	const struct gw_soft_block *block = warp->block;
	uintptr_t start = where - (uintptr_t)block->shared;
	if (!block->pending_copies || start >= block->shared_bytes)
		return true;
	for (uintptr_t word = start / WORD; word * WORD < start + bytes; word++) {
		if (block->awaited[word]) {
			gw_soft_fault(
				warp, op, lane, GW_CU_ILLEGAL_INSTRUCTION,
				"touches shared memory that the cp.async on line %u is still to "
				"write, as nothing has waited for it",
				copy_over(block, start, start + bytes)->op->source->line);
			return false;
		}
	}
	return true;
}

/* Makes room for `more` copies. Returns NULL after a fault. */
static struct gw_soft_copies *copies_of(struct gw_soft_warp *warp, const struct gw_soft_op *op,
					uint32_t mask, uint32_t more)
{
	struct gw_soft_block *block = warp->block;
	struct gw_soft_copies *copies = warp->copies;
	if (copies && copies->count + more <= copies->capacity)
		return copies;
	uint32_t capacity = 2 * (copies ? copies->capacity : GW_WARP);
	if (!block->awaited)
		block->awaited = calloc(block->shared_bytes / WORD + 1, 1);
	if (!block->awaited ||
	    !(copies = realloc(copies, sizeof(*copies) + capacity * sizeof(struct copy)))) {
		gw_soft_fault(warp, op, gw_lowest_bit(mask), GW_CU_LAUNCH_FAILED,
			      "the host has no memory for the copy");
		return NULL;
	}
	if (!warp->copies)
		memset(copies, 0, sizeof(*copies));
	copies->capacity = capacity;
	return warp->copies = copies;
}

/* NULL after a fault. A copy that reads nothing may have any address. */
static const char *source_of(struct gw_soft_warp *warp, const struct gw_soft_op *op,
			     const struct copy *copy)
{
	struct gw_soft_access access = { GW_PTX_GLOBAL, copy->from, copy->read, copy->op->bytes,
					 false };
	return copy->read ? gw_soft_reach(warp, op, copy->lane, access) : "";
}

/* What is wrong with one more copy to these bytes, or NULL. */
static const char *clash(const struct gw_soft_warp *warp, const struct copy *copy)
{
	uint32_t end = copy->to + copy->op->bytes, most = 0;
	for (uint32_t word = copy->to / WORD; word < end / WORD; word++)
		most = GW_MAX(most, warp->block->awaited[word]);
	for (uint32_t i = 0; most && i < warp->copies->count; i++) {
		const struct copy *other = &warp->copies->pending[i];
		if (other->lane == copy->lane && other->group == copy->group && other->to < end &&
		    copy->to < other->to + other->op->bytes)
			return "another copy of the same group writes the same bytes";
	}
	return most == UINT8_MAX ? "255 copies to the same bytes are pending already" : NULL;
}

static void count_pending(struct gw_soft_block *block, const struct copy *copy, int change)
{
	for (uint32_t i = 0; i < copy->op->bytes / WORD; i++)
		block->awaited[copy->to / WORD + i] += change;
	block->pending_copies += change;
}

/* The op has the destination's address, and its detail is an op with the source's. */
static bool issue_one(struct gw_soft_warp *warp, const struct gw_soft_op *op, uint32_t lane)
{
	uint32_t read = (uint32_t)gw_soft_lanes(warp, op->rows[0])[lane];
	if (op->variant == IGNORE_SOURCE)
		read = read & 1 ? 0 : op->bytes;
	struct gw_soft_access access = { GW_PTX_SHARED, gw_soft_address_in(warp, op, lane),
					 op->bytes, op->bytes, true };
	const char *to = gw_soft_locate(warp, op, lane, access);
	if (!to)
		return false;
	struct copy copy = { .op = op,
			     .from = gw_soft_address_in(warp, op->detail, lane),
			     .to = (uint32_t)(to - warp->block->shared),
			     .group = warp->copies->committed[lane],
			     .lane = (uint8_t)lane,
			     .read = (uint8_t)read };
	const char *problem =
		read > op->bytes ? "the source's size is more than the copy's" : clash(warp, &copy);
	if (problem)
		gw_soft_fault(warp, op, lane, GW_CU_ILLEGAL_INSTRUCTION, "%s", problem);
	const char *from = problem ? NULL : source_of(warp, op, &copy);
	if (!from)
		return false;
	memcpy(copy.data, from, read);
	count_pending(warp->block, &copy, 1);
	warp->copies->pending[warp->copies->count++] = copy;
	return true;
}

static GW_HANDLER(issue)
{
	if (!copies_of(warp, op, mask, GW_WARP))
		return;
	gw_for_each_bit(lane, mask)
		if (!issue_one(warp, op, lane))
			return;
}

static GW_HANDLER(commit)
{
	struct gw_soft_copies *copies = copies_of(warp, op, mask, 0);
	gw_for_each_bit(lane, copies ? mask : 0)
		copies->committed[lane]++;
}

static void land(struct gw_soft_warp *warp, const struct gw_soft_op *op, const struct copy *copy)
{
	const char *from = source_of(warp, op, copy);
	if (from && memcmp(from, copy->data, copy->read) != 0)
		gw_soft_fault(warp, op, copy->lane, GW_CU_ILLEGAL_INSTRUCTION,
			      "the source of the cp.async on line %u changed while it was pending",
			      copy->op->source->line);
	memcpy(warp->block->shared + copy->to, copy->data, copy->op->bytes);
	count_pending(warp->block, copy, -1);
}

/* The offset is how many of the latest groups may stay pending. */
static GW_HANDLER(await)
{
	struct gw_soft_copies *copies = warp->copies;
	if (!copies)
		return;
	uint32_t kept = 0;
	for (uint32_t i = 0; i < copies->count; i++) {
		const struct copy *copy = &copies->pending[i];
		if (mask >> copy->lane & 1 &&
		    copies->committed[copy->lane] - copy->group > op->offset)
			land(warp, op, copy);
		else
			copies->pending[kept++] = *copy;
	}
	copies->count = kept;
}

static bool is_predicate(const struct gw_soft_decoder *decoder,
			 const struct gw_ptx_operand *operand)
{
	return operand->kind == GW_PTX_REGISTER &&
	       decoder->function->registers[operand->index].type == GW_PTX_PRED;
}

static void decode_copy(struct gw_soft_decoder *decoder)
{
	const struct gw_ptx_operand *operands = decoder->in->operands;
	uint32_t least = 3 + gw_soft_take_hints(decoder);
	bool sized = decoder->in->operand_count > least;
	if (!gw_soft_expect(decoder, least + sized))
		return;
	uint64_t bytes = operands[2].kind == GW_PTX_INTEGER ? operands[2].bits : 0;
	if (bytes != MOST_BYTES && (gw_ptx_has(decoder->in, "cg") || (bytes != 4 && bytes != 8)))
		gw_soft_reject(decoder, "copies 16 bytes, or with .ca 4 or 8");
	if (gw_soft_take_one(decoder, "shared.shared::cta") < 0)
		gw_soft_reject(decoder, "copies to .shared");
	struct gw_soft_op op = decoder->blank, from = decoder->blank;
	op.bytes = (uint8_t)bytes;
	gw_soft_decode_address(decoder, &operands[0], GW_PTX_SHARED, &op);
	gw_soft_decode_address(decoder, &operands[1], GW_PTX_GLOBAL, &from);
	op.detail = gw_soft_keep(decoder, &from, sizeof(from));
	const struct gw_ptx_operand *size = &operands[2 + sized];
	op.variant = is_predicate(decoder, size) ? IGNORE_SOURCE : SOURCE_SIZE;
	op.rows[0] =
		gw_soft_source(decoder, size, op.variant == SOURCE_SIZE ? GW_PTX_U32 : GW_PTX_PRED);
	gw_soft_emit(decoder, op);
}

static void decode_wait(struct gw_soft_decoder *decoder)
{
	if (!gw_soft_expect(decoder, 1))
		return;
	if (decoder->in->operands[0].kind != GW_PTX_INTEGER)
		gw_soft_reject(decoder, "needs a number of groups");
	decoder->blank.offset = decoder->in->operands[0].bits;
	gw_soft_emit(decoder, decoder->blank);
}

static void decode_wait_all(struct gw_soft_decoder *decoder)
{
	gw_soft_apply(decoder, commit, 0, 0, 0);
	gw_soft_emit(decoder, gw_soft_plain(decoder));
}

const struct gw_soft_form gw_soft_async_forms[] = {
	{ GW_OP_CP, "async.ca.global", GW_UNTYPED, "", issue, .decode = decode_copy },
	{ GW_OP_CP, "async.cg.global", GW_UNTYPED, "", issue, .decode = decode_copy },
	{ GW_OP_CP, "async.commit_group", GW_UNTYPED, "", .run = commit },
	{ GW_OP_CP, "async.wait_group", GW_UNTYPED, "", await, .decode = decode_wait },
	{ GW_OP_CP, "async.wait_all", GW_UNTYPED, "", await, .decode = decode_wait_all },
	{ 0 },
};
