/*
 * The trace names inodes, and asking processes for paths would miss the short-lived ones. But a
 * file cannot be read before its path is looked up, and a lookup leaves marks: in the dentry cache,
 * and in the trace of directory blocks. This walk follows those, and leaves the rest of the disk.
 */
#include "record/walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fsmap/aliases.h"
#include "record/bulk.h"
#include "record/folios.h"
#include "record/journal.h"
#include "record/traced_metadata.h"

/* Each level holds a descriptor. */
#define MAX_DEPTH 256
/* Bounds the search for evicted names, which has no guide on file systems other than ext. */
#define MAX_NAMES_SEARCHED 200000
#define SMALL_FOLDER_BYTES (16 * KIB)

enum step {
	STEP_PASS,
	STEP_LOOK_UP,
	STEP_ENTER, /* and go on inside, if it is a folder */
};

enum alias {
	ALIAS_NONE,
	ALIAS_WHOLE,   /* another mount shows all that is here */
	ALIAS_IN_PART, /* there a mount covers some of it */
};

static const char *const passing_folders[] = { "/tmp", "/var/log", "/var/tmp" };

static int visit_folder(struct walk *walk, int fd, const struct walk_node *folder);

static enum listing listing_of(const struct walk *walk, const struct walk_node *node,
			       enum listing above)
{
	if (node->status.stx_attributes & STATX_ATTR_ENCRYPTED)
		return LIST_NOTHING;
	if (exclusions_cover(walk->exclusions, walk->path))
		return LIST_NOTHING;
	if (walk_is_in_folder(walk, walk->state_folder) ||
	    layers_hold_path(walk->mounts, walk->path))
		return LIST_NOTHING;
	for (size_t i = 0; i < N_ELEMENTS(passing_folders); i++)
		if (walk_is_in_folder(walk, passing_folders[i]))
			return MAX(above, LIST_FOLDERS);
	return above;
}

/*
 * Bounded on both sides: where the clock starts in the past, every file is from the future. The
 * upper bound moves, since journals and databases are written during the walk too.
 */
static bool in_this_boot(const struct walk *walk, struct statx_timestamp stamp)
{
	const struct timespec *start = &walk->start_time;

	return (COMPARE(stamp.tv_sec, start->tv_sec) ?: COMPARE(stamp.tv_nsec, start->tv_nsec)) >=
		       0 &&
	       stamp.tv_sec <= time(NULL) + 1;
}

static bool changed_in_this_boot(const struct walk *walk, const struct walk_node *node)
{
	return in_this_boot(walk, node->status.stx_mtime) ||
	       (node->traced && node->traced->written);
}

struct folder_blocks {
	struct walk *walk;
	struct profile_entry *entry;
	int error;
};

static int add_folder_run(void *context, uint64_t offset_bytes, uint64_t physical_bytes,
			  uint64_t length_bytes)
{
	struct folder_blocks *blocks = context;
	struct walk *walk = blocks->walk;

	blocks->error =
		page_log_add_ranges(walk->log, walk->device_pages, physical_bytes, length_bytes,
				    offset_bytes, walk->profile, blocks->entry);
	return blocks->error;
}

static bool numbers_repeat(const struct walk *walk)
{
	return walk->mount->overlay_options || strcmp(walk->mount->type, "btrfs") == 0;
}

static struct traced_inode *find_traced(const struct walk *walk, const char *path, uint64_t inode,
					mode_t mode)
{
	if (numbers_repeat(walk) && !S_ISREG(mode) && !S_ISLNK(mode))
		return NULL;
	if (walk->mount->overlay_options)
		return layers_find_inode(&walk->layers, walk->mounts, walk->log, path, inode);
	return page_log_find(walk->log, (struct inode_key){ walk->device, inode });
}

/* A watched boot reads only what the list lacks, which says nothing of a cold one. */
static int describe_data(struct walk *walk, const struct walk_node *node,
			 struct profile_entry *entry)
{
	if (!entry->flags)
		entry->size_bytes = node->status.stx_size;
	if (traced_use_is_known(walk->log, node->traced))
		entry->flags |= USE_SEEN;
	return walk->watched ? 0
			     : page_log_add_reads(walk->log, node->traced, walk->profile, entry);
}

/* A lookup of an absent name leaves no trace of where it searched, so small folders go whole. */
static int add_commands_use(struct walk *walk, const struct walk_node *node, uint64_t size_bytes,
			    struct profile_entry *entry)
{
	entry->first_use_ms = node->traced->lookup_ms;
	if (S_ISDIR(node->status.stx_mode) &&
	    (node->traced->opened || size_bytes <= SMALL_FOLDER_BYTES))
		entry->flags |= USE_WHOLE;
	if (!S_ISREG(node->status.stx_mode))
		return 0;
	return page_log_add_touched(walk->log, node->traced, size_bytes, walk->profile, entry);
}

static int add_entry(struct walk *walk, const struct walk_node *node)
{
	uint32_t page_bytes = walk->log->page_bytes;
	uint64_t size_bytes = (node->status.stx_size + page_bytes - 1) / page_bytes * page_bytes;
	unsigned flags = changed_in_this_boot(walk, node) ? USE_WRITTEN : 0;
	struct folder_blocks blocks = { .walk = walk };
	int r;

	if (node->left_no_mark && !walk->log->of_command && !(node->traced && node->traced->read))
		flags |= USE_KEEP;
	r = profile_add(walk->profile, walk->path, flags, explain_inode(walk, node->status.stx_ino),
			&blocks.entry);
	if (r < 0)
		return r;
	if (S_ISDIR(node->status.stx_mode) && walk->device_pages)
		fsmap_directory_runs(walk->map, walk->mount->mount_point, node->status.stx_ino,
				     add_folder_run, &blocks);
	if (blocks.error < 0 || !node->traced)
		return blocks.error;
	if (walk->log->of_command)
		r = add_commands_use(walk, node, size_bytes, blocks.entry);
	if (r >= 0 && !S_ISLNK(node->status.stx_mode) &&
	    !(walk->log->of_command && traced_use_is_known(walk->log, node->traced)))
		r = page_log_add_ranges(walk->log, node->traced, 0, size_bytes, 0, walk->profile,
					blocks.entry);
	if (r >= 0 && S_ISREG(node->status.stx_mode) && blocks.entry->n_ranges > 0)
		r = describe_data(walk, node, blocks.entry)
			    ?: bulk_note_file(walk, node, blocks.entry);
	if (r < 0 || !numbers_repeat(walk) || !walk->may_open_files || blocks.entry->n_ranges == 0)
		return r;
	return keep_own_pages(walk->log, node->traced, walk->profile, blocks.entry);
}

/* The next boot will not find it there, and its inode number may have been another's. */
static bool is_new(const struct walk *walk, const struct walk_node *node)
{
	return (node->status.stx_mask & STATX_BTIME) && in_this_boot(walk, node->status.stx_btime);
}

/* Call it before the inode counts as named. */
static int note_use(struct walk *walk, const struct walk_node *node)
{
	struct watched_names *watched = walk->watched;
	struct page_counts counts = { 0 };
	struct profile_entry *entry;
	int r;

	if (!watched || node->listing == LIST_NOTHING || is_new(walk, node))
		return 0;
	r = profile_add(&watched->used, walk->path, 0, TIME_UNKNOWN, &entry);
	if (r < 0 || !node->traced || !S_ISREG(node->status.stx_mode))
		return r;
	r = page_log_add_used(walk->log, node->traced, node->status.stx_size, &watched->used,
			      entry);
	page_log_count(node->traced, &counts);
	if (r < 0 || counts.n_read == 0 || node->traced->named)
		return r;
	r = profile_add(&watched->read, walk->path, 0, TIME_UNKNOWN, &entry);
	return r < 0 ? r
		     : profile_add_range(&watched->read, entry,
					 (struct use_range){ 0,
							     counts.n_read * walk->log->page_bytes,
							     TIME_UNKNOWN });
}

/* btrfs has no event for writes, so there a page that was written looks as if it was read. */
static bool was_read(const struct walk *walk, const struct traced_inode *traced)
{
	if (!traced || !traced->read)
		return false;
	return !numbers_repeat(walk) || !walk->log->use_known ||
	       traced_use_is_known(walk->log, traced);
}

static bool worth_listing(const struct walk *walk, const struct walk_node *node,
			  const struct walk_node *parent)
{
	if (bulk_alone_met(walk, node, parent))
		return false;
	/* The other cached names are other processes' doing. */
	if (node->listing == LIST_NOTHING || is_new(walk, node) ||
	    (walk->log->of_command && !node->traced))
		return false;
	if (S_ISDIR(node->status.stx_mode))
		return true;
	return node->listing == LIST_ALL &&
	       (!changed_in_this_boot(walk, node) || was_read(walk, node->traced));
}

/* No RESOLVE_NO_XDEV: it refuses a name that is a mount point in any namespace, as /etc is. */
static bool name_is_cached(int folder_fd, const char *name)
{
	struct open_how how = { .flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
				.resolve = RESOLVE_CACHED };
	AUTO_CLOSE int fd = syscall(SYS_openat2, folder_fd, name, &how, sizeof(how));

	return fd >= 0;
}

/* Mounts of one file system share their cached names, so the direct path's walk finds the same. */
static enum alias judge_alias(const struct walk *walk)
{
	char direct[MAX_PATH_BYTES + 1];

	if (!walk->mount->has_sibling || !alias_find_direct(walk->mounts, walk->path, direct))
		return ALIAS_NONE;
	return mounts_lie_beneath(walk->mounts, direct) ? ALIAS_IN_PART : ALIAS_WHOLE;
}

static int enter(struct walk *walk, int parent_fd, const char *name, const struct walk_node *folder)
{
	int fd;

	if (folder->depth > MAX_DEPTH)
		return 0;
	walk->n_new_folders += folder->left_no_mark;
	fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_NOATIME | O_CLOEXEC);
	return fd < 0 ? 0 : visit_folder(walk, fd, folder);
}

static int visit(struct walk *walk, int parent_fd, const char *name, const struct walk_node *parent,
		 enum step step)
{
	struct walk_node node = { .depth = parent->depth + 1 };
	struct profile_entry *entry;
	enum alias alias;
	int r;

	node.left_no_mark = walk->guide != FOLLOW_CACHED_NAMES && !name_is_cached(parent_fd, name);
	if (statx(parent_fd, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC,
		  STATX_BASIC_STATS | STATX_BTIME, &node.status) < 0)
		return 0;
	node.listing = listing_of(walk, &node, parent->listing);
	/* Mounting looked up the folder that is now covered. What is on top has its own walk. */
	if (parent->depth > 0 &&
	    (node.status.stx_attributes & (STATX_ATTR_MOUNT_ROOT | STATX_ATTR_AUTOMOUNT)))
		return node.listing == LIST_ALL && !walk->log->of_command
			       ? profile_add(walk->profile, walk->path, USE_KEEP, TIME_UNKNOWN,
					     &entry)
			       : 0;

	alias = judge_alias(walk);
	if (alias != ALIAS_NONE)
		return alias == ALIAS_IN_PART && S_ISDIR(node.status.stx_mode)
			       ? enter(walk, parent_fd, name, &node)
			       : 0;

	node.traced = find_traced(walk, walk->path, node.status.stx_ino, node.status.stx_mode);
	/* That a search comes by says nothing of the boot. */
	if (walk->guide == SEARCH_NEARBY && S_ISDIR(node.status.stx_mode) &&
	    (!node.traced || node.traced->named))
		return enter(walk, parent_fd, name, &node);
	if (node.traced && !node.traced->named && S_ISREG(node.status.stx_mode) &&
	    node.listing != LIST_NOTHING)
		folios_spread_cached_use(walk->log, node.traced,
					 walk->may_open_files ? walk->path : NULL,
					 node.status.stx_size);
	r = note_use(walk, &node);
	if (r < 0)
		return r;
	if (node.traced)
		node.traced->named = true;
	if (node.listing == LIST_FOLDERS && node.traced && walk->may_open_files &&
	    !walk->log->of_command && journal_is_active(walk->path)) {
		if (!walk->watched)
			return journal_add_index(walk->log, node.traced, walk->path, walk->profile);
		/* Only a run of boots can show which of its entries journald comes back to. */
		node.listing = LIST_ALL;
	}
	r = worth_listing(walk, &node, parent) ? add_entry(walk, &node) : 0;
	if (r < 0 || step != STEP_ENTER || !S_ISDIR(node.status.stx_mode))
		return r;
	return enter(walk, parent_fd, name, &node);
}

static enum step follow_traced_blocks(const struct walk *walk, int folder_fd,
				      const struct dirent *entry)
{
	const struct traced_inode *traced =
		page_log_find(walk->log, (struct inode_key){ walk->device, entry->d_ino });
	bool may_be_folder = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN;
	uint64_t page;

	if (traced && !traced->named)
		return STEP_ENTER;
	if (!find_inode_page(walk, entry->d_ino, &page))
		return may_be_folder ? STEP_ENTER : STEP_PASS;
	/* An inline folder has no block, and is judged by its inode's. */
	if (may_be_folder && (name_is_cached(folder_fd, entry->d_name) ||
			      first_block_was_read(walk, entry->d_ino, page)))
		return STEP_ENTER;
	if (metadata_read_time(walk, page) == TIME_UNKNOWN)
		return STEP_PASS;
	if (!is_explained(walk, page) ||
	    (entry->d_type == DT_LNK && first_block_was_read(walk, entry->d_ino, 0)))
		return STEP_LOOK_UP;
	return STEP_PASS;
}

static enum step search_nearby(const struct walk *walk, const struct walk_node *folder,
			       const struct dirent *entry)
{
	const struct traced_inode *traced =
		find_traced(walk, NULL, entry->d_ino, DTTOIF(entry->d_type));

	if (traced && !traced->named)
		return STEP_ENTER;
	return entry->d_type == DT_DIR && !folder->left_no_mark ? STEP_ENTER : STEP_PASS;
}

static enum step choose_step(struct walk *walk, int folder_fd, const struct walk_node *folder,
			     const struct dirent *entry)
{
	if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
		return STEP_PASS;
	if (walk->log->of_command && entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN &&
	    !walk->mount->overlay_options &&
	    !find_traced(walk, NULL, entry->d_ino, DTTOIF(entry->d_type)))
		return STEP_PASS;
	if (walk->guide == FOLLOW_CACHED_NAMES)
		return name_is_cached(folder_fd, entry->d_name) ? STEP_ENTER : STEP_PASS;
	walk->n_names_left--;
	if (walk->guide == SEARCH_NEARBY)
		return search_nearby(walk, folder, entry);
	return follow_traced_blocks(walk, folder_fd, entry);
}

static int visit_folder(struct walk *walk, int fd, const struct walk_node *folder)
{
	size_t length = strlen(walk->path), stem = length == 1 ? 0 : length;
	DIR *names = fdopendir(fd);
	int r = 0;

	if (!names) {
		close(fd);
		return -ENOMEM;
	}
	for (struct dirent *entry; r >= 0 && walk->n_names_left > 0 && (entry = readdir(names));) {
		enum step step = choose_step(walk, fd, folder, entry);

		if (step == STEP_PASS || stem + 1 + strlen(entry->d_name) > MAX_PATH_BYTES)
			continue;
		snprintf(walk->path + stem, sizeof(walk->path) - stem, "/%s", entry->d_name);
		r = visit(walk, fd, entry->d_name, folder, step);
	}
	walk->path[length] = '\0';
	closedir(names);
	return r;
}

int walk_mount(struct walk *walk, enum walk_guide guide)
{
	const struct walk_node above = { .listing = LIST_ALL };

	walk->guide = guide;
	walk->n_names_left = MAX_NAMES_SEARCHED;
	walk->n_new_folders = 0;
	snprintf(walk->path, sizeof(walk->path), "%s", walk->mount->mount_point);
	return visit(walk, AT_FDCWD, walk->mount->mount_point, &above, STEP_ENTER);
}

int walk_replayed_files(struct walk *walk)
{
	const struct walk_node above = { .listing = LIST_ALL, .depth = 1 };
	const struct list *list = walk->watched->replayed;
	int r = 0;

	for (size_t i = 0; r >= 0 && i < list->n_extents; i++) {
		const char *path = list_file_path(list, list->extents[i].file);
		const struct traced_inode *traced;
		struct stat status;

		/* Not by the listed inode, since an update may have replaced the file. */
		if (list->extents[i].kind != EXTENT_DATA ||
		    mounts_find(walk->mounts, path) != walk->mount || lstat(path, &status) < 0)
			continue;
		traced = find_traced(walk, path, status.st_ino, status.st_mode);
		if (!traced || traced->named)
			continue;
		snprintf(walk->path, sizeof(walk->path), "%s", path);
		r = visit(walk, AT_FDCWD, path, &above, STEP_LOOK_UP);
	}
	return r;
}
