#include "record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "blocklist/ima.h"
#include "fsmap/probe.h"
#include "record/walk.h"

#define HANDLE_INODE_AND_GENERATION 1
#define MAX_SEARCH_ROUNDS 12

void watched_names_done(struct watched_names *names)
{
	profile_done(&names->used);
	profile_done(&names->read);
}

/* A block device's cache is an inode, numbered as the device, on a file system nobody mounts. */
static struct traced_inode *find_device_pages(const struct walk *walk, const struct mounts *mounts)
{
	for (size_t i = 0; i < walk->log->n_inodes; i++) {
		const struct inode_key *key = &walk->log->inodes[i].key;

		if (key->inode == walk->device && key->device >> KERNEL_MINOR_BITS == 0 &&
		    !mounts_hold_device(mounts, user_device(key->device)))
			return &walk->log->inodes[i];
	}
	return NULL;
}

/* Lower numbers are the file system's own caches. */
static uint64_t first_file_inode(const char *type)
{
	return strcmp(type, "btrfs") == 0 ? 256 : strcmp(type, "f2fs") == 0 ? 3 : 1;
}

/*
 * Deleted files have no path to search for, and no page left. Only ext is asked by number: f2fs
 * takes a number that it does not know for damage, and has itself checked at the next boot.
 */
static bool may_still_exist(const struct walk *walk, int mount_fd,
			    const struct traced_inode *traced)
{
	uint64_t inode = traced->key.inode;
	union {
		struct file_handle handle;
		uint32_t words[4];
	} request = { .handle = { .handle_bytes = 2 * sizeof(uint32_t),
				  .handle_type = HANDLE_INODE_AND_GENERATION } };
	const uint32_t any_generation[2] = { inode, 0 };
	AUTO_CLOSE int fd = -1;
	struct stat status;

	/* An overlay numbers its folders itself, so one of erofs, which is cached, is never found.
	 */
	if (walk->mount->lower_folders && walk->log->use_known &&
	    !traced_use_is_known(walk->log, traced))
		return false;
	if (!type_is_ext(walk->mount->type))
		return traced->cached && inode >= first_file_inode(walk->mount->type);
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

		bool is_here = walk->mount->lower_folders
				       ? layers_hold_device(&walk->layers, traced->key.device)
				       : traced->key.device == walk->device;

		n_unnamed += is_here && traced->read && !traced->named &&
			     may_still_exist(walk, mount_fd, traced);
	}
	return n_unnamed;
}

/* A bind mount shows files that an earlier mount has shown. Subvolumes share a device too. */
static bool repeats_earlier_mount(const struct mounts *mounts, const struct mount_info *mount)
{
	for (const struct mount_info *earlier = mounts->items; earlier < mount; earlier++)
		if (earlier->device == mount->device && earlier->local_disk)
			return true;
	return false;
}

static bool is_to_be_named(const struct walk *walk, const struct mount_info *mount)
{
	const struct mount_info *state = mounts_find(walk->mounts, walk->state_folder);
	bool is_overlay_root = mount == walk->mounts->items && mount->lower_folders;

	if ((is_overlay_root ? walk->layers.encrypted : mount->encrypted) && !state->encrypted &&
	    strcmp(state->type, "tmpfs") != 0)
		return false;
	if (repeats_earlier_mount(walk->mounts, mount) && strcmp(mount->type, "btrfs") != 0)
		return false;
	return is_overlay_root ||
	       (mount->local_disk && !layers_hold_path(walk->mounts, mount->mount_point));
}

static void choose_mount(struct walk *walk, const struct mount_info *mount)
{
	struct traced_inode *device_pages;

	walk->mount = mount;
	walk->device = kernel_device(mount->device);
	walk->device_pages = device_pages = type_is_ext(mount->type) && !walk->log->of_command
						    ? find_device_pages(walk, walk->mounts)
						    : NULL;
	/* A probe of the device shows as use, but the file system's own use of it never does. */
	if (device_pages)
		device_pages->use_seen = false;
}

static int name_mount(struct walk *walk)
{
	int r = walk_mount(walk, FOLLOW_CACHED_NAMES);

	if (r >= 0 && walk->watched && walk->watched->replayed)
		r = walk_replayed_files(walk);
	if (r >= 0 && walk->device_pages)
		r = walk_mount(walk, FOLLOW_TRACED_BLOCKS);
	table_done(&walk->explained_pages);
	return r;
}

/* Each round goes a level deeper, so what lies near the boot's other files is found soonest. */
static int search_mount(struct walk *walk)
{
	int r = 0;

	for (int round = 0; r >= 0 && round < MAX_SEARCH_ROUNDS && count_unnamed(walk) > 0;
	     round++) {
		r = walk_mount(walk, SEARCH_NEARBY);
		if (walk->n_new_folders == 0 || walk->n_names_left == 0)
			break;
	}
	return r;
}

static int name_mounts(struct walk *walk, struct record_result *result)
{
	const struct mounts *mounts = walk->mounts;
	int r = 0;

	/* One step for all mounts at a time, since an inode may be that of another subvolume. */
	for (int step = 0; step < 3; step++)
		for (size_t i = 0; r >= 0 && i < mounts->n_items; i++) {
			if (!is_to_be_named(walk, &mounts->items[i]))
				continue;
			choose_mount(walk, &mounts->items[i]);
			if (step == 0)
				r = name_mount(walk);
			else if (step == 1 && !walk->device_pages)
				r = search_mount(walk);
			else if (step == 2 && !repeats_earlier_mount(mounts, walk->mount))
				result->n_unnamed_files += count_unnamed(walk);
		}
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
			     .state_folder = state_folder,
			     .mounts = &mounts,
			     .may_open_files = !ima_checks_opens(-1) };
	struct timespec uptime;
	int r;

	r = fsmap_open_root("/", &map, fault);
	if (r < 0)
		return r;
	walk.map = map;
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	walk.start_time = log->of_command ? log->start_time
					  : (struct timespec){ time(NULL) - uptime.tv_sec, 0 };

	r = mounts_load("/", &mounts);
	if (r >= 0) {
		walk.layers = layers_find(&mounts, log);
		r = name_mounts(&walk, result);
	}
	if (r >= 0)
		r = profile_normalize(profile);
	if (r >= 0 && watched)
		r = profile_normalize(&watched->used);
	return r < 0 ? fault_set(fault, r, "cannot name the files that were read: %s", strerror(-r))
		     : 0;
}
