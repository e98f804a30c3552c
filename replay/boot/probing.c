/*
 * Notices that a program has begun to probe a disk or a partition, and reads the rest of the probed
 * blocks in one sweep. libblkid would read them one by one, with some 30 seeks. Keeping them cached
 * is not enough: an open partition blocks a rescan, and systemd drops the whole disk's cache.
 */
#include "replay/boot/boot.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/range.h"
#include "base/syscalls.h"
#include "blocklist/probed_blocks.h"
#include "system/block_device.h"
#include "system/kernel_files.h"
#include "system/kernel_version.h"

#define MAX_PARTITIONS 32
/* It ends when no device has been read for this long, and at the deadline in any case. */
#define QUIET_MS 60000
#define POLL_MS 1000
/* A smaller device does not hold all of the probed blocks. */
#define MIN_DEVICE_BYTES (8 * MIB)
#define SECTOR_BYTES 512
/* The first block that a probe reads lies this far before the end, rounded down. */
#define FIRST_PROBED_BYTES (64 * KIB)

struct device {
	char name[32];
	uint64_t start_bytes, size_bytes;
	int watch;
	bool is_being_read; /* by its last event */
};

struct probing {
	int dev_fd, run_fd, inotify_fd;
	int disk_fd;				   /* keeps the disk cached, and blocks no rescan */
	struct device devices[1 + MAX_PARTITIONS]; /* the disk comes first */
	size_t n_devices;
};

static int open_device(const struct probing *probing, const char *name)
{
	return openat(probing->dev_fd, name, O_RDONLY | O_NOATIME, 0);
}

/* For a device of that size, which begins at start_bytes in what fd reads. */
static void start_reads(int fd, uint64_t start_bytes, uint64_t size_bytes)
{
	for (size_t i = 0; i < N_ELEMENTS(probed_blocks); i++) {
		struct list_extent read = bare_read_extent(probed_blocks[i], size_bytes);

		for (uint32_t at = 0; at < read.length_bytes; at += USUAL_READ_AHEAD_BYTES)
			sys_fadvise(fd, start_bytes + read.physical_bytes + at,
				    MIN(read.length_bytes - at, USUAL_READ_AHEAD_BYTES),
				    ADVICE_WILL_NEED);
	}
}

static uint64_t read_sectors(int sysfs_fd, const char *name)
{
	uint64_t n_sectors = 0;

	read_number_file(sysfs_fd, name, &n_sectors);
	return n_sectors * SECTOR_BYTES;
}

static void add_device(struct probing *probing, int parent_fd, const char *name)
{
	AUTO_CLOSE int sysfs_fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY, 0);
	struct device *device = &probing->devices[probing->n_devices];

	if (probing->n_devices > MAX_PARTITIONS || strlen(name) >= sizeof(device->name))
		return;
	*device = (struct device){ .start_bytes = read_sectors(sysfs_fd, "start"),
				   .size_bytes = read_sectors(sysfs_fd, "size") };
	memcpy(device->name, name, strlen(name));
	probing->n_devices += device->size_bytes >= MIN_DEVICE_BYTES;
}

/* mount probes a partition too, and an older kernel can crash if it is read as it is mounted. */
static bool may_read_beside_mount(void)
{
	static const struct kernel_fix fix = {
		.in_6_1 = 159, .in_6_12 = 31, .major = 6, .minor = 15
	};
	struct utsname kernel;

	return uname(&kernel) == 0 && kernel_has_fix(kernel.release, kernel.version, fix);
}

static void watch_devices(struct probing *probing)
{
	size_t n_watched = may_read_beside_mount() ? probing->n_devices : 1;

	probing->inotify_fd = sys_inotify_init();
	for (size_t i = 0; i < n_watched; i++) {
		struct device *device = &probing->devices[i];
		char path[sizeof("/dev/") + sizeof(device->name)];

		snprintf(path, sizeof(path), "/dev/%.31s", device->name);
		device->watch = inotify_add_watch(probing->inotify_fd, path, IN_ACCESS | IN_CLOSE);
	}
}

/* A watch on a single file gives events with no name, which all have one size. */
static void read_events(struct probing *probing)
{
	struct inotify_event events[64];
	ssize_t n_bytes = read(probing->inotify_fd, events, sizeof(events));

	for (ssize_t k = 0; k < n_bytes / (ssize_t)sizeof(*events); k++)
		for (size_t i = 0; i < probing->n_devices; i++)
			if (probing->devices[i].watch == events[k].wd)
				probing->devices[i].is_being_read = events[k].mask & IN_ACCESS;
}

/* Reads it if not. udev's sandbox forbids mincore(). */
static bool is_cached(int fd, uint64_t offset_bytes)
{
	long n_blocks = sys_count_blocks_read();

	sys_fadvise(fd, offset_bytes, PAGE_BYTES, ADVICE_WILL_NEED);
	return sys_count_blocks_read() == n_blocks;
}

/* To probe a partition through the whole disk, systemd first drops the disk's cache. */
static void follow_disk_reader(const struct probing *probing)
{
	long n_blocks = sys_count_blocks_read();

	start_reads(probing->disk_fd, 0, probing->devices->size_bytes);
	if (sys_count_blocks_read() == n_blocks)
		return;
	for (size_t i = 1; i < probing->n_devices; i++) {
		const struct device *partition = &probing->devices[i];
		uint64_t first_bytes =
			round_down(partition->size_bytes, FIRST_PROBED_BYTES) - FIRST_PROBED_BYTES;

		if (is_cached(probing->disk_fd, partition->start_bytes + first_bytes))
			start_reads(probing->disk_fd, partition->start_bytes,
				    partition->size_bytes);
	}
}

/* Takes the disk's lock as udev does, so as to stay out of a partitioning tool's way. */
static void follow_partition_reader(const struct probing *probing, const struct device *partition)
{
	int fd;

	if (flock(probing->disk_fd, LOCK_SH | LOCK_NB) < 0)
		return;
	fd = open_device(probing, partition->name);
	if (fd >= 0)
		start_reads(fd, 0, partition->size_bytes);
	closep(&fd);
	flock(probing->disk_fd, LOCK_UN);
}

/* Serves one device that is being read, by the newest events. Returns false if there is none. */
static bool follow_a_reader(struct probing *probing)
{
	read_events(probing);
	for (size_t i = 0; i < probing->n_devices; i++) {
		if (!TAKE(probing->devices[i].is_being_read, false))
			continue;
		if (i == 0)
			follow_disk_reader(probing);
		else
			follow_partition_reader(probing, &probing->devices[i]);
		return true;
	}
	return false;
}

/* The replayer's status file shows that the root is mounted, and what its settings say. */
static bool is_needless(const struct probing *probing)
{
	AUTO_FREE char *status =
		read_small_file(probing->run_fd, &BOOT_STATUS_PATH[strlen("/run/")]);

	return status && (probing->inotify_fd < 0 || strstr(status, "action=none") ||
			  strstr(status, "disk=flash"));
}

static void serve(struct probing *probing, uint32_t deadline_s)
{
	struct pollfd events = { .fd = probing->inotify_fd, .events = POLLIN };
	uint64_t last_ms = sys_uptime_ms(), end_ms = last_ms + deadline_s * UINT64_C(1000);

	while (!boot_should_stop() && sys_uptime_ms() < MIN(end_ms, last_ms + QUIET_MS) &&
	       !is_needless(probing)) {
		if (follow_a_reader(probing))
			last_ms = sys_uptime_ms();
		else
			poll(&events, 1, POLL_MS);
	}
}

void boot_serve_probes(const char *disk, uint32_t deadline_s)
{
	static struct probing probing;
	AUTO_CLOSE int disks_fd = open("/sys/block", O_RDONLY | O_DIRECTORY);
	AUTO(closedirp) DIR *partitions = open_listing(disks_fd, disk);

	/* udev may announce a disk twice. */
	if (!partitions || flock(dirfd(partitions), LOCK_EX | LOCK_NB) < 0)
		return;
	probing.dev_fd = open("/dev", O_RDONLY | O_DIRECTORY);
	probing.run_fd = open("/run", O_RDONLY | O_DIRECTORY);
	probing.inotify_fd = -1;
	probing.disk_fd = open_device(&probing, disk);
	if (probing.disk_fd < 0)
		return;
	add_device(&probing, disks_fd, disk);
	if (probing.n_devices == 0)
		return;
	for (struct dirent *entry; (entry = readdir(partitions));)
		if (strncmp(entry->d_name, disk, strlen(disk)) == 0)
			add_device(&probing, dirfd(partitions), entry->d_name);

	prctl(PR_SET_NAME, (unsigned long)"bootwarm-probes", 0, 0, 0);
	start_reads(probing.disk_fd, 0, probing.devices->size_bytes);
	/* A disk with no partitions is itself mounted, and the replay then reads its blocks. */
	if (probing.n_devices > 1)
		watch_devices(&probing);
	if (fork() != 0)
		return;
	boot_process_detach();
	serve(&probing, deadline_s);
}
