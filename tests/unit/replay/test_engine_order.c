/* What the engine reads and in what order, and when it lets the root switch go ahead. */
#include <stdio.h>
#include <stdlib.h>

#include "replay/engine.h"
#include "replay/listed_files.h"
#include "replay/tuning.h"
#include "tests/unit/replay/fake_kernel.h"

#define N_FILES 6
#define FILE_BYTES (8 * MIB)
#define NEVER UINT32_MAX

/* Files 0 to 2 are batch 0. They lie in the order of their numbers, and are used in reverse. */
static const uint32_t first_use_ms[N_FILES] = { 30, 20, 10, 60, 50, 40 };

static char folder[32];
static struct list list;
static struct settings settings;
static struct replay_job job;
static struct replay_result result;
static struct fault fault;

static struct progress {
	unsigned n_started_at_release, n_awaited_at_release;
	unsigned answer_from_read;
	int answer;
} progress;

static int on_progress(void *context UNUSED, const struct replay_result *so_far)
{
	if (!so_far->awaited && progress.n_started_at_release == NEVER) {
		progress.n_started_at_release = kernel.n_started;
		progress.n_awaited_at_release = kernel.n_awaited;
	}
	return kernel.n_started >= progress.answer_from_read ? progress.answer : 0;
}

static const char *name_of(uint32_t file)
{
	return list_file_path(&list, file) + 1;
}

static void add_file(uint32_t file)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;
	char path[16];

	snprintf(path, sizeof(path), "/%u", file);
	fd = openat(job.root_fd, path + 1, O_WRONLY | O_CREAT, 0600);
	assert_int_equal(ftruncate(fd, FILE_BYTES), 0);
	assert_int_equal(futimens(fd, (struct timespec[2]){ 0 }), 0);
	assert_int_equal(fstat(fd, &status), 0);
	list_add_file(&list, path, (struct list_file){ status.st_ino, FILE_BYTES, .mtime_ns = 0 });
	list_add_extent(&list, (struct list_extent){ .physical_bytes = (file + 1) * GIB,
						     .offset_bytes = MIB,
						     .length_bytes = 8 * KIB,
						     .file = file,
						     .first_use_ms = first_use_ms[file],
						     .batch = file / 3,
						     .kind = EXTENT_DATA });
}

static int set_up(void **state UNUSED)
{
	snprintf(folder, sizeof(folder), "/tmp/bootwarm-test-XXXXXX");
	assert_non_null(mkdtemp(folder));
	kernel = (struct kernel){ 0 };
	progress = (struct progress){ .n_started_at_release = NEVER };
	settings_init(&settings);
	settings.disk = DISK_HDD;
	settings.budget_bytes = GIB;
	job = (struct replay_job){ &list, open(folder, O_PATH), &settings,
				   .progress = on_progress };
	list_add_filesystem(&list, "/", (struct list_filesystem){ 0 });
	for (uint32_t i = 0; i < N_FILES; i++)
		add_file(i);
	return 0;
}

static int tear_down(void **state UNUSED)
{
	for (uint32_t i = 0; i < N_FILES; i++)
		unlinkat(job.root_fd, name_of(i), 0);
	list_done(&list);
	close(job.root_fd);
	return rmdir(folder);
}

/* Replays, and returns one digit for each read: the number of its file. */
static const char *replay(void)
{
	static char order[MAX_LOGGED_READS + 1];
	struct stat status;

	kernel.n_started = kernel.n_awaited = 0;
	progress.n_started_at_release = NEVER;
	assert_int_equal(replay_run(&job, &result, &fault), 0);
	memset(order, '?', kernel.n_started);
	order[kernel.n_started] = '\0';
	for (uint32_t file = 0; file < N_FILES; file++) {
		if (fstatat(job.root_fd, name_of(file), &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		for (unsigned i = 0; i < kernel.n_started; i++)
			if (logged_reads[i].inode == status.st_ino)
				order[i] = '0' + file;
	}
	return order;
}

static void assert_read(unsigned index, uint64_t offset_bytes, uint64_t length_bytes)
{
	assert_int_equal(logged_reads[index].offset_bytes, offset_bytes);
	assert_int_equal(logged_reads[index].length_bytes, length_bytes);
}

static void test_a_rotating_disk_is_read_by_address_and_flash_by_use(void **state UNUSED)
{
	assert_string_equal(replay(), "012345");
	assert_read(0, MIB, 8 * KIB);
	assert_int_equal(result.n_files, N_FILES);
	assert_int_equal(result.data_bytes, 8 * KIB * N_FILES);
	assert_null(result.reason);
	settings.disk = DISK_FLASH;
	assert_string_equal(replay(), "210543");
}

static void test_a_batch_ends_before_the_next_begins(void **state UNUSED)
{
	replay();
	assert_int_equal(logged_reads[2].n_awaited_before, 0);
	assert_int_equal(logged_reads[3].n_awaited_before, 3);
	assert_int_equal(kernel.n_awaited, N_FILES);
	assert_int_equal(result.n_batches, 2);
}

static void test_a_long_extent_is_cut_into_requests(void **state UNUSED)
{
	list.extents[5].length_bytes = 300 * KIB;
	assert_string_equal(replay(), "01234555");
	assert_read(6, MIB + 128 * KIB, 128 * KIB);
	assert_read(7, MIB + 256 * KIB, 44 * KIB);
}

static void test_the_root_switch_waits_for_the_held_batches(void **state UNUSED)
{
	static const struct {
		enum disk_kind disk;
		enum switch_wait wait;
		unsigned n_reads;
	} cases[] = { { DISK_HDD, WAIT_DEFAULT, 3 },
		      { DISK_HDD, WAIT_NONE, 0 },
		      { DISK_FLASH, WAIT_DEFAULT, 0 },
		      { DISK_FLASH, WAIT_FIRST, 3 },
		      { DISK_HDD, WAIT_ALL, NEVER } };

	job.at_boot = true;
	for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
		settings.disk = cases[i].disk;
		settings.wait = cases[i].wait;
		assert_int_equal(strlen(replay()), N_FILES);
		assert_int_equal(progress.n_started_at_release, cases[i].n_reads);
		if (cases[i].n_reads != NEVER)
			assert_int_equal(progress.n_awaited_at_release, cases[i].n_reads);
	}
	assert_int_equal(kernel.n_idle_priorities, 0);
}

static void test_idle_priority_starts_only_once_nothing_waits(void **state UNUSED)
{
	job.at_boot = true;
	settings.wait = WAIT_ALL;
	settings.priority = PRIORITY_IDLE;
	replay();
	assert_int_equal(kernel.n_idle_priorities, 0);
	progress.answer_from_read = 2;
	progress.answer = REPLAY_NOT_AWAITED;
	assert_string_equal(replay(), "012345");
	assert_false(result.awaited);
	assert_true(kernel.n_idle_priorities > 0);
}

static void test_the_callback_can_stop_the_replay(void **state UNUSED)
{
	progress.answer_from_read = 2;
	progress.answer = -EINTR;
	assert_int_equal(replay_run(&job, &result, &fault), -EINTR);
	assert_int_equal(kernel.n_started, 2);
	assert_string_equal(fault.text, strerror(EINTR));
}

static int stop_once_released(void *context UNUSED, const struct replay_result *so_far)
{
	return so_far->awaited ? 0 : -ECANCELED;
}

static void test_a_missing_mount_does_not_hold_the_root_switch(void **state UNUSED)
{
	list_add_filesystem(&list, "/late", (struct list_filesystem){ 0 });
	list.files[5].filesystem = 1;
	job.at_boot = true;
	job.progress = stop_once_released;
	settings.wait = WAIT_ALL;
	assert_string_equal(replay(), "01234");
	assert_true(result.lacks_filesystem);
	assert_false(result.awaited);
}

static void test_the_budget_drops_what_is_needed_last(void **state UNUSED)
{
	const uint64_t limit_bytes = 16 * KIB;

	settings.budget_bytes = 36 * KIB;
	assert_string_equal(replay(), "01245");
	assert_int_equal(result.data_bytes, 36 * KIB);
	assert_string_equal(result.reason, "the rest is past the memory budget");
	job.limit_bytes = &limit_bytes;
	assert_string_equal(replay(), "12");
	assert_non_null(strstr(result.reason, "backing off"));
}

static void test_short_memory_stops_only_a_replay_at_boot(void **state UNUSED)
{
	kernel.is_short_of_memory = true;
	list.extents[0].length_bytes = 2 * MIB;
	replay();
	assert_int_equal(result.n_files, N_FILES);
	job.at_boot = true;
	assert_string_equal(replay(), "00000000");
	assert_string_equal(result.reason, "memory is short");
}

static void test_a_stale_file_is_put_off_only_on_a_rotating_disk(void **state UNUSED)
{
	list.files[1].mtime_ns++;
	assert_string_equal(replay(), "021345");
	assert_read(2, MIB - 32 * KIB, 72 * KIB);
	assert_int_equal(result.n_stale_files, 1);
	assert_int_equal(result.guessed_bytes, 8 * KIB);
	settings.disk = DISK_FLASH;
	assert_string_equal(replay(), "210543");
	assert_read(1, MIB - 32 * KIB, 72 * KIB);
}

static void test_a_guess_stays_within_the_budget(void **state UNUSED)
{
	list.files[0].mtime_ns++;
	settings.budget_bytes = 8 * KIB * N_FILES + 60 * KIB;
	assert_string_equal(replay(), "120345");
	assert_read(2, MIB, 8 * KIB);
}

static void test_a_copied_file_is_put_off_but_not_guessed_at(void **state UNUSED)
{
	list.files[0].inode++;
	assert_string_equal(replay(), "120345");
	assert_read(2, MIB, 8 * KIB);
}

static void test_a_file_that_the_boot_writes_is_never_stale(void **state UNUSED)
{
	list.files[0].mtime_ns++;
	list.files[0].flags = FILE_WRITTEN;
	assert_string_equal(replay(), "012345");
	assert_int_equal(result.n_stale_files, 0);
}

static void test_only_regular_files_are_opened(void **state UNUSED)
{
	for (uint32_t file = 1; file <= 3; file++)
		assert_int_equal(unlinkat(job.root_fd, name_of(file), 0), 0);
	assert_int_equal(symlinkat(name_of(0), job.root_fd, name_of(2)), 0);
	assert_int_equal(mkfifoat(job.root_fd, name_of(3), 0600), 0);
	list.extents[4].file = 1;
	assert_string_equal(replay(), "05");
	assert_int_equal(result.n_skipped_files, 3);
	assert_int_equal(result.n_files, 2);
}

static void test_with_no_device_metadata_is_left_out(void **state UNUSED)
{
	list.extents[0].kind = EXTENT_METADATA;
	list.extents[0].offset_bytes = 0;
	assert_string_equal(replay(), "12345");
	assert_int_equal(result.metadata_bytes, 0);
	settings.mode = MODE_DEVICE;
	assert_int_equal(replay_run(&job, &result, &fault), -EACCES);
	assert_string_equal(fault.text, "device mode needs to read the root's block device");
}

static void test_the_speed_trial_ends_once_and_only_on_detected_flash(void **state UNUSED)
{
	static const struct {
		enum disk_kind setting, disk;
		unsigned cpu_s, n_verdicts;
	} cases[] = { { DISK_DETECT, DISK_FLASH, 7, 1 },
		      { DISK_DETECT, DISK_FLASH, 6, 0 },
		      { DISK_DETECT, DISK_HDD, 10, 0 },
		      { DISK_FLASH, DISK_FLASH, 10, 0 } };

	for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
		struct speed_trial trial = speed_trial_start();
		unsigned n_verdicts = 0;

		settings.disk = cases[i].setting;
		kernel.uptime_s += 10;
		kernel.cpu_s += cases[i].cpu_s;
		for (unsigned k = 0; k < 1000; k++)
			n_verdicts += speed_trial_count(&trial, &settings, cases[i].disk);
		assert_int_equal(n_verdicts, cases[i].n_verdicts);
	}
}

static void test_only_files_listed_whole_are_left_to_the_boot(void **state UNUSED)
{
	AUTO(listed_files_done) struct listed_files files = { 0 };

	list.extents[1].length_bytes = FILE_BYTES;
	assert_int_equal(listed_files_init(&files, &list, NULL, &result), 0);
	listed_files_skip_whole(&files);
	for (uint32_t file = 0; file < N_FILES; file++)
		assert_int_equal(files.states[file], file == 1 ? FILE_SKIPPED : FILE_UNSEEN);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_rotating_disk_is_read_by_address_and_flash_by_use),
		TEST(test_a_batch_ends_before_the_next_begins),
		TEST(test_a_long_extent_is_cut_into_requests),
		TEST(test_the_root_switch_waits_for_the_held_batches),
		TEST(test_idle_priority_starts_only_once_nothing_waits),
		TEST(test_the_callback_can_stop_the_replay),
		TEST(test_a_missing_mount_does_not_hold_the_root_switch),
		TEST(test_the_budget_drops_what_is_needed_last),
		TEST(test_short_memory_stops_only_a_replay_at_boot),
		TEST(test_a_stale_file_is_put_off_only_on_a_rotating_disk),
		TEST(test_a_guess_stays_within_the_budget),
		TEST(test_a_copied_file_is_put_off_but_not_guessed_at),
		TEST(test_a_file_that_the_boot_writes_is_never_stale),
		TEST(test_only_regular_files_are_opened),
		TEST(test_with_no_device_metadata_is_left_out),
		TEST(test_the_speed_trial_ends_once_and_only_on_detected_flash),
		TEST(test_only_files_listed_whole_are_left_to_the_boot),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
