/* Reading and writing lists: the stored samples, optional features, and every kind of damage. */
#include "blocklist/list_format.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIXTURE "tests/fixtures/v1.list"
/* FIXTURE with features that no release knows. */
#define WITH_SECTIONS "tests/fixtures/v1-optional-sections.list"
#define WITH_FLAGS "tests/fixtures/v1-optional-flags.list"
#define WITH_REQUIRED_FLAG "tests/fixtures/v1-required-flag.list"
#define FIXTURE_BYTES 442
#define PROFILE "/usr/bin/sh\n"

#define HEADER(field) offsetof(struct list_header, field)
#define FS(i, field) (64 + 40 * (i) + offsetof(struct list_filesystem, field))
#define FILE_AT(i, field) (144 + 40 * (i) + offsetof(struct list_file, field))
#define EXTENT(i, field) (264 + 32 * (i) + offsetof(struct list_extent, field))
#define STRINGS 392
#define SECTIONS (STRINGS + sizeof(strings))
#define SECTIONS_BYTES 55

static const char strings[] = "/\0/var\0/etc\0/usr/bin/sh\0/var/log/wtmp";
static const struct list_filesystem filesystems[] = {
	{ { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16 }, "ext4", 0, 0 },
	{ { 0 }, "btrfs", 2, FS_NO_ADDRESSES },
};
static const struct list_file files[] = {
	{ 12, 4096, 1700000000123456789, 7, 900, 77, 0, FILE_DIRECTORY, 0 },
	{ 8 * GIB, 125640, -5, 12, 1000, 78, 0, FILE_REGULAR, 0 },
	{ 257, 384, 3, 24, TIME_UNKNOWN, 0, 1, FILE_REGULAR, FILE_WRITTEN },
};
static const struct list_extent extents[] = {
	{ MIB, 0, 4096, 0, 900, 0, EXTENT_METADATA, 0 },
	{ 32 * GIB, 0, 8192, 1, 1000, 0, EXTENT_DATA, 0 },
	{ 32 * GIB + 8192, 8192, 4096, 1, 1000, 1, EXTENT_DATA, 0 },
	{ 0, 0, 384, 2, 3000, 1, EXTENT_DATA, EXTENT_NO_ADDRESS },
};

/* A NUL follows the bytes. */
static char *load(const char *path, size_t *ret_bytes)
{
	char *bytes = NULL;

	assert_int_equal(read_whole_file(AT_FDCWD, path, MIB, &bytes, ret_bytes), 0);
	return bytes;
}

static char *load_fixture(void)
{
	size_t n_bytes = 0;
	char *bytes = load(FIXTURE, &n_bytes);

	assert_int_equal(n_bytes, FIXTURE_BYTES);
	return bytes;
}

static struct list build_sample(void)
{
	struct list list = { .profile = strdup(PROFILE), .profile_bytes = strlen(PROFILE) };

	for (size_t i = 0; i < N_ELEMENTS(filesystems); i++) {
		struct list_filesystem fs = filesystems[i];

		fs.type[FS_TYPE_BYTES - 2] = 'x';
		assert_int_equal(list_add_filesystem(&list, strings + fs.mount_point, fs), i);
	}
	for (size_t i = 0; i < N_ELEMENTS(files); i++)
		assert_int_equal(list_add_file(&list, strings + files[i].path, files[i]), i);
	for (size_t i = 0; i < N_ELEMENTS(extents); i++)
		assert_int_equal(list_add_extent(&list, extents[i]), i);
	return list;
}

static void assert_is_sample(const struct list *list)
{
	assert_int_equal(list->n_filesystems, N_ELEMENTS(filesystems));
	assert_memory_equal(list->filesystems, filesystems, sizeof(filesystems));
	assert_int_equal(list->n_files, N_ELEMENTS(files));
	assert_memory_equal(list->files, files, sizeof(files));
	assert_int_equal(list->n_extents, N_ELEMENTS(extents));
	assert_memory_equal(list->extents, extents, sizeof(extents));
	assert_int_equal(list->strings_bytes, sizeof(strings));
	assert_memory_equal(list->strings, strings, sizeof(strings));
}

/* From a buffer and from a file, which must agree. */
static void assert_refused(const void *bytes, size_t n_bytes, int error, const char *cause)
{
	AUTO_CLOSE int fd = memfd_create("list", MFD_CLOEXEC);
	struct fault parsed, read;
	struct list list = { 0 };

	assert_int_equal(write_all(fd, bytes, n_bytes), 0);
	assert_int_equal(list_parse(bytes, n_bytes, LIST_WHOLE, &list, &parsed), error);
	if (!strstr(parsed.text, cause))
		fail_msg("expected '%s', got '%s'", cause, parsed.text);
	assert_int_equal(list_read(fd, LIST_WITHOUT_PROFILE, &list, &read), error);
	assert_string_equal(read.text, parsed.text);
	assert_null(list.files);
}

static void test_version_1_is_read(void **state UNUSED)
{
	AUTO(list_done) struct list whole = { 0 }, lean = { 0 };
	AUTO_CLOSE int fd = open(FIXTURE, O_RDONLY | O_CLOEXEC);

	assert_int_equal(list_read(fd, LIST_WHOLE, &whole, NULL), 0);
	assert_is_sample(&whole);
	assert_string_equal(whole.profile, PROFILE);
	assert_int_equal(list_read(fd, LIST_WITHOUT_PROFILE, &lean, NULL), 0);
	assert_is_sample(&lean);
	assert_null(lean.profile);
}

static void test_version_1_is_written(void **state UNUSED)
{
	AUTO(list_done) struct list list = build_sample();
	AUTO_FREE char *expected = load_fixture(), *saved = NULL;
	char path[] = P_tmpdir "/bootwarm-test-XXXXXX";
	AUTO_CLOSE int fd = mkstemp(path);
	struct stat status;
	size_t n_bytes;

	assert_int_equal(list_save(&list, path, 0640), 0);
	assert_int_equal(read_whole_file(AT_FDCWD, path, MIB, &saved, &n_bytes), 0);
	assert_int_equal(stat(path, &status), 0);
	unlink(path);
	assert_int_equal(status.st_mode & 0777, 0640);
	assert_int_equal(n_bytes, FIXTURE_BYTES);
	assert_memory_equal(saved, expected, FIXTURE_BYTES);
	assert_int_equal(fstat(fd, &status), 0);
	assert_int_equal(status.st_size, 0); /* replaced, not overwritten */
}

static void test_every_cut_and_an_extension_are_refused(void **state UNUSED)
{
	AUTO_FREE char *bytes = load_fixture();

	assert_refused(bytes, 0, -EBADMSG, "it is empty");
	for (size_t n_bytes = 1; n_bytes < FIXTURE_BYTES; n_bytes++)
		assert_refused(bytes, n_bytes, -EBADMSG, "it is cut short");
	assert_refused(bytes, FIXTURE_BYTES + 1, -EBADMSG, "trailing bytes");
	assert_refused(PROFILE, strlen(PROFILE), -EBADMSG, "it is not a block list");
}

static void test_every_bit_flip_is_refused(void **state UNUSED)
{
	AUTO_FREE char *bytes = load_fixture();

	for (size_t bit = 0; bit < FIXTURE_BYTES * 8; bit++) {
		bytes[bit / 8] ^= 1 << bit % 8;
		assert_refused(bytes, FIXTURE_BYTES, -EBADMSG,
			       bit / 8 < HEADER(version) ? "not a block list" : "checksum");
		bytes[bit / 8] ^= 1 << bit % 8;
	}
}

static void test_a_right_checksum_excuses_nothing(void **state UNUSED)
{
	static const struct {
		size_t offset;
		char byte;
		int error;
		const char *cause;
	} cases[] = {
		{ HEADER(version), 2, -EPROTONOSUPPORT, "newer version" },
		{ HEADER(spare[2]), 1, -EPROTONOSUPPORT, "newer version" },
		{ FS(0, flags), 8, -EPROTONOSUPPORT, "newer version" },
		{ FILE_AT(0, flags), 4, -EPROTONOSUPPORT, "newer version" },
		{ EXTENT(1, flags), 4, -EPROTONOSUPPORT, "newer version" },
		{ HEADER(n_filesystems), 65, -EFBIG, "64 file systems" },
		{ HEADER(n_files) + 3, 1, -EFBIG, "1000000 files" },
		{ HEADER(n_extents) + 3, 1, -EFBIG, "4000000 extents" },
		{ EXTENT(3, batch) + 1, 1, -EFBIG, "256 batches" },
		{ HEADER(version), 0, -EBADMSG, "version is 0" },
		{ HEADER(n_files), 4, -EBADMSG, "do not add up" },
		{ STRINGS + 2, 'v', -EBADMSG, "relative" },
		{ STRINGS + sizeof(strings) - 1, 'x', -EBADMSG, "has no end" },
		{ FS(0, mount_point), 2, -EBADMSG, "root file system" },
		{ FS(1, mount_point), 99, -EBADMSG, "no mount point" },
		{ FILE_AT(0, path), 8, -EBADMSG, "no path" },
		{ FILE_AT(0, path), sizeof(strings), -EBADMSG, "no path" },
		{ FILE_AT(0, filesystem), 2, -EBADMSG, "no file system" },
		{ FILE_AT(0, type), 4, -EBADMSG, "no known type" },
		{ EXTENT(0, file), 3, -EBADMSG, "no file" },
		{ EXTENT(0, kind), 2, -EBADMSG, "no known kind" },
		{ EXTENT(0, length_bytes) + 1, 0, -EBADMSG, "empty or too long" },
		{ EXTENT(0, length_bytes) + 3, 0x40, -EBADMSG, "empty or too long" },
		{ EXTENT(0, physical_bytes) + 7, 0x40, -EBADMSG, "past the end" },
		{ EXTENT(1, offset_bytes) + 7, 0x40, -EBADMSG, "past the end" },
		{ EXTENT(0, offset_bytes), 1, -EBADMSG, "metadata has" },
		{ EXTENT(1, file), 0, -EBADMSG, "not a regular file" },
		{ EXTENT(3, physical_bytes), 1, -EBADMSG, "has an address" },
		{ EXTENT(0, batch), 1, -EBADMSG, "batch is missing" },
		{ EXTENT(3, batch), 3, -EBADMSG, "batch is missing" },
		{ EXTENT(3, batch), 0, -EBADMSG, "out of order" },
	};

	for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
		AUTO_FREE char *bytes = load_fixture();

		bytes[cases[i].offset] = cases[i].byte;
		list_seal(bytes, FIXTURE_BYTES);
		assert_refused(bytes, FIXTURE_BYTES, cases[i].error, cases[i].cause);
	}
}

static void assert_is_rewritten_as_fixture(const char *bytes, size_t n_bytes)
{
	AUTO(list_done) struct list list = { 0 };
	AUTO_FREE char *expected = load_fixture();
	AUTO_FREE void *again = NULL;

	assert_int_equal(list_parse(bytes, n_bytes, LIST_WHOLE, &list, NULL), 0);
	assert_is_sample(&list);
	assert_int_equal(list_serialize(&list, &again, &n_bytes), 0);
	assert_int_equal(n_bytes, FIXTURE_BYTES);
	assert_memory_equal(again, expected, FIXTURE_BYTES);
}

static void test_unknown_optional_features_are_skipped_and_not_written_back(void **state UNUSED)
{
	static const char *const paths[] = { WITH_SECTIONS, WITH_FLAGS };

	for (size_t i = 0; i < N_ELEMENTS(paths); i++) {
		size_t n_bytes = 0;
		AUTO_FREE char *bytes = load(paths[i], &n_bytes);

		assert_is_rewritten_as_fixture(bytes, n_bytes);
	}
}

static void test_an_unknown_required_feature_is_refused_as_newer(void **state UNUSED)
{
	size_t n_bytes = 0;
	AUTO_FREE char *bytes = load(WITH_REQUIRED_FLAG, &n_bytes);

	assert_refused(bytes, n_bytes, -EPROTONOSUPPORT, "written by a newer version");
}

/* The masks are those of bootwarm-list(5), and must never change. */
static void test_each_unknown_flag_is_either_required_or_optional(void **state UNUSED)
{
	static const struct {
		size_t offset;
		uint32_t required, optional;
	} fields[] = {
		{ 44, 0, 0xffffffff },
		{ 48, 0xffffffff, 0 },
		{ 52, 0xffffffff, 0 },
		{ 56, 0xffffffff, 0 },
		{ 60, 0xffffffff, 0 },
		{ FS(1, flags), 0xffff & ~FS_FLAGS_KNOWN, 0xffff0000 },
		{ FILE_AT(2, flags), 0x0f & ~FILE_FLAGS_KNOWN, 0xf0 },
		{ EXTENT(3, flags), 0x0f & ~EXTENT_FLAGS_KNOWN, 0xf0 },
	};

	for (size_t i = 0; i < N_ELEMENTS(fields); i++) {
		for (unsigned bit = 0; bit < 32; bit++) {
			AUTO_FREE char *bytes = load_fixture();

			bytes[fields[i].offset + bit / 8] |= 1 << bit % 8;
			list_seal(bytes, FIXTURE_BYTES);
			if (fields[i].required >> bit & 1)
				assert_refused(bytes, FIXTURE_BYTES, -EPROTONOSUPPORT, "newer");
			if (fields[i].optional >> bit & 1)
				assert_is_rewritten_as_fixture(bytes, FIXTURE_BYTES);
		}
	}
}

static void test_optional_sections_are_checked(void **state UNUSED)
{
	static const struct {
		size_t offset;
		char byte;
		const char *fault;
	} cases[] = {
		{ SECTIONS + SECTIONS_BYTES - 1, 'x', "it is damaged: its last path has no end" },
		{ SECTIONS + 12, '\0', "it is damaged: a path is relative" },
		{ FILE_AT(0, path), sizeof(strings), "it is damaged: a file has no path" },
		{ FS(1, mount_point), sizeof(strings),
		  "it is damaged: a file system has no mount" },
		{ HEADER(strings_bytes), sizeof(strings),
		  "it is damaged: its sections do not add" },
	};

	for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
		size_t n_bytes = 0;
		AUTO_FREE char *bytes = load(WITH_SECTIONS, &n_bytes);

		bytes[cases[i].offset] = cases[i].byte;
		assert_refused(bytes, n_bytes, -EBADMSG,
			       "it is damaged: its checksum does not match");
		list_seal(bytes, n_bytes);
		assert_refused(bytes, n_bytes, -EBADMSG, cases[i].fault);
	}
}

static void test_an_optional_section_has_the_limit_of_a_path(void **state UNUSED)
{
	for (size_t length = MAX_PATH_BYTES; length <= MAX_PATH_BYTES + 1; length++) {
		AUTO(list_done) struct list list = build_sample();
		AUTO_FREE void *bytes = NULL;
		size_t n_bytes = 0;

		list.strings_bytes += length + 1;
		assert_int_equal(
			ARRAY_RESERVE(list.strings, list.strings_capacity, list.strings_bytes), 0);
		snprintf(list.strings + sizeof(strings), length + 1, "/./a/%0*d", (int)length - 5,
			 0);
		assert_int_equal(list_serialize(&list, &bytes, &n_bytes), 0);
		if (length == MAX_PATH_BYTES)
			assert_is_rewritten_as_fixture(bytes, n_bytes);
		else
			assert_refused(bytes, n_bytes, -EFBIG, "past the limit of 4095 bytes");
	}
}

static void assert_written_but_refused(const struct list *list, const char *cause)
{
	AUTO_FREE void *bytes = NULL;
	size_t n_bytes = 0;

	assert_int_equal(list_serialize(list, &bytes, &n_bytes), 0);
	assert_refused(bytes, n_bytes, -EBADMSG, cause);
}

static void test_a_list_needs_a_root_and_stays_inside_it(void **state UNUSED)
{
	AUTO(list_done) struct list list = build_sample();

	assert_written_but_refused(&(struct list){ 0 }, "root file system");
	assert_int_equal(list_add_file(&list, "/a/../../b", files[0]), 3);
	assert_written_but_refused(&list, "\"..\" component");
}

static void test_what_cannot_be_a_list_is_not_read(void **state UNUSED)
{
	AUTO_CLOSE int huge = memfd_create("list", MFD_CLOEXEC), folder = open("/", O_RDONLY);
	struct list list = { 0 };
	struct fault fault;

	assert_int_equal(ftruncate(huge, MAX_INPUT_BYTES + 1), 0);
	assert_int_equal(list_read(huge, LIST_WHOLE, &list, &fault), -EFBIG);
	assert_string_equal(fault.text, "it is past the limit of 256 MiB");
	assert_int_equal(list_read(folder, LIST_WHOLE, &list, &fault), -EBADMSG);
	assert_string_equal(fault.text, "it is not a regular file");
}

static void test_the_writer_keeps_to_the_limits(void **state UNUSED)
{
	AUTO(list_done) struct list list = build_sample();
	struct list full = { .n_filesystems = MAX_FILESYSTEMS,
			     .n_files = MAX_FILES,
			     .n_extents = MAX_EXTENTS };
	void *bytes;
	size_t n_bytes;

	assert_int_equal(list_add_filesystem(&full, "/", filesystems[0]), -E2BIG);
	assert_int_equal(list_add_file(&full, "/", files[0]), -E2BIG);
	assert_int_equal(list_add_extent(&full, extents[0]), -E2BIG);
	list.profile_bytes = MAX_INPUT_BYTES;
	assert_int_equal(list_serialize(&list, &bytes, &n_bytes), -EFBIG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_version_1_is_read),
		cmocka_unit_test(test_version_1_is_written),
		cmocka_unit_test(test_every_cut_and_an_extension_are_refused),
		cmocka_unit_test(test_every_bit_flip_is_refused),
		cmocka_unit_test(test_a_right_checksum_excuses_nothing),
		cmocka_unit_test(test_unknown_optional_features_are_skipped_and_not_written_back),
		cmocka_unit_test(test_an_unknown_required_feature_is_refused_as_newer),
		cmocka_unit_test(test_each_unknown_flag_is_either_required_or_optional),
		cmocka_unit_test(test_optional_sections_are_checked),
		cmocka_unit_test(test_an_optional_section_has_the_limit_of_a_path),
		cmocka_unit_test(test_a_list_needs_a_root_and_stays_inside_it),
		cmocka_unit_test(test_what_cannot_be_a_list_is_not_read),
		cmocka_unit_test(test_the_writer_keeps_to_the_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
