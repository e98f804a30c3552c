#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "fsmap/mounts_source.h"

/* As after a root switch, where the mounts of the initramfs stand before the root. */
static const char mountinfo[] = "20 30 0:20 / /proc rw - proc proc rw\n"
				"30 1 8:1 / / ro,relatime - ext4 /dev/root rw,errors=remount-ro\n"
				"31 30 254:1 / /home rw - xfs /dev/mapper/vg-home rw\n"
				"32 30 8:17 / /my\\040stick rw - vfat /dev/sdb1 rw\n"
				"33 30 8:2 / /mnt/spare rw - ext4 /dev/sda2 rw\n"
				"34 30 8:2 / /srv/hidden rw - ext4 /dev/sda2 rw\n"
				"35 30 0:40 / /srv rw - nfs4 server:/srv rw\n"
				"36 30 0:41 / /boot rw - autofs systemd-1 rw\n"
				"37 36 8:2 / /boot rw - ext2 /dev/sda2 rw\n"
				"38 31 254:2 / /home/signed ro - erofs /dev/mapper/signed ro\n";

static void make_parents(const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		AUTO_FREE char *folder = strndup(path, slash - path);

		assert_true(mkdir(folder, 0700) == 0 || errno == EEXIST);
	}
}

static void put(const char *path, const char *text)
{
	FILE *file;

	make_parents(path);
	file = fopen(path, "we");
	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

static void put_link(const char *path, const char *target)
{
	make_parents(path);
	assert_int_equal(symlink(target, path), 0);
}

static int make_machine(void **state)
{
	static char folder[] = "/tmp/bootwarm-mounts-XXXXXX";

	if (!mkdtemp(folder) || chdir(folder) < 0)
		return -1;
	*state = folder;
	put("mountinfo", mountinfo);
	put("sda/removable", "0\n");
	put("sda/sda1/partition", "1\n");
	put("sda/sda2/partition", "2\n");
	put("sdb/removable", "1\n");
	put("sdb/sdb1/partition", "1\n");
	put("dm-0/dm/uuid", "CRYPT-LUKS2-0123-vault\n");
	put("dm-1/dm/uuid", "LVM-0123\n");
	put("dm-2/dm/uuid", "CRYPT-VERITY-0123-signed\n");
	put_link("dm-1/slaves/dm-0", "../../dm-0");
	put_link("block/8:1", "../sda/sda1");
	put_link("block/8:2", "../sda/sda2");
	put_link("block/8:17", "../sdb/sdb1");
	put_link("block/254:1", "../dm-1");
	put_link("block/254:2", "../dm-2");
	return 0;
}

static int remove_one(const char *path, const struct stat *status __attribute__((unused)),
		      int type __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
	return remove(path);
}

static int remove_machine(void **state)
{
	return nftw(*state, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static struct mounts load(const char *root)
{
	struct mounts mounts = { 0 };

	assert_int_equal(mounts_load_from("mountinfo", "block", root, &mounts), 0);
	return mounts;
}

static void test_the_root_comes_first(void **state __attribute__((unused)))
{
	AUTO(mounts_done) struct mounts mounts = load("/");
	const struct mount_info *root = mounts_find(&mounts, "/homework");

	assert_ptr_equal(root, mounts.items);
	assert_string_equal(root->mount_point, "/");
	assert_string_equal(root->device_path, "/dev/sda1");
	assert_int_equal(root->device, makedev(8, 1));
	assert_true(root->read_only);
	assert_false(mounts_find(&mounts, "/home")->read_only);
}

static void test_hidden_mounts_are_left_out(void **state __attribute__((unused)))
{
	AUTO(mounts_done) struct mounts mounts = load("/");

	assert_int_equal(mounts.n_items, 8);
	assert_string_equal(mounts_find(&mounts, "/proc/1")->type, "proc");
	assert_string_equal(mounts_find(&mounts, "/srv/hidden/file")->type, "nfs4");
	assert_string_equal(mounts_find(&mounts, "/boot")->type, "ext2");
}

static void test_only_fixed_disks_are_local(void **state __attribute__((unused)))
{
	AUTO(mounts_done) struct mounts mounts = load("/");

	assert_true(mounts_find(&mounts, "/")->local_disk);
	assert_true(mounts_find(&mounts, "/home")->local_disk);
	assert_false(mounts_find(&mounts, "/my stick")->local_disk);
	assert_false(mounts_find(&mounts, "/mnt/spare")->local_disk);
	assert_false(mounts_find(&mounts, "/srv")->local_disk);
	assert_null(mounts_find(&mounts, "/proc")->device_path);
}

static void test_encryption_shows_through_lvm(void **state __attribute__((unused)))
{
	AUTO(mounts_done) struct mounts mounts = load("/");

	assert_true(mounts_find(&mounts, "/home")->encrypted);
	assert_false(mounts_find(&mounts, "/home/signed")->encrypted);
	assert_false(mounts_find(&mounts, "/")->encrypted);
}

static void test_another_root(void **state __attribute__((unused)))
{
	AUTO(mounts_done) struct mounts home = load("/home"), stick = load("/my stick");
	struct mounts none;

	assert_int_equal(home.n_items, 2);
	assert_string_equal(mounts_find(&home, "/signed/file")->mount_point, "/signed");
	assert_true(mounts_find(&stick, "/")->local_disk);
	assert_int_equal(mounts_load_from("mountinfo", "block", "/usr", &none), -EINVAL);
	assert_int_equal(mounts_load_from("mountinfo", "block", "/srv/hidden", &none), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_root_comes_first),
		cmocka_unit_test(test_hidden_mounts_are_left_out),
		cmocka_unit_test(test_only_fixed_disks_are_local),
		cmocka_unit_test(test_encryption_shows_through_lvm),
		cmocka_unit_test(test_another_root),
	};

	return cmocka_run_group_tests(tests, make_machine, remove_machine);
}
