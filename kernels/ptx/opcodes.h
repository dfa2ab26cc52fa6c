/* opcodes.h: the vocabulary of PTX: operations, types and state spaces. */
#ifndef GW_PTX_OPCODES_H
#define GW_PTX_OPCODES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	GW_OPF_RESULT = 1 << 0, /* writes its first operand */
	GW_OPF_STORE = 1 << 1,	/* writes memory */
	GW_OPF_WARP = 1 << 2,	/* involves other lanes of the warp */
	GW_OPF_JUMP = 1 << 3,	/* ends a basic block */
	GW_OPF_STATE = 1 << 4,	/* has state, or effects, that the analyses do not follow */
};

/* Name, mnemonic, fewest and most operands, flags. Sorted by mnemonic, for bsearch. */
#define GW_PTX_OPS(X)                                                                        \
	X(ABS, "abs", 2, 2, GW_OPF_RESULT)                                                   \
	X(ACTIVEMASK, "activemask", 1, 1, GW_OPF_RESULT | GW_OPF_WARP)                       \
	X(ADD, "add", 3, 3, GW_OPF_RESULT)                                                   \
	X(ADDC, "addc", 3, 3, GW_OPF_RESULT)                                                 \
	X(ALLOCA, "alloca", 2, 3, GW_OPF_RESULT | GW_OPF_STATE)                              \
	X(AND, "and", 3, 3, GW_OPF_RESULT)                                                   \
	X(APPLYPRIORITY, "applypriority", 2, 2, 0)                                           \
	X(ATOM, "atom", 3, 5, GW_OPF_RESULT | GW_OPF_STORE)                                  \
	X(BAR, "bar", 1, 4, 0)                                                               \
	X(BARRIER, "barrier", 0, 4, 0)                                                       \
	X(BFE, "bfe", 4, 4, GW_OPF_RESULT)                                                   \
	X(BFI, "bfi", 5, 5, GW_OPF_RESULT)                                                   \
	X(BFIND, "bfind", 2, 2, GW_OPF_RESULT)                                               \
	X(BMSK, "bmsk", 3, 3, GW_OPF_RESULT)                                                 \
	X(BRA, "bra", 1, 1, GW_OPF_JUMP)                                                     \
	X(BREV, "brev", 2, 2, GW_OPF_RESULT)                                                 \
	X(BRKPT, "brkpt", 0, 0, GW_OPF_STATE)                                                \
	X(BRX, "brx", 2, 2, GW_OPF_JUMP)                                                     \
	X(CALL, "call", 1, 4, 0)                                                             \
	X(CLUSTERLAUNCHCONTROL, "clusterlaunchcontrol", 0, 255, GW_OPF_STORE | GW_OPF_STATE) \
	X(CLZ, "clz", 2, 2, GW_OPF_RESULT)                                                   \
	X(CNOT, "cnot", 2, 2, GW_OPF_RESULT)                                                 \
	X(COPYSIGN, "copysign", 3, 3, GW_OPF_RESULT)                                         \
	X(COS, "cos", 2, 2, GW_OPF_RESULT)                                                   \
	X(CP, "cp", 0, 255, GW_OPF_STORE | GW_OPF_STATE)                                     \
	X(CREATEPOLICY, "createpolicy", 1, 5, GW_OPF_RESULT)                                 \
	X(CVT, "cvt", 2, 4, GW_OPF_RESULT)                                                   \
	X(CVTA, "cvta", 2, 2, GW_OPF_RESULT)                                                 \
	X(DISCARD, "discard", 2, 2, GW_OPF_STORE)                                            \
	X(DIV, "div", 3, 3, GW_OPF_RESULT)                                                   \
	X(DP2A, "dp2a", 4, 4, GW_OPF_RESULT)                                                 \
	X(DP4A, "dp4a", 4, 4, GW_OPF_RESULT)                                                 \
	X(ELECT, "elect", 2, 2, GW_OPF_RESULT | GW_OPF_WARP)                                 \
	X(EX2, "ex2", 2, 2, GW_OPF_RESULT)                                                   \
	X(EXIT, "exit", 0, 0, GW_OPF_JUMP)                                                   \
	X(FENCE, "fence", 0, 2, 0)                                                           \
	X(FMA, "fma", 4, 4, GW_OPF_RESULT)                                                   \
	X(FNS, "fns", 4, 4, GW_OPF_RESULT)                                                   \
	X(GETCTARANK, "getctarank", 2, 2, GW_OPF_RESULT | GW_OPF_STATE)                      \
	X(GRIDDEPCONTROL, "griddepcontrol", 0, 0, GW_OPF_STATE)                              \
	X(ISSPACEP, "isspacep", 2, 2, GW_OPF_RESULT)                                         \
	X(ISTYPEP, "istypep", 2, 2, GW_OPF_RESULT)                                           \
	X(LD, "ld", 2, 3, GW_OPF_RESULT)                                                     \
	X(LDMATRIX, "ldmatrix", 2, 2, GW_OPF_RESULT | GW_OPF_WARP)                           \
	X(LDU, "ldu", 2, 2, GW_OPF_RESULT)                                                   \
	X(LG2, "lg2", 2, 2, GW_OPF_RESULT)                                                   \
	X(LOP3, "lop3", 5, 6, GW_OPF_RESULT)                                                 \
	X(MAD, "mad", 4, 4, GW_OPF_RESULT)                                                   \
	X(MAD24, "mad24", 4, 4, GW_OPF_RESULT)                                               \
	X(MADC, "madc", 4, 4, GW_OPF_RESULT)                                                 \
	X(MAPA, "mapa", 3, 3, GW_OPF_RESULT | GW_OPF_STATE)                                  \
	X(MATCH, "match", 3, 3, GW_OPF_RESULT | GW_OPF_WARP)                                 \
	X(MAX, "max", 3, 4, GW_OPF_RESULT)                                                   \
	X(MBARRIER, "mbarrier", 1, 255, GW_OPF_STORE | GW_OPF_STATE)                         \
	X(MEMBAR, "membar", 0, 0, 0)                                                         \
	X(MIN, "min", 3, 4, GW_OPF_RESULT)                                                   \
	X(MMA, "mma", 4, 10, GW_OPF_RESULT | GW_OPF_WARP)                                    \
	X(MOV, "mov", 2, 2, GW_OPF_RESULT)                                                   \
	X(MOVMATRIX, "movmatrix", 2, 2, GW_OPF_RESULT | GW_OPF_WARP)                         \
	X(MUL, "mul", 3, 3, GW_OPF_RESULT)                                                   \
	X(MUL24, "mul24", 3, 3, GW_OPF_RESULT)                                               \
	X(MULTIMEM, "multimem", 0, 255, GW_OPF_STORE | GW_OPF_STATE)                         \
	X(NANOSLEEP, "nanosleep", 1, 1, 0)                                                   \
	X(NEG, "neg", 2, 2, GW_OPF_RESULT)                                                   \
	X(NOT, "not", 2, 2, GW_OPF_RESULT)                                                   \
	X(OR, "or", 3, 3, GW_OPF_RESULT)                                                     \
	X(PMEVENT, "pmevent", 1, 1, 0)                                                       \
	X(POPC, "popc", 2, 2, GW_OPF_RESULT)                                                 \
	X(PREFETCH, "prefetch", 1, 1, 0)                                                     \
	X(PREFETCHU, "prefetchu", 1, 1, 0)                                                   \
	X(PRMT, "prmt", 4, 4, GW_OPF_RESULT)                                                 \
	X(RCP, "rcp", 2, 2, GW_OPF_RESULT)                                                   \
	X(RED, "red", 2, 3, GW_OPF_STORE)                                                    \
	X(REDUX, "redux", 3, 3, GW_OPF_RESULT | GW_OPF_WARP)                                 \
	X(REM, "rem", 3, 3, GW_OPF_RESULT)                                                   \
	X(RET, "ret", 0, 0, GW_OPF_JUMP)                                                     \
	X(RSQRT, "rsqrt", 2, 2, GW_OPF_RESULT)                                               \
	X(SAD, "sad", 4, 4, GW_OPF_RESULT)                                                   \
	X(SELP, "selp", 4, 4, GW_OPF_RESULT)                                                 \
	X(SET, "set", 3, 4, GW_OPF_RESULT)                                                   \
	X(SETMAXNREG, "setmaxnreg", 1, 1, GW_OPF_WARP | GW_OPF_STATE)                        \
	X(SETP, "setp", 3, 4, GW_OPF_RESULT)                                                 \
	X(SHF, "shf", 4, 4, GW_OPF_RESULT)                                                   \
	X(SHFL, "shfl", 4, 5, GW_OPF_RESULT | GW_OPF_WARP)                                   \
	X(SHL, "shl", 3, 3, GW_OPF_RESULT)                                                   \
	X(SHR, "shr", 3, 3, GW_OPF_RESULT)                                                   \
	X(SIN, "sin", 2, 2, GW_OPF_RESULT)                                                   \
	X(SLCT, "slct", 4, 4, GW_OPF_RESULT)                                                 \
	X(SQRT, "sqrt", 2, 2, GW_OPF_RESULT)                                                 \
	X(ST, "st", 2, 3, GW_OPF_STORE)                                                      \
	X(STACKRESTORE, "stackrestore", 1, 1, GW_OPF_STATE)                                  \
	X(STACKSAVE, "stacksave", 1, 1, GW_OPF_RESULT | GW_OPF_STATE)                        \
	X(STMATRIX, "stmatrix", 2, 2, GW_OPF_STORE | GW_OPF_WARP)                            \
	X(SUB, "sub", 3, 3, GW_OPF_RESULT)                                                   \
	X(SUBC, "subc", 3, 3, GW_OPF_RESULT)                                                 \
	X(SULD, "suld", 2, 2, GW_OPF_RESULT)                                                 \
	X(SUQ, "suq", 2, 2, GW_OPF_RESULT)                                                   \
	X(SURED, "sured", 2, 2, GW_OPF_STORE)                                                \
	X(SUST, "sust", 2, 2, GW_OPF_STORE)                                                  \
	X(SZEXT, "szext", 3, 3, GW_OPF_RESULT)                                               \
	X(TANH, "tanh", 2, 2, GW_OPF_RESULT)                                                 \
	X(TCGEN05, "tcgen05", 0, 255, GW_OPF_STORE | GW_OPF_STATE)                           \
	X(TENSORMAP, "tensormap", 0, 255, GW_OPF_STORE | GW_OPF_STATE)                       \
	X(TESTP, "testp", 2, 2, GW_OPF_RESULT)                                               \
	X(TEX, "tex", 2, 6, GW_OPF_RESULT)                                                   \
	X(TLD4, "tld4", 2, 4, GW_OPF_RESULT)                                                 \
	X(TRAP, "trap", 0, 0, GW_OPF_JUMP)                                                   \
	X(TXQ, "txq", 2, 3, GW_OPF_RESULT)                                                   \
	X(VABSDIFF, "vabsdiff", 3, 4, GW_OPF_RESULT)                                         \
	X(VABSDIFF2, "vabsdiff2", 4, 4, GW_OPF_RESULT)                                       \
	X(VABSDIFF4, "vabsdiff4", 4, 4, GW_OPF_RESULT)                                       \
	X(VADD, "vadd", 3, 4, GW_OPF_RESULT)                                                 \
	X(VADD2, "vadd2", 4, 4, GW_OPF_RESULT)                                               \
	X(VADD4, "vadd4", 4, 4, GW_OPF_RESULT)                                               \
	X(VAVRG2, "vavrg2", 4, 4, GW_OPF_RESULT)                                             \
	X(VAVRG4, "vavrg4", 4, 4, GW_OPF_RESULT)                                             \
	X(VMAD, "vmad", 4, 4, GW_OPF_RESULT)                                                 \
	X(VMAX, "vmax", 3, 4, GW_OPF_RESULT)                                                 \
	X(VMAX2, "vmax2", 4, 4, GW_OPF_RESULT)                                               \
	X(VMAX4, "vmax4", 4, 4, GW_OPF_RESULT)                                               \
	X(VMIN, "vmin", 3, 4, GW_OPF_RESULT)                                                 \
	X(VMIN2, "vmin2", 4, 4, GW_OPF_RESULT)                                               \
	X(VMIN4, "vmin4", 4, 4, GW_OPF_RESULT)                                               \
	X(VOTE, "vote", 2, 3, GW_OPF_RESULT | GW_OPF_WARP)                                   \
	X(VSET, "vset", 3, 4, GW_OPF_RESULT)                                                 \
	X(VSET2, "vset2", 4, 4, GW_OPF_RESULT)                                               \
	X(VSET4, "vset4", 4, 4, GW_OPF_RESULT)                                               \
	X(VSHL, "vshl", 3, 4, GW_OPF_RESULT)                                                 \
	X(VSHR, "vshr", 3, 4, GW_OPF_RESULT)                                                 \
	X(VSUB, "vsub", 3, 4, GW_OPF_RESULT)                                                 \
	X(VSUB2, "vsub2", 4, 4, GW_OPF_RESULT)                                               \
	X(VSUB4, "vsub4", 4, 4, GW_OPF_RESULT)                                               \
	X(WGMMA, "wgmma", 0, 255, GW_OPF_WARP | GW_OPF_STATE)                                \
	X(WMMA, "wmma", 2, 4, GW_OPF_RESULT | GW_OPF_WARP)                                   \
	X(XOR, "xor", 3, 3, GW_OPF_RESULT)

#define GW_PTX_ENUMERATE(name, ...) GW_OP_##name,
enum gw_ptx_op {
	GW_OP_UNKNOWN, /* or a form of a known one that the analyses would misread */
	GW_OP_LABEL,
	GW_OP_PRAGMA, /* the spelling is the whole directive */
	GW_PTX_OPS(GW_PTX_ENUMERATE) GW_OP_COUNT
};

struct gw_ptx_op_info {
	const char *mnemonic;
	uint8_t min_operands, max_operands, flags;
};

enum gw_ptx_type {
	GW_PTX_UNTYPED,
	GW_PTX_PRED,
	GW_PTX_B8,
	GW_PTX_B16,
	GW_PTX_B32,
	GW_PTX_B64,
	GW_PTX_B128,
	GW_PTX_U8,
	GW_PTX_U16,
	GW_PTX_U32,
	GW_PTX_U64,
	GW_PTX_S8,
	GW_PTX_S16,
	GW_PTX_S32,
	GW_PTX_S64,
	GW_PTX_F16,
	GW_PTX_F16X2,
	GW_PTX_BF16,
	GW_PTX_BF16X2,
	GW_PTX_TF32,
	GW_PTX_F32,
	GW_PTX_F64,
	GW_PTX_TEXREF,
	GW_PTX_SAMPLERREF,
	GW_PTX_SURFREF,
	GW_PTX_TYPES
};

struct gw_ptx_type_info {
	const char *name; /* without its dot */
	uint8_t bytes;
	char family; /* 'p'redicate, 'b'its, 'u'nsigned, 's'igned, 'f'loating or 'o'paque */
};

enum gw_ptx_space {
	GW_PTX_GENERIC,
	GW_PTX_REG,
	GW_PTX_GLOBAL,
	GW_PTX_SHARED,
	GW_PTX_LOCAL,
	GW_PTX_CONST,
	GW_PTX_PARAM,
	GW_PTX_SPACES
};

const struct gw_ptx_op_info *gw_ptx_op_info(enum gw_ptx_op op);
const struct gw_ptx_type_info *gw_ptx_type_info(enum gw_ptx_type type);
const char *gw_ptx_space_name(enum gw_ptx_space space);

/* Each takes a word without its dot, and returns the enum's first value if there is no match. */
enum gw_ptx_op gw_ptx_find_op(const char *word, size_t length);
enum gw_ptx_type gw_ptx_find_type(const char *word, size_t length);
enum gw_ptx_space gw_ptx_find_space(const char *word, size_t length);

/* Whether the name is a special register's, such as "%tid". */
bool gw_ptx_is_special(const char *name, size_t length);

#endif
