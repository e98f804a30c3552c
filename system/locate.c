#include "system/locate.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "system/paths.h"
#include "base/text.h"
#include "system/binds.h"
#include "system/fstab.h"
#include "system/block_device.h"
#include "system/slot.h"
#include "base/syscalls.h"

/* O_NONBLOCK, because a FIFO in a file's place must not stop the boot. */
static int open_in_root(int root_fd, const char *path)
{
	int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY;
	int fd = sys_open_resolving(root_fd, path, flags | O_NOATIME, RESOLVE_IN_ROOT);

	if (fd == -EPERM)
		fd = sys_open_resolving(root_fd, path, flags, RESOLVE_IN_ROOT);
	return fd == -ENOTDIR ? -ENOENT : fd;
}

static bool exists_in_root(int root_fd, const char *path)
{
	AUTO_CLOSE int fd = sys_open_resolving(root_fd, path, O_PATH, RESOLVE_IN_ROOT);

	return fd >= 0;
}

static struct fstab_entry find_future_mount(int root_fd, const char *folder)
{
	AUTO_CLOSE int fd = open_in_root(root_fd, "/etc/fstab");
	AUTO_FREE char *table = NULL;
	size_t n_bytes = 0;

	if (fd >= 0)
		read_whole_fd(fd, MIB, &table, &n_bytes);
	return fstab_find(table ?: "", table ? n_bytes : 0, folder);
}

static bool is_bound_on_itself(const struct fstab_entry *entry)
{
	return strcmp(entry->bound_folder, entry->mount_point) == 0;
}

/* The initramfs cannot see through a bind mount that the boot makes later, but sees its source. */
static void follow_future_bind(int root_fd, char folder[SETTING_PATH_BYTES])
{
	struct fstab_entry entry = find_future_mount(root_fd, folder);
	char source[2 * SETTING_PATH_BYTES];

	if (!entry.bound_folder[0] || entry.in_initramfs || entry.read_only ||
	    strcmp(entry.mount_point, "/") == 0)
		return;
	snprintf(source, sizeof(source), "%s%s", entry.bound_folder,
		 folder + strlen(entry.mount_point));
	path_tidy(source);
	if (strlen(source) < SETTING_PATH_BYTES)
		memcpy(folder, source, strlen(source) + 1);
}

static int apply_file(int root_fd, const char *path, struct settings *settings, struct fault *fault)
{
	AUTO_CLOSE int fd = open_in_root(root_fd, path);
	AUTO_FREE char *text = NULL;
	struct fault cause;
	size_t n_bytes;
	int r;

	if (fd == -ENOENT)
		return 0;
	r = fd < 0 ? fd : read_whole_fd(fd, MAX_SETTINGS_BYTES, &text, &n_bytes);
	settings->lost_exclude |= r < 0;
	if (r < 0)
		return fault_set(fault, r, "cannot read %s: %s", path, strerror(-r));
	r = settings_parse_file(settings, text, n_bytes, &cause);
	return r < 0 ? fault_set(fault, r, "%s, %s", path, cause.text) : 0;
}

int locate_settings(int root_fd, const char *cmdline, struct settings *ret, struct fault *fault)
{
	int r, cmdline_result = 0;

	settings_init(ret);
	r = apply_file(root_fd, CONFIG_PATH, ret, fault);
	ret->of_this_boot = cmdline;
	if (cmdline)
		cmdline_result = settings_parse_cmdline(ret, cmdline, r < 0 ? NULL : fault);
	if (ret->state[0])
		follow_future_bind(root_fd, ret->state);
	return r < 0 ? r : cmdline_result;
}

const char *locate_state_folder(int root_fd, const struct settings *settings)
{
	if (settings->state[0])
		return settings->state;
	/* The initramfs sees only an empty /var, so there the folder's presence decides. */
	if (exists_in_root(root_fd, ROOT_STATE_FOLDER) ||
	    binds_path_is_elsewhere(root_fd, STATE_FOLDER))
		return ROOT_STATE_FOLDER;
	return STATE_FOLDER;
}

void locate_own_folder(int root_fd, const struct settings *settings, char path[OWN_FOLDER_BYTES])
{
	const char *folder = locate_state_folder(root_fd, settings);

	if (binds_path_is_elsewhere(root_fd, folder) ||
	    (settings->of_this_boot && slot_leaves_root_behind(root_fd)))
		snprintf(path, OWN_FOLDER_BYTES, "%s/" SLOT_FOLDER_PREFIX "%08x", folder,
			 (unsigned)slot_identify(root_fd, settings->of_this_boot).key);
	else
		snprintf(path, OWN_FOLDER_BYTES, "%s", folder);
}

static void locate_own_file(int root_fd, const struct settings *settings, const char *name,
			    char path[LOCATED_PATH_BYTES])
{
	locate_own_folder(root_fd, settings, path);
	sprintf(path + strlen(path), "/%s", name);
}

int locate_vendor_list(int root_fd, const struct settings *settings, int holder_fd,
		       char path[LOCATED_PATH_BYTES])
{
	struct slot slot = slot_identify(root_fd, settings->of_this_boot);

	for (size_t i = 0; i < N_SLOT_NAMES; i++) {
		int fd;

		snprintf(path, LOCATED_PATH_BYTES, VENDOR_FOLDER "/boot-%s.list", slot.names[i]);
		fd = slot.names[i][0] ? open_in_root(holder_fd, path) : -ENOENT;
		if (fd != -ENOENT)
			return fd;
	}
	snprintf(path, LOCATED_PATH_BYTES, VENDOR_LIST_PATH);
	return open_in_root(holder_fd, path);
}

static bool is_in_memory(int fd)
{
	uint32_t magic = filesystem_magic(fd);

	return magic == TMPFS_MAGIC || magic == RAMFS_MAGIC;
}

/* An upper layer that is out of reach was most likely made for this boot, as by systemd.volatile.
 */
static bool forgets_writes(int root_fd)
{
	AUTO(kernel_fds_close) struct kernel_fds machine = kernel_fds_open();
	AUTO_CLOSE int upper_fd = -1;

	if (filesystem_magic(root_fd) != OVERLAYFS_SUPER_MAGIC)
		return is_in_memory(root_fd);
	upper_fd = overlay_open_layer(&machine, root_fd, LAYER_UPPER);
	return upper_fd < 0 || is_in_memory(upper_fd);
}

int locate_list(int root_fd, const struct settings *settings, char path[LOCATED_PATH_BYTES])
{
	int fd = settings->list[0] ? open_in_root(root_fd, settings->list) : -ENOENT;
	char other[LOCATED_PATH_BYTES];

	snprintf(path, LOCATED_PATH_BYTES, "%s", settings->list);
	if (fd != -ENOENT)
		return fd;
	locate_own_file(root_fd, settings, LIST_NAME, path);
	fd = open_in_root(root_fd, path);
	if (fd != -ENOENT)
		return fd;
	/* A boot that keeps nothing has no list of its own, but one may lie beneath its overlay. */
	snprintf(other, sizeof(other), "%s/" LIST_NAME, locate_state_folder(root_fd, settings));
	if (settings->of_this_boot && !settings->state[0] && forgets_writes(root_fd))
		fd = open_in_root(root_fd, other);
	if (fd == -ENOENT)
		fd = locate_vendor_list(root_fd, settings, root_fd, other);
	if (fd != -ENOENT)
		memcpy(path, other, sizeof(other));
	return fd;
}

bool locate_record_request(int root_fd, struct settings *settings)
{
	char path[LOCATED_PATH_BYTES];

	locate_own_file(root_fd, settings, RECORD_REQUEST_NAME, path);
	apply_file(root_fd, path, settings, NULL);
	return exists_in_root(root_fd, path);
}

/* The link counts even if it leads nowhere: its target may be on a file system not yet mounted. */
bool locate_offline_update(int root_fd)
{
	static const char *const links[] = { "/system-update", "/etc/system-update" };

	for (size_t i = 0; i < N_ELEMENTS(links); i++) {
		AUTO_CLOSE int fd =
			sys_open_resolving(root_fd, links[i], O_PATH | O_NOFOLLOW, RESOLVE_IN_ROOT);

		if (fd >= 0)
			return true;
	}
	return false;
}

bool locate_limit(int root_fd, const struct settings *settings, uint64_t *ret_bytes)
{
	char path[LOCATED_PATH_BYTES], digits[24];
	AUTO_CLOSE int fd = -1;
	struct text text = { digits, digits };
	ssize_t n_bytes;

	locate_own_file(root_fd, settings, LIMIT_NAME, path);
	fd = open_in_root(root_fd, path);
	n_bytes = fd < 0 ? 0 : read(fd, digits, sizeof(digits));
	text.end += MAX(n_bytes, 0);
	return text_take_number(&text, MAX_OFFSET, ret_bytes) == 0;
}

static bool is_unmounted(int root_fd, const struct fstab_entry *entry)
{
	return strcmp(entry->mount_point, "/") != 0 && !is_bound_on_itself(entry) &&
	       !binds_path_is_elsewhere(root_fd, entry->mount_point);
}

static bool cannot_be_written(int root_fd)
{
	AUTO(kernel_fds_close) struct kernel_fds machine = kernel_fds_open();
	AUTO_CLOSE int sysfs_fd =
		block_device_open_sysfs(&machine, block_device_of_mount(&machine, root_fd));
	uint32_t magic = filesystem_magic(root_fd);
	uint64_t read_only = 0;

	read_number_file(sysfs_fd, "ro", &read_only);
	return read_only || magic == EROFS_SUPER_MAGIC_V1 || magic == SQUASHFS_MAGIC;
}

/* The default folder keeps off other file systems, but not off a folder that is bound on itself. */
static const char *folder_to_judge(int root_fd, const struct settings *settings)
{
	const char *folder = locate_state_folder(root_fd, settings);
	struct fstab_entry entry = find_future_mount(root_fd, folder);

	return settings->state[0] || is_bound_on_itself(&entry) ? folder : "/";
}

/* Most roots are mounted read-only at first, so it is fstab that tells what they become. */
const char *locate_state_fault(int root_fd, const struct settings *settings)
{
	const char *folder = folder_to_judge(root_fd, settings);
	struct fstab_entry entry = find_future_mount(root_fd, folder);
	bool on_root =
		strcmp(entry.mount_point, "/") == 0 && !binds_path_is_elsewhere(root_fd, folder);

	if (settings->of_this_boot && is_unmounted(root_fd, &entry))
		return "the initramfs does not mount the state folder (add x-initrd.mount in "
		       "fstab)";
	if (settings->of_this_boot && !settings->state[0] && forgets_writes(root_fd))
		return "the root keeps nothing that is written to it";
	/* There fstab and the device speak of the lower layer. */
	if (settings->of_this_boot && on_root && filesystem_magic(root_fd) == OVERLAYFS_SUPER_MAGIC)
		return NULL;
	if (on_root ? entry.read_only || cannot_be_written(root_fd)
		    : entry.read_only && strcmp(entry.mount_point, "/") != 0)
		return "the state folder stays read-only";
	return NULL;
}

bool locate_awaits_mount(int root_fd, const struct settings *settings)
{
	struct fstab_entry entry;

	if (exists_in_root(root_fd, "/usr") && !exists_in_root(root_fd, "/usr/lib"))
		return true;
	if (!settings->state[0])
		return false;
	entry = find_future_mount(root_fd, settings->state);
	return is_unmounted(root_fd, &entry);
}
