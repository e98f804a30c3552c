/* Models the reads with which a boot probes, checks and mounts its root. */
#include "simulate/boot_reads.h"

#include <ctype.h>
#include <string.h>

#include "blocklist/kernel_modules.h"
#include "blocklist/probed_blocks.h"

/* Offsets and lengths in KiB, from disk logs of Debian 12 guests with util-linux 2.38. */
/* clang-format off */
static const struct bare_read partition_scan[] = { { 0, 4 }, { 4, 4 }, { 12, 4 } };

static const struct bare_read probe[] = {
	/* The signatures of RAID sets, most of which lie near the end. */
	{ -64, 4 }, { -8, 4 }, { 0, 4 }, { 4, 4 }, { -4, 4 }, { -132, 4 }, { -32, 4 }, { -128, 4 },
	{ -200, 4 }, { -296, 4 }, { -340, 4 }, { -368, 4 }, { -456, 4 }, { -488, 4 }, { -496, 4 },
	{ -476, 4 }, { -1544, 4 },
	/* Each place where LUKS2 may keep its second header. */
	{ 16, 4 }, { 32, 4 }, { 64, 4 }, { 128, 4 }, { 256, 4 }, { 512, 4 }, { 1024, 4 },
	{ 2048, 4 }, { 4096, 4 },
	/* Other superblocks, and what is not yet cached of the ZFS labels at both ends. */
	{ 12, 4 }, { 28, 4 }, { 60, 4 }, { 8, 4 }, { 20, 8 }, { 36, 24 }, { 68, 60 }, { 132, 124 },
	{ 260, 252 }, { -512, 16 }, { -492, 4 }, { -484, 8 }, { -472, 16 }, { -452, 84 },
	{ -364, 24 }, { -336, 40 }, { -292, 36 }, { -256, 56 }, { -196, 64 }, { -124, 60 },
	{ -60, 28 }, { -28, 20 },
};

/* The superblock and the group descriptors, and then the journal's inode. */
static const struct bare_read ext_check[] = { { 0, 16 }, { 16, 32 }, { 48, 64 }, { 4248, 4 } };
static const struct bare_read ext_mount[] = {
	{ 1, 1 }, { 0, 4 }, { 4, 4 }, { 8, 4 }, { 12, 4 }, { 16, 4 }, { 20, 4 }, { 4248, 4 },
	{ 4252, 4 },
};
static const struct bare_read ext_backup_superblock[] = { { 131072, 4 } };
static const struct bare_read superblock[] = { { 0, 4 } };
/* clang-format on */

static bool is_boot_program(const char *path)
{
	/* Listed paths are resolved, and sbin may be a link to bin. */
	static const char *const programs[] = {
		"/lib/systemd/systemd",	      "/sbin/init",  "/bin/init",
		"/lib/systemd/systemd-udevd", "/sbin/udevd", "/bin/udevd",
	};

	if (strncmp(path, "/usr/", strlen("/usr/")) == 0)
		path += strlen("/usr");
	for (size_t i = 0; i < N_ELEMENTS(programs); i++)
		if (strcmp(path, programs[i]) == 0)
			return true;
	return false;
}

bool list_is_of_boot(const struct list *list)
{
	for (size_t i = 0; i < list->n_extents; i++)
		if (list->extents[i].kind == EXTENT_DATA &&
		    is_boot_program(list_file_path(list, list->extents[i].file)))
			return true;
	/* Init may be a link to a program of any name, such as busybox. */
	for (size_t i = 0; list->n_extents > 0 && i < list->n_files; i++)
		if (list->files[i].type == FILE_SYMLINK && is_boot_program(list_file_path(list, i)))
			return true;
	return false;
}

/* False also for the folders beside the kernels' own, such as "extramodules". */
static bool copy_kernel_release(const char *path, char ret[KERNEL_RELEASE_BYTES])
{
	const char *release = path_kernel_release(path) ?: "";
	size_t n_bytes = strcspn(release, "/");

	if (!isdigit((unsigned char)release[0]) || !release[n_bytes] ||
	    n_bytes >= KERNEL_RELEASE_BYTES)
		return false;
	memcpy(ret, release, n_bytes);
	ret[n_bytes] = '\0';
	return true;
}

void list_choose_kernel(const struct list *list, const char *preferred,
			char ret[KERNEL_RELEASE_BYTES])
{
	bool several = false, has_preferred = false;

	ret[0] = '\0';
	for (size_t i = 0; i < list->n_extents; i++) {
		char release[KERNEL_RELEASE_BYTES] = "";

		if (list->extents[i].kind != EXTENT_DATA ||
		    !copy_kernel_release(list_file_path(list, list->extents[i].file), release))
			continue;
		several |= ret[0] && strcmp(release, ret) != 0;
		if (has_preferred)
			continue;
		has_preferred = preferred && strcmp(release, preferred) == 0;
		if (has_preferred || strverscmp(release, ret) > 0)
			memcpy(ret, release, sizeof(release));
	}
	if (!several)
		ret[0] = '\0';
}

/* Keeps the first error, so that a sequence of reads needs only one check. */
struct bare_disk {
	struct player *player;
	uint64_t size_bytes;
	int error;
};

static void submit(struct bare_disk *disk, struct list_extent read)
{
	if (disk->error == 0)
		disk->error = player_submit(disk->player, &read);
}

static void read_at(struct bare_disk *disk, uint64_t physical_bytes, uint32_t length_bytes)
{
	submit(disk, (struct list_extent){ .physical_bytes = physical_bytes,
					   .length_bytes = length_bytes,
					   .kind = EXTENT_METADATA });
}

static void read_each(struct bare_disk *disk, const struct bare_read *reads, size_t n)
{
	for (size_t i = 0; i < n; i++)
		submit(disk, bare_read_extent(reads[i], disk->size_bytes));
}

static void check_and_mount_ext(struct bare_disk *disk)
{
	/* mke2fs puts the journal in the middle. */
	uint64_t journal_bytes = disk->size_bytes / 2;

	read_each(disk, ext_check, N_ELEMENTS(ext_check));
	read_at(disk, journal_bytes, 4 * KIB);
	read_each(disk, ext_backup_superblock, N_ELEMENTS(ext_backup_superblock));
	/* fsck had the disk open for writing, so udev has the partition table read again. */
	read_each(disk, partition_scan, N_ELEMENTS(partition_scan));
	read_each(disk, ext_mount, N_ELEMENTS(ext_mount));
	read_at(disk, journal_bytes, 4 * KIB);
}

int boot_reads_play(const struct disk_placement *placement, unsigned n_probes, uint64_t list_bytes,
		    struct player *player)
{
	struct bare_disk disk = { .player = player, .size_bytes = MIN_PROBED_BYTES };
	const struct list *list = &placement->list;
	bool sweeps_probes = list_bytes > 0 && player->model->rpm && list_has_libblkid(list);

	for (size_t i = 0; i < list->n_extents; i++)
		disk.size_bytes = MAX(disk.size_bytes, list->extents[i].physical_bytes +
							       list->extents[i].length_bytes);
	player->max_reads = 1;
	player->max_bytes = UINT64_MAX;

	read_each(&disk, partition_scan, N_ELEMENTS(partition_scan));
	/*
	 * The kernel drops a disk's cache at its last close, so each probe reads it all again.
	 * bootwarm sweeps the blocks before and after the mount, and keeps the disk open. That
	 * leaves one probe, which follows udev's rescan.
	 */
	if (sweeps_probes && n_probes > 1)
		read_each(&disk, probed_blocks, N_ELEMENTS(probed_blocks));
	for (unsigned i = 0; i < (sweeps_probes ? n_probes > 2 : n_probes); i++)
		read_each(&disk, probe, N_ELEMENTS(probe));
	if (strncmp(list->filesystems[0].type, "ext", strlen("ext")) == 0)
		check_and_mount_ext(&disk);
	else
		read_each(&disk, superblock, N_ELEMENTS(superblock));
	/* The list's own address is unknown, so one is made up. */
	read_at(&disk, disk.size_bytes / 4, MIN(list_bytes, MAX_INPUT_BYTES));
	if (sweeps_probes && n_probes > 0)
		read_each(&disk, probed_blocks, N_ELEMENTS(probed_blocks));
	player_drain(player);
	return disk.error;
}
