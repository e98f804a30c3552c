#include "record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "system/ima.h"
#include "fsmap/disk/probe.h"
#include "record/bulk.h"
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
	if (walk->mount->overlay_options && walk->log->use_known &&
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

		bool is_here = walk->mount->overlay_options
				       ? layers_hold_device(&walk->layers, traced->key.device)
				       : traced->key.device == walk->device;

		n_unnamed += is_here && traced->read && !traced->named &&
			     may_still_exist(walk, mount_fd, traced);
	}
	return n_unnamed;
}

/* Bind mounts and subvolumes share a device, whose files are to be counted once. */
static bool repeats_earlier_mount(const struct mounts *mounts, const struct mount_info *mount)
{
	for (const struct mount_info *earlier = mounts->items; earlier < mount; earlier++)
		if (earlier->device == mount->device && mounts_is_for_boot(mounts, earlier))
			return true;
	return false;
}

static bool is_to_be_named(const struct walk *walk, const struct mount_info *mount)
{
	const struct mount_info *state = mounts_find(walk->mounts, walk->state_folder);
	bool is_overlay_root = mount->overlay_options && mounts_is_for_boot(walk->mounts, mount);

	if ((is_overlay_root ? walk->layers.encrypted : mount->encrypted) && !state->encrypted &&
	    strcmp(state->type, "tmpfs") != 0)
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

static int name_cached(struct walk *walk)
{
	int r = walk_mount(walk, FOLLOW_CACHED_NAMES);

	return r >= 0 && walk->watched && walk->watched->replayed ? walk_replayed_files(walk) : r;
}

static int name_by_traced_blocks(struct walk *walk)
{
	return walk->device_pages ? walk_mount(walk, FOLLOW_TRACED_BLOCKS) : 0;
}

/* Returns 1 if another round would get further. */
static int search_one_level(struct walk *walk)
{
	int r;

	if (walk->device_pages || count_unnamed(walk) == 0)
		return 0;
	r = walk_mount(walk, SEARCH_NEARBY);
	return r < 0 ? r : walk->n_new_folders > 0 && walk->n_names_left > 0;
}

static int count_unnamed_once(struct walk *walk)
{
	return repeats_earlier_mount(walk->mounts, walk->mount) ? 0 : count_unnamed(walk);
}

/* Returns the sum of the step's results. */
static int for_each_mount(struct walk *walk, int (*step)(struct walk *walk))
{
	int sum = 0;

	for (size_t i = 0; i < walk->mounts->n_items; i++) {
		int r;

		if (!is_to_be_named(walk, &walk->mounts->items[i]))
			continue;
		choose_mount(walk, &walk->mounts->items[i]);
		r = step(walk);
		if (r < 0)
			return r;
		sum += r;
	}
	return sum;
}

/* One step for all mounts at a time, since an inode may lie in another subvolume or bind mount. */
static int name_mounts(struct walk *walk, struct record_result *result)
{
	int r = for_each_mount(walk, name_cached);

	if (r >= 0)
		r = for_each_mount(walk, name_by_traced_blocks);
	table_done(&walk->explained_pages);
	/* Each round goes a level deeper, so what lies near the boot's other files is found
	 * soonest. */
	for (int round = 0; r >= 0 && round < MAX_SEARCH_ROUNDS; round++) {
		r = for_each_mount(walk, search_one_level);
		if (r == 0)
			break;
	}
	if (r < 0)
		return r;
	result->n_unnamed_files += for_each_mount(walk, count_unnamed_once);
	return 0;
}

int record_name_pages(struct page_log *log, const struct settings *settings,
		      const char *state_folder, struct profile *profile,
		      struct watched_names *watched, struct record_result *result,
		      struct fault *fault)
{
	AUTO(mounts_done) struct mounts mounts = { 0 };
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	AUTO(exclusions_done) struct exclusions exclusions = { 0 };
	struct walk walk = { .log = log,
			     .profile = profile,
			     .watched = watched,
			     .exclusions = &exclusions,
			     .state_folder = state_folder,
			     .mounts = &mounts,
			     .may_open_files = !ima_checks_opens(-1) };
	struct timespec uptime;
	int r;

	if (settings->lost_exclude)
		return fault_set(fault, -EINVAL, LOST_EXCLUDE_TEXT);
	r = fsmap_open_root("/", &map, fault);
	if (r >= 0)
		r = exclusions_load(&exclusions, settings, map, fault);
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
	if (r >= 0)
		r = bulk_drop_copied_files(&walk);
	profile_done(&walk.copied);
	if (r >= 0 && watched)
		r = profile_normalize(&watched->used);
	return r < 0 ? fault_set(fault, r, "cannot name the files that were read: %s", strerror(-r))
		     : 0;
}
