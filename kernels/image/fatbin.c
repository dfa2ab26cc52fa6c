/* A fatbin is a list of cubins and PTX texts for several GPUs, each of them perhaps compressed. */
#include <lz4.h>
#include <string.h>
#include <zstd.h>

#include "kernels/image/formats.h"

struct header {
	uint32_t magic;
	uint16_t version, header_bytes;
	uint64_t bytes; /* of the members */
};

struct member_header {
	uint16_t kind, version;
	uint32_t header_bytes; /* names and options follow what is here */
	uint64_t bytes;	       /* of the payload, with its padding */
	uint32_t packed_bytes, unused[2];
	uint32_t sm;
	uint64_t name, flags, reserved;
	uint64_t unpacked_bytes;
};

enum {
	PTX = 1,
	CUBIN = 2,
};

enum {
	LZ4 = 1 << 13,
	ZSTD = 1 << 15,
	ONE_ARCHITECTURE = 1 << 20, /* sm_90a */
	ONE_FAMILY = 1 << 21,	    /* sm_100f */
};

enum {
	ORIN = 87
};

struct member {
	struct member_header header;
	const char *payload; /* NULL if there is no such member */
};

struct contents {
	struct member cubin, ptx; /* the best of each */
	struct gw_error targets;  /* of them all */
};

static int cut_short(struct gw_error *error)
{
	return gw_fail(error, -EINVAL, "the fatbin is cut short or damaged");
}

static bool suits(const struct member_header *member, uint32_t capability)
{
	if (capability == GW_ANY_GPU)
		return true;
	if (member->flags & ONE_ARCHITECTURE)
		return member->sm == capability;
	return member->kind == CUBIN || member->flags & ONE_FAMILY
		       ? gw_cubin_suits(member->sm, capability)
		       : member->sm <= capability;
}

/* sm_90a is better than sm_90, which is better than sm_89. */
static uint64_t rank(const struct member_header *member)
{
	return 4 * (uint64_t)member->sm + (member->flags & ONE_ARCHITECTURE ? 2 : 0) +
	       (member->flags & ONE_FAMILY ? 1 : 0);
}

static void consider(struct contents *contents, const struct member *member, uint32_t capability)
{
	const struct member_header *header = &member->header;
	struct member *best = header->kind == CUBIN ? &contents->cubin : &contents->ptx;
	const char *suffix = header->flags & ONE_FAMILY ? "f" : "";
	gw_error_set(&contents->targets, "%s%s%s_%u%s", contents->targets.text,
		     contents->targets.text[0] ? ", " : "",
		     header->kind == CUBIN ? "sm" : "compute", header->sm,
		     header->flags & ONE_ARCHITECTURE ? "a" : suffix);
	if (suits(header, capability) && (!best->payload || rank(header) > rank(&best->header)))
		*best = *member;
}

static int survey(const char *next, uint64_t left, uint32_t capability, struct contents *contents,
		  struct gw_error *error)
{
	while (left) {
		struct member member;
		const struct member_header *header = &member.header;
		if (left < sizeof(*header))
			return cut_short(error);
		memcpy(&member.header, next, sizeof(*header));
		if (header->header_bytes < sizeof(*header) ||
		    header->packed_bytes > header->bytes ||
		    !gw_lies_within(header->header_bytes, header->bytes, left))
			return cut_short(error);
		member.payload = next + header->header_bytes;
		if (header->kind == PTX || header->kind == CUBIN)
			consider(contents, &member, capability);
		next = member.payload + header->bytes;
		left -= header->header_bytes + header->bytes;
	}
	return 0;
}

static bool expand(const struct member *member, char *to, size_t bytes)
{
	const struct member_header *header = &member->header;
	if (header->flags & ZSTD)
		return ZSTD_decompress(to, bytes, member->payload, header->packed_bytes) == bytes;
	if (header->flags & LZ4)
		return LZ4_decompress_safe(member->payload, to, (int)header->packed_bytes,
					   (int)bytes) == (int)bytes;
	memcpy(to, member->payload, bytes);
	return true;
}

static int unpack(const struct member *member, struct gw_pool *pool, struct gw_ptx_text *code,
		  struct gw_error *error)
{
	const struct member_header *header = &member->header;
	if (!member->payload)
		return 0;
	uint64_t bytes = header->flags & (LZ4 | ZSTD) ? header->unpacked_bytes : header->bytes;
	if (bytes > GW_PTX_MAX_BYTES)
		return gw_fail(error, -EFBIG,
			       "the fatbin's code for sm_%u unpacks to over the limit of %d MiB",
			       header->sm, GW_PTX_MAX_BYTES >> 20);
	char *text = gw_pool_new(pool, char, bytes + 1);
	if (!text)
		return gw_fail_memory(error);
	if (!expand(member, text, bytes))
		return gw_fail(error, -EINVAL,
			       "the fatbin is damaged: its code for sm_%u does not decompress",
			       header->sm);
	*code = header->kind == PTX ? (struct gw_ptx_text){ "the fatbin's PTX", text, strlen(text) }
				    : (struct gw_ptx_text){ NULL, text, bytes };
	return 0;
}

static int read_contents(const struct gw_ptx_text *fatbin, uint32_t capability,
			 struct contents *contents, struct gw_error *error)
{
	struct header header;
	if (fatbin->length < sizeof(header))
		return cut_short(error);
	memcpy(&header, fatbin->text, sizeof(header));
	if (header.version != 1)
		return gw_fail(error, -EINVAL, "the fatbin is of version %u, and only 1 is known",
			       header.version);
	if (!gw_lies_within(header.header_bytes, header.bytes, fatbin->length))
		return cut_short(error);
	/* A program's .nv_fatbin section has one for each source file. */
	for (size_t i = header.header_bytes + header.bytes; i < fatbin->length; i++)
		if (fatbin->text[i])
			return gw_fail(error, -EINVAL,
				       "the file goes on after its fatbin ends, at byte %zu", i);
	return survey(fatbin->text + header.header_bytes, header.bytes, capability, contents,
		      error);
}

int gw_fatbin_unpack(const struct gw_ptx_text *fatbin, uint32_t capability, struct gw_image *image,
		     struct gw_error *error)
{
	struct contents contents = { 0 };
	int result = read_contents(fatbin, capability, &contents, error);
	if (result)
		return result;
	if (!contents.targets.text[0])
		return gw_fail(
			error, -EINVAL,
			"the fatbin has neither machine code nor PTX: build it without -dlto");
	if (!contents.cubin.payload && !contents.ptx.payload)
		return gw_fail(error, -EINVAL, "the GPU is sm_%u, and the fatbin has only %s",
			       capability, contents.targets.text);
	/* CUDA does not promise that a desktop's machine code runs on a Tegra. */
	if (capability == ORIN && contents.cubin.header.sm != ORIN && contents.ptx.payload)
		contents.cubin.payload = NULL;
	result = unpack(&contents.cubin, &image->pool, &image->cubin, error);
	return result ? result : unpack(&contents.ptx, &image->pool, &image->ptx, error);
}
