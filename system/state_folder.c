/* Finds the state folder the same way in the initramfs and on the running system. */
#include "system/state_folder.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "system/block_device.h"
#include "system/fstab.h"
#include "system/in_root.h"
#include "system/slot.h"

#define VAR "/var"
#define READ_ONLY_TEXT "the state folder stays read-only"

static bool is_same_folder(int root_fd, const char *path, const char *other_path)
{
	AUTO_CLOSE int fd = in_root_open(root_fd, path, O_PATH);
	AUTO_CLOSE int other_fd = in_root_open(root_fd, other_path, O_PATH);
	struct stat status, other;

	return fstat(fd, &status) == 0 && fstat(other_fd, &other) == 0 &&
	       status.st_dev == other.st_dev && status.st_ino == other.st_ino;
}

/* OSTree's top folders, such as /home, are links into /var, which lead nowhere without it. */
static void follow_link_into_var(int root_fd, const char *path, char ret[OWN_FOLDER_BYTES])
{
	const char *rest = path + 1 + strcspn(path + 1, "/");
	char target[32] = "";
	struct text folder;

	snprintf(ret, OWN_FOLDER_BYTES, "%.*s", (int)(rest - path - 1), path + 1);
	(void)!readlinkat(root_fd, ret, target, sizeof(target) - 1);
	folder = text_of(target);
	text_skip(&folder, "/");
	if (text_skip(&folder, "var/") && strlen(target) < sizeof(target) - 1)
		snprintf(ret, OWN_FOLDER_BYTES, VAR "/%s%s", folder.at, rest);
	else
		snprintf(ret, OWN_FOLDER_BYTES, "%s", path);
}

/*
 * A deployment's /var is not mounted in the initramfs, and may be a file system of its own later,
 * but its stateroot's is always in reach.
 */
bool state_folder_reach(int root_fd, const char *path, char ret[OWN_FOLDER_BYTES])
{
	char followed[OWN_FOLDER_BYTES];
	struct deployment deployment;

	snprintf(ret, OWN_FOLDER_BYTES, "%s", path);
	if (!deployment_identify(root_fd, &deployment))
		return false;
	follow_link_into_var(root_fd, path, followed);
	if (path_is_under(followed, VAR) && !is_same_folder(root_fd, VAR, deployment.var))
		snprintf(ret, OWN_FOLDER_BYTES, "%s%.*s", deployment.var, SETTING_PATH_BYTES,
			 followed + strlen(VAR));
	return true;
}

/* False unless the root is an OSTree deployment. */
static bool find_in_deployment(int root_fd, const struct settings *settings,
			       char path[OWN_FOLDER_BYTES])
{
	return state_folder_reach(root_fd, settings->state[0] ? settings->state : STATE_FOLDER,
				  path);
}

static const char *find_in_plain_root(int root_fd, const struct settings *settings)
{
	if (settings->state[0])
		return settings->state;
	/* The initramfs cannot see a separate /var, so it tests whether /.bootwarm exists. */
	if (in_root_exists(root_fd, ROOT_STATE_FOLDER, 0) ||
	    in_root_is_elsewhere(root_fd, STATE_FOLDER))
		return ROOT_STATE_FOLDER;
	return STATE_FOLDER;
}

void state_folder_path(int root_fd, const struct settings *settings, char path[OWN_FOLDER_BYTES])
{
	if (!find_in_deployment(root_fd, settings, path))
		snprintf(path, OWN_FOLDER_BYTES, "%s", find_in_plain_root(root_fd, settings));
}

void state_folder_own_path(int root_fd, const struct settings *settings,
			   char path[OWN_FOLDER_BYTES])
{
	const char *folder;

	if (find_in_deployment(root_fd, settings, path))
		return;
	folder = find_in_plain_root(root_fd, settings);
	if (in_root_is_elsewhere(root_fd, folder) ||
	    (settings->of_this_boot && slots_share_root(root_fd)))
		snprintf(path, OWN_FOLDER_BYTES, "%s/" SLOT_FOLDER_PREFIX "%08x", folder,
			 (unsigned)slot_identify(root_fd, settings->of_this_boot).key);
	else
		snprintf(path, OWN_FOLDER_BYTES, "%s", folder);
}

void state_folder_own_file(int root_fd, const struct settings *settings, const char *name,
			   char path[STATE_PATH_BYTES])
{
	state_folder_own_path(root_fd, settings, path);
	sprintf(path + strlen(path), "/%s", name);
}

void state_folder_own_list(int root_fd, const struct settings *settings,
			   char path[STATE_PATH_BYTES])
{
	struct deployment deployment = { .list_name = LIST_NAME };

	deployment_identify(root_fd, &deployment);
	state_folder_own_file(root_fd, settings, deployment.list_name, path);
}

static bool is_in_memory(int fd)
{
	uint32_t magic = filesystem_magic(fd);

	return magic == TMPFS_MAGIC || magic == RAMFS_MAGIC;
}

bool state_folder_is_volatile(int root_fd, const struct settings *settings)
{
	AUTO(kernel_fds_close) struct kernel_fds fds = kernel_fds_open();
	AUTO_CLOSE int upper_fd = -1;

	if (!settings->of_this_boot || settings->state[0])
		return false;
	if (filesystem_magic(root_fd) != OVERLAYFS_SUPER_MAGIC)
		return is_in_memory(root_fd);
	/* An unreachable upper layer was most likely made for one boot, as by systemd.volatile. */
	upper_fd = overlay_open_layer(&fds, root_fd, LAYER_UPPER);
	return upper_fd < 0 || is_in_memory(upper_fd);
}

static bool is_bound_on_itself(const struct fstab_entry *entry)
{
	return strcmp(entry->bound_folder, entry->mount_point) == 0;
}

static bool is_unmounted(int root_fd, const struct fstab_entry *entry)
{
	return strcmp(entry->mount_point, "/") != 0 && !is_bound_on_itself(entry) &&
	       !in_root_is_elsewhere(root_fd, entry->mount_point);
}

static bool can_never_be_written(int root_fd)
{
	AUTO(kernel_fds_close) struct kernel_fds fds = kernel_fds_open();
	AUTO_CLOSE int sysfs_fd =
		block_device_open_sysfs(&fds, block_device_of_mount(&fds, root_fd));
	uint32_t magic = filesystem_magic(root_fd);
	uint64_t read_only = 0;

	read_number_file(sysfs_fd, "ro", &read_only);
	return read_only || magic == EROFS_SUPER_MAGIC_V1 || magic == SQUASHFS_MAGIC;
}

/* The default folder is on the root's mount, unless fstab binds one of its parents on itself. */
static const char *folder_to_check(int root_fd, const struct settings *settings)
{
	const char *folder = find_in_plain_root(root_fd, settings);
	struct fstab_entry entry = fstab_find_in_root(root_fd, folder);

	return settings->state[0] || is_bound_on_itself(&entry) ? folder : "/";
}

/* True if the folder is an OSTree deployment's in /var, for which fstab is no guide. */
static bool is_in_stateroot(int root_fd, const struct settings *settings,
			    char path[OWN_FOLDER_BYTES])
{
	return find_in_deployment(root_fd, settings, path) &&
	       (path_is_under(path, VAR) || path_is_under(path, OSTREE_SYSROOT OSTREE_STATEROOTS));
}

/* OSTree keeps a stateroot writable beneath a read-only root, if it was mounted so at first. */
static bool stateroot_stays_read_only(int root_fd, const char *folder)
{
	AUTO_CLOSE int fd = in_root_open_nearest(root_fd, folder);

	return can_never_be_written(root_fd) || (fstab_find_in_root(root_fd, "/").read_only &&
						 faccessat(fd, ".", W_OK, 0) < 0 && errno == EROFS);
}

/* Most roots are mounted read-only at first, so only fstab shows whether they become writable. */
const char *state_folder_fault(int root_fd, const struct settings *settings)
{
	const char *folder = folder_to_check(root_fd, settings);
	struct fstab_entry entry = fstab_find_in_root(root_fd, folder);
	bool on_root =
		strcmp(entry.mount_point, "/") == 0 && !in_root_is_elsewhere(root_fd, folder);
	char path[OWN_FOLDER_BYTES];

	if (is_in_stateroot(root_fd, settings, path))
		return stateroot_stays_read_only(root_fd, path) ? READ_ONLY_TEXT : NULL;
	if (settings->of_this_boot && is_unmounted(root_fd, &entry))
		return "the initramfs does not mount the state folder (add x-initrd.mount in "
		       "fstab)";
	if (state_folder_is_volatile(root_fd, settings))
		return "the root keeps nothing that is written to it";
	/* For an overlay root, fstab and the device describe only the lower layer. */
	if (settings->of_this_boot && on_root && filesystem_magic(root_fd) == OVERLAYFS_SUPER_MAGIC)
		return NULL;
	if (on_root ? entry.read_only || can_never_be_written(root_fd)
		    : entry.read_only && strcmp(entry.mount_point, "/") != 0)
		return READ_ONLY_TEXT;
	return NULL;
}

bool state_folder_awaits_mount(int root_fd, const struct settings *settings)
{
	char path[OWN_FOLDER_BYTES];
	struct fstab_entry entry;

	if (!settings->state[0] || is_in_stateroot(root_fd, settings, path))
		return false;
	entry = fstab_find_in_root(root_fd, settings->state);
	return is_unmounted(root_fd, &entry);
}
