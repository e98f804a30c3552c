/* Reads an ELF file piece by piece into a sparse copy, which libelf parses. */
#include "predict/elf_object.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define MAX_SEGMENTS 1024
#define MAX_DYNAMIC_BYTES (64 * KIB)
#define MAX_STRING_BYTES (64 * KIB)
#define STRING_PIECE_BYTES 256

#define CLEAR_SECTIONS(header) ((header)->e_shoff = (header)->e_shnum = 0)

static int damaged(struct elf_object *object, const char *damage)
{
	object->damage = damage;
	return -ENOEXEC;
}

int elf_object_fill(struct elf_object *object, uint64_t offset_bytes, uint64_t n_bytes)
{
	if (offset_bytes > object->contents.size_bytes)
		return -ENODATA;
	return contents_read(&object->contents, offset_bytes, object->copy + offset_bytes, n_bytes);
}

int elf_object_load(struct elf_object *object, struct use_range range, Elf_Type type,
		    Elf_Data **ret)
{
	size_t n_bytes = range.length_bytes -
			 range.length_bytes % gelf_fsize(object->elf, type, 1, EV_CURRENT);
	int r = elf_object_fill(object, range.offset_bytes, n_bytes);

	if (r < 0)
		return r;
	*ret = elf_getdata_rawchunk(object->elf, range.offset_bytes, n_bytes, type);
	return *ret ? 0 : damaged(object, "A table cannot be read");
}

static int load_string(struct elf_object *object, struct use_range room, const char **ret)
{
	uint64_t end = room.offset_bytes + MIN(room.length_bytes, MAX_STRING_BYTES);

	for (uint64_t at = room.offset_bytes, n_bytes; at < end; at += n_bytes) {
		int r;

		n_bytes = MIN(end - at, STRING_PIECE_BYTES - at % STRING_PIECE_BYTES);
		r = elf_object_fill(object, at, n_bytes);
		if (r < 0)
			return r;
		if (memchr(object->copy + at, '\0', n_bytes)) {
			*ret = object->copy + room.offset_bytes;
			return 0;
		}
	}
	return damaged(object, "A name lies outside its table");
}

uint64_t elf_object_tag(const struct elf_object *object, int64_t tag)
{
	for (size_t i = object->n_tags; i-- > 0;)
		if (object->tags[i].d_tag == tag)
			return object->tags[i].d_un.d_val;
	return 0;
}

struct use_range elf_object_locate(const struct elf_object *object, uint64_t address,
				   uint64_t n_bytes)
{
	for (size_t i = 0; address && i < object->n_segments; i++) {
		const GElf_Phdr *segment = &object->segments[i];
		uint64_t within = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && within < segment->p_filesz)
			return (struct use_range){ segment->p_offset + within,
						   MIN(n_bytes, segment->p_filesz - within),
						   TIME_UNKNOWN };
	}
	return (struct use_range){ 0 };
}

/* Empty if there is no segment of that type. */
static struct use_range find_segment(const struct elf_object *object, uint32_t type,
				     uint64_t max_bytes)
{
	for (size_t i = 0; i < object->n_segments; i++)
		if (object->segments[i].p_type == type)
			return (struct use_range){ object->segments[i].p_offset,
						   MIN(object->segments[i].p_filesz, max_bytes),
						   TIME_UNKNOWN };
	return (struct use_range){ 0 };
}

/* libelf gets a sparse copy: it would map the real file, and each fault would read far ahead. */
int elf_object_open(struct elf_object *object, bool with_sections)
{
	uint64_t size_bytes = object->contents.size_bytes;
	char start[sizeof(Elf64_Ehdr)] = "";
	size_t start_bytes = MIN(size_bytes, sizeof(start));
	int r = contents_read(&object->contents, 0, start, start_bytes);
	void *copy;

	if (r < 0)
		return r;
	if (memcmp(start, ELFMAG, SELFMAG) != 0)
		return damaged(object, "Not an ELF file");
	if (size_bytes >= SIZE_MAX)
		return -EFBIG;
	copy = mmap(NULL, size_bytes + 1, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (copy == MAP_FAILED)
		return -EFBIG;
	madvise(copy, size_bytes + 1, MADV_NOHUGEPAGE);
	object->copy = memcpy(copy, start, start_bytes);

	/* The loader needs no section headers, so for it bad ones must not count as damage. */
	if (!with_sections && start[EI_CLASS] == ELFCLASS32)
		CLEAR_SECTIONS((Elf32_Ehdr *)copy);
	else if (!with_sections)
		CLEAR_SECTIONS((Elf64_Ehdr *)copy);
	elf_version(EV_CURRENT);
	object->elf = elf_memory(copy, size_bytes);
	if (!gelf_getehdr(object->elf, &object->header))
		return damaged(object, "The ELF header is damaged");
	return 0;
}

int elf_object_read_segments(struct elf_object *object)
{
	const GElf_Ehdr *header = &object->header;
	uint64_t size_bytes = object->contents.size_bytes;
	struct use_range dynamic;
	bool has_load = false;
	int r;

	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return damaged(object, "Neither a program nor a shared library");
	if (header->e_phnum > MAX_SEGMENTS ||
	    header->e_phentsize != gelf_fsize(object->elf, ELF_T_PHDR, 1, EV_CURRENT))
		return damaged(object, "The ELF header is damaged");
	r = elf_object_fill(object, header->e_phoff, header->e_phnum * header->e_phentsize);
	if (r < 0)
		return r;
	object->segments = calloc(header->e_phnum + 1, sizeof(*object->segments));
	if (!object->segments)
		return -ENOMEM;
	for (; object->n_segments < header->e_phnum; object->n_segments++) {
		GElf_Phdr *segment = &object->segments[object->n_segments];

		if (!gelf_getphdr(object->elf, object->n_segments, segment))
			return damaged(object, "The program headers are damaged");
		has_load |= segment->p_type == PT_LOAD;
		if (segment->p_filesz == 0 || (segment->p_offset <= size_bytes &&
					       segment->p_filesz <= size_bytes - segment->p_offset))
			continue;
		if (segment->p_type == PT_LOAD || segment->p_type == PT_DYNAMIC ||
		    segment->p_type == PT_INTERP)
			return -ENODATA;
		segment->p_type = PT_NULL;
	}
	if (!has_load)
		return damaged(object, "The program headers name nothing to load");
	dynamic = find_segment(object, PT_DYNAMIC, MAX_DYNAMIC_BYTES);
	contents_expect(&object->contents, dynamic.offset_bytes, dynamic.length_bytes);
	return 0;
}

/* The loader maps the libraries of DT_FILTER and DT_AUXILIARY as it does needed ones. */
static bool names_library(const GElf_Dyn *tag)
{
	return tag->d_tag == DT_NEEDED || tag->d_tag == DT_FILTER || tag->d_tag == DT_AUXILIARY;
}

/* The field that holds a tag's string, or NULL if it has none. */
static const char **string_field(struct elf_object *object, const GElf_Dyn *tag)
{
	if (tag->d_tag == DT_SONAME)
		return &object->soname;
	if (tag->d_tag == DT_RPATH)
		return &object->rpath;
	return tag->d_tag == DT_RUNPATH ? &object->runpath : NULL;
}

static struct use_range locate_strings(const struct elf_object *object)
{
	return elf_object_locate(object, elf_object_tag(object, DT_STRTAB), UINT64_MAX);
}

int elf_object_read_tags(struct elf_object *object)
{
	struct use_range dynamic = find_segment(object, PT_DYNAMIC, MAX_DYNAMIC_BYTES), strings;
	Elf_Data *data;
	GElf_Dyn tag;
	int r;

	if (dynamic.length_bytes == 0)
		return 0;
	r = elf_object_load(object, dynamic, ELF_T_DYN, &data);
	if (r < 0)
		return r;
	for (size_t capacity = 0;
	     gelf_getdyn(data, object->n_tags, &tag) && tag.d_tag != DT_NULL;) {
		if (ARRAY_RESERVE(object->tags, capacity, object->n_tags + 1) < 0)
			return -ENOMEM;
		object->tags[object->n_tags++] = tag;
	}
	strings = locate_strings(object);
	for (size_t i = 0; i < object->n_tags; i++)
		if (names_library(&object->tags[i]) || string_field(object, &object->tags[i]))
			contents_expect(&object->contents,
					strings.offset_bytes + object->tags[i].d_un.d_val,
					STRING_PIECE_BYTES);
	return 0;
}

int elf_object_read_names(struct elf_object *object)
{
	struct use_range interpreter = find_segment(object, PT_INTERP, MAX_PATH_BYTES + 1);
	const struct use_range strings = locate_strings(object);
	int r = interpreter.length_bytes ? load_string(object, interpreter, &object->interpreter)
					 : 0;

	object->needed = calloc(object->n_tags + 1, sizeof(*object->needed));
	if (!object->needed)
		return -ENOMEM;
	for (size_t i = 0; r >= 0 && i < object->n_tags; i++) {
		const GElf_Dyn *tag = &object->tags[i];
		const char **string = names_library(tag) ? &object->needed[object->n_needed++]
							 : string_field(object, tag);
		uint64_t within = MIN(tag->d_un.d_val, strings.length_bytes);
		struct use_range room = { strings.offset_bytes + within,
					  strings.length_bytes - within, TIME_UNKNOWN };

		if (string)
			r = load_string(object, room, string);
	}
	if (object->runpath)
		object->rpath = NULL;
	object->skips_default_folders = elf_object_tag(object, DT_FLAGS_1) & DF_1_NODEFLIB;
	return r;
}

void elf_object_done(struct elf_object *object)
{
	elf_end(object->elf);
	if (object->copy)
		munmap(object->copy, object->contents.size_bytes + 1);
	contents_done(&object->contents);
	free(object->segments);
	free(object->tags);
	free(object->needed);
	free(object->ranges);
}

bool elf_object_is_foreign(const struct elf_object *library, const struct elf_object *program)
{
	const GElf_Ehdr *a = &library->header, *b = &program->header;
	const uint32_t float_abis = EF_ARM_ABI_FLOAT_SOFT | EF_ARM_ABI_FLOAT_HARD;

	if (a->e_ident[EI_CLASS] == ELFCLASSNONE)
		return false;
	return a->e_ident[EI_CLASS] != b->e_ident[EI_CLASS] ||
	       a->e_ident[EI_DATA] != b->e_ident[EI_DATA] || a->e_machine != b->e_machine ||
	       (a->e_machine == EM_ARM && ((a->e_flags ^ b->e_flags) & float_abis) == float_abis);
}
