/* The ELF reader, on a small library that is put together here, sound and damaged. */
#include "predict/elf_object.h"
#include "predict/elf_sections.h"
#include "tests/fuzz/scratch_root.h"
#include "tests/unit/unit.h"

#define PAGE (4 * KIB)
#define PATH "/lib/libtop.so"
#define BASE_ADDRESS MIB
#define STRINGS "\0libleaf.so\0libtop.so\0$ORIGIN\0/old\0.text\0.bss\0.strings"
#define AT(member) offsetof(struct library, member)

enum {
	LEAF = 1,
	TOP = 12,
	ORIGIN = 22,
	OLD = 30,
	TEXT = 35,
	BSS = 41,
	STRINGS_NAME = 46
};

/* All before the code lies in the first page. */
static struct library {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	Elf64_Dyn tags[9];
	Elf64_Addr constructors[2];
	char strings[sizeof(STRINGS)];
	char code[64 * PAGE];
	Elf64_Shdr sections[4];
} library;

static int make_library(void **state UNUSED)
{
	library = (struct library){
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB,
					 EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = EM_X86_64,
			    .e_version = EV_CURRENT,
			    .e_phoff = AT(segments),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = N_ELEMENTS(library.segments),
			    .e_shoff = AT(sections),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = N_ELEMENTS(library.sections),
			    .e_shstrndx = 3 },
		.segments = { { PT_LOAD, .p_vaddr = BASE_ADDRESS, .p_filesz = AT(sections) },
			      { PT_DYNAMIC, .p_offset = AT(tags),
				.p_filesz = sizeof(library.tags) } },
		.tags = { { DT_NEEDED, { LEAF } },
			  { DT_SONAME, { TOP } },
			  { DT_RUNPATH, { ORIGIN } },
			  { DT_RPATH, { OLD } },
			  { DT_STRTAB, { BASE_ADDRESS + AT(strings) } },
			  { DT_STRSZ, { sizeof(STRINGS) } },
			  { DT_INIT_ARRAY, { BASE_ADDRESS + AT(constructors) } },
			  { DT_INIT_ARRAYSZ, { sizeof(library.constructors) } } },
		.constructors = { BASE_ADDRESS + 40 * PAGE, BASE_ADDRESS + 9 * PAGE },
		.strings = STRINGS,
		.sections = { [1] = { TEXT, SHT_PROGBITS, .sh_offset = AT(code),
				      .sh_size = 64 * PAGE },
			      [2] = { BSS, SHT_NOBITS, .sh_size = GIB },
			      [3] = { STRINGS_NAME, SHT_STRTAB, .sh_offset = AT(strings),
				      .sh_size = sizeof(STRINGS) } },
	};
	return 0;
}

struct opened {
	struct fsmap_reader *reader;
	struct elf_object object;
};

static void opened_done(struct opened *opened)
{
	elf_object_done(&opened->object);
	fsmap_reader_freep(&opened->reader);
}

static struct opened open_library(size_t n_bytes)
{
	struct opened opened = { 0 };

	scratch_root_write(&PATH[1], &library, n_bytes);
	assert_int_equal(fsmap_reader_new(scratch_root.map, &opened.reader), 0);
	assert_int_equal(contents_open(opened.reader, "/lib/link.so", &opened.object.contents), 0);
	return opened;
}

static void assert_range(struct byte_range range, uint64_t start, uint64_t end)
{
	assert_int_equal(range.start, start);
	assert_int_equal(range.end, end);
}

static void test_names_come_in_the_last_step(void **state UNUSED)
{
	AUTO(opened_done) struct opened opened = open_library(sizeof(library));
	struct elf_object *object = &opened.object;

	assert_int_equal(elf_ranges_read(object, 1), 0);
	assert_true(object->n_segments == 2 && object->n_tags == 0);
	assert_int_equal(elf_ranges_read(object, 2), 0);
	assert_true(object->n_tags == 8 && object->n_needed == 0);
	assert_int_equal(elf_ranges_read(object, ELF_STEPS), 0);
	assert_int_equal(object->n_needed, 1);
	assert_string_equal(object->needed[0], "libleaf.so");
	assert_string_equal(object->soname, "libtop.so");
	assert_string_equal(object->runpath, "$ORIGIN");
	assert_null(object->rpath);
}

static void test_ranges_are_joined_across_32_kib(void **state UNUSED)
{
	AUTO(opened_done) struct opened opened = open_library(sizeof(library));

	assert_int_equal(elf_ranges_read(&opened.object, ELF_STEPS), 0);
	assert_int_equal(opened.object.n_ranges, 2);
	assert_range(opened.object.ranges[0], 0, 10 * PAGE);
	assert_range(opened.object.ranges[1], 40 * PAGE, 41 * PAGE);
}

/* damage is NULL for an error that has none. */
static void assert_refused(size_t n_bytes, int error, const char *damage)
{
	AUTO(opened_done) struct opened opened = open_library(n_bytes);

	assert_int_equal(elf_ranges_read(&opened.object, ELF_STEPS), error);
	assert_string_equal(opened.object.damage ?: "", damage ?: "");
	make_library(NULL);
}

static void test_each_damage_has_its_cause(void **state UNUSED)
{
	assert_refused(0, -ENOEXEC, "Not an ELF file");
	assert_refused(20, -ENOEXEC, "The ELF header is damaged");
	assert_refused(AT(sections) - 1, -ENODATA, NULL);
	library.header.e_type = ET_REL;
	assert_refused(sizeof(library), -ENOEXEC, "Neither a program nor a shared library");
	library.segments[0].p_type = PT_NULL;
	assert_refused(sizeof(library), -ENOEXEC, "The program headers name nothing to load");
	library.tags[0].d_un.d_val = GIB;
	assert_refused(sizeof(library), -ENOEXEC, "A name lies outside its table");
}

static int load_sections(const struct opened *opened, uint64_t listed_bytes, struct sections *ret,
			 struct fault *fault)
{
	AUTO(list_done) struct list list = { 0 };

	assert_int_equal(
		list_add_file(&list, PATH, (struct list_file){ .size_bytes = listed_bytes }), 0);
	return sections_load(opened->reader, &list, 0, ret, fault);
}

static void test_sections_with_bytes_come_by_offset(void **state UNUSED)
{
	AUTO(opened_done) struct opened opened = open_library(sizeof(library));
	AUTO(sections_done) struct sections sections = { 0 };

	assert_int_equal(load_sections(&opened, sizeof(library) + 1, &sections, NULL), -ESTALE);
	assert_int_equal(load_sections(&opened, sizeof(library), &sections, NULL), 0);
	assert_int_equal(sections.n_items, 2);
	assert_string_equal(sections.items[0].name, ".strings");
	assert_string_equal(sections.items[1].name, ".text");
	assert_range(sections.items[1].bytes, AT(code), AT(code) + 64 * PAGE);
}

static void assert_only_sections_fail(const char *cause)
{
	AUTO(opened_done) struct opened opened = open_library(sizeof(library));
	AUTO(sections_done) struct sections sections = { 0 };
	struct fault fault;

	assert_int_equal(elf_ranges_read(&opened.object, ELF_STEPS), 0);
	assert_true(load_sections(&opened, sizeof(library), &sections, &fault) < 0);
	assert_string_equal(fault.text, cause);
	make_library(NULL);
}

static void test_linking_needs_no_section_table(void **state UNUSED)
{
	library.header.e_shoff = UINT64_MAX;
	assert_only_sections_fail("its ELF headers are damaged");
	library.sections[1].sh_size = GIB;
	assert_only_sections_fail("its ELF headers are damaged");
	library.header.e_shnum = 0;
	assert_only_sections_fail("it has too many");
	library.header.e_shoff = library.header.e_shnum = 0;
	assert_only_sections_fail("it has no section table");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(test_names_come_in_the_last_step, make_library),
		cmocka_unit_test_setup(test_ranges_are_joined_across_32_kib, make_library),
		cmocka_unit_test_setup(test_each_damage_has_its_cause, make_library),
		cmocka_unit_test_setup(test_sections_with_bytes_come_by_offset, make_library),
		cmocka_unit_test_setup(test_linking_needs_no_section_table, make_library),
	};

	scratch_root_make();
	scratch_root_add_folder("lib");
	scratch_root_add_link("lib/link.so", "libtop.so");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
