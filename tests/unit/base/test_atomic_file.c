/* Replacing a file in a scratch folder, with a sync that can be made to fail. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "tests/unit/unit.h"

static char folder[32];
static int sync_error;
static unsigned n_syncs;

int fsync(int fd UNUSED)
{
	n_syncs++;
	errno = sync_error;
	return sync_error ? -1 : 0;
}

static int is_named(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* Returns how many there were. */
static int remove_all(void)
{
	struct dirent **entries;
	int n = scandir(".", &entries, is_named, NULL);

	for (int i = 0; i < n; i++) {
		assert_int_equal(remove(entries[i]->d_name), 0);
		free(entries[i]);
	}
	free(entries);
	return n;
}

static int set_up(void **state UNUSED)
{
	sync_error = 0;
	n_syncs = 0;
	snprintf(folder, sizeof(folder), "/tmp/bootwarm-test-XXXXXX");
	return mkdtemp(folder) ? chdir(folder) : -1;
}

static int tear_down(void **state UNUSED)
{
	remove_all();
	return chdir("/") ?: rmdir(folder);
}

static int put(const char *path, const char *text)
{
	return write_file_atomically(path, text, strlen(text), 0640);
}

static void assert_holds(const char *path, const char *expected)
{
	AUTO_FREE char *text = NULL;
	size_t n_bytes;

	assert_int_equal(read_whole_file(AT_FDCWD, path, KIB, &text, &n_bytes), 0);
	assert_string_equal(text, expected);
}

static void test_a_file_is_replaced_and_not_overwritten(void **state UNUSED)
{
	struct stat status;

	assert_int_equal(put("file", "old"), 0);
	assert_int_equal(n_syncs, 2); /* the file and its folder */
	assert_int_equal(link("file", "same"), 0);
	assert_int_equal(put("file", "new"), 0);
	assert_holds("file", "new");
	assert_holds("same", "old");
	assert_int_equal(stat("file", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0640);
	assert_int_equal(remove_all(), 2);
}

static void test_a_failed_write_leaves_only_the_old_file(void **state UNUSED)
{
	assert_int_equal(put("file", "old"), 0);
	sync_error = ENOSPC;
	assert_int_equal(put("file", "new"), -ENOSPC);
	assert_holds("file", "old");
	assert_int_equal(remove_all(), 1);
}

static void test_a_symlink_is_replaced_and_not_followed(void **state UNUSED)
{
	assert_int_equal(put("target", "old"), 0);
	assert_int_equal(symlink("target", "link"), 0);
	assert_int_equal(put("link", "new"), 0);
	assert_holds("target", "old");
	assert_holds("link", "new");
}

static void test_only_a_regular_file_is_replaced(void **state UNUSED)
{
	assert_int_equal(mkfifo("fifo", 0600), 0);
	assert_int_equal(mkdir("folder", 0700), 0);
	assert_int_equal(put("fifo", ""), -EEXIST);
	assert_int_equal(put("folder", ""), -EISDIR);
	assert_int_equal(put("folder/", ""), -EISDIR);
	assert_int_equal(put("absent/file", ""), -ENOENT);
	assert_int_equal(put("", ""), -ENOENT);
}

static void test_the_longest_name_can_be_written(void **state UNUSED)
{
	char name[NAME_MAX + 2] = "";

	memset(name, 'n', NAME_MAX);
	assert_int_equal(put(name, "text"), 0);
	assert_holds(name, "text");
	name[NAME_MAX] = 'n';
	assert_int_equal(put(name, "text"), -ENAMETOOLONG);
}

static void test_a_place_stays_in_its_folder_when_that_is_renamed(void **state UNUSED)
{
	AUTO(file_place_done) struct file_place place = NO_FILE_PLACE;

	assert_int_equal(mkdir("old", 0700), 0);
	assert_int_equal(file_place_open(&place, AT_FDCWD, "old/file"), 0);
	assert_int_equal(rename("old", "new") ?: mkdir("old", 0700), 0);
	assert_int_equal(file_place_write(&place, "text", 4, (struct file_access){ .mode = 0600 }),
			 0);
	assert_holds("new/file", "text");
	assert_int_equal(unlink("new/file"), 0);
}

static void test_an_unknown_acl_takes_the_groups_rights_away(void **state UNUSED)
{
	AUTO(file_place_done) struct file_place place = NO_FILE_PLACE;
	struct stat old, status;

	assert_int_equal(put("file", "old") ?: stat("file", &old), 0);
	assert_int_equal(file_place_open(&place, AT_FDCWD, "file"), 0);
	assert_int_equal(file_place_write(&place, "new", 3,
					  (struct file_access){ 0664, &old, .old_fd = -1 }),
			 FILE_ACCESS_CHANGED);
	assert_int_equal(stat("file", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0644);
}

static void test_only_this_files_leftovers_are_removed(void **state UNUSED)
{
	static const char *const kept[] = { "file", "file.new-list", "other.new-00beef" };
	AUTO(file_place_done) struct file_place place = NO_FILE_PLACE;

	for (size_t i = 0; i < N_ELEMENTS(kept); i++)
		assert_int_equal(put(kept[i], ""), 0);
	assert_int_equal(put("file.new-00beef", ""), 0);
	assert_int_equal(file_place_open(&place, AT_FDCWD, "file"), 0);
	file_place_remove_unfinished(&place);
	assert_int_equal(access("file.new-00beef", F_OK), -1);
	assert_int_equal(remove_all(), N_ELEMENTS(kept));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_file_is_replaced_and_not_overwritten),
		TEST(test_a_failed_write_leaves_only_the_old_file),
		TEST(test_a_symlink_is_replaced_and_not_followed),
		TEST(test_only_a_regular_file_is_replaced),
		TEST(test_the_longest_name_can_be_written),
		TEST(test_a_place_stays_in_its_folder_when_that_is_renamed),
		TEST(test_an_unknown_acl_takes_the_groups_rights_away),
		TEST(test_only_this_files_leftovers_are_removed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
