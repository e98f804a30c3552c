#include "system/slot.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/text.h"
#include "system/block_device.h"
#include "base/syscalls.h"

#define MAX_TEXT_BYTES (64 * KIB)
#define PARTITION_LINKS "/dev/disk/by-partuuid"

/* The kernel options by which boot loaders choose a slot. The first three leave the root shared. */
static const char *const choosing_options[] = { "usrhash=", "mount.usr=", "ostree=", "roothash=",
						"rauc.slot=" };
#define N_SHARING_OPTIONS 3

/* Of the last word that begins with the prefix, without quotes. */
static struct text find_value(const char *words, const char *separators, const char *prefix)
{
	const char *start = words ?: "";
	struct text rest = { start, start + strlen(start) }, value = { start, start };

	for (; rest.at < rest.end; rest.at += rest.at < rest.end) {
		struct text word = text_trim(text_take_until(&rest, separators));

		if (!text_skip(&word, prefix))
			continue;
		if (!text_skip(&word, "\""))
			text_skip(&word, "'");
		value = text_take_until(&word, "\"'");
	}
	return value;
}

static struct text find_option(const char *cmdline, const char *prefix)
{
	return find_value(cmdline, " \t\n", prefix);
}

static char *read_cmdline(void)
{
	char *cmdline = NULL;
	size_t n_bytes;

	read_whole_file(AT_FDCWD, "/proc/cmdline", MAX_TEXT_BYTES, &cmdline, &n_bytes);
	return cmdline;
}

static char *read_os_release(int root_fd)
{
	static const char *const paths[] = { "/etc/os-release", "/usr/lib/os-release" };
	char *text = NULL;
	size_t n_bytes;

	for (size_t i = 0; !text && i < N_ELEMENTS(paths); i++) {
		AUTO_CLOSE int fd = sys_open_resolving(
			root_fd, paths[i], O_RDONLY | O_NONBLOCK | O_NOCTTY, RESOLVE_IN_ROOT);

		read_whole_fd(fd, MAX_TEXT_BYTES, &text, &n_bytes);
	}
	return text;
}

static void set_name(struct slot *slot, enum slot_name name, struct text text)
{
	if (text_bytes(text) < SLOT_NAME_BYTES && !text_holds(text, '/'))
		sprintf(slot->names[name], "%.*s", (int)text_bytes(text), text.at);
}

/* With its length, so that no two sets of values run together into the same bytes. */
static void add_to_key(struct slot *slot, struct text text)
{
	slot->key = crc32(slot->key + text_bytes(text), (const uint8_t *)text.at, text_bytes(text));
}

static void name_partition(struct slot *slot, dev_t device)
{
	DIR *links = opendir(PARTITION_LINKS);
	struct stat status;

	for (struct dirent *link; links && (link = readdir(links));)
		if (fstatat(dirfd(links), link->d_name, &status, 0) == 0 &&
		    status.st_rdev == device)
			set_name(slot, SLOT_PARTITION_UUID, find_option(link->d_name, ""));
	if (links)
		closedir(links);
}

/* Device names swap between boots. Where a partition starts, and a volume's UUID, do not. */
static uint32_t sum_devices(const struct kernel_fds *machine, dev_t device, struct slot *slot)
{
	AUTO_CLOSE int sysfs_fd = block_device_open_sysfs(machine, device);
	char mark[256] = "";
	uint32_t sum;

	if (read_line_file(sysfs_fd, "start", mark, sizeof(mark)) >= 0)
		name_partition(slot, device);
	else
		read_line_file(sysfs_fd, "dm/uuid", mark, sizeof(mark));
	sum = crc32(0, (const uint8_t *)mark, strlen(mark));
	for (unsigned i = 0; (device = sysfs_lower_device(sysfs_fd, i)); i++) {
		sum += sum_devices(machine, device, slot);
		if (i > 0)
			slot->names[SLOT_PARTITION_UUID][0] = '\0';
	}
	return sum;
}

struct slot slot_identify(int root_fd, bool of_this_boot)
{
	AUTO_FREE char *cmdline = of_this_boot ? read_cmdline() : NULL,
		       *release = read_os_release(root_fd);
	struct text hash = find_option(cmdline, "roothash=");
	struct text version = find_value(release, "\r\n", "IMAGE_VERSION=");
	AUTO(kernel_fds_close) struct kernel_fds machine = kernel_fds_open();
	struct slot slot = { 0 };
	uint32_t devices = 0;

	set_name(&slot, SLOT_VERITY_HASH,
		 text_bytes(hash) ? hash : find_option(cmdline, "usrhash="));
	set_name(&slot, SLOT_IMAGE_VERSION, version);
	add_to_key(&slot, version);
	for (size_t i = 0; i < N_ELEMENTS(choosing_options); i++)
		add_to_key(&slot, find_option(cmdline, choosing_options[i]));
	/* An overlay's layers may be in reach in the initramfs, and not afterwards. */
	if (filesystem_magic(root_fd) == OVERLAYFS_SUPER_MAGIC)
		add_to_key(&slot, find_option(cmdline, "root="));
	else
		devices = sum_devices(&machine, block_device_of_mount(&machine, root_fd), &slot);
	slot.key += devices;
	return slot;
}

bool slot_leaves_root_behind(int root_fd)
{
	AUTO_FREE char *cmdline = read_cmdline();

	for (size_t i = 0; i < N_SHARING_OPTIONS; i++)
		if (text_bytes(find_option(cmdline, choosing_options[i])))
			return true;
	return filesystem_magic(root_fd) == OVERLAYFS_SUPER_MAGIC;
}
