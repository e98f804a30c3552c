#include "record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "record/walk.h"

#define HANDLE_INODE_AND_GENERATION 1

void watched_names_done(struct watched_names *names)
{
	profile_done(&names->used);
	profile_done(&names->read);
}

static bool is_mounted(const struct mounts *mounts, uint64_t device)
{
	for (size_t i = 0; i < mounts->n_items; i++)
		if (kernel_device(mounts->items[i].device) == device)
			return true;
	return false;
}

/* A block device's cache is an inode, numbered as the device, on a file system nobody mounts. */
static struct traced_inode *find_device_pages(const struct walk *walk, const struct mounts *mounts)
{
	for (size_t i = 0; i < walk->log->n_inodes; i++) {
		const struct inode_key *key = &walk->log->inodes[i].key;

		if (key->inode == walk->device && key->device >> KERNEL_MINOR_BITS == 0 &&
		    !is_mounted(mounts, key->device))
			return &walk->log->inodes[i];
	}
	return NULL;
}

/* Deleted files have no path to search for. Only ext and f2fs can be asked by number alone. */
static bool may_still_exist(const struct walk *walk, int mount_fd, uint64_t inode)
{
	union {
		struct file_handle handle;
		uint32_t words[4];
	} request = { .handle = { .handle_bytes = 2 * sizeof(uint32_t),
				  .handle_type = HANDLE_INODE_AND_GENERATION } };
	const uint32_t any_generation[2] = { inode, 0 };
	AUTO_CLOSE int fd = -1;
	struct stat status;

	if (strncmp(walk->mount->type, "ext", 3) != 0 && strcmp(walk->mount->type, "f2fs") != 0)
		return true;
	memcpy(request.handle.f_handle, any_generation, sizeof(any_generation));
	fd = open_by_handle_at(mount_fd, &request.handle, O_PATH | O_CLOEXEC);
	if (fd < 0)
		return errno != ESTALE && errno != ENOENT;
	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 0;
}

static uint64_t count_unnamed(const struct walk *walk)
{
	AUTO_CLOSE int mount_fd =
		open(walk->mount->mount_point, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	uint64_t n_unnamed = 0;

	for (size_t i = 0; i < walk->log->n_inodes; i++) {
		const struct traced_inode *traced = &walk->log->inodes[i];

		n_unnamed += traced->key.device == walk->device && traced->read && !traced->named &&
			     may_still_exist(walk, mount_fd, traced->key.inode);
	}
	return n_unnamed;
}

/* A bind mount shows files that an earlier mount has shown. Subvolumes share a device too. */
static bool repeats_earlier_mount(const struct mounts *mounts, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (mounts->items[i].device == mounts->items[index].device &&
		    mounts->items[i].local_disk)
			return strcmp(mounts->items[i].type, "btrfs") != 0;
	return false;
}

static int name_mount(struct walk *walk, const struct mounts *mounts, struct record_result *result)
{
	struct traced_inode *device_pages;
	int r;

	walk->device = kernel_device(walk->mount->device);
	walk->device_pages = device_pages = find_device_pages(walk, mounts);
	/* A probe of the device shows as use, but the file system's own use of it never does. */
	if (device_pages)
		device_pages->use_seen = false;
	r = walk_mount(walk, FOLLOW_CACHED_NAMES);
	if (r >= 0 && walk->watched && walk->watched->replayed)
		r = walk_replayed_files(walk, mounts);
	/* Without traced metadata the second walk has no guide, so it needs a reason. */
	if (r >= 0 && (walk->device_pages || count_unnamed(walk) > 0))
		r = walk_mount(walk, FOLLOW_TRACED_BLOCKS);
	result->n_unnamed_files += count_unnamed(walk);
	table_done(&walk->explained_pages);
	return r;
}

int record_name_pages(struct page_log *log, const struct settings *settings,
		      const char *state_folder, struct profile *profile,
		      struct watched_names *watched, struct record_result *result,
		      struct fault *fault)
{
	AUTO(mounts_done) struct mounts mounts = { 0 };
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	struct walk walk = { .log = log,
			     .profile = profile,
			     .watched = watched,
			     .settings = settings,
			     .state_folder = state_folder };
	struct timespec uptime;
	int r;

	r = fsmap_open_root("/", &map, fault);
	if (r < 0)
		return r;
	walk.map = map;
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	walk.boot_start = time(NULL) - uptime.tv_sec;

	r = mounts_load("/", &mounts);
	for (size_t i = 0; r >= 0 && i < mounts.n_items; i++) {
		walk.mount = &mounts.items[i];
		if (walk.mount->local_disk && !repeats_earlier_mount(&mounts, i) &&
		    (!walk.mount->encrypted || mounts_find(&mounts, state_folder)->encrypted))
			r = name_mount(&walk, &mounts, result);
	}
	if (r >= 0)
		r = profile_normalize(profile);
	if (r >= 0 && watched)
		r = profile_normalize(&watched->used);
	return r < 0 ? fault_set(fault, r, "cannot name the files that were read: %s", strerror(-r))
		     : 0;
}
