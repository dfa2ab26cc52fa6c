/* Scopes, and what each name means in each. */
#include "kernels/ptx/parser.h"
#include "kernels/ptx/put.h"

/* A few bytes can declare any number of names, so those that are written out are limited. */
#define MAX_IMPLIED_BYTES (1 << 20)

struct scope *gw_parser_new_scope(struct parser *p, struct gw_pool *pool, struct scope *parent)
{
	struct scope *scope = GW_PARSER_NEW(p, pool, struct scope, 1);
	*scope = (struct scope){ parent, pool, .id = p->scope_count++,
				 .depth = parent ? parent->depth + 1 : 0 };
	if (scope->depth > GW_PTX_MAX_NESTING)
		gw_parser_fail(p, p->token.line, "braces nest more than %d deep",
			       GW_PTX_MAX_NESTING);
	return scope;
}

void gw_parser_enter_scope(struct parser *p)
{
	p->scope = gw_parser_new_scope(p, &p->local, p->scope);
}

void gw_parser_leave_scope(struct parser *p)
{
	p->scope = p->scope->parent;
}

void gw_parser_drop_locals(struct parser *p)
{
	gw_pool_free(&p->local);
	p->forwards = NULL;
	p->forward_count = 0;
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/*
 * FNV-1a, but for the last digits, which are added. Compilers number registers as they go, so
 * this puts those in use together, and a long function's lookups stay in the cache.
 */
static uint32_t hash(struct token name)
{
	uint32_t stem = name.length, number = 0, value = 0x811c9dc5;
	for (uint32_t scale = 1; scale < 1000 && stem && is_digit(name.text[stem - 1]); scale *= 10)
		number += scale * (uint32_t)(name.text[--stem] - '0');
	for (uint32_t i = 0; i < stem; i++)
		value = (value ^ (unsigned char)name.text[i]) * 0x01000193;
	return (value ^ value >> 15) + number;
}

static struct binding **bucket(const struct scope *scope, uint32_t hash)
{
	return &scope->buckets[hash & (scope->bucket_count - 1)];
}

static void insert(struct binding *binding)
{
	struct binding **first = bucket(binding->scope, binding->hash);
	binding->next = *first;
	*first = binding;
}

static void grow_table(struct parser *p, struct scope *scope)
{
	struct binding **old = scope->buckets;
	uint32_t old_count = scope->bucket_count;
	scope->bucket_count = GW_MAX(old_count * 4, 4);
	scope->buckets = GW_PARSER_NEW(p, scope->pool, struct binding *, scope->bucket_count);
	for (uint32_t i = 0; i < old_count; i++)
		for (struct binding *binding = old[i], *next; binding; binding = next) {
			next = binding->next;
			insert(binding);
		}
}

static struct binding *add(struct parser *p, struct scope *scope, struct token name,
			   enum binding_kind kind)
{
	if (scope->count++ == scope->bucket_count)
		grow_table(p, scope);
	struct binding *binding = GW_PARSER_NEW(p, scope->pool, struct binding, 1);
	*binding = (struct binding){ .scope = scope,
				     .name = name.text,
				     .length = name.length,
				     .line = name.line,
				     .hash = hash(name),
				     .kind = kind,
				     .index = GW_PTX_NONE };
	insert(binding);
	return binding;
}

/* A range and a plain name do not clash: %r<4> leaves %r free. */
static struct binding *find_here(const struct scope *scope, struct token name, bool range)
{
	if (!scope->count)
		return NULL;
	uint32_t wanted = hash(name);
	for (struct binding *b = *bucket(scope, wanted); b; b = b->next)
		if (b->hash == wanted && (b->kind == BOUND_RANGE) == range &&
		    b->length == name.length && !memcmp(b->name, name.text, name.length))
			return b;
	return NULL;
}

struct binding *gw_parser_bind(struct parser *p, struct token name, enum binding_kind kind)
{
	if (gw_token_is(name, "_") || gw_token_is(name, "WARP_SZ"))
		gw_parser_fail(p, name.line, "'%.*s' cannot be a name", QUOTE(name));
	const struct binding *twin = find_here(p->scope, name, kind == BOUND_RANGE);
	if (twin)
		gw_parser_fail(p, name.line, "'%.*s' was already declared on line %u", QUOTE(name),
			       gw_ptx_locate(&p->module->lines, twin->line).ptx.line);
	return add(p, p->scope, name, kind);
}

struct binding *gw_parser_intern(struct parser *p, struct scope *scope, const void *key,
				 size_t bytes)
{
	struct token name = { .text = key, .length = (uint32_t)bytes };
	struct binding *binding = find_here(scope, name, false);
	if (binding)
		return binding;
	name.text = gw_parser_need(p, gw_pool_string(scope->pool, key, bytes));
	return add(p, scope, name, BOUND_KEY);
}

/* Tries each way to split the trailing digits, as the range's own name may end in some. */
static struct binding *find_in_range(struct parser *p, struct scope *scope, struct token name)
{
	struct token stem = name;
	for (uint64_t number = 0, scale = 1; stem.length > 1 && scale <= UINT32_MAX; scale *= 10) {
		unsigned digit = (unsigned)(stem.text[--stem.length] - '0');
		if (digit > 9)
			break;
		number += digit * scale;
		const struct binding *range = find_here(scope, stem, true);
		if (range && number < range->index && (digit || scale == 1)) {
			struct binding *member = add(p, scope, name, BOUND_REGISTER);
			member->type = range->type;
			member->vector = range->vector;
			return member;
		}
	}
	return NULL;
}

struct binding *gw_parser_find(struct parser *p, struct scope *scope, struct token name)
{
	for (; scope; scope = scope->parent) {
		struct binding *binding = find_here(scope, name, false);
		if (binding || (scope->depth && (binding = find_in_range(p, scope, name))))
			return binding;
	}
	return NULL;
}

/* Stops short of overflow, far above where counting on could reach from a real suffix. */
uint64_t gw_parser_last_suffix(const char *text, const char *end)
{
	uint64_t last = 0;
	while ((text = memchr(text, '$', (size_t)(end - text)))) {
		uint64_t number = 0;
		for (text++; text < end && is_digit(*text) && number < INT64_MAX / 100; text++)
			number = number * 10 + (uint64_t)(*text - '0');
		last = GW_MAX(last, number);
	}
	return last;
}

static const char *with_suffix(struct parser *p, const char *name, size_t length, uint32_t id)
{
	char digits[GW_DECIMAL_BYTES];
	const char *suffix = gw_decimal(digits, (int64_t)(p->last_suffix + id));
	char *text =
		GW_PARSER_NEW(p, &p->module->pool, char, length + strlen(suffix) + sizeof("$"));
	stpcpy(stpcpy(mempcpy(text, name, length), "$"), suffix);
	return text;
}

const char *gw_parser_fresh_name(struct parser *p, const char *name)
{
	return with_suffix(p, name, strlen(name), p->scope_count++);
}

const char *gw_parser_flat_name(struct parser *p, const struct binding *binding)
{
	if (binding->scope->depth > 1)
		return with_suffix(p, binding->name, binding->length, binding->scope->id);
	return gw_parser_keep(p,
			      (struct token){ .text = binding->name, .length = binding->length });
}

uint32_t gw_parser_use_register(struct parser *p, struct binding *binding)
{
	struct gw_ptx_function *function = p->function;
	if (binding->index == GW_PTX_NONE) {
		const char *name = gw_parser_flat_name(p, binding);
		binding->index = function->register_count;
		*GW_PARSER_APPEND(p, function->registers, function->register_count) =
			(struct gw_ptx_register){ name, binding->type, binding->vector };
	}
	return binding->index;
}

uint32_t gw_parser_range(struct parser *p)
{
	uint32_t count = gw_parser_count(p);
	gw_parser_expect(p, ">");
	return count;
}

struct token gw_parser_member(struct parser *p, struct token stem, uint32_t number)
{
	size_t room = sizeof("4294967295");
	if ((p->implied += stem.length + room) > MAX_IMPLIED_BYTES)
		gw_parser_fail(p, stem.line, "'%.*s<...>' stands for too many names", QUOTE(stem));
	char *text = GW_PARSER_NEW(p, &p->lasting, char, stem.length + room);
	char *digits = mempcpy(text, stem.text, stem.length);
	stem.length += (uint32_t)snprintf(digits, room, "%u", number);
	stem.text = text;
	return stem;
}
