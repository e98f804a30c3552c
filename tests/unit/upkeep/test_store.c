/* The lock on a list: a new recording is never overwritten by a refresh that began before it. */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system/paths.h"
#include "upkeep/store.h"

static char folder[32], named_path[PATH_MAX];

static void fail_on_warning(void *context UNUSED, const char *format, va_list arguments UNUSED)
{
	fail_msg("unexpected warning: %s", format);
}

static const struct message_sink no_warnings = { .receive = fail_on_warning };
static const struct list_choice by_name = { .name = "app", .warnings = &no_warnings };
static const struct list_choice by_search = { .root = folder, .warnings = &no_warnings };

static int make_folder(void **state UNUSED)
{
	snprintf(folder, sizeof(folder), "/tmp/bootwarm-store-XXXXXX");
	return mkdtemp(folder) && setenv("HOME", folder, true) == 0
		       ? store_named_path("app", named_path, NULL)
		       : -1;
}

static int remove_one(const char *path, const struct stat *status UNUSED, int type UNUSED,
		      struct FTW *walk UNUSED)
{
	return remove(path);
}

static int remove_folder(void **state UNUSED)
{
	return nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

/* A list that is told from the others by the path of its one file. */
static struct list list_of(const char *path)
{
	const struct list_filesystem tree = { .flags = FS_UNBOUND | FS_NO_ADDRESSES };
	struct list list = { .profile = strdup("") };

	assert_int_equal(list_add_filesystem(&list, "/", tree), 0);
	assert_int_equal(list_add_file(&list, path, (struct list_file){ 0 }), 0);
	return list;
}

static int save_named(const char *path)
{
	AUTO(list_done) struct list list = list_of(path);

	return store_save_named(named_path, &list, NULL);
}

static int save_own(const char *path)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	AUTO(list_done) struct list list = list_of(path);
	struct settings settings;

	settings_init(&settings);
	return root_open(folder, &root, NULL) ?: store_save_own(&root, &settings, &list, NULL);
}

static int remove_named(const char *path UNUSED)
{
	return store_remove_named(named_path, NULL) == 1 ? 0 : -1;
}

static void load(struct chosen_list *chosen, const struct list_choice *choice, enum list_lock lock)
{
	struct fault fault;

	if (store_load(chosen, choice, LIST_WHOLE, lock, &fault) < 0)
		fail_msg("%s", fault.text);
}

static void replace(struct chosen_list *chosen, const char *path)
{
	AUTO(list_done) struct list list = list_of(path);

	assert_int_equal(store_replace(chosen, &list, &no_warnings, NULL), 0);
}

static void assert_holds(const struct list_choice *choice, const char *path)
{
	AUTO(chosen_list_done) struct chosen_list chosen = NO_CHOSEN_LIST;

	load(&chosen, choice, LOAD_UNLOCKED);
	assert_string_equal(list_file_path(&chosen.list, 0), path);
}

/* The child closes its copies of our descriptors, which would keep our locks alive. */
static pid_t start(int (*write_list)(const char *path), const char *path)
{
	pid_t pid = fork();

	if (pid == 0) {
		closefrom(STDERR_FILENO + 1);
		_exit(write_list(path) < 0);
	}
	return pid;
}

/* Returns once /proc/locks shows the process waiting for that file. Fails if it exits first. */
static void assert_comes_to_wait_for(pid_t pid, const struct chosen_list *locked)
{
	for (;; poll(NULL, 0, 1)) {
		AUTO_FREE char *locks = NULL;
		size_t n_bytes;

		assert_int_equal(waitpid(pid, NULL, WNOHANG), 0);
		assert_int_equal(read_whole_file(AT_FDCWD, "/proc/locks", MIB, &locks, &n_bytes),
				 0);
		for (char *rest = locks, *line; (line = strsep(&rest, "\n"));)
			if (strstr(line, "->") && strstr(line, PATH_OF(" WRITE %d ", (int)pid)) &&
			    strstr(line, PATH_OF(":%ju ", (uintmax_t)locked->status.st_ino)))
				return;
	}
}

static void assert_succeeds(pid_t pid)
{
	int status = -1;

	waitpid(pid, &status, 0);
	assert_int_equal(status, 0);
}

/* The writer waits for one refresh. A second locks the new file before the writer wakes. */
static void write_during_two_refreshes(const struct list_choice *choice,
				       int (*write_list)(const char *path))
{
	struct chosen_list first = NO_CHOSEN_LIST, second = NO_CHOSEN_LIST;
	pid_t writer;

	load(&first, choice, LOAD_LOCKED);
	writer = start(write_list, "/recorded");
	assert_comes_to_wait_for(writer, &first);
	replace(&first, "/first");
	load(&second, choice, LOAD_LOCKED);
	chosen_list_done(&first);

	assert_comes_to_wait_for(writer, &second);
	replace(&second, "/second");
	chosen_list_done(&second);
	assert_succeeds(writer);
}

static void test_a_named_recording_outlasts_refreshes(void **state UNUSED)
{
	assert_int_equal(save_named("/old"), 0);
	write_during_two_refreshes(&by_name, save_named);
	assert_holds(&by_name, "/recorded");
}

static void test_a_boot_recording_outlasts_refreshes(void **state UNUSED)
{
	assert_int_equal(save_own("/old"), 0);
	write_during_two_refreshes(&by_search, save_own);
	assert_holds(&by_search, "/recorded");
}

/* Any user can lock the vendor list, so the recorder must not wait for it. */
static void test_a_boot_recording_outlasts_a_refresh_of_the_vendor_list(void **state UNUSED)
{
	AUTO(chosen_list_done) struct chosen_list refresh = NO_CHOSEN_LIST;
	AUTO(list_done) struct list vendors = list_of("/vendor");
	const char *path = PATH_OF("%s" VENDOR_LIST_PATH, folder);

	assert_int_equal(store_save_named(path, &vendors, NULL), 0);
	load(&refresh, &by_search, LOAD_LOCKED);
	alarm(60);
	assert_int_equal(save_own("/recorded"), 0);
	alarm(0);
	assert_int_equal(store_replace(&refresh, &vendors, &no_warnings, NULL), -ESTALE);
	assert_holds(&by_search, "/recorded");
	assert_holds(&(struct list_choice){ .path = path, .warnings = &no_warnings }, "/vendor");
}

static void test_a_vendor_list_in_the_setting_can_be_refreshed_again(void **state UNUSED)
{
	AUTO(list_done) struct list list = list_of("/vendor");
	const char *setting = "list = " VENDOR_FOLDER "/kiosk.list\n";

	assert_int_equal(
		store_save_named(PATH_OF("%s" VENDOR_FOLDER "/kiosk.list", folder), &list, NULL),
		0);
	assert_int_equal(mkdir(PATH_OF("%s/etc", folder), 0700), 0);
	assert_int_equal(write_file_atomically(PATH_OF("%s" CONFIG_PATH, folder), setting,
					       strlen(setting), 0600),
			 0);
	for (int i = 0; i < 2; i++) {
		AUTO(chosen_list_done) struct chosen_list chosen = NO_CHOSEN_LIST;

		load(&chosen, &by_search, LOAD_LOCKED);
		replace(&chosen, "/refreshed");
		assert_int_equal(access(PATH_OF("%s%s.lock", folder, chosen.path), F_OK), -1);
	}
}

static void test_a_refresh_does_not_bring_a_removed_list_back(void **state UNUSED)
{
	assert_int_equal(save_named("/old"), 0);
	write_during_two_refreshes(&by_name, remove_named);
	assert_int_equal(access(named_path, F_OK), -1);
}

static void test_a_list_that_is_not_locked_cannot_be_replaced(void **state UNUSED)
{
	AUTO(chosen_list_done) struct chosen_list chosen = NO_CHOSEN_LIST;
	AUTO(list_done) struct list list = list_of("/new");

	assert_int_equal(save_named("/old"), 0);
	load(&chosen, &by_name, LOAD_UNLOCKED);
	assert_int_equal(store_replace(&chosen, &list, &no_warnings, NULL), -ENOLCK);
	assert_holds(&by_name, "/old");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_FOLDER(test_a_named_recording_outlasts_refreshes),
		IN_FOLDER(test_a_boot_recording_outlasts_refreshes),
		IN_FOLDER(test_a_boot_recording_outlasts_a_refresh_of_the_vendor_list),
		IN_FOLDER(test_a_vendor_list_in_the_setting_can_be_refreshed_again),
		IN_FOLDER(test_a_refresh_does_not_bring_a_removed_list_back),
		IN_FOLDER(test_a_list_that_is_not_locked_cannot_be_replaced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
