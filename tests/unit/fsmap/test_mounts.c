/* The mount table, bind mounts, overlay layers and fstab, on a made-up mountinfo and sysfs. */
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "fsmap/aliases.h"
#include "record/layers.h"
#include "system/fstab.h"
#include "tests/unit/unit.h"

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
	make_parents(path);
	assert_int_equal(write_file_atomically(path, text, strlen(text), 0600), 0);
}

static void put_link(const char *path, const char *target)
{
	make_parents(path);
	assert_int_equal(symlink(target, path), 0);
}

static int make_system(void **state)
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

static int remove_one(const char *path, const struct stat *status UNUSED, int type UNUSED,
		      struct FTW *place UNUSED)
{
	return remove(path);
}

static int remove_system(void **state)
{
	return nftw(*state, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static struct mounts load(const char *root)
{
	struct mounts mounts = { 0 };

	assert_int_equal(mounts_load_from("mountinfo", "block", root, &mounts), 0);
	return mounts;
}

static void test_the_root_comes_first(void **state UNUSED)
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

static void test_hidden_mounts_are_left_out(void **state UNUSED)
{
	AUTO(mounts_done) struct mounts mounts = load("/");

	assert_int_equal(mounts.n_items, 8);
	assert_string_equal(mounts_find(&mounts, "/proc/1")->type, "proc");
	assert_string_equal(mounts_find(&mounts, "/srv/hidden/file")->type, "nfs4");
	assert_string_equal(mounts_find(&mounts, "/boot")->type, "ext2");
}

static void test_only_fixed_disks_are_local(void **state UNUSED)
{
	AUTO(mounts_done) struct mounts mounts = load("/");

	assert_true(mounts_find(&mounts, "/")->local_disk);
	assert_true(mounts_find(&mounts, "/home")->local_disk);
	assert_false(mounts_find(&mounts, "/my stick")->local_disk);
	assert_false(mounts_find(&mounts, "/mnt/spare")->local_disk);
	assert_false(mounts_find(&mounts, "/srv")->local_disk);
	assert_null(mounts_find(&mounts, "/proc")->device_path);
}

static void test_encryption_shows_through_lvm(void **state UNUSED)
{
	AUTO(mounts_done) struct mounts mounts = load("/");

	assert_true(mounts_find(&mounts, "/home")->encrypted);
	assert_false(mounts_find(&mounts, "/home/signed")->encrypted);
	assert_false(mounts_find(&mounts, "/")->encrypted);
}

static void test_another_root(void **state UNUSED)
{
	AUTO(mounts_done) struct mounts home = load("/home"), stick = load("/my stick");
	struct mounts none;

	assert_int_equal(home.n_items, 2);
	assert_string_equal(mounts_find(&home, "/signed/file")->mount_point, "/signed");
	assert_true(mounts_find(&stick, "/")->local_disk);
	assert_int_equal(mounts_load_from("mountinfo", "block", "/usr", &none), -EINVAL);
	assert_int_equal(mounts_load_from("mountinfo", "block", "/srv/hidden", &none), -EINVAL);
}

static struct mounts load_table(const char *table)
{
	struct mounts mounts = { 0 };

	put("other", table);
	assert_int_equal(mounts_load_from("other", "block", "/", &mounts), 0);
	return mounts;
}

static void assert_direct(const struct mounts *mounts, const char *path, const char *expected)
{
	char direct[MAX_PATH_BYTES + 1];

	assert_string_equal(alias_find_direct(mounts, path, direct) ? direct : path, expected);
}

static void test_bound_files_go_by_their_source(void **state UNUSED)
{
	AUTO(mounts_done)
	struct mounts mounts = load_table("1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
					  "2 1 8:1 /usr /usr ro - ext4 /dev/sda1 rw\n"
					  "3 1 8:1 /srv/my\\040app /app rw - ext4 /dev/sda1 rw\n"
					  "4 1 0:30 / /srv/my\\040app/cache rw - tmpfs none rw\n"
					  "5 1 8:2 /home /home rw - ext4 /dev/sda2 rw\n"
					  "6 1 8:2 / /data rw - ext4 /dev/sda2 rw\n"
					  "7 1 8:1 /usr/share /share rw - ext4 /dev/sda1 rw\n"
					  "8 1 8:1 / /jail rw - ext4 /dev/sda1 rw\n");

	assert_direct(&mounts, "/usr/bin/sh", "/usr/bin/sh");
	assert_direct(&mounts, "/app/file", "/srv/my app/file");
	assert_direct(&mounts, "/app/cache/file", "/jail/srv/my app/cache/file");
	assert_direct(&mounts, "/home/me", "/data/home/me");
	assert_direct(&mounts, "/share/font", "/usr/share/font");
	assert_direct(&mounts, "/jail", "/");
	assert_ptr_equal(alias_skip_self_binds(&mounts, mounts_find(&mounts, "/usr")),
			 mounts.items);
	assert_ptr_not_equal(alias_skip_self_binds(&mounts, mounts_find(&mounts, "/app")),
			     mounts.items);
	assert_true(alias_is_under(&mounts, "/data/home/me/diary", "/home/me"));
	assert_false(alias_is_under(&mounts, "/data/other", "/home"));
	assert_false(alias_is_under(&mounts, "/etc/passwd", "/jail"));
}

static void test_a_bind_of_a_whole_disk_is_excluded(void **state UNUSED)
{
	AUTO(mounts_done)
	struct mounts mounts = load_table("1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
					  "2 1 8:2 / /data rw - ext4 /dev/sda2 rw\n"
					  "3 1 8:2 / /home rw - ext4 /dev/sda2 rw\n");

	assert_direct(&mounts, "/home/me/diary", "/data/me/diary");
	assert_true(alias_is_under(&mounts, "/data/me/diary", "/home"));
	assert_true(alias_is_under(&mounts, "/data/me/diary", "/home/me"));
	assert_false(alias_is_under(&mounts, "/data/you/diary", "/home/me"));
}

static void test_ostree_layout(void **state UNUSED)
{
	AUTO(mounts_done)
	struct mounts mounts =
		load_table("1 0 8:17 /ostree/deploy/os/1 / rw - ext4 /dev/sdb1 rw\n"
			   "2 1 8:17 /ostree/deploy/os/1/usr /usr ro - ext4 /dev/sdb1 rw\n"
			   "3 1 8:17 / /sysroot ro - ext4 /dev/sdb1 rw\n"
			   "4 1 8:17 /ostree/deploy/os/var /var rw - ext4 /dev/sdb1 rw\n"
			   "5 1 8:17 /ostree/deploy/os/var/home /home rw - ext4 /dev/sdb1 rw\n"
			   "6 4 8:1 / /var/mnt/disk rw - ext4 /dev/sda1 rw\n");

	assert_direct(&mounts, "/sysroot/ostree/deploy/os/1/usr/lib", "/usr/lib");
	assert_direct(&mounts, "/sysroot/ostree/deploy/os/var/lib", "/var/lib");
	assert_direct(&mounts, "/var/lib", "/var/lib");
	assert_direct(&mounts, "/home/me", "/var/home/me");
	assert_false(mounts_is_for_boot(&mounts, mounts_find(&mounts, "/var/mnt/disk")));
	/* The root's disk counts even if it is removable, and so do its bind mounts. */
	assert_true(mounts_find(&mounts, "/usr")->local_disk);
}

static void test_no_direct_path_leads_through_run(void **state UNUSED)
{
	AUTO(mounts_done)
	struct mounts mounts = load_table("1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
					  "2 1 0:30 / /run rw - tmpfs none rw\n"
					  "3 2 8:2 / /run/disk rw - ext4 /dev/sda2 rw\n"
					  "4 1 8:2 /app /app rw - ext4 /dev/sda2 rw\n");

	assert_direct(&mounts, "/app/file", "/app/file");
	assert_direct(&mounts, "/run/disk/app/file", "/app/file");
}

static void test_subvolumes_are_no_aliases(void **state UNUSED)
{
	AUTO(mounts_done)
	struct mounts mounts = load_table("1 0 0:31 / / rw - btrfs none rw,subvolid=5\n"
					  "2 1 0:31 /@home /home rw - btrfs none rw,subvolid=257\n"
					  "3 1 0:31 /srv /app rw - btrfs none rw,subvolid=5\n");

	assert_direct(&mounts, "/home/me", "/home/me");
	assert_direct(&mounts, "/app/file", "/srv/file");
}

static void assert_layers(const char *options, const char *expected)
{
	struct overlay_reader reader = { .options = { options, options + strlen(options) } };
	struct overlay_layer layer;
	char found[256] = "", *end = found;

	while (overlay_next_layer(&reader, &layer))
		end += sprintf(end, "%c[%.64s]", "LDU"[layer.kind], layer.folder);
	assert_string_equal(found, expected);
}

static void test_every_spelling_of_an_overlays_layers(void **state UNUSED)
{
	AUTO(mounts_done)
	struct mounts mounts = load_table(
		"1 0 0:40 / / rw - overlay none rw,lowerdir+=/a,upperdir=/my\\040disk/up\n");

	assert_string_equal(mounts.items->upper_folder, "/my disk/up");
	assert_layers(mounts.items->overlay_options, "L[/a]U[/my disk/up]");
	assert_layers("rw,lowerdir=/a:/b::/c::/d,upperdir=/u,workdir=/w",
		      "L[/a]L[/b]D[/c]D[/d]U[/u]");
	assert_layers("ro,lowerdir+=/a:1,lowerdir+=/b,datadir+=/c,metacopy=on",
		      "L[/a:1]L[/b]D[/c]");
	assert_layers("lowerdir=/a\\134:1:/b\\054\\0402", "L[/a:1]L[/b, 2]");
	assert_layers("rw,xlowerdir=/a,lowerdir=", "");
}

static void test_dracuts_overlay_covers_its_lower_layer(void **state UNUSED)
{
	AUTO(mounts_done)
	struct mounts mounts =
		load_table("1 0 0:29 / / rw - overlay none "
			   "rw,lowerdir=/run/base,upperdir=/proc/self/root/dev\n"
			   "2 1 0:20 / /run rw - tmpfs tmpfs rw\n"
			   "3 2 8:1 / /run/base ro - ext4 /dev/sda1 ro\n"
			   "4 3 0:29 / /run/base rw - overlay none rw,lowerdir=/run/base\n");

	assert_false(layers_hold_path(&mounts, "/usr/bin/ls"));
	/* The upper layer is named by way of a link. */
	assert_string_equal(mounts.items->upper_folder, "/dev");
}

static void test_fstab_names_a_binds_source(void **state UNUSED)
{
	static const char table[] = "/dev/sda1 / ext4 ro\n"
				    "/my\\040data//var/ /var none defaults,bind 0 0\r\n"
				    "/usr /usr none rbind,ro,x-initrd.mount\n";
	struct fstab_entry var = fstab_find(table, strlen(table), "/var/lib");
	struct fstab_entry usr = fstab_find(table, strlen(table), "/usr");

	assert_string_equal(var.bound_folder, "/my data/var");
	assert_false(var.read_only || var.in_initramfs);
	assert_string_equal(usr.bound_folder, "/usr");
	assert_true(usr.read_only && usr.in_initramfs);
	assert_string_equal(fstab_find(table, strlen(table), "/etc").bound_folder, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_root_comes_first),
		cmocka_unit_test(test_hidden_mounts_are_left_out),
		cmocka_unit_test(test_only_fixed_disks_are_local),
		cmocka_unit_test(test_encryption_shows_through_lvm),
		cmocka_unit_test(test_another_root),
		cmocka_unit_test(test_bound_files_go_by_their_source),
		cmocka_unit_test(test_a_bind_of_a_whole_disk_is_excluded),
		cmocka_unit_test(test_ostree_layout),
		cmocka_unit_test(test_no_direct_path_leads_through_run),
		cmocka_unit_test(test_subvolumes_are_no_aliases),
		cmocka_unit_test(test_every_spelling_of_an_overlays_layers),
		cmocka_unit_test(test_dracuts_overlay_covers_its_lower_layer),
		cmocka_unit_test(test_fstab_names_a_binds_source),
	};

	return cmocka_run_group_tests(tests, make_system, remove_system);
}
