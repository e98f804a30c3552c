/* What `run` reads for a program that has no list, on each kind of disk and with no budget. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "predict/program_list.h"
#include "tests/unit/unit.h"

#define ORIGINAL "/bin/bash"
#define TEMPLATE "/var/tmp/bootwarm-test-XXXXXX"
#define PADDED_BYTES (8 * MIB)

static char program[sizeof(TEMPLATE)];
static uint64_t original_bytes, requested_bytes;
static struct stat program_status;

/* Replaces libc's, to count what is asked of the program without waiting for the list. */
int posix_fadvise(int fd, off_t offset UNUSED, off_t n_bytes, int advice)
{
	struct stat status;

	if (advice == POSIX_FADV_WILLNEED && fstat(fd, &status) == 0 &&
	    status.st_ino == program_status.st_ino && status.st_dev == program_status.st_dev)
		requested_bytes += n_bytes;
	return 0;
}

static int copy_program(void **state UNUSED)
{
	AUTO_FREE char *bytes = NULL;
	AUTO_CLOSE int fd = mkstemp(memcpy(program, TEMPLATE, sizeof(TEMPLATE)));
	size_t n_bytes = 0;

	assert_int_equal(read_whole_file(AT_FDCWD, ORIGINAL, 2 * MIB, &bytes, &n_bytes), 0);
	assert_int_equal(write_all(fd, bytes, n_bytes), 0);
	original_bytes = n_bytes;
	return fstat(fd, &program_status);
}

static int remove_program(void **state UNUSED)
{
	return unlink(program);
}

/* Returns the program's bytes in the list, and sets requested_bytes. */
static uint64_t listed_bytes(enum disk_kind disk, uint64_t budget_bytes)
{
	AUTO(list_done) struct list list = { 0 };
	struct settings settings;
	struct fault fault;
	uint64_t n_bytes = 0;
	bool has_libc = false;

	settings_init(&settings);
	settings.disk = disk;
	settings.budget_bytes = budget_bytes;
	requested_bytes = 0;
	assert_int_equal(predict_program_list(program, &settings, &list, &fault), 0);
	for (size_t i = 0; i < list.n_extents; i++) {
		const char *path;

		if (list.extents[i].kind != EXTENT_DATA)
			continue;
		path = list_file_path(&list, list.extents[i].file);
		has_libc |= strstr(path, "/libc.so") != NULL;
		if (strstr(path, strrchr(program, '/')))
			n_bytes += list.extents[i].length_bytes;
	}
	assert_true(has_libc);
	return n_bytes;
}

static void a_small_file_is_read_at_once_on_a_rotating_disk(void **state UNUSED)
{
	uint64_t linked_bytes = listed_bytes(DISK_FLASH, GIB), for_headers = requested_bytes;

	assert_in_range(linked_bytes, 1, original_bytes / 2);
	assert_int_equal(listed_bytes(DISK_HDD, GIB), linked_bytes);
	assert_int_equal(requested_bytes, for_headers + original_bytes);

	assert_int_equal(listed_bytes(DISK_HDD, original_bytes - 1), linked_bytes);
	assert_int_equal(requested_bytes, for_headers);
}

static void a_large_file_is_listed_up_to_its_last_linked_byte(void **state UNUSED)
{
	uint64_t linked_bytes = listed_bytes(DISK_FLASH, GIB), for_headers = requested_bytes;

	assert_int_equal(truncate(program, PADDED_BYTES), 0);
	assert_int_equal(listed_bytes(DISK_FLASH, GIB), linked_bytes);
	assert_int_equal(listed_bytes(DISK_HDD, 0), linked_bytes);
	assert_in_range(listed_bytes(DISK_HDD, GIB), original_bytes * 9 / 10,
			original_bytes + PAGE_BYTES);
	assert_int_equal(requested_bytes, for_headers);
}

static void a_missing_program_gives_no_data(void **state UNUSED)
{
	AUTO(list_done) struct list list = { 0 };
	struct settings settings;
	struct fault fault;

	settings_init(&settings);
	assert_int_equal(predict_program_list("/no/such/program", &settings, &list, &fault), 0);
	for (size_t i = 0; i < list.n_extents; i++)
		assert_int_not_equal(list.extents[i].kind, EXTENT_DATA);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_small_file_is_read_at_once_on_a_rotating_disk,
						copy_program, remove_program),
		cmocka_unit_test_setup_teardown(a_large_file_is_listed_up_to_its_last_linked_byte,
						copy_program, remove_program),
		cmocka_unit_test(a_missing_program_gives_no_data),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
