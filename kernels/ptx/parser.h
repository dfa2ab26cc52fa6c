/*
 * parser.h: what the parts of the parser share.
 *
 * A fault leaves by longjmp to gw_ptx_link(). That is safe because all memory is in pools, and it
 * lets the grammar read as a grammar.
 */
#ifndef GW_PTX_PARSER_H
#define GW_PTX_PARSER_H

#include <setjmp.h>
#include <stdnoreturn.h>
#include <string.h>

#include "kernels/ptx/ptx.h"

#define GW_PTX_MAX_NESTING 64

enum token_kind {
	TOKEN_END,
	TOKEN_NAME,   /* ld, %r1, $L__BB0_1 */
	TOKEN_DOTTED, /* .reg, .f32, .shared::cta */
	TOKEN_NUMBER,
	TOKEN_STRING, /* with its quotes */
	TOKEN_MARK,   /* punctuation, or an operator such as << */
};

struct token {
	const char *text;
	uint32_t length, line;
	enum token_kind kind;
};

/* printf("%.*s", QUOTE(token)) */
#define QUOTE(token) (int)GW_MIN((token).length, 80), (token).text

/* Each has a hash table of its own, so the names in use are together however long the text is. */
struct scope {
	struct scope *parent;
	struct gw_pool *pool; /* for it and its bindings */
	struct binding **buckets;
	uint32_t bucket_count, count;
	uint32_t id, depth; /* depth 0 is a file, 1 a function */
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
	struct scope *scope;
	const char *name;
	uint32_t length, line, hash;
	enum binding_kind kind;
	uint32_t index; /* of a label or a used register; the size of a range */
	union {
		struct {
			enum gw_ptx_type type;
			uint32_t vector;
		};
		struct gw_ptx_variable *variable;
		struct gw_ptx_function *function;
		const void *value; /* of a key */
	};
};

/* A name that was not bound when it was used, and so has to be a label further on. */
struct forward {
	struct scope *scope;
	struct token name;
};

struct alias {
	struct gw_ptx_function *name, *target;
	uint32_t line;
};

struct parser {
	const char *next, *end;
	uint32_t line;
	struct token token, previous;

	struct gw_ptx_module *module;
	struct gw_ptx_function *function;	      /* being parsed */
	const struct gw_ptx_instruction *instruction; /* likewise */
	size_t file_count;
	struct alias *aliases;
	uint32_t alias_count;

	struct gw_pool lasting, local; /* until the parser ends, and until the function does */
	struct scope *scope, *file_scope, *spellings;
	uint32_t scope_count, nesting;
	uint64_t last_suffix; /* the highest $12 in the text, which flattened names count on from */
	uint64_t implied;     /* names declared by ranges that had to be written out */
	struct forward *forwards;
	uint32_t forward_count;
	bool odd_operand; /* the instruction has one that the analyses would misread */

	struct scope *debug_scope; /* this file's .file numbers */
	struct scope *places;	   /* this function's .loc positions */
	struct loc *locs;
	uint32_t loc_count;

	struct gw_error *error;
	int result;
	jmp_buf escape;
};

/* fault.c */
void gw_parser_describe_line(const struct parser *p, uint32_t line, char *text, size_t bytes);
noreturn void gw_parser_fail(struct parser *p, uint32_t line, const char *format, ...)
	GW_PRINTF(3, 4);
noreturn void gw_parser_unexpected(struct parser *p, const char *expected);
noreturn void gw_parser_missing(struct parser *p, const char *text);
void *gw_parser_need(struct parser *p, void *memory);
void gw_parser_descend(struct parser *p); /* undone by p->nesting-- */

#define GW_PARSER_NEW(p, pool, type, count) \
	((type *)gw_parser_need(p, gw_pool_new(pool, type, count)))

/* Appends a zeroed element to an array in a pool, and yields its address. */
#define GW_PARSER_APPEND_IN(p, pool, array, count)                                        \
	((array) = gw_parser_need(p, gw_pool_grow(pool, array, count, sizeof(*(array)))), \
	 &(array)[(count)++])
#define GW_PARSER_APPEND(p, array, count) GW_PARSER_APPEND_IN(p, &(p)->module->pool, array, count)

/* lexer.c */
void gw_parser_advance(struct parser *p);
struct token gw_parser_peek(struct parser *p); /* the token after this one */
struct token gw_parser_take(struct parser *p, enum token_kind kind, const char *expected);
/* Takes the modifiers that follow the previous token with no space, as part of that token. */
void gw_parser_take_modifiers(struct parser *p);
char *gw_parser_keep(struct parser *p, struct token token);
/* The tokens from `first` to the previous one, with one space for each gap between them. */
const char *gw_parser_keep_since(struct parser *p, struct token first);

/* These are inline so that the compiler sees the text, and compares a byte or a word. */
static inline bool gw_token_is(struct token token, const char *text)
{
	return token.length == strlen(text) && memcmp(token.text, text, strlen(text)) == 0;
}

static inline bool gw_parser_at(const struct parser *p, const char *text)
{
	return gw_token_is(p->token, text);
}

static inline bool gw_parser_accept(struct parser *p, const char *text)
{
	if (!gw_parser_at(p, text))
		return false;
	gw_parser_advance(p);
	return true;
}

static inline void gw_parser_expect(struct parser *p, const char *text)
{
	if (!gw_parser_accept(p, text))
		gw_parser_missing(p, text);
}

/* names.c */
uint64_t gw_parser_last_suffix(const char *text, const char *end);
struct scope *gw_parser_new_scope(struct parser *p, struct gw_pool *pool, struct scope *parent);
void gw_parser_enter_scope(struct parser *p);
void gw_parser_leave_scope(struct parser *p);
void gw_parser_drop_locals(struct parser *p);
struct binding *gw_parser_bind(struct parser *p, struct token name, enum binding_kind kind);
struct binding *gw_parser_find(struct parser *p, struct scope *scope, struct token name);
/* The binding of any bytes in a scope of their own, made if there is none. */
struct binding *gw_parser_intern(struct parser *p, struct scope *scope, const void *key,
				 size_t bytes);
const char *gw_parser_fresh_name(struct parser *p, const char *name);
const char *gw_parser_flat_name(struct parser *p, const struct binding *binding);
uint32_t gw_parser_use_register(struct parser *p, struct binding *binding);
uint32_t gw_parser_range(struct parser *p); /* after its '<' */
struct token gw_parser_member(struct parser *p, struct token stem, uint32_t number);

/* parse_constant.c */
struct gw_ptx_operand gw_parser_constant(struct parser *p);
uint64_t gw_parser_integer(struct parser *p);
uint32_t gw_parser_count(struct parser *p); /* one number, with no operator after it */
int64_t gw_parser_offset(struct parser *p); /* "+ 4", or nothing */
bool gw_parser_at_name(const struct parser *p);

/* parse_operand.c */
struct gw_ptx_operand gw_parser_name(struct parser *p, struct token name);
struct gw_ptx_operand gw_parser_wrap(struct parser *p, enum gw_ptx_operand_kind kind,
				     const struct gw_ptx_operand *items, uint32_t count);
/* One or more, with commas between. */
struct gw_ptx_operand *gw_parser_operands(struct parser *p, enum gw_ptx_op op, uint32_t *count);
void gw_parser_resolve_labels(struct parser *p, struct gw_ptx_operand *operand);

/* parse_index.c; after the '[' */
struct gw_ptx_operand gw_parser_element(struct parser *p, struct gw_ptx_operand array);

/* parse_variable.c */
bool gw_parser_at_declaration(const struct parser *p);
const char *gw_parser_attribute(struct parser *p); /* after its keyword */
void gw_parser_declarations(struct parser *p, const char *linkage);
void gw_parser_parameters(struct parser *p, struct gw_ptx_variables *list);

/* parse_initialiser.c: takes an array's dimensions, and returns the first, which may be unknown */
uint64_t gw_parser_initialiser(struct parser *p, struct gw_ptx_variable *variable,
			       const uint64_t *rows, uint32_t rank);

/* parse_function.c */
const char *gw_parser_linkage(struct parser *p);
const char *gw_parser_directive(struct parser *p); /* takes its ';', and leaves that out */
void gw_parser_function(struct parser *p, const char *linkage);
void gw_parser_alias(struct parser *p); /* after its keyword */

/* parse_body.c */
void gw_parser_body(struct parser *p);
/* Puts an instruction ahead of the one being parsed. */
void gw_parser_insert(struct parser *p, const char *spelling, const struct gw_ptx_operand *operands,
		      uint32_t count);

/* parse_debug.c; each directive's function starts after its keyword */
void gw_parser_start_lines(struct parser *p, const char *name);
void gw_parser_file(struct parser *p);
void gw_parser_loc(struct parser *p);
void gw_parser_end_locs(struct parser *p);
void gw_parser_section(struct parser *p);
void gw_parser_finish_lines(struct parser *p);

/* link.c */
void gw_parser_link(struct parser *p);

/* unhide.c */
void gw_parser_unhide(struct parser *p);

#endif
