/* What cgroups leave to a replay, on a folder that stands in for /proc and /sys. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "system/memory.h"
#include "tests/unit/unit.h"

#define OWN "proc/self/cgroup"
#define V2 "sys/fs/cgroup/"
#define V1 V2 "memory/"

static char folder[32];
static int root_fd;

static int make_root(void **state UNUSED)
{
	snprintf(folder, sizeof(folder), "/tmp/bootwarm-test-XXXXXX");
	root_fd = mkdtemp(folder) ? open(folder, O_PATH) : -1;
	return root_fd < 0;
}

static int remove_one(const char *path, const struct stat *status UNUSED, int type UNUSED,
		      struct FTW *place UNUSED)
{
	return remove(path);
}

static int remove_root(void **state UNUSED)
{
	close(root_fd);
	return nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *path, const char *text)
{
	AUTO_CLOSE int fd = -1;

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		AUTO_FREE char *parent = strndup(path, slash - path);

		mkdirat(root_fd, parent, 0700);
	}
	fd = openat(root_fd, path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	assert_int_equal(write_all(fd, text, strlen(text)), 0);
}

static void test_the_tightest_limit_of_any_ancestor_counts(void **state UNUSED)
{
	assert_int_equal(cgroup_available_bytes(root_fd), UINT64_MAX);
	put(OWN, "0::/a/b:memory:/c\n");
	put(V2 "a/b:memory:/c/memory.max", "max\n");
	put(V2 "a/b:memory:/c/memory.current", "100\n");
	put(V2 "other/memory.max", "1\n");
	assert_int_equal(cgroup_available_bytes(root_fd), UINT64_MAX);
	put(V2 "a/b:memory:/c/memory.max", "9000\n");
	assert_int_equal(cgroup_available_bytes(root_fd), 8900);
	put(V2 "a/memory.max", "9000\n");
	put(V2 "a/memory.high", "5000\n");
	put(V2 "a/memory.current", "1000\n");
	assert_int_equal(cgroup_available_bytes(root_fd), 4000);
	put(V2 "a/memory.current", "5001\n");
	assert_int_equal(cgroup_available_bytes(root_fd), 0);
}

static void test_what_can_be_reclaimed_is_available(void **state UNUSED)
{
	put(OWN, "0::/\n");
	put(V2 "memory.max", "10000\n");
	put(V2 "memory.current", "10000\n");
	put(V2 "memory.stat", "anon 2000\nfile 7000\nshmem 2700\ninactive_file 4000\n"
			      "active_file 300\nslab_reclaimable 20\nslab_unreclaimable 980\n");
	assert_int_equal(cgroup_available_bytes(root_fd), 4320);
	put(OWN, "0::/../elsewhere\n");
	assert_int_equal(cgroup_available_bytes(root_fd), UINT64_MAX);
}

static void test_version_1_counts_also_where_only_the_own_group_is_mounted(void **state UNUSED)
{
	put(OWN, "5:cpu:/\n4:memory:/container/1\n0::/\n");
	put(V1 "memory.limit_in_bytes", "10000\n");
	put(V1 "memory.usage_in_bytes", "7000\n");
	put(V1 "memory.stat", "active_file 1\ntotal_inactive_file 200\ntotal_active_file 30\n");
	assert_int_equal(cgroup_available_bytes(root_fd), 3230);
}

#define IN_ROOT(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_ROOT(test_the_tightest_limit_of_any_ancestor_counts),
		IN_ROOT(test_what_can_be_reclaimed_is_available),
		IN_ROOT(test_version_1_counts_also_where_only_the_own_group_is_mounted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
