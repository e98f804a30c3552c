/* Identifies an A/B slot by its kernel options, its image version and its devices. */
#include "system/slot.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/key_value.h"
#include "system/block_device.h"
#include "system/in_root.h"
#include "system/kernel_files.h"

#define MAX_RELEASE_BYTES (64 * KIB)

/* The kernel options by which boot loaders choose a slot. The first three leave the root shared. */
static const char *const choosing_options[] = { "usrhash=", "mount.usr=", "ostree=", "roothash=",
						"rauc.slot=" };
#define N_SHARING_OPTIONS 3

/* Slot keys name existing state folders, so how values are cut must never change. */
static struct text cut_value(struct text value, const char *ends)
{
	if (!text_skip(&value, "\""))
		text_skip(&value, "'");
	return text_take_until(&value, ends);
}

static struct text find_option(const char *cmdline, const char *prefix)
{
	struct text rest = text_of(cmdline ?: ""), value = { rest.at, rest.at };

	for (struct key_value option; kernel_option_next(&rest, &option);)
		if (text_skip(&option.whole, prefix))
			value = cut_value(option.whole, "\"' \t\r\n");
	return value;
}

static void set_name(struct slot *slot, enum slot_name name, struct text text)
{
	if (text_bytes(text) < SLOT_NAME_BYTES && !text_holds(text, '/'))
		sprintf(slot->names[name], "%.*s", (int)text_bytes(text), text.at);
}

/* The length is added too, so that "ab" and "c" give another key than "a" and "bc". */
static void add_to_key(struct slot *slot, struct text text)
{
	slot->key = crc32(slot->key + text_bytes(text), (const uint8_t *)text.at, text_bytes(text));
}

static void name_partition(struct slot *slot, dev_t device)
{
	AUTO(closedirp) DIR *links = open_listing(AT_FDCWD, "/dev/disk/by-partuuid");
	struct stat status;

	for (struct dirent *link; links && (link = readdir(links));)
		if (fstatat(dirfd(links), link->d_name, &status, 0) == 0 &&
		    status.st_rdev == device)
			set_name(slot, SLOT_PARTITION_UUID, text_of(link->d_name));
}

/* Sums partition offsets and volume UUIDs, which unlike device names are the same each boot. */
static uint32_t sum_devices(const struct kernel_fds *fds, dev_t device, struct slot *slot)
{
	AUTO_CLOSE int sysfs_fd = block_device_open_sysfs(fds, device);
	char mark[256] = "";
	uint32_t sum;

	if (read_line_file(sysfs_fd, "start", mark, sizeof(mark)) >= 0)
		name_partition(slot, device);
	else
		read_line_file(sysfs_fd, "dm/uuid", mark, sizeof(mark));
	sum = crc32(0, (const uint8_t *)mark, strlen(mark));
	for (unsigned i = 0; (device = sysfs_lower_device(sysfs_fd, i)); i++) {
		sum += sum_devices(fds, device, slot);
		if (i > 0)
			slot->names[SLOT_PARTITION_UUID][0] = '\0';
	}
	return sum;
}

struct slot slot_identify(int root_fd, bool of_this_boot)
{
	AUTO_FREE char *cmdline = of_this_boot ? read_kernel_options() : NULL;
	AUTO_FREE char *release =
		in_root_read_text(root_fd, "/etc/os-release", MAX_RELEASE_BYTES)
			?: in_root_read_text(root_fd, "/usr/lib/os-release", MAX_RELEASE_BYTES);
	struct text hash = find_option(cmdline, "roothash=");
	struct text version = cut_value(key_value_find(release, "IMAGE_VERSION"), "\"'");
	AUTO(kernel_fds_close) struct kernel_fds fds = kernel_fds_open();
	struct slot slot = { 0 };

	set_name(&slot, SLOT_VERITY_HASH,
		 text_bytes(hash) ? hash : find_option(cmdline, "usrhash="));
	set_name(&slot, SLOT_IMAGE_VERSION, version);
	add_to_key(&slot, version);
	for (size_t i = 0; i < N_ELEMENTS(choosing_options); i++)
		add_to_key(&slot, find_option(cmdline, choosing_options[i]));
	/* An overlay's devices may be visible only in the initramfs, so use root= instead. */
	if (filesystem_magic(root_fd) == OVERLAYFS_SUPER_MAGIC)
		add_to_key(&slot, find_option(cmdline, "root="));
	else
		slot.key += sum_devices(&fds, block_device_of_mount(&fds, root_fd), &slot);
	return slot;
}

bool slots_share_root(int root_fd)
{
	AUTO_FREE char *cmdline = read_kernel_options();

	for (size_t i = 0; i < N_SHARING_OPTIONS; i++)
		if (text_bytes(find_option(cmdline, choosing_options[i])))
			return true;
	return filesystem_magic(root_fd) == OVERLAYFS_SUPER_MAGIC;
}
