/*
 * ptx.h: a parsed PTX module.
 *
 * Names are resolved and nested scopes flattened: an operand holds an index or a pointer, and
 * whatever an inner scope declares is renamed to be unique in its function. Of the debug
 * information only the map of lines is kept. Everything else lives in the module's pool.
 */
#ifndef GW_PTX_PTX_H
#define GW_PTX_PTX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/ptx/lines.h"
#include "kernels/ptx/opcodes.h"
#include "policy/base/error.h"
#include "policy/base/pool.h"

#define GW_PTX_MAX_BYTES (64 << 20)
#define GW_PTX_NONE UINT32_MAX

enum gw_ptx_operand_kind {
	GW_PTX_REGISTER, /* index, into the function's registers */
	GW_PTX_SPECIAL,	 /* name: "%tid.x" */
	GW_PTX_INTEGER,	 /* bits */
	GW_PTX_FLOAT,	 /* bits, of an f32: 0f3F800000 */
	GW_PTX_DOUBLE, /* bits, of an f64: 0d3FF0000000000000 or 1.0, even in an f32 instruction */
	GW_PTX_VARIABLE, /* variable: its address in its own state space, plus offset */
	GW_PTX_FUNCTION, /* function */
	GW_PTX_LABEL,	 /* index, into the function's labels */
	GW_PTX_SINK,	 /* _ */
	GW_PTX_ADDRESS,	 /* [items[0] + offset]; textures and surfaces have more items */
	GW_PTX_VECTOR,	 /* {items} */
	GW_PTX_LIST,	 /* (items), in a call */
	GW_PTX_PAIR,	 /* items[0]|items[1] */
};

/* Operands are most of a module's memory, hence the bit-fields. */
struct gw_ptx_operand {
	enum gw_ptx_operand_kind kind : 8;
	bool negated : 1; /* !%p, or vmad's -%r */
	bool generic : 1; /* generic(variable), in an initialiser */
	uint8_t masked;	  /* 2 for 0xFF00(address), in an initialiser: only that byte of it; or 0 */
	uint32_t count;
	union {
		uint32_t index;
		uint64_t bits;
		const char *name;
		struct gw_ptx_variable *variable;
		struct gw_ptx_function *function;
		struct gw_ptx_operand *items;
	};
	int64_t offset;
	const char *selector; /* ".b0" or ".x" after a register, ".unified" after an address */
};

struct gw_ptx_instruction {
	enum gw_ptx_op op;
	const char *spelling;	   /* "ld.global.nc.v4.f32" */
	enum gw_ptx_type types[2]; /* the first two in the spelling; GW_PTX_UNTYPED for none */
	enum gw_ptx_space space;   /* the first in the spelling */
	uint32_t guard;		   /* the register of @%p, or GW_PTX_NONE */
	bool guard_negated;
	struct gw_ptx_operand *operands; /* GW_OP_LABEL has its label as the only one */
	uint32_t operand_count;
	uint32_t line;
};

/* Only registers that are used, or are parameters, are listed. */
struct gw_ptx_register {
	const char *name;
	enum gw_ptx_type type;
	uint32_t vector; /* 1, 2 or 4 */
};

struct gw_ptx_label {
	const char *name;
	uint32_t position;	       /* of its GW_OP_LABEL instruction */
	struct gw_ptx_operand targets; /* for .branchtargets, a list of labels */
	const char *directive;	       /* the text of a .callprototype; or ".calltargets" */
	struct gw_ptx_operand callees; /* for .calltargets, a list of functions */
};

struct gw_ptx_variable {
	const char *name;
	const char *linkage;	/* ".visible", ".extern", ".weak", ".common" or NULL */
	const char *attributes; /* ".ptr .global .align 16", ".attribute(.managed)" or NULL */
	enum gw_ptx_space space;
	enum gw_ptx_type type;
	uint32_t vector; /* 1, 2 or 4 */
	uint32_t align;	 /* as declared, or else natural */
	bool is_array;	 /* of any rank, flattened */
	uint64_t bytes;	 /* 0 for an array of unknown size, such as dynamic shared memory */
	struct gw_ptx_operand *values; /* the initialiser, one for each scalar; the rest is zero */
	uint32_t value_count;
	bool named_early;	       /* by its own or an earlier variable's initialiser */
	const char *fields;	       /* a texture's or a sampler's initialiser, or NULL */
	uint32_t reg;		       /* for a .reg parameter of a .func, its register */
	struct gw_ptx_function *owner; /* NULL at module scope */
	uint32_t id;		       /* unique in the module, and rising in each list */
	uint32_t line;
};

struct gw_ptx_variables {
	struct gw_ptx_variable **items;
	uint32_t count;
};

/* .maxntid 256, 1, 1 and its like */
struct gw_ptx_tuning {
	const char *name;
	uint32_t values[3], count;
};

/* Whole directives, without their semicolons. */
struct gw_ptx_pragmas {
	const char **items;
	uint32_t count;
};

struct gw_ptx_function {
	const char *name;
	const char *linkage;
	const char *attributes; /* ".attribute(.unified(1, 2))" or NULL */
	bool is_entry, is_defined;
	bool address_taken; /* it is named other than as what a direct call calls */
	struct gw_ptx_pragmas pragmas;
	struct gw_ptx_variables returns, params;
	struct gw_ptx_variables variables; /* declared in the body, the .params of calls too */
	struct gw_ptx_tuning *tunings;
	struct gw_ptx_register *registers;
	struct gw_ptx_label *labels;
	struct gw_ptx_instruction *body;
	uint32_t tuning_count, register_count, label_count, length;
	uint32_t id; /* its index in the module */
	uint32_t line;
};

struct gw_ptx_module {
	struct gw_pool pool;
	struct gw_ptx_lines lines; /* for every `line` in the module */
	uint32_t version;	   /* 74 for .version 7.4 */
	uint32_t sm;		   /* 90 for .target sm_90a */
	const char *target;	   /* "sm_90a" */
	const char *texmode;	   /* "texmode_independent" or NULL */
	struct gw_ptx_pragmas pragmas;
	struct gw_ptx_variables variables; /* with the .global and .const that functions declare */
	struct gw_ptx_function **functions;
	uint32_t function_count;
	uint32_t variable_ids; /* one more than the highest */
};

struct gw_ptx_text {
	const char *name; /* for messages; may be NULL */
	const char *text;
	size_t length;
};

/*
 * Parses one or more files as one module. An .extern resolves to any file's definition, or else
 * stays; .weak and .common duplicates merge; a file's own name that another file has too gets
 * a suffix such as $12; an .alias gives way to its target. The highest .version and .target win.
 *
 * Returns 0, or -EINVAL with "a.ptx: line 12: ...", -EFBIG or -ENOMEM. Checks syntax, names and
 * operand counts; types and modifiers are the device's to check. Sets *module only on success.
 */
int gw_ptx_link(const struct gw_ptx_text *files, size_t count, struct gw_ptx_module **module,
		struct gw_error *error);

/* The same, for one text with no name. */
int gw_ptx_parse(const char *text, size_t length, struct gw_ptx_module **module,
		 struct gw_error *error);

/* The length of the byte-order mark that the text starts with, which a driver refuses; or 0. */
size_t gw_ptx_mark_bytes(const char *text, size_t length);

/* Accepts NULL. */
void gw_ptx_free(struct gw_ptx_module *module);

/* Whether no file defines it, as with dynamic shared memory. */
bool gw_ptx_is_extern(const struct gw_ptx_variable *variable);

/* Whether the spelling has this modifier, given without its dot: gw_ptx_has(load, "volatile"). */
bool gw_ptx_has(const struct gw_ptx_instruction *instruction, const char *modifier);

/* The function's directive of this name, such as ".maxntid", or NULL. */
const struct gw_ptx_tuning *gw_ptx_tuning(const struct gw_ptx_function *function, const char *name);

/* Whether operands[0] is written, as opposed to read. */
bool gw_ptx_has_result(const struct gw_ptx_instruction *instruction);

/* Calls `visit` for each operand that has no items, however deeply nested. Not for the guard. */
typedef void gw_ptx_visitor(const struct gw_ptx_operand *operand, bool written, void *data);
void gw_ptx_visit(const struct gw_ptx_instruction *instruction, gw_ptx_visitor *visit, void *data);

/* The operand that says what a call calls: a function, or a register for an indirect call. */
const struct gw_ptx_operand *gw_ptx_callee(const struct gw_ptx_instruction *call);

#endif
