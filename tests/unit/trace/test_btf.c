/* Offsets from BTF that has kinds of type which are newer than its reader. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <linux/btf.h>
#include <string.h>

#include "trace/btf.h"

#define NAMES "\0file\0inode\0page\0flags"
enum {
	FILE_NAME = 1,
	INODE_NAME = 6,
	PAGE_NAME = 12,
	FLAGS_NAME = 17
};

#define TYPE(name, kind, n_items, third) (name), (uint32_t)(kind) << 24 | (n_items), (third)
#define MEMBER(name, type, bits) (name), (type), (bits)
#define STRUCT_OF_ONE(name, member, type, bits)                                                    \
	TYPE(name, BTF_KIND_STRUCT, 1, 64), MEMBER(member, type, bits)
#define STRUCT_FILE STRUCT_OF_ONE(FILE_NAME, INODE_NAME, 0, 8 * 32)
#define STRUCT_PAGE STRUCT_OF_ONE(PAGE_NAME, FLAGS_NAME, 0, 8 * 16)

/* A reader that keeps only five bits of the kind takes this one for a structure. */
#define NEW_KIND (32 + BTF_KIND_STRUCT)
/* To a reader that skips no more than the type's header, the rest looks like a structure. */
#define NEW_TYPE TYPE(PAGE_NAME, NEW_KIND, 1, 0), STRUCT_OF_ONE(PAGE_NAME, FLAGS_NAME, 0, 8 * 99)

struct sample {
	struct {
		uint16_t magic;
		uint8_t version, flags;
		uint32_t header_bytes, types_at, types_bytes, names_at, names_bytes;
		uint32_t layouts_at, layouts_bytes;
	} header;
	struct sections {
		uint8_t layouts[NEW_KIND + 1][4];
		char names[32];
		uint32_t types[256];
	} sections;
};

#define SAMPLE(...)                                                                                \
	sample_of((const uint32_t[]){ __VA_ARGS__ }, sizeof((const uint32_t[]){ __VA_ARGS__ }))

static struct sample sample_of(const uint32_t *types, size_t n_bytes)
{
	struct sample sample = {
		.header = { BTF_MAGIC, BTF_VERSION, 0, sizeof(sample.header),
			    offsetof(struct sections, types), n_bytes,
			    offsetof(struct sections, names), sizeof(NAMES), 0,
			    sizeof(sample.sections.layouts) },
		.sections = { .layouts[NEW_KIND] = { 4, 20 }, .names = NAMES },
	};

	memcpy(sample.sections.types, types, n_bytes);
	return sample;
}

static int offset_in(const struct sample *sample, const char *structure, const char *member)
{
	AUTO(btf_done) struct btf btf = { 0 };

	return btf_parse(&btf, sample, sizeof(*sample))
		       ?: btf_member_offset(&btf, structure, member);
}

static void test_a_new_kind_is_skipped_by_its_layout(UNUSED void **state)
{
	struct sample sample = SAMPLE(STRUCT_OF_ONE(FILE_NAME, 0, 3, 8 * 8), NEW_TYPE, STRUCT_PAGE);

	assert_int_equal(offset_in(&sample, "page", "flags"), 16);
	/* The skipped type keeps its id. */
	assert_int_equal(offset_in(&sample, "file", "flags"), 8 + 16);
}

static void assert_ends_at_new_kind(const struct sample *sample)
{
	assert_int_equal(offset_in(sample, "file", "inode"), 32);
	assert_int_equal(offset_in(sample, "page", "flags"), -ENOENT);
}

static void test_types_before_a_kind_of_unknown_size_still_serve(UNUSED void **state)
{
	const struct sample sound = SAMPLE(STRUCT_FILE, NEW_TYPE, STRUCT_PAGE);
	struct sample next = SAMPLE(STRUCT_FILE, TYPE(0, BTF_KIND_ENUM64 + 1, 0, 0), STRUCT_PAGE);
	struct sample old = sound, too_few = sound, outside = sound, unaligned = sound;

	old.header.header_bytes -= 8;
	old.header.types_at += 8;
	old.header.names_at += 8;
	old.header.layouts_at += 8;
	assert_ends_at_new_kind(&old);
	next.header.layouts_bytes = 0;
	assert_ends_at_new_kind(&next);
	too_few.header.layouts_bytes -= 4;
	assert_ends_at_new_kind(&too_few);
	outside.header.layouts_at = UINT32_MAX - 3;
	assert_ends_at_new_kind(&outside);
	unaligned.sections.layouts[NEW_KIND][0] = 3;
	assert_ends_at_new_kind(&unaligned);
}

static void test_a_count_past_16_bits_is_not_cut(UNUSED void **state)
{
	struct sample sample = SAMPLE(TYPE(0, BTF_KIND_ENUM, 1 << 16, 4), STRUCT_PAGE);

	assert_int_equal(offset_in(&sample, "page", "flags"), -EBADMSG);
}

static void test_a_bit_field_has_no_offset(UNUSED void **state)
{
	struct sample sample = SAMPLE(STRUCT_OF_ONE(PAGE_NAME, FLAGS_NAME, 0, 3 << 24 | 8));

	sample.sections.types[1] |= 1u << 31;
	assert_int_equal(offset_in(&sample, "page", "flags"), -ENOENT);
}

static void test_a_structure_that_holds_itself_ends_the_search(UNUSED void **state)
{
	uint32_t types[3 + 3 * 80] = { TYPE(FILE_NAME, BTF_KIND_STRUCT, 80, 64) };
	struct sample sample;

	for (size_t i = 4; i < N_ELEMENTS(types); i += 3)
		types[i] = 1;
	sample = sample_of(types, sizeof(types));
	assert_int_equal(offset_in(&sample, "file", "inode"), -ENOENT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_new_kind_is_skipped_by_its_layout),
		cmocka_unit_test(test_types_before_a_kind_of_unknown_size_still_serve),
		cmocka_unit_test(test_a_count_past_16_bits_is_not_cut),
		cmocka_unit_test(test_a_bit_field_has_no_offset),
		cmocka_unit_test(test_a_structure_that_holds_itself_ends_the_search),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
