/* A cubin is an ELF file. Its symbols name the kernels, and .nv.info sections describe them. */
#include <elf.h>
#include <string.h>

#include "kernels/image/formats.h"

/* NVIDIA's additions to ELF. */
#define SHT_CUDA_INFO SHT_LOPROC
enum {
	STT_CUDA_OBJECT = STT_LOPROC, /* a variable, before linking */
	STO_CUDA_ENTRY = 0x10,
	SECOND_ABI = 8, /* which moved the architecture in e_flags */
};

/* A record of .nv.info. In the other formats, `bytes` is the value, and nothing follows. */
struct attribute {
	uint8_t format, kind;
	uint16_t bytes;
};

enum {
	SIZED_FORMAT = 4,
	REQNTID = 0x10,
	KPARAM_INFO = 0x17,
	KPARAM_INFO_V2 = 0x45, /* for parameters past 4 KiB */
};

struct param_info {
	uint32_t unused;
	uint16_t ordinal, offset;
	uint32_t size_and_flags;
};

struct reader {
	const struct gw_ptx_text *file;
	struct gw_sliced_module *module;
	struct gw_error *error;
	Elf64_Ehdr header;
	Elf64_Shdr *sections;
	const Elf64_Shdr **infos; /* by the index of a function's code */
	const Elf64_Shdr *symbols;
};

struct strings {
	const char *text;
	size_t bytes;
};

static int damaged(struct gw_error *error, const char *how)
{
	return gw_fail(error, -EINVAL, "the cubin is cut short or damaged: %s", how);
}

static int read_header(const struct gw_ptx_text *cubin, Elf64_Ehdr *header, struct gw_error *error)
{
	if (cubin->length < sizeof(*header) || memcmp(cubin->text, ELFMAG, SELFMAG) != 0)
		return damaged(error, "it has no ELF header");
	memcpy(header, cubin->text, sizeof(*header));
	if (header->e_machine != EM_CUDA || header->e_ident[EI_CLASS] != ELFCLASS64)
		return gw_fail(error, -EINVAL,
			       "this is an object, library or program for a CPU, not a cubin: "
			       "compile with nvcc -ptx, -cubin or -fatbin");
	return 0;
}

int gw_cubin_check(const struct gw_ptx_text *cubin, uint32_t capability, struct gw_error *error)
{
	Elf64_Ehdr header;
	int result = read_header(cubin, &header, error);
	if (result)
		return result;
	uint32_t sm = header.e_flags >> (header.e_ident[EI_ABIVERSION] < SECOND_ABI ? 0 : 8) & 0xff;
	if (gw_cubin_suits(sm, capability))
		return 0;
	return gw_fail(error, -EINVAL, "the GPU is sm_%u, and the cubin is for sm_%u", capability,
		       sm);
}

/* Only the driver reads the segments, but they come last, where a cut falls. */
static int check_segments(const struct reader *r)
{
	Elf64_Phdr segment;
	if (!gw_lies_within(r->header.e_phoff, r->header.e_phnum * sizeof(segment),
			    r->file->length))
		return damaged(r->error, "its table of segments is outside the file");
	for (size_t i = 0; i < r->header.e_phnum; i++) {
		memcpy(&segment, r->file->text + r->header.e_phoff + i * sizeof(segment),
		       sizeof(segment));
		if (!gw_lies_within(segment.p_offset, segment.p_filesz, r->file->length))
			return damaged(r->error, "a segment is outside the file");
	}
	return 0;
}

/* Before linking, memory that starts zeroed has types of NVIDIA's own. */
static bool is_in_file(const Elf64_Shdr *section)
{
	return section->sh_type != SHT_NOBITS &&
	       !(section->sh_type > SHT_CUDA_INFO && section->sh_flags & SHF_WRITE);
}

static int read_sections(struct reader *r, struct gw_pool *scratch)
{
	size_t count = r->header.e_shnum, info_bytes = 0;
	if (r->header.e_shentsize != sizeof(Elf64_Shdr) ||
	    !gw_lies_within(r->header.e_shoff, count * sizeof(Elf64_Shdr), r->file->length))
		return damaged(r->error, "its table of sections is outside the file");
	if (!count)
		return gw_fail(r->error, -EINVAL, "the cubin has no sections, or over %d",
			       SHN_LORESERVE - 1);
	r->sections = gw_pool_new(scratch, Elf64_Shdr, count);
	r->infos = gw_pool_new(scratch, const Elf64_Shdr *, count);
	if (!r->sections || !r->infos)
		return gw_fail_memory(r->error);
	memcpy(r->sections, r->file->text + r->header.e_shoff, count * sizeof(Elf64_Shdr));
	for (const Elf64_Shdr *section = r->sections; section < r->sections + count; section++) {
		if (is_in_file(section) &&
		    !gw_lies_within(section->sh_offset, section->sh_size, r->file->length))
			return damaged(r->error, "a section is outside the file");
		if (section->sh_type == SHT_SYMTAB)
			r->symbols = section;
		if (section->sh_type == SHT_CUDA_INFO && section->sh_info < count) {
			r->infos[section->sh_info] = section;
			info_bytes += section->sh_size;
		}
	}
	if (info_bytes > r->file->length)
		return damaged(r->error, "its sections overlap");
	return r->symbols ? 0 : damaged(r->error, "it has no symbols");
}

static int keep_strings(struct reader *r, uint32_t index, struct strings *strings)
{
	if (index >= r->header.e_shnum || r->sections[index].sh_type != SHT_STRTAB)
		return damaged(r->error, "a table of names is missing");
	strings->bytes = r->sections[index].sh_size;
	strings->text = gw_pool_string(
		&r->module->pool, r->file->text + r->sections[index].sh_offset, strings->bytes);
	return strings->text ? 0 : gw_fail_memory(r->error);
}

static const char *string_at(const struct strings *strings, uint32_t offset)
{
	return offset < strings->bytes ? strings->text + offset : "";
}

/* `room` is how many parameters the kernel's section could describe. */
static bool note_attribute(struct gw_sliced_kernel *kernel, size_t room, struct attribute attribute,
			   const char *value)
{
	struct param_info info;
	if (attribute.kind == REQNTID)
		memcpy(kernel->required_block, value,
		       GW_MIN(attribute.bytes, sizeof(kernel->required_block)));
	if (attribute.kind != KPARAM_INFO && attribute.kind != KPARAM_INFO_V2)
		return true;
	if (attribute.bytes < sizeof(info))
		return false;
	memcpy(&info, value, sizeof(info));
	if (info.ordinal >= room)
		return false;
	uint32_t bytes = attribute.kind == KPARAM_INFO ? info.size_and_flags >> 18
						       : info.size_and_flags & 0xffff;
	kernel->params[info.ordinal] = (struct gw_kernel_param){ info.offset, bytes, 'b' };
	kernel->param_count++;
	return true;
}

static bool read_attributes(struct gw_sliced_kernel *kernel, size_t room, const char *next,
			    size_t left)
{
	for (struct attribute attribute; left >= sizeof(attribute);) {
		memcpy(&attribute, next, sizeof(attribute));
		next += sizeof(attribute);
		left -= sizeof(attribute);
		if (attribute.format != SIZED_FORMAT)
			continue;
		if (attribute.bytes > left || !note_attribute(kernel, room, attribute, next))
			return false;
		next += attribute.bytes;
		left -= attribute.bytes;
	}
	return !left;
}

static bool lay_out(struct gw_sliced_kernel *kernel)
{
	for (uint32_t i = 0; i < kernel->param_count; i++) {
		const struct gw_kernel_param *param = &kernel->params[i];
		if (!param->bytes || param->offset < kernel->param_bytes)
			return false;
		kernel->param_bytes = param->offset + param->bytes;
	}
	return true;
}

static int add_kernel(struct reader *r, const char *name, uint32_t code)
{
	struct gw_sliced_module *module = r->module;
	const Elf64_Shdr *info = r->infos[code];
	r->infos[code] = NULL;
	if (!info || !name[0])
		return damaged(r->error, "a kernel has no name, or no attributes");
	size_t room = info->sh_size / (sizeof(struct attribute) + sizeof(struct param_info));
	struct gw_sliced_kernel kernel = {
		.name = name, .params = gw_pool_new(&module->pool, struct gw_kernel_param, room)
	};
	module->kernels =
		gw_pool_grow(&module->pool, module->kernels, module->kernel_count, sizeof(kernel));
	if (!kernel.params || !module->kernels)
		return gw_fail_memory(r->error);
	if (!read_attributes(&kernel, room, r->file->text + info->sh_offset, info->sh_size) ||
	    !lay_out(&kernel))
		return damaged(r->error, "a kernel's parameters make no sense");
	module->kernels[module->kernel_count++] = kernel;
	return 0;
}

static int add_variable(struct reader *r, const char *name, uint64_t bytes, const char *section)
{
	struct gw_sliced_module *module = r->module;
	/* The other banks hold parameters, and constants of the compiler's. */
	bool constant = strcmp(section, ".nv.constant3") == 0;
	if (!constant && strcmp(section, ".nv.global") != 0 &&
	    strcmp(section, ".nv.global.init") != 0)
		return 0;
	module->variables = gw_pool_grow(&module->pool, module->variables, module->variable_count,
					 sizeof(*module->variables));
	if (!module->variables)
		return gw_fail_memory(r->error);
	module->variables[module->variable_count++] = (struct gw_module_variable){
		.name = name, .bytes = bytes, .space = constant ? GW_PTX_CONST : GW_PTX_GLOBAL
	};
	return 0;
}

static int read_symbols(struct reader *r)
{
	struct strings names, section_names;
	int result = keep_strings(r, r->symbols->sh_link, &names);
	if (!result)
		result = keep_strings(r, r->header.e_shstrndx, &section_names);
	Elf64_Sym symbol;
	for (size_t i = 0; !result && i < r->symbols->sh_size / sizeof(symbol); i++) {
		memcpy(&symbol, r->file->text + r->symbols->sh_offset + i * sizeof(symbol),
		       sizeof(symbol));
		if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= r->header.e_shnum)
			continue;
		const char *name = string_at(&names, symbol.st_name);
		const char *section =
			string_at(&section_names, r->sections[symbol.st_shndx].sh_name);
		int type = ELF64_ST_TYPE(symbol.st_info);
		if (type == STT_FUNC && symbol.st_other & STO_CUDA_ENTRY)
			result = add_kernel(r, name, symbol.st_shndx);
		else if (type == STT_OBJECT || type == STT_CUDA_OBJECT)
			result = add_variable(r, name, symbol.st_size, section);
	}
	return result;
}

int gw_cubin_read(const struct gw_ptx_text *cubin, struct gw_sliced_module *module,
		  struct gw_error *error)
{
	struct reader r = { .file = cubin, .module = module, .error = error };
	struct gw_pool scratch = { 0 };
	int result = read_header(cubin, &r.header, error);
	if (!result)
		result = read_sections(&r, &scratch);
	if (!result)
		result = check_segments(&r);
	if (!result)
		result = read_symbols(&r);
	gw_pool_free(&scratch);
	return result;
}
