/* Scopes, and one hash table of what each name means in each. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "kernels/ptx/parser.h"

struct scope *gw_parser_new_scope(struct parser *p, struct scope *parent)
{
	struct scope *scope = gw_parser_need(p, gw_pool_new(&p->scratch, struct scope, 1));
	*scope = (struct scope){ parent, p->scope_count++, parent ? parent->depth + 1 : 0 };
	if (scope->depth > GW_PTX_MAX_NESTING)
		gw_parser_fail(p, p->token.line, "braces nest more than %d deep",
			       GW_PTX_MAX_NESTING);
	return scope;
}

void gw_parser_enter_scope(struct parser *p)
{
	p->scope = gw_parser_new_scope(p, p->scope);
}

void gw_parser_leave_scope(struct parser *p)
{
	p->scope = p->scope->parent;
}

static struct binding **bucket(const struct parser *p, const struct scope *scope, struct token name)
{
	uint64_t hash = 0xcbf29ce484222325 + scope->id * 0x9e3779b97f4a7c15; /* FNV-1a */
	for (uint32_t i = 0; i < name.length; i++)
		hash = (hash ^ (unsigned char)name.text[i]) * 0x100000001b3;
	return &p->buckets[(hash ^ (hash >> 32)) & (p->bucket_count - 1)];
}

static void insert(struct parser *p, struct binding *binding)
{
	struct binding **first = bucket(p, binding->scope, binding->name);
	binding->next = *first;
	*first = binding;
}

static void grow_table(struct parser *p)
{
	struct binding **old = p->buckets;
	size_t old_count = p->bucket_count;
	p->bucket_count = GW_MAX(old_count * 4, 256);
	p->buckets = gw_parser_need(p, gw_pool_new(&p->scratch, struct binding *, p->bucket_count));
	for (size_t i = 0; i < old_count; i++)
		for (struct binding *binding = old[i], *next; binding; binding = next) {
			next = binding->next;
			insert(p, binding);
		}
}

static struct binding *add(struct parser *p, struct binding value)
{
	if (p->binding_count++ == p->bucket_count)
		grow_table(p);
	struct binding *binding = gw_parser_need(p, gw_pool_new(&p->scratch, struct binding, 1));
	*binding = value;
	insert(p, binding);
	return binding;
}

/* A range and a plain name do not clash: %r<4> leaves %r free. */
static struct binding *find_here(const struct parser *p, const struct scope *scope,
				 struct token name, bool range)
{
	for (struct binding *b = p->buckets ? *bucket(p, scope, name) : NULL; b; b = b->next)
		if (b->scope == scope && (b->kind == BOUND_RANGE) == range &&
		    b->name.length == name.length && !memcmp(b->name.text, name.text, name.length))
			return b;
	return NULL;
}

struct binding *gw_parser_bind(struct parser *p, struct token name, enum binding_kind kind)
{
	const struct binding *twin = find_here(p, p->scope, name, kind == BOUND_RANGE);
	if (twin)
		gw_parser_fail(p, name.line, "'%.*s' was already declared on line %u", QUOTE(name),
			       gw_ptx_locate(&p->module->lines, twin->name.line).ptx.line);
	return add(p,
		   (struct binding){
			   .scope = p->scope, .name = name, .kind = kind, .index = GW_PTX_NONE });
}

struct binding *gw_parser_intern(struct parser *p, const struct scope *scope, const void *key,
				 size_t bytes)
{
	struct token name = { .text = key, .length = (uint32_t)bytes };
	struct binding *binding = find_here(p, scope, name, false);
	if (binding)
		return binding;
	name.text = gw_parser_need(p, gw_pool_string(&p->scratch, key, bytes));
	return add(p,
		   (struct binding){
			   .scope = scope, .name = name, .kind = BOUND_KEY, .index = GW_PTX_NONE });
}

/* Tries each way to split the trailing digits, as the range's own name may end in some. */
static struct binding *find_in_range(struct parser *p, const struct scope *scope, struct token name)
{
	struct token stem = name;
	for (uint64_t number = 0, scale = 1; stem.length > 1 && scale <= UINT32_MAX; scale *= 10) {
		unsigned digit = (unsigned)(stem.text[--stem.length] - '0');
		if (digit > 9)
			break;
		number += digit * scale;
		const struct binding *range = find_here(p, scope, stem, true);
		if (range && number < range->index && (digit || scale == 1))
			return add(p, (struct binding){ .scope = scope,
							.name = name,
							.kind = BOUND_REGISTER,
							.index = GW_PTX_NONE,
							.type = range->type,
							.vector = range->vector });
	}
	return NULL;
}

struct binding *gw_parser_find(struct parser *p, const struct scope *scope, struct token name)
{
	for (; scope; scope = scope->parent) {
		struct binding *binding = find_here(p, scope, name, false);
		if (binding || (binding = find_in_range(p, scope, name)))
			return binding;
	}
	return NULL;
}

uint64_t gw_parser_last_suffix(const char *text, const char *end)
{
	uint64_t last = 0;
	while ((text = memchr(text, '$', (size_t)(end - text)))) {
		uint64_t number = 0;
		for (text++; text < end && *text >= '0' && *text <= '9'; text++)
			number = number * 10 + (uint64_t)(*text - '0');
		last = GW_MAX(last, number);
	}
	return last;
}

static const char *with_suffix(struct parser *p, struct token name, uint32_t id)
{
	size_t bytes = name.length + sizeof("$18446744073709551615");
	char *text = gw_parser_need(p, gw_pool_new(&p->module->pool, char, bytes));
	snprintf(text, bytes, "%.*s$%" PRIu64, (int)name.length, name.text, p->last_suffix + id);
	return text;
}

const char *gw_parser_fresh_name(struct parser *p, const char *name)
{
	struct token token = { .text = name, .length = (uint32_t)strlen(name) };
	return with_suffix(p, token, p->scope_count++);
}

const char *gw_parser_flat_name(struct parser *p, const struct binding *binding)
{
	if (binding->scope->depth <= 1)
		return gw_parser_keep(p, binding->name);
	return with_suffix(p, binding->name, binding->scope->id);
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
