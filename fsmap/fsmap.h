/* Maps paths to disk blocks, on a live system, in an image or in a source tree. */
#pragma once

#include "blocklist/list.h"
#include "blocklist/profile.h"

struct fsmap;

/*
 * Opens a mount point as a live root, with the local file systems mounted beneath it. Without read
 * access to the device only data is mapped, and no metadata or UUID. Any other folder is opened as
 * a source tree, and gives an unbound list. The fault is set on every failure.
 */
int fsmap_open_root(const char *folder, struct fsmap **ret, struct fault *fault);

struct image_choice {
	const char *path;      /* of a file system image or a whole disk; NULL for no image */
	const char *partition; /* ROOT, USR or ROOT,USR; NULL looks for them */
	bool is_usr;	       /* the file system is /usr, and there is no root to map */
};

/*
 * Opens an image, with no privilege. erofs and squashfs give an unbound list. Waits for any writer,
 * undoes an interrupted change, and holds a read lock until the map is freed.
 */
int fsmap_open_image(const struct image_choice *image, struct fsmap **ret, struct fault *fault);

/* Opens a folder as a source tree even if it is a mount point, as a container's volume is. */
int fsmap_open_tree(const char *folder, struct fsmap **ret, struct fault *fault);

void fsmap_freep(struct fsmap **map);

struct file_id {
	uint64_t device, inode;
};

#define MAX_SYMLINKS 40 /* in one path, as in the kernel */

/* An output file that is about to be replaced, and the symlinks that lead to it. */
struct protected_files {
	struct file_id files[MAX_SYMLINKS + 1];
	size_t n_files;
	bool leaves_out;  /* paths that reach one are dropped from the profile, with no warning */
	bool was_reached; /* set when a path reaches one that is not left out */
};

/* Applies to all later mapping and reading. The files must outlive the map. */
void fsmap_protect(struct fsmap *map, struct protected_files *protected);
bool protected_files_hold(const struct protected_files *protected, struct file_id file);

/* Any of these may be NULL. */
struct fsmap_listener {
	/* A path is missing, unreadable or on no local disk. The rest is still mapped. */
	void (*skipped)(void *context, const char *path, const char *cause);
	void (*progress)(void *context, size_t n_done, size_t n_total);
	/* An entry asks for the whole of a folder, which means its own blocks and not its files. */
	void (*whole_folder)(void *context, const struct profile_entry *entry);
	void *context;
};

enum list_readers {
	LIST_PRIVATE, /* its profile keeps the skipped paths, which may come back */
	LIST_SHARED,  /* it holds no name that the image or tree lacks */
};

/* Maps a normalized profile and plans the result. The fault is set on every failure. */
int fsmap_build_list_for(struct fsmap *map, const struct profile *profile,
			 enum list_readers readers, const struct fsmap_listener *listener,
			 struct list *ret, struct fault *fault);

/* Builds a private list for a live root, and a shared one for an image or a source tree. */
int fsmap_build_list(struct fsmap *map, const struct profile *profile,
		     const struct fsmap_listener *listener, struct list *ret, struct fault *fault);

/* The result of mapping one entry of a profile. */
struct entry_result {
	int error;
	uint32_t file; /* its index in the list */
};

/* Only maps: drops no entry, and neither merges nor orders extents. Fills a result per entry. */
int fsmap_build_unplanned(struct fsmap *map, const struct profile *profile,
			  const struct fsmap_listener *listener, struct entry_result *results,
			  struct list *ret, struct fault *fault);

struct ext;

struct image_edit {
	/* Runs first, for each ext file system of the list, made writable. May be NULL. */
	int (*move_blocks)(void *context, struct ext *ext, const struct list *list,
			   unsigned filesystem, struct fault *fault);
	void *context;
	bool embeds_list; /* stores the list in the image, as its vendor list */
};

/*
 * Changes an ext image whole or not at all, and maps the profile again so that the list fits the
 * result. The fault is set on every failure. Afterwards the map shows the old image, and holds no
 * lock.
 */
int fsmap_edit_image(struct fsmap *map, const struct profile *profile,
		     const struct image_edit *edit, struct list *list, struct fault *fault);

/*
 * The recorder uses these to find the paths of traced metadata. They take a mount point in a live
 * root, and give -EOPNOTSUPP unless it is ext2, ext3 or ext4 and its device is open.
 */

/* Where an inode lies, in bytes from the start of the file system. Reads nothing from the disk. */
int fsmap_inode_address(struct fsmap *map, const char *mount_point, uint64_t inode, uint64_t *ret);

typedef int run_visitor(void *context, uint64_t offset_bytes, uint64_t physical_bytes,
			uint64_t length_bytes);

/* Calls back for each run of a directory's blocks, or a long symlink's. Does not read them. */
int fsmap_directory_runs(struct fsmap *map, const char *mount_point, uint64_t inode,
			 run_visitor *visit, void *context);
