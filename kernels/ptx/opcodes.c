#include "kernels/ptx/opcodes.h"

#include <stdlib.h>
#include <string.h>

#include "policy/base/util.h"

#define DESCRIBE(name, mnemonic, min, max, flags) [GW_OP_##name] = { mnemonic, min, max, flags },

static const struct gw_ptx_op_info ops[GW_OP_COUNT] = {
	[GW_OP_UNKNOWN] = { "", 0, UINT8_MAX, GW_OPF_STORE | GW_OPF_STATE },
	[GW_OP_LABEL] = { "", 1, 1, 0 },
	[GW_OP_PRAGMA] = { "", 0, 0, 0 },
	GW_PTX_OPS(DESCRIBE)
};

static const struct gw_ptx_type_info types[GW_PTX_TYPES] = {
	[GW_PTX_UNTYPED] = { "", 0, 'o' },	  [GW_PTX_PRED] = { "pred", 1, 'p' },
	[GW_PTX_B8] = { "b8", 1, 'b' },		  [GW_PTX_B16] = { "b16", 2, 'b' },
	[GW_PTX_B32] = { "b32", 4, 'b' },	  [GW_PTX_B64] = { "b64", 8, 'b' },
	[GW_PTX_B128] = { "b128", 16, 'b' },	  [GW_PTX_U8] = { "u8", 1, 'u' },
	[GW_PTX_U16] = { "u16", 2, 'u' },	  [GW_PTX_U32] = { "u32", 4, 'u' },
	[GW_PTX_U64] = { "u64", 8, 'u' },	  [GW_PTX_S8] = { "s8", 1, 's' },
	[GW_PTX_S16] = { "s16", 2, 's' },	  [GW_PTX_S32] = { "s32", 4, 's' },
	[GW_PTX_S64] = { "s64", 8, 's' },	  [GW_PTX_F16] = { "f16", 2, 'f' },
	[GW_PTX_F16X2] = { "f16x2", 4, 'f' },	  [GW_PTX_BF16] = { "bf16", 2, 'f' },
	[GW_PTX_BF16X2] = { "bf16x2", 4, 'f' },	  [GW_PTX_TF32] = { "tf32", 4, 'f' },
	[GW_PTX_F32] = { "f32", 4, 'f' },	  [GW_PTX_F64] = { "f64", 8, 'f' },
	[GW_PTX_TEXREF] = { "texref", 8, 'o' },	  [GW_PTX_SAMPLERREF] = { "samplerref", 8, 'o' },
	[GW_PTX_SURFREF] = { "surfref", 8, 'o' },
};

static const char *const spaces[GW_PTX_SPACES] = {
	[GW_PTX_GENERIC] = "",	    [GW_PTX_REG] = "reg",     [GW_PTX_GLOBAL] = "global",
	[GW_PTX_SHARED] = "shared", [GW_PTX_LOCAL] = "local", [GW_PTX_CONST] = "const",
	[GW_PTX_PARAM] = "param",
};

/* Without the digits of %envreg3, %clock64 and %pm0_64. */
static const char *const specials[] = {
	"%tid",
	"%ntid",
	"%ctaid",
	"%nctaid",
	"%laneid",
	"%warpid",
	"%nwarpid",
	"%smid",
	"%nsmid",
	"%gridid",
	"%clock",
	"%clock_hi",
	"%globaltimer",
	"%globaltimer_lo",
	"%globaltimer_hi",
	"%lanemask_eq",
	"%lanemask_le",
	"%lanemask_lt",
	"%lanemask_ge",
	"%lanemask_gt",
	"%envreg",
	"%pm",
	"%total_smem_size",
	"%dynamic_smem_size",
	"%aggr_smem_size",
	"%clusterid",
	"%nclusterid",
	"%cluster_ctaid",
	"%cluster_nctaid",
	"%cluster_ctarank",
	"%cluster_nctarank",
	"%is_explicit_cluster",
	"%current_graph_exec",
	"%reserved_smem_offset_begin",
	"%reserved_smem_offset_end",
	"%reserved_smem_offset_cap",
	"%reserved_smem_offset_",
};

struct word {
	const char *text;
	size_t length;
};

static int compare(struct word word, const char *name)
{
	int order = strncmp(word.text, name, word.length);
	return order ? order : -(name[word.length] != '\0');
}

static int compare_op(const void *word, const void *op)
{
	return compare(*(const struct word *)word, ((const struct gw_ptx_op_info *)op)->mnemonic);
}

const struct gw_ptx_op_info *gw_ptx_op_info(enum gw_ptx_op op)
{
	return &ops[op];
}

const struct gw_ptx_type_info *gw_ptx_type_info(enum gw_ptx_type type)
{
	return &types[type];
}

const char *gw_ptx_space_name(enum gw_ptx_space space)
{
	return spaces[space];
}

enum gw_ptx_op gw_ptx_find_op(const char *word, size_t length)
{
	const struct gw_ptx_op_info *found =
		bsearch(&(struct word){ word, length }, &ops[GW_OP_PRAGMA + 1],
			GW_OP_COUNT - GW_OP_PRAGMA - 1, sizeof(*ops), compare_op);
	return found ? (enum gw_ptx_op)(found - ops) : GW_OP_UNKNOWN;
}

enum gw_ptx_type gw_ptx_find_type(const char *word, size_t length)
{
	for (enum gw_ptx_type type = GW_PTX_PRED; type < GW_PTX_TYPES; type++)
		if (*word == *types[type].name &&
		    compare((struct word){ word, length }, types[type].name) == 0)
			return type;
	return GW_PTX_UNTYPED;
}

enum gw_ptx_space gw_ptx_find_space(const char *word, size_t length)
{
	const char *qualifier = memchr(word, ':', length); /* shared::cta */
	if (qualifier)
		length = (size_t)(qualifier - word);
	for (enum gw_ptx_space space = GW_PTX_REG; space < GW_PTX_SPACES; space++)
		if (compare((struct word){ word, length }, spaces[space]) == 0)
			return space;
	return GW_PTX_GENERIC;
}

bool gw_ptx_is_special(const char *name, size_t length)
{
	if (length == 7 && strncmp(name, "%pm", 3) == 0 && strncmp(name + 4, "_64", 3) == 0)
		length = 4;
	while (length && name[length - 1] >= '0' && name[length - 1] <= '9')
		length--;
	/* Most names are %r1 and its like, which are shorter than any of these. */
	for (size_t i = 0; length > 2 && i < GW_COUNT(specials); i++)
		if (name[1] == specials[i][1] &&
		    compare((struct word){ name, length }, specials[i]) == 0)
			return true;
	return false;
}
