/* The engine on a folder of small files, with a kernel whose page size and failures are chosen. */
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "replay/engine.h"
#include "replay/window.h"
#include "system/listed_mount.h"
#include "tests/unit/replay/fake_kernel.h"

#define N_FILES 100
#define FILE_BYTES (256 * KIB)

static char folder[] = "/tmp/bootwarm-test-XXXXXX";
static struct list list;
static int root_fd;

/* Each file has two listed pages, which share a page of 64 KiB. */
static int make_files(void **state UNUSED)
{
	assert_non_null(mkdtemp(folder));
	root_fd = open(folder, O_PATH);
	list_add_filesystem(&list, "/",
			    (struct list_filesystem){ .flags = FS_UNBOUND | FS_NO_ADDRESSES });
	for (uint32_t i = 0; i < N_FILES; i++) {
		AUTO_CLOSE int fd = -1;
		char path[16];

		snprintf(path, sizeof(path), "/%u", i);
		fd = openat(root_fd, path + 1, O_WRONLY | O_CREAT, 0600);
		assert_int_equal(ftruncate(fd, FILE_BYTES), 0);
		list_add_file(&list, path, (struct list_file){ .size_bytes = FILE_BYTES });
		for (uint64_t at_kib = 68; at_kib <= 100; at_kib += 32)
			list_add_extent(&list, (struct list_extent){ .offset_bytes = at_kib * KIB,
								     .length_bytes = 4 * KIB,
								     .file = i,
								     .kind = EXTENT_DATA,
								     .flags = EXTENT_NO_ADDRESS });
	}
	return 0;
}

static int remove_files(void **state UNUSED)
{
	for (uint32_t i = 0; i < N_FILES; i++)
		unlinkat(root_fd, list_file_path(&list, i) + 1, 0);
	list_done(&list);
	close(root_fd);
	return rmdir(folder);
}

static int replay_on(struct kernel chosen, uint64_t budget_bytes, struct replay_result *ret)
{
	struct settings settings;
	const struct replay_job job = { .list = &list, .root_fd = root_fd, .settings = &settings };

	settings_init(&settings);
	settings.disk = DISK_FLASH;
	settings.budget_bytes = budget_bytes;
	kernel = chosen;
	*ret = (struct replay_result){ 0 };
	return replay_run(&job, ret, NULL);
}

static void test_a_shortage_is_a_failure_and_no_missing_file(void **state UNUSED)
{
	static const int shortages[] = { EMFILE, ENFILE, ENOMEM };
	struct replay_result result;

	for (size_t i = 0; i < N_ELEMENTS(shortages); i++)
		assert_int_equal(
			replay_on((struct kernel){ .open_error = shortages[i] }, GIB, &result),
			-shortages[i]);
	assert_int_equal(replay_on((struct kernel){ .read_error = ENOMEM }, GIB, &result), -ENOMEM);
	assert_int_equal(replay_on((struct kernel){ .open_error = ENOENT }, GIB, &result), 0);
	assert_int_equal(result.n_skipped_files, N_FILES);
}

static void test_few_descriptors_shrink_the_window_and_skip_no_file(void **state UNUSED)
{
	struct settings settings;
	const struct replay_job job = { .list = &list, .root_fd = root_fd, .settings = &settings };
	struct replay_result result;
	struct rlimit old;
	int r;

	settings_init(&settings);
	settings.disk = DISK_HDD;
	kernel = (struct kernel){ 0 };
	getrlimit(RLIMIT_NOFILE, &old);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ root_fd + 16, old.rlim_max });
	r = replay_run(&job, &result, NULL);
	setrlimit(RLIMIT_NOFILE, &old);

	assert_int_equal(r, 0);
	assert_int_equal(result.n_files, N_FILES);
	assert_in_range(kernel.most_in_flight, 2, 16);
}

static void test_lookups_that_the_disk_fails_stop_the_replay(void **state UNUSED)
{
	struct replay_result result;

	assert_int_equal(replay_on((struct kernel){ .open_error = EIO }, GIB, &result), -EIO);
}

static void test_reads_of_other_users_files_are_limited_and_awaited(void **state UNUSED)
{
	struct replay_result result;

	assert_int_equal(replay_on((struct kernel){ .refuses_noatime = true }, GIB, &result), 0);
	assert_int_equal(kernel.most_in_flight, FLASH_WINDOW_REQUESTS);
	assert_int_equal(kernel.n_awaited, 2 * N_FILES);
}

static void test_read_errors_in_other_users_files_stop_the_replay(void **state UNUSED)
{
	const struct kernel failing = { .refuses_noatime = true, .read_error = EIO };
	struct replay_result result;

	assert_int_equal(replay_on(failing, GIB, &result), -EIO);
	assert_in_range(kernel.n_started, 1, 2 * FLASH_WINDOW_REQUESTS);
}

static void test_other_users_cached_files_are_not_read(void **state UNUSED)
{
	const struct kernel warm = { .refuses_noatime = true, .has_all_cached = true };
	struct replay_result result;

	assert_int_equal(replay_on(warm, GIB, &result), 0);
	assert_int_equal(result.n_files, N_FILES);
	assert_int_equal(kernel.n_awaited, 0);
}

static void test_requests_and_the_budget_go_by_the_kernels_pages(void **state UNUSED)
{
	static const struct {
		int page_kib;
		uint64_t budget_kib, read_kib;
	} cases[] = { { 4, MIB, 8 * N_FILES },
		      { 16, MIB, 32 * N_FILES },
		      { 64, MIB, 64 * N_FILES },
		      { 64, 1000, 960 } };

	for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
		const struct kernel paged = { .page_bytes = cases[i].page_kib * KIB };
		struct replay_result result;

		assert_int_equal(replay_on(paged, cases[i].budget_kib * KIB, &result), 0);
		assert_int_equal(kernel.n_unaligned, 0);
		assert_int_equal(result.data_bytes, cases[i].read_kib * KIB);
	}
}

static void test_a_short_read_of_the_uuid_is_an_error(void **state UNUSED)
{
	const struct list_filesystem listed = { .type = "xfs", .uuid = "0123456789abcde" };
	AUTO(listed_mount_close) struct listed_mount mount = LISTED_MOUNT_CLOSED;

	mount.magic = XFS_SUPER_MAGIC;
	mount.device_fd = memfd_create("device", 0);
	assert_int_equal(pwrite(mount.device_fd, listed.uuid, FS_UUID_BYTES, 32), FS_UUID_BYTES);
	assert_int_equal(listed_mount_check_identity(&mount, &listed), 0);
	assert_int_equal(ftruncate(mount.device_fd, 32 + FS_UUID_BYTES - 1), 0);
	assert_int_equal(listed_mount_check_identity(&mount, &listed), -EIO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_shortage_is_a_failure_and_no_missing_file),
		cmocka_unit_test(test_few_descriptors_shrink_the_window_and_skip_no_file),
		cmocka_unit_test(test_lookups_that_the_disk_fails_stop_the_replay),
		cmocka_unit_test(test_reads_of_other_users_files_are_limited_and_awaited),
		cmocka_unit_test(test_read_errors_in_other_users_files_stop_the_replay),
		cmocka_unit_test(test_other_users_cached_files_are_not_read),
		cmocka_unit_test(test_requests_and_the_budget_go_by_the_kernels_pages),
		cmocka_unit_test(test_a_short_read_of_the_uuid_is_an_error),
	};

	return cmocka_run_group_tests(tests, make_files, remove_files);
}
