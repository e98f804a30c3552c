/* A listed file's ELF sections. An image has no descriptor to give libelf, so it gets pieces. */
#include "simulate/report.h"

#include <errno.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NAMES_BYTES (4 * MIB)

void sections_done(struct sections *sections)
{
	free(sections->items);
	free(sections->names);
}

static void elf_endp(Elf **elf)
{
	elf_end(*elf);
}

/* Widens one entry of a table that is in the host's byte order. */
static GElf_Shdr header_at(Elf *elf, const void *table, size_t index)
{
	const Elf32_Shdr *narrow = (const Elf32_Shdr *)table + index;

	if (gelf_getclass(elf) == ELFCLASS64)
		return ((const Elf64_Shdr *)table)[index];
	return (GElf_Shdr){ .sh_name = narrow->sh_name,
			    .sh_type = narrow->sh_type,
			    .sh_offset = narrow->sh_offset,
			    .sh_size = narrow->sh_size };
}

static int load_table(const struct contents *contents, Elf *elf, const GElf_Ehdr *head, char **ret)
{
	Elf_Data data = { .d_type = ELF_T_SHDR,
			  .d_version = EV_CURRENT,
			  .d_size = gelf_fsize(elf, ELF_T_SHDR, head->e_shnum, EV_CURRENT) };
	int r;

	if (head->e_shentsize != gelf_fsize(elf, ELF_T_SHDR, 1, EV_CURRENT) ||
	    head->e_shstrndx >= head->e_shnum)
		return -EBADMSG;
	r = contents_load(contents, head->e_shoff, data.d_size, ret);
	if (r < 0)
		return r;
	data.d_buf = *ret;
	return gelf_xlatetom(elf, &data, &data, head->e_ident[EI_DATA]) ? 0 : -EBADMSG;
}

static int compare_sections(const void *a, const void *b)
{
	const struct section *left = a, *right = b;

	return COMPARE(left->bytes.start, right->bytes.start) ?: COMPARE(left->name, right->name);
}

static int read_table(const struct contents *contents, Elf *elf, const GElf_Ehdr *head,
		      struct sections *sections)
{
	AUTO_FREE char *table = NULL;
	GElf_Shdr names;
	int r = load_table(contents, elf, head, &table);

	if (r < 0)
		return r;
	names = header_at(elf, table, head->e_shstrndx);
	if (names.sh_type != SHT_STRTAB || names.sh_size > MAX_NAMES_BYTES)
		return -EBADMSG;
	r = contents_load(contents, names.sh_offset, names.sh_size, &sections->names);
	if (r < 0)
		return r;
	sections->items = calloc(head->e_shnum, sizeof(*sections->items));
	if (!sections->items)
		return -ENOMEM;

	for (size_t i = 0; i < head->e_shnum; i++) {
		GElf_Shdr header = header_at(elf, table, i);

		if (header.sh_type == SHT_NULL || header.sh_type == SHT_NOBITS || !header.sh_size)
			continue;
		if (header.sh_name >= names.sh_size || header.sh_offset > contents->size_bytes ||
		    header.sh_size > contents->size_bytes - header.sh_offset)
			return -EBADMSG;
		sections->items[sections->n_items++] = (struct section){
			sections->names + header.sh_name,
			{ header.sh_offset, header.sh_offset + header.sh_size },
		};
	}
	qsort(sections->items, sections->n_items, sizeof(*sections->items), compare_sections);
	return 0;
}

/* -ENOEXEC if it is not ELF, and -EBADMSG or -ENODATA if it is damaged. */
static int read_sections(const struct contents *contents, struct sections *sections)
{
	Elf64_Ehdr start = { 0 };
	AUTO(elf_endp) Elf *elf = NULL;
	GElf_Ehdr head;
	int r = contents_read(contents, 0, &start, MIN(sizeof(start), contents->size_bytes));

	if (r < 0)
		return r;
	if (memcmp(start.e_ident, ELFMAG, SELFMAG) != 0)
		return -ENOEXEC;
	if (contents->size_bytes < sizeof(start))
		return -ENODATA;
	elf_version(EV_CURRENT);
	elf = elf_memory((char *)&start, sizeof(start));
	if (!elf || !gelf_getehdr(elf, &head))
		return -EBADMSG;
	if (head.e_shnum == 0)
		return head.e_shoff ? -E2BIG : 0;
	return read_table(contents, elf, &head, sections);
}

static const char *cause_of(const struct fsmap_reader *reader, int error)
{
	switch (error) {
	case -ESTALE:
		return "the file has changed since it was listed";
	case -ENOENT:
		return "the file is not in the root or image that the report was given";
	case -ENOEXEC:
		return "it is not an ELF file";
	case -EBADMSG:
	case -ENODATA:
		return "its ELF headers are damaged";
	case -E2BIG:
		return "it has too many";
	default:
		return fsmap_reader_cause(reader, error);
	}
}

int sections_load(struct fsmap_reader *reader, const struct list *list, uint32_t file,
		  struct sections *ret, struct fault *fault)
{
	AUTO(contents_done) struct contents contents = NO_CONTENTS;
	AUTO(sections_done) struct sections sections = { 0 };
	const struct list_file *listed = &list->files[file];
	int r = contents_open(reader, list_file_path(list, file), &contents);

	if (r >= 0 && (contents.size_bytes != listed->size_bytes ||
		       (listed->mtime_ns && contents_mtime_ns(&contents) != listed->mtime_ns)))
		r = -ESTALE;
	if (r >= 0)
		r = read_sections(&contents, &sections);
	if (r < 0)
		return fault_set(fault, r, "%s", cause_of(reader, r));
	if (sections.n_items == 0)
		return fault_set(fault, -ENODATA, "it has no section table");
	*ret = TAKE_STRUCT(sections);
	return 0;
}
