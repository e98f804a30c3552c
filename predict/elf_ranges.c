/* Finds what the loader touches of an ELF object, and the first code that it runs there. */
#include "predict/elf_object.h"

#define GAP_BYTES (32 * KIB)
#define ENTRY_BYTES (16 * KIB)
#define FUNCTION_BYTES 256
#define MAX_CONSTRUCTORS_BYTES (64 * KIB)
#define MAX_VERSIONS_BYTES (64 * KIB)

/* With branch protection, x86 has two stubs of 16 bytes for each function. */
#define PLT_SLOT_BYTES 32
#define PLT_HEADER_BYTES 64
#define GOT_RESERVED_WORDS 3

/* The dynamic tags of each table. One with no tag for its size ends where the next begins. */
static const struct {
	int64_t address, size;
} tables[] = {
	{ DT_GNU_HASH, 0 },	    { DT_HASH, 0 },
	{ DT_SYMTAB, 0 },	    { DT_VERSYM, 0 },
	{ DT_VERDEF, 0 },	    { DT_VERNEED, 0 },
	{ DT_STRTAB, DT_STRSZ },    { DT_REL, DT_RELSZ },
	{ DT_RELA, DT_RELASZ },	    { DT_RELR, DT_RELRSZ },
	{ DT_JMPREL, DT_PLTRELSZ },
};

static int add_range(struct elf_object *object, uint64_t offset_bytes, uint64_t n_bytes)
{
	uint64_t end =
		MIN(round_up(offset_bytes + n_bytes, PAGE_BYTES), object->contents.size_bytes);

	if (n_bytes == 0)
		return 0;
	if (ARRAY_RESERVE(object->ranges, object->ranges_capacity, object->n_ranges + 1) < 0)
		return -ENOMEM;
	object->ranges[object->n_ranges++] =
		(struct byte_range){ round_down(offset_bytes, PAGE_BYTES), end };
	return 0;
}

static int add_address(struct elf_object *object, uint64_t address, uint64_t n_bytes)
{
	struct use_range range = elf_object_locate(object, address, n_bytes);

	return add_range(object, range.offset_bytes, range.length_bytes);
}

static int add_segments(struct elf_object *object)
{
	const GElf_Ehdr *header = &object->header;
	int r = add_range(object, 0, 1)
			?: add_range(object, header->e_phoff,
				     header->e_phnum * header->e_phentsize);

	for (size_t i = 0; r >= 0 && i < object->n_segments; i++) {
		const GElf_Phdr *segment = &object->segments[i];
		uint32_t type = segment->p_type;

		/* The GOT and the image of thread-local data are writable data too. */
		if (type == PT_INTERP || type == PT_DYNAMIC || type == PT_TLS ||
		    (type == PT_LOAD && (segment->p_flags & PF_W)))
			r = add_range(object, segment->p_offset, segment->p_filesz);
		else if (type == PT_NOTE || type == PT_GNU_PROPERTY)
			r = add_range(object, segment->p_offset,
				      MIN(segment->p_filesz, PAGE_BYTES));
	}
	return r;
}

/* Code may follow the last table, so the size is also limited by what such a table can need. */
static uint64_t guess_table_bytes(const struct elf_object *object, int64_t tag, uint64_t address)
{
	uint64_t most_symbols = MIN(elf_object_tag(object, DT_STRSZ), UINT32_MAX) / 2;
	uint64_t n_bytes = tag == DT_VERDEF || tag == DT_VERNEED
				   ? MAX_VERSIONS_BYTES
				   : PAGE_BYTES + most_symbols * sizeof(Elf64_Sym);

	for (size_t i = 0; i < N_ELEMENTS(tables); i++) {
		uint64_t other = elf_object_tag(object, tables[i].address);

		if (other > address)
			n_bytes = MIN(n_bytes, other - address);
	}
	return n_bytes;
}

static int add_tables(struct elf_object *object)
{
	int r = 0;

	for (size_t i = 0; r >= 0 && i < N_ELEMENTS(tables); i++) {
		uint64_t address = elf_object_tag(object, tables[i].address);

		r = add_address(object, address,
				tables[i].size
					? elf_object_tag(object, tables[i].size)
					: guess_table_bytes(object, tables[i].address, address));
	}
	return r;
}

static size_t word_bytes(const struct elf_object *object)
{
	return gelf_fsize(object->elf, ELF_T_ADDR, 1, EV_CURRENT);
}

/* No tag gives the PLT's address, but before binding, the GOT's first slot points into it. */
static struct use_range locate_first_slot(const struct elf_object *object)
{
	uint64_t got = elf_object_tag(object, DT_JMPREL) ? elf_object_tag(object, DT_PLTGOT) : 0;

	return elf_object_locate(object, got ? got + GOT_RESERVED_WORDS * word_bytes(object) : 0,
				 word_bytes(object));
}

static struct use_range locate_constructors(const struct elf_object *object)
{
	return elf_object_locate(
		object, elf_object_tag(object, DT_INIT_ARRAY),
		MIN(elf_object_tag(object, DT_INIT_ARRAYSZ), MAX_CONSTRUCTORS_BYTES));
}

/* Adds the bytes around each address that an array holds. */
static int add_pointed_to(struct elf_object *object, struct use_range array, uint64_t before_bytes,
			  uint64_t after_bytes)
{
	size_t n_words = array.length_bytes / word_bytes(object);
	Elf_Data *data = NULL;
	int r = n_words ? elf_object_load(object, array, ELF_T_ADDR, &data) : 0;

	for (size_t i = 0; r >= 0 && data && i < n_words; i++) {
		uint64_t address = word_bytes(object) == sizeof(Elf64_Addr)
					   ? ((const Elf64_Addr *)data->d_buf)[i]
					   : ((const Elf32_Addr *)data->d_buf)[i];

		r = add_address(object, address - MIN(address, before_bytes), before_bytes)
			    ?: add_address(object, address, after_bytes);
	}
	return r;
}

static int add_code(struct elf_object *object)
{
	Elf_Type type = elf_object_tag(object, DT_PLTREL) == DT_REL ? ELF_T_REL : ELF_T_RELA;
	uint64_t n_slots = MIN(elf_object_tag(object, DT_PLTRELSZ), UINT32_MAX) /
			   gelf_fsize(object->elf, type, 1, EV_CURRENT);
	/* The extra page covers the stubs that have no slot of their own. */
	uint64_t plt_bytes = n_slots * PLT_SLOT_BYTES + PAGE_BYTES;

	/* Most linkers put the PLT right after the function of DT_INIT. */
	return add_address(object, elf_object_tag(object, DT_INIT), plt_bytes)
		?: add_pointed_to(object, locate_first_slot(object), PLT_HEADER_BYTES, plt_bytes)
		?: add_pointed_to(object, locate_constructors(object), 0, FUNCTION_BYTES)
		?: add_address(object, object->header.e_entry, ENTRY_BYTES);
}

static int read_headers(struct elf_object *object)
{
	return elf_object_open(object, false) ?: elf_object_read_segments(object);
}

static int read_tags(struct elf_object *object)
{
	int r = elf_object_read_tags(object);
	const struct use_range arrays[] = { locate_first_slot(object),
					    locate_constructors(object) };

	for (size_t i = 0; r >= 0 && i < N_ELEMENTS(arrays); i++)
		contents_expect(&object->contents, arrays[i].offset_bytes, arrays[i].length_bytes);
	return r;
}

static int find_ranges(struct elf_object *object)
{
	int r = elf_object_read_names(object) ?: add_segments(object);

	if (r >= 0)
		r = add_tables(object) ?: add_code(object);
	object->n_ranges = ranges_merge(object->ranges, object->n_ranges, GAP_BYTES);
	return r;
}

int elf_ranges_read(struct elf_object *object, unsigned n_steps)
{
	static int (*const steps[])(struct elf_object *) = { read_headers, read_tags, find_ranges };

	while (object->error >= 0 && object->n_steps_done < MIN(n_steps, N_ELEMENTS(steps)))
		object->error = steps[object->n_steps_done++](object);
	return object->error;
}
