/* Finds the state folder the same way in the initramfs and on the running system. */
#include "system/state_folder.h"

#include <linux/magic.h>
#include <stdio.h>

#include "system/block_device.h"
#include "system/fstab.h"
#include "system/in_root.h"
#include "system/slot.h"

const char *state_folder_path(int root_fd, const struct settings *settings)
{
	if (settings->state[0])
		return settings->state;
	/* The initramfs cannot see a separate /var, so it tests whether /.bootwarm exists. */
	if (in_root_exists(root_fd, ROOT_STATE_FOLDER, 0) ||
	    in_root_is_elsewhere(root_fd, STATE_FOLDER))
		return ROOT_STATE_FOLDER;
	return STATE_FOLDER;
}

void state_folder_own_path(int root_fd, const struct settings *settings,
			   char path[OWN_FOLDER_BYTES])
{
	const char *folder = state_folder_path(root_fd, settings);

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
	const char *folder = state_folder_path(root_fd, settings);
	struct fstab_entry entry = fstab_find_in_root(root_fd, folder);

	return settings->state[0] || is_bound_on_itself(&entry) ? folder : "/";
}

/* Most roots are mounted read-only at first, so only fstab shows whether they become writable. */
const char *state_folder_fault(int root_fd, const struct settings *settings)
{
	const char *folder = folder_to_check(root_fd, settings);
	struct fstab_entry entry = fstab_find_in_root(root_fd, folder);
	bool on_root =
		strcmp(entry.mount_point, "/") == 0 && !in_root_is_elsewhere(root_fd, folder);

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
		return "the state folder stays read-only";
	return NULL;
}

bool state_folder_awaits_mount(int root_fd, const struct settings *settings)
{
	struct fstab_entry entry;

	if (!settings->state[0])
		return false;
	entry = fstab_find_in_root(root_fd, settings->state);
	return is_unmounted(root_fd, &entry);
}
