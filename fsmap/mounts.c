/* Reads the mount table, and asks sysfs about the device under each mount. */
#include "fsmap/mounts.h"

#include <dirent.h>
#include <fcntl.h>
#include <libmount.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "system/block_device.h"
#include "system/deployment.h"
#include "system/kernel_files.h"

/* Properties that a device inherits from any device that it is built on. */
struct device_traits {
	bool removable;
	bool encrypted;
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* cryptsetup's verity and integrity devices have the same prefix, but do not encrypt. */
static bool is_dm_crypt(int device_fd)
{
	char uuid[256];

	return read_line_file(device_fd, "dm/uuid", uuid, sizeof(uuid)) >= 0 &&
	       starts_with(uuid, "CRYPT-") && !starts_with(uuid, "CRYPT-VERITY-") &&
	       !starts_with(uuid, "CRYPT-INTEGRITY-");
}

static void gather_traits(int dir_fd, const char *name, unsigned depth,
			  struct device_traits *traits)
{
	AUTO_CLOSE int fd = openat(dir_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct dirent **lower;
	uint64_t removable;
	int n_lower;

	if (fd < 0 || depth > MAX_STACKED_DEVICES)
		return;
	if (faccessat(fd, "partition", F_OK, 0) == 0)
		gather_traits(fd, "..", depth + 1, traits);
	if (read_number_file(fd, "removable", &removable) >= 0 && removable)
		traits->removable = true;
	if (is_dm_crypt(fd))
		traits->encrypted = true;

	n_lower = scandirat(fd, "slaves", &lower, NULL, NULL);
	for (int i = 0; i < n_lower; i++) {
		char path[sizeof("slaves/") + NAME_MAX];

		snprintf(path, sizeof(path), "slaves/%s", lower[i]->d_name);
		if (lower[i]->d_name[0] != '.')
			gather_traits(fd, path, depth + 1, traits);
		free(lower[i]);
	}
	if (n_lower >= 0)
		free(lower);
}

/* The block device beneath a mount, or 0. btrfs has an anonymous number, so its source is used. */
static dev_t block_device_of(struct libmnt_fs *fs)
{
	const char *source = mnt_fs_get_srcpath(fs);
	struct stat status;

	if (major(mnt_fs_get_devno(fs)) != 0)
		return mnt_fs_get_devno(fs);
	if (source && starts_with(source, "/dev/") && !mnt_fs_is_pseudofs(fs) &&
	    !mnt_fs_is_netfs(fs) && stat(source, &status) == 0 && S_ISBLK(status.st_mode))
		return status.st_rdev;
	return 0;
}

/* Prefers the name in sysfs: the table's can be /dev/root, or a symlink that has changed since. */
static char *device_path_of(struct libmnt_fs *fs, const char *sysfs_path)
{
	char target[PATH_MAX] = "", *path;

	if (readlink(sysfs_path, target, sizeof(target) - 1) < 0)
		return strdup(mnt_fs_get_source(fs) ?: "");
	if (asprintf(&path, "/dev/%s", basename(target)) < 0)
		return NULL;
	for (char *bang = path; (bang = strchr(bang, '!'));)
		*bang = '/';
	return path;
}

static bool shows_ostree_folder(const struct mount_info *root)
{
	return strstr(root->inner_path, OSTREE_STATEROOTS "/");
}

/* Under OSTree, /mnt is a link to /var/mnt. */
static bool is_media_folder(const struct mounts *mounts, const char *mount_point)
{
	return path_is_under(mount_point, "/media") || path_is_under(mount_point, "/mnt") ||
	       path_is_under(mount_point, "/run/media") ||
	       (path_is_under(mount_point, "/var/mnt") && shows_ostree_folder(mounts->items));
}

struct overlay_reader mount_read_layers(const struct mount_info *mount)
{
	return (struct overlay_reader){ .options = text_of(mount->overlay_options ?: "") };
}

static int describe_overlay(struct mount_info *mount, struct libmnt_fs *fs)
{
	struct overlay_reader reader;
	struct overlay_layer layer;

	mount->overlay_options = strdup(mnt_fs_get_fs_options(fs) ?: "");
	for (reader = mount_read_layers(mount); overlay_next_layer(&reader, &layer);)
		if (layer.kind == LAYER_UPPER && !mount->upper_folder) {
			mount->upper_folder = strdup(layer.folder);
			if (!mount->upper_folder)
				return -ENOMEM;
		}
	return mount->overlay_options ? 0 : -ENOMEM;
}

/* dracut gives the root's upper layer as a symlink in /run, which may lead to a disk. */
static void follow_roots_upper_layer(struct mounts *mounts)
{
	struct mount_info *root = mounts->items;
	char *resolved = realpath(root->upper_folder, NULL);

	if (resolved) {
		free(root->upper_folder);
		root->upper_folder = resolved;
	}
	root->encrypted = mounts_find(mounts, root->upper_folder)->encrypted;
}

static uint64_t subvolume_of(struct libmnt_fs *fs)
{
	char *value = NULL;
	size_t n_bytes = 0;

	mnt_fs_get_option(fs, "subvolid", &value, &n_bytes);
	return value ? strtoull(value, NULL, 10) : 0;
}

static int add_mount(struct mounts *mounts, struct libmnt_fs *fs, const char *mount_point,
		     const char *devices_folder)
{
	dev_t block_device = block_device_of(fs);
	struct device_traits traits = { 0 };
	char sysfs_path[PATH_MAX];
	struct mount_info *mount;

	if (ARRAY_RESERVE(mounts->items, mounts->capacity, mounts->n_items + 1) < 0)
		return -ENOMEM;
	mount = &mounts->items[mounts->n_items++];
	*mount = (struct mount_info){
		.mount_point = strdup(mount_point),
		.device = mnt_fs_get_devno(fs),
		.read_only = mnt_fs_match_options(fs, "ro"),
		.inner_path = strdup(mnt_fs_get_root(fs) ?: "/"),
		.subvolume = subvolume_of(fs),
	};
	strncpy(mount->type, mnt_fs_get_fstype(fs) ?: "", sizeof(mount->type) - 1);
	if (!mount->mount_point || !mount->inner_path)
		return -ENOMEM;
	if (mnt_fs_match_fstype(fs, "overlay"))
		return describe_overlay(mount, fs);
	if (block_device == 0)
		return 0;

	snprintf(sysfs_path, sizeof(sysfs_path), "%s/%u:%u", devices_folder, major(block_device),
		 minor(block_device));
	gather_traits(AT_FDCWD, sysfs_path, 0, &traits);
	mount->encrypted = traits.encrypted;
	mount->local_disk = (!traits.removable || mount->device == mounts->items->device) &&
			    !is_media_folder(mounts, mount_point);
	mount->device_path = device_path_of(fs, sysfs_path);
	return mount->device_path ? 0 : -ENOMEM;
}

/* A line of mountinfo. Parents need not come first: /proc is older than a switched root. */
struct row {
	struct libmnt_fs *fs;
	const char *mount_point;
	int id, parent_id;
	const struct row *parent;
	bool shadowed;	  /* a mount with the same parent hides it */
	bool overmounted; /* a child is mounted on its root */
};

static void relate_rows(struct row *rows, size_t n_rows)
{
	for (struct row *row = rows; row < rows + n_rows; row++)
		for (const struct row *other = rows; other < rows + n_rows; other++) {
			if (other == row)
				continue;
			if (other->id == row->parent_id)
				row->parent = other;
			else if (other->parent_id == row->id)
				row->overmounted |=
					strcmp(other->mount_point, row->mount_point) == 0;
			else if (other->parent_id == row->parent_id &&
				 path_is_under(row->mount_point, other->mount_point))
				row->shadowed |= other > row ||
						 strcmp(other->mount_point, row->mount_point) != 0;
		}
}

static bool is_visible(const struct row *row, size_t n_rows)
{
	if (row->overmounted)
		return false;
	/* The count ends a cycle, which can occur if the table changed while it was read. */
	for (; row && n_rows > 0; row = row->parent, n_rows--)
		if (row->shadowed)
			return false;
	return true;
}

static int add_visible_rows(const struct row *rows, size_t n_rows, const char *devices_folder,
			    const char *root, struct mounts *mounts)
{
	size_t prefix_bytes = strcmp(root, "/") == 0 ? 0 : strlen(root);
	int r = -EINVAL;

	for (size_t i = 0; i < n_rows && r == -EINVAL; i++)
		if (strcmp(rows[i].mount_point, root) == 0 && is_visible(&rows[i], n_rows))
			r = add_mount(mounts, rows[i].fs, "/", devices_folder);
	for (size_t i = 0; i < n_rows && r >= 0; i++)
		if (strcmp(rows[i].mount_point, root) != 0 &&
		    path_is_under(rows[i].mount_point, root) && is_visible(&rows[i], n_rows))
			r = add_mount(mounts, rows[i].fs, rows[i].mount_point + prefix_bytes,
				      devices_folder);
	return r;
}

static void relate_mounts(struct mounts *mounts)
{
	struct mount_info *end = mounts->items + mounts->n_items;

	for (struct mount_info *mount = mounts->items; mount < end; mount++)
		for (const struct mount_info *other = mounts->items; other < end; other++) {
			mount->has_sibling |= other != mount && mounts_are_siblings(mount, other);
			mount->unreachable |= !mounts_is_for_boot(mounts, other) &&
					      path_is_under(mount->mount_point, other->mount_point);
		}
}

bool mounts_are_siblings(const struct mount_info *mount, const struct mount_info *other)
{
	return mount->device == other->device && mount->subvolume == other->subvolume;
}

bool mounts_is_for_boot(const struct mounts *mounts, const struct mount_info *mount)
{
	return mount->local_disk || (mounts_are_siblings(mount, mounts->items) &&
				     !is_media_folder(mounts, mount->mount_point));
}

static bool shows_a_deployment(const struct mounts *mounts)
{
	const struct mount_info *root = mounts->items,
				*sysroot = mounts_find(mounts, OSTREE_SYSROOT);

	return sysroot != root && mounts_are_siblings(sysroot, root) && shows_ostree_folder(root);
}

static void table_unrefp(struct libmnt_table **table)
{
	mnt_unref_table(*table);
}

static void iter_freep(struct libmnt_iter **iter)
{
	mnt_free_iter(*iter);
}

int mounts_load_from(const char *mountinfo_path, const char *devices_folder, const char *root,
		     struct mounts *ret)
{
	AUTO(table_unrefp) struct libmnt_table *table = mnt_new_table();
	AUTO(iter_freep) struct libmnt_iter *iter = mnt_new_iter(MNT_ITER_FORWARD);
	AUTO(mounts_done) struct mounts mounts = { 0 };
	AUTO_FREE struct row *rows = NULL;
	struct libmnt_fs *fs;
	size_t n_rows = 0;
	int r;

	if (!table || !iter)
		return -ENOMEM;
	r = mnt_table_parse_file(table, mountinfo_path);
	if (r < 0)
		return r == -EINVAL ? -EBADMSG : r;
	rows = calloc(mnt_table_get_nents(table) + 1, sizeof(*rows));
	if (!rows)
		return -ENOMEM;
	while (mnt_table_next_fs(table, iter, &fs) == 0)
		rows[n_rows++] = (struct row){
			.fs = fs,
			.mount_point = mnt_fs_get_target(fs) ?: "",
			.id = mnt_fs_get_id(fs),
			.parent_id = mnt_fs_get_parent_id(fs),
		};

	relate_rows(rows, n_rows);
	r = add_visible_rows(rows, n_rows, devices_folder, root, &mounts);
	if (r < 0)
		return r;
	if (mounts.items->upper_folder)
		follow_roots_upper_layer(&mounts);
	relate_mounts(&mounts);
	mounts.is_ostree = shows_a_deployment(&mounts);
	*ret = TAKE_STRUCT(mounts);
	return 0;
}

int mounts_load(const char *root, struct mounts *ret)
{
	AUTO_FREE char *real_root = realpath(root, NULL);

	if (!real_root)
		return -errno;
	return mounts_load_from("/proc/self/mountinfo", BLOCK_DEVICES_PATH, real_root, ret);
}

static void mount_done(struct mount_info *mount)
{
	free(mount->mount_point);
	free(mount->device_path);
	free(mount->inner_path);
	free(mount->overlay_options);
	free(mount->upper_folder);
}

void mounts_drop_under(struct mounts *mounts, const char *folder)
{
	size_t n_kept = 0;

	for (size_t i = 0; i < mounts->n_items; i++)
		if (path_is_under(mounts->items[i].mount_point, folder))
			mount_done(&mounts->items[i]);
		else
			mounts->items[n_kept++] = mounts->items[i];
	mounts->n_items = n_kept;
}

void mounts_done(struct mounts *mounts)
{
	for (size_t i = 0; i < mounts->n_items; i++)
		mount_done(&mounts->items[i]);
	free(mounts->items);
	*mounts = (struct mounts){ 0 };
}

const struct mount_info *mounts_find(const struct mounts *mounts, const char *path)
{
	const struct mount_info *best = mounts->items;

	for (size_t i = 1; i < mounts->n_items; i++) {
		const struct mount_info *mount = &mounts->items[i];

		if (path_is_under(path, mount->mount_point) &&
		    strlen(mount->mount_point) > strlen(best->mount_point))
			best = mount;
	}
	return best;
}

bool mounts_lie_beneath(const struct mounts *mounts, const char *folder)
{
	for (size_t i = 1; i < mounts->n_items; i++)
		if (path_is_under(mounts->items[i].mount_point, folder) &&
		    strcmp(mounts->items[i].mount_point, folder) != 0)
			return true;
	return false;
}

bool mounts_hold_device(const struct mounts *mounts, dev_t device)
{
	for (size_t i = 0; i < mounts->n_items; i++)
		if (mounts->items[i].device == device)
			return true;
	return false;
}

bool device_is_encrypted(dev_t device)
{
	struct device_traits traits = { 0 };
	char path[64];

	snprintf(path, sizeof(path), BLOCK_DEVICES_PATH "/%u:%u", major(device), minor(device));
	gather_traits(AT_FDCWD, path, 0, &traits);
	return traits.encrypted;
}
