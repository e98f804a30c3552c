/* The functions that stand in for glibc's. With glibc, the plain names are glibc's own. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/libc.h"
#include "tests/unit/unit.h"

#define N_FILES 40

static char folder[] = "/tmp/bootwarm-libc-XXXXXX";
static int folder_fd;

static int make_folder(void **state UNUSED)
{
	static const char script[] = "test \"$1\" = 'a b' && exit $(($# + 40))\n";
	char name[16];

	folder_fd = open(mkdtemp(folder), O_PATH);
	for (int i = 0; i < N_FILES; i++) {
		int fd;

		snprintf(name, sizeof(name), "file%d", i);
		fd = openat(folder_fd, name, O_CREAT | O_WRONLY, 0700);
		assert_int_equal(write(fd, script, strlen(script)), strlen(script));
		close(fd);
	}
	return 0;
}

static int remove_folder(void **state UNUSED)
{
	char name[16];

	for (int i = 0; i < N_FILES; i++) {
		snprintf(name, sizeof(name), "file%d", i);
		unlinkat(folder_fd, name, 0);
	}
	return rmdir(folder);
}

static int status_of_child(int (*work)(void))
{
	pid_t pid = fork();
	int status;

	if (pid == 0)
		_exit(work());
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

static void test_basename_points_into_the_path(void **state UNUSED)
{
	static const struct {
		const char *path;
		size_t name_at;
	} rows[] = { { "", 0 }, { "/", 1 }, { "a", 0 }, { "/a/b", 3 }, { "/a/b/", 5 } };

	for (size_t i = 0; i < sizeof(rows) / sizeof(*rows); i++) {
		assert_ptr_equal(libc_basename(rows[i].path), rows[i].path + rows[i].name_at);
		assert_ptr_equal(basename(rows[i].path), rows[i].path + rows[i].name_at);
	}
}

static int close_upper_descriptors(void)
{
	for (int fd = 100; fd < 103; fd++)
		dup2(folder_fd, fd);
	libc_closefrom(101);
	return fcntl(100, F_GETFD) < 0 || fcntl(101, F_GETFD) >= 0 || fcntl(102, F_GETFD) >= 0;
}

static void test_closefrom_keeps_the_lower_descriptors(void **state UNUSED)
{
	assert_int_equal(status_of_child(close_upper_descriptors), 0);
}

static int execute_script(void)
{
	setenv("PATH", folder, 1);
	return libc_execvp("file1", (char *[]){ "file1", "a b", "", NULL });
}

static void test_execvp_runs_a_script_without_an_interpreter_line(void **state UNUSED)
{
	assert_int_equal(status_of_child(execute_script), 42);
	assert_int_equal(libc_execvp("/no/such", (char *[]){ "such", NULL }), -1);
	assert_int_equal(errno, ENOENT);
}

static void test_getopt_long_goes_on_after_a_dash(void **state UNUSED)
{
	static const struct option none[] = { { 0 } };
	char *words[] = { "program", "-", "-o", "-", "-", NULL };

	for (const char *code = "\1o\1"; *code; code++) {
		assert_int_equal(libc_getopt_long(5, words, "-o:", none, NULL), *code);
		assert_string_equal(optarg, "-");
	}
	assert_int_equal(libc_getopt_long(5, words, "-o:", none, NULL), -1);
}

static int count_cpus_from_one(void)
{
	long n_allowed = sysconf(_SC_NPROCESSORS_ONLN);
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	return sched_setaffinity(0, sizeof(one), &one) < 0 || libc_count_cpus() < n_allowed ||
	       libc_count_cpus() != sysconf(_SC_NPROCESSORS_CONF);
}

static void test_the_count_of_cpus_ignores_affinity(void **state UNUSED)
{
	assert_int_equal(status_of_child(count_cpus_from_one), 0);
}

static int is_shown(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static void test_scandirat_filters_and_sorts(void **state UNUSED)
{
	struct dirent **entries;
	char name[16];

	assert_int_equal(libc_scandirat(folder_fd, ".", &entries, is_shown, versionsort), N_FILES);
	for (int i = 0; i < N_FILES; i++) {
		snprintf(name, sizeof(name), "file%d", i);
		assert_string_equal(entries[i]->d_name, name);
		free(entries[i]);
	}
	free(entries);
	assert_int_equal(libc_scandirat(folder_fd, "file1", &entries, NULL, NULL), -1);
	assert_int_equal(errno, ENOTDIR);
}

static void test_sched_getscheduler_asks_the_kernel(void **state UNUSED)
{
	assert_true(libc_sched_getscheduler(0) >= 0);
	assert_int_equal(libc_sched_getscheduler(0), sched_getscheduler(0));
}

static void test_statx_agrees_with_stat(void **state UNUSED)
{
	struct statx extended;
	struct stat plain;

	assert_int_equal(fstatat(folder_fd, "file1", &plain, 0), 0);
	assert_int_equal(libc_statx(folder_fd, "file1", 0, STATX_BASIC_STATS, &extended), 0);
	assert_int_equal(extended.stx_ino, plain.st_ino);
	assert_int_equal(extended.stx_size, plain.st_size);
	assert_false(extended.stx_attributes & STATX_ATTR_MOUNT_ROOT);
	assert_int_equal(libc_statx(AT_FDCWD, "/proc", 0, STATX_BASIC_STATS, &extended), 0);
	assert_true(extended.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_basename_points_into_the_path),
		cmocka_unit_test(test_closefrom_keeps_the_lower_descriptors),
		cmocka_unit_test(test_execvp_runs_a_script_without_an_interpreter_line),
		cmocka_unit_test(test_getopt_long_goes_on_after_a_dash),
		cmocka_unit_test(test_the_count_of_cpus_ignores_affinity),
		cmocka_unit_test(test_scandirat_filters_and_sorts),
		cmocka_unit_test(test_sched_getscheduler_asks_the_kernel),
		cmocka_unit_test(test_statx_agrees_with_stat),
	};

	return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
