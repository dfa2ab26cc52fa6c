/*
 * parser.h: what the parts of the parser share.
 *
 * A fault leaves by longjmp to gw_ptx_link(). That is safe because all memory is in pools,
 * and it lets the grammar read as a grammar.
 */
#ifndef GW_PTX_PARSER_H
#define GW_PTX_PARSER_H

#include <setjmp.h>
#include <stdnoreturn.h>

#include "kernels/ptx/ptx.h"

#define GW_PTX_MAX_NESTING 64

enum token_kind {
	TOKEN_END,
	TOKEN_NAME,   /* ld, %r1, $L__BB0_1 */
	TOKEN_DOTTED, /* .reg, .f32, .shared::cta */
	TOKEN_NUMBER,
	TOKEN_STRING, /* with its quotes */
	TOKEN_MARK,   /* one character of punctuation */
};

struct token {
	enum token_kind kind;
	const char *text;
	uint32_t length, line;
};

/* printf("%.*s", QUOTE(token)) */
#define QUOTE(token) (int)GW_MIN((token).length, 80), (token).text

struct scope {
	struct scope *parent;
	uint32_t id, depth; /* depth 0 is the module, 1 a function */
};

enum binding_kind {
	BOUND_REGISTER,
	BOUND_RANGE, /* %r<12>, whose members are bound when first used */
	BOUND_VARIABLE,
	BOUND_FUNCTION,
	BOUND_LABEL,
	BOUND_KEY, /* of gw_parser_intern() */
};

struct binding {
	struct binding *next;
	const struct scope *scope;
	struct token name;
	enum binding_kind kind;
	uint32_t index; /* of a label or a used register; the size of a range */
	enum gw_ptx_type type;
	uint32_t vector;
	struct gw_ptx_variable *variable;
	struct gw_ptx_function *function;
	const char *text;
};

/* A position in a .loc. */
struct place {
	uint32_t file, line, column;
};

/* A name that was not bound when it was used, and so has to be a label further on. */
struct forward {
	const struct scope *scope;
	struct token name;
};

struct parser {
	const char *next, *end;
	uint32_t line;
	struct token token, previous;

	struct gw_ptx_module *module;
	struct gw_ptx_function *function; /* being parsed */

	struct gw_pool scratch;
	struct scope *scope;
	uint32_t scope_count, nesting;
	uint64_t last_suffix; /* the highest $12 in the text, which flattened names count on from */
	struct binding **buckets;
	size_t bucket_count, binding_count;
	struct forward *forwards;
	uint32_t forward_count;

	size_t file_count;
	struct scope *debug_scope; /* this file's .file numbers and .loc places */
	struct loc *locs;
	uint32_t loc_count, function_locs; /* where this function's start */

	struct gw_error *error;
	int result;
	jmp_buf escape;
};

/* lexer.c */
void gw_parser_describe_line(const struct parser *p, uint32_t line, char *text, size_t bytes);
noreturn void gw_parser_fail(struct parser *p, uint32_t line, const char *format, ...)
	GW_PRINTF(3, 4);
noreturn void gw_parser_unexpected(struct parser *p, const char *expected);
void *gw_parser_need(struct parser *p, void *memory);
struct token gw_parser_advance(struct parser *p); /* returns the token that it leaves */
bool gw_parser_at(const struct parser *p, const char *text);
bool gw_parser_accept(struct parser *p, const char *text);
void gw_parser_expect(struct parser *p, const char *text);
struct token gw_parser_take(struct parser *p, enum token_kind kind, const char *expected);
const char *gw_parser_keep(struct parser *p, struct token token);
const char *gw_parser_keep_since(struct parser *p, struct token first);

/* Appends a zeroed element to an array in a pool, and yields its address. */
#define GW_PARSER_APPEND_IN(p, pool, array, count)                                        \
	((array) = gw_parser_need(p, gw_pool_grow(pool, array, count, sizeof(*(array)))), \
	 &(array)[(count)++])
#define GW_PARSER_APPEND(p, array, count) GW_PARSER_APPEND_IN(p, &(p)->module->pool, array, count)

/* names.c */
uint64_t gw_parser_last_suffix(const char *text, const char *end);
struct scope *gw_parser_new_scope(struct parser *p, struct scope *parent);
void gw_parser_enter_scope(struct parser *p);
void gw_parser_leave_scope(struct parser *p);
struct binding *gw_parser_bind(struct parser *p, struct token name, enum binding_kind kind);
struct binding *gw_parser_find(struct parser *p, const struct scope *scope, struct token name);
/* The binding of any bytes in a scope of their own, made if there is none. */
struct binding *gw_parser_intern(struct parser *p, const struct scope *scope, const void *key,
				 size_t bytes);
const char *gw_parser_fresh_name(struct parser *p, const char *name);
const char *gw_parser_flat_name(struct parser *p, const struct binding *binding);
uint32_t gw_parser_use_register(struct parser *p, struct binding *binding);

/* parse_operand.c */
uint32_t gw_parser_count(struct parser *p);
struct gw_ptx_operand gw_parser_operand(struct parser *p);
struct gw_ptx_operand gw_parser_call_operand(struct parser *p);
void gw_parser_resolve_labels(struct parser *p, struct gw_ptx_operand *operand);

/* parse_variable.c */
bool gw_parser_at_declaration(const struct parser *p);
void gw_parser_declarations(struct parser *p, const char *linkage);
void gw_parser_parameters(struct parser *p, struct gw_ptx_variables *list);

/* parse_body.c */
void gw_parser_body(struct parser *p);

/* parse_debug.c; each directive's function starts after its keyword */
void gw_parser_start_lines(struct parser *p, const char *name);
void gw_parser_file(struct parser *p);
void gw_parser_loc(struct parser *p);
void gw_parser_end_locs(struct parser *p);
void gw_parser_section(struct parser *p);
void gw_parser_finish_lines(struct parser *p);

/* link.c */
void gw_parser_link(struct parser *p);

#endif
