#include "client/harness/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int keep(struct gw_files *files, struct gw_ptx_text file, struct gw_error *error)
{
	if (file.length > GW_PTX_MAX_BYTES)
		return gw_fail(error, -EFBIG, "%s is over the limit of %d MiB", file.name,
			       GW_PTX_MAX_BYTES >> 20);
	struct gw_ptx_text *items =
		gw_pool_grow(&files->pool, files->items, files->count, sizeof(*items));
	if (!items || !(file.text = gw_pool_string(&files->pool, file.text, file.length)))
		return gw_fail_memory(error);
	files->items = items;
	items[files->count++] = file;
	return 0;
}

int gw_files_read(struct gw_files *files, const char *path, struct gw_error *error)
{
	FILE *file = fopen(path, "rbe");
	if (!file)
		return gw_fail_errno(error, "cannot read %s", path);
	/* Only the pages that are read into cost anything. */
	char *bytes = malloc(GW_PTX_MAX_BYTES + 1);
	size_t length = bytes ? fread(bytes, 1, GW_PTX_MAX_BYTES + 1, file) : 0;
	int result = !bytes || ferror(file)
			     ? gw_fail_errno(error, "cannot read %s", path)
			     : keep(files, (struct gw_ptx_text){ path, bytes, length }, error);
	fclose(file);
	free(bytes);
	return result;
}

void gw_files_free(struct gw_files *files)
{
	gw_pool_free(&files->pool);
}

struct symbol {
	const char *name;
	uint32_t file;
};

struct symbols {
	struct symbol *items;
	uint32_t count;
};

struct index {
	struct gw_files *files;
	struct symbols defined; /* by name, then by file */
	struct symbols *needed; /* for each file */
	uint32_t *members;	/* of the group being made */
	uint32_t *taken_by;	/* for each file: the last group that it is in, plus one */
	bool out_of_memory;
};

static void note(struct index *index, uint32_t file, const char *name, const char *linkage,
		 bool is_defined)
{
	struct gw_pool *pool = &index->files->pool;
	struct symbols *list = is_defined ? &index->defined : &index->needed[file];
	if (is_defined && !linkage)
		return;
	struct symbol *items = gw_pool_grow(pool, list->items, list->count, sizeof(*items));
	name = gw_pool_string(pool, name, strlen(name));
	index->out_of_memory |= !items || !name;
	if (index->out_of_memory)
		return;
	list->items = items;
	items[list->count++] = (struct symbol){ name, file };
}

/* A file that is not PTX has no symbols here. Whoever uses it will say what is wrong with it. */
static void note_symbols(struct index *index, uint32_t file)
{
	struct gw_ptx_module *module;
	if (gw_ptx_link(&index->files->items[file], 1, &module, &(struct gw_error){ "" }) != 0)
		return;
	for (uint32_t i = 0; i < module->function_count; i++) {
		const struct gw_ptx_function *function = module->functions[i];
		note(index, file, function->name, function->linkage, function->is_defined);
	}
	for (uint32_t i = 0; i < module->variables.count; i++) {
		const struct gw_ptx_variable *variable = module->variables.items[i];
		note(index, file, variable->name, variable->linkage,
		     !variable->linkage || strcmp(variable->linkage, ".extern") != 0);
	}
	gw_ptx_free(module);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct symbol *)a)->name, ((const struct symbol *)b)->name);
}

static int compare_symbols(const void *a, const void *b)
{
	int order = compare_names(a, b);
	return order ? order
		     : (int)((const struct symbol *)a)->file -
			       (int)((const struct symbol *)b)->file;
}

static size_t common_start(const char *a, const char *b)
{
	size_t length = 0;
	while (a[length] && a[length] == b[length])
		length++;
	return length;
}

/* The file to add to the group for the sake of this symbol, or GW_PTX_NONE. */
static uint32_t find_provider(const struct index *index, uint32_t group, const struct symbol *need)
{
	const struct symbol *first = index->defined.items, *end = first + index->defined.count;
	const struct symbol *at =
		bsearch(need, first, index->defined.count, sizeof(*at), compare_names);
	const struct gw_ptx_text *files = index->files->items;
	uint32_t best = GW_PTX_NONE;
	size_t nearest = 0;
	while (at && at > first && compare_names(at - 1, need) == 0)
		at--;
	for (; at && at < end && compare_names(at, need) == 0; at++) {
		if (index->taken_by[at->file] == group + 1)
			return GW_PTX_NONE;
		size_t nearness = 1 + common_start(files[at->file].name, files[need->file].name);
		if (nearness > nearest) {
			nearest = nearness;
			best = at->file;
		}
	}
	return best;
}

static struct gw_file_group make_group(struct index *index, uint32_t group)
{
	uint32_t count = 0;
	index->members[count++] = group;
	index->taken_by[group] = group + 1;
	for (uint32_t member = 0; member < count && index->defined.count; member++) {
		const struct symbols *needed = &index->needed[index->members[member]];
		for (uint32_t i = 0; i < needed->count; i++) {
			uint32_t file = find_provider(index, group, &needed->items[i]);
			if (file == GW_PTX_NONE)
				continue;
			index->members[count++] = file;
			index->taken_by[file] = group + 1;
		}
	}
	struct gw_ptx_text *items = gw_pool_new(&index->files->pool, struct gw_ptx_text, count);
	index->out_of_memory |= !items;
	for (uint32_t i = 0; items && i < count; i++)
		items[i] = index->files->items[index->members[i]];
	return (struct gw_file_group){ items, count };
}

struct gw_file_group *gw_files_group(struct gw_files *files)
{
	struct gw_file_group *groups =
		gw_pool_new(&files->pool, struct gw_file_group, files->count);
	struct index index = { .files = files,
			       .needed = gw_pool_new(&files->pool, struct symbols, files->count),
			       .members = gw_pool_new(&files->pool, uint32_t, files->count),
			       .taken_by = gw_pool_new(&files->pool, uint32_t, files->count) };
	if (!groups || !index.needed || !index.members || !index.taken_by)
		return NULL;
	for (uint32_t i = 0; i < files->count && files->count > 1; i++)
		note_symbols(&index, i);
	if (index.defined.count)
		qsort(index.defined.items, index.defined.count, sizeof(struct symbol),
		      compare_symbols);
	for (uint32_t i = 0; i < files->count; i++)
		groups[i] = make_group(&index, i);
	return index.out_of_memory ? NULL : groups;
}
