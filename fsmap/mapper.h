/* What the parts of the mapper share: the backends, and a list in the making. */
#pragma once

#include "fsmap/contents.h"
#include "fsmap/ext/ext.h"
#include "fsmap/fsmap.h"
#include "fsmap/mounts.h"
#include "fsmap/packed/packed.h"

/* One file system. */
struct volume {
	const char *mount_point; /* NULL until it is first needed */
	struct list_filesystem identity;
	struct ext *ext; /* NULL if its metadata is out of reach */
};

struct fsmap {
	const struct backend *backend;
	int root_fd;		/* -1 for an image */
	struct mounts mounts;	/* none for an image or a source tree */
	struct volume *volumes; /* the root's first; one for each mount, if there are any */
	size_t n_volumes;
	struct region image;		     /* with a descriptor of its own, or -1 */
	struct packed *packed;		     /* for an erofs or squashfs image */
	int partition_number;		     /* for a whole disk */
	bool opens_are_checked;		     /* by IMA, so no file may be asked for its addresses */
	bool enters_all_mounts;		     /* for reading files, not for mapping them */
	struct protected_files *guard;	     /* may be NULL */
	const struct exclusions *exclusions; /* may be NULL */
};

/* What a backend found under a name. */
struct file_status {
	struct volume *volume;
	uint64_t device; /* tells apart the subvolumes of one volume */
	uint64_t inode;
	uint64_t size_bytes;
	struct timespec mtime;
	mode_t mode;
};

/* An inode that is in the list. */
struct file {
	struct file_status status;
	uint32_t index;
	struct ext_directory *directory; /* once a name was looked up in it */
	struct table packed_names;	 /* likewise; to a struct packed_inode */
};

/* A name that was looked up. Hard links are several nodes with one file. */
struct node {
	const char *path; /* through no symlink */
	const char *name;
	struct node *parent;  /* NULL for the root */
	uint64_t entry_inode; /* what the parent's ext blocks hold under the name, or 0 */
	int error;	      /* why there is no file */
	struct file *file;
	char *target; /* once a symlink was followed */
};

/* What became of a profile's entry. */
struct placement {
	int error;
	uint32_t file;
};

/*
 * Paths are resolved in order of first use, so whatever is met for the first time is met at its
 * earliest time, and what was resolved once needs no second look.
 */
struct build {
	struct fsmap *map;
	struct list list;
	uint32_t now_ms;
	struct table nodes, files, filesystems, metadata_blocks;
	bool has_bitmaps[MAX_FILESYSTEMS];
	const struct profile_entry *entries;
	struct placement *placements;	       /* one for each entry */
	const struct fsmap_listener *listener; /* may be NULL */

	/* The live backend keeps the last directory and the last file open. */
	const struct node *open_directory, *open_file;
	int directory_fd, file_fd;
};

#define BUILD_OF(fsmap) ((struct build){ .map = (fsmap), .directory_fd = -1, .file_fd = -1 })

/* For a path that lies on a mount which must not be entered. */
#define ERROR_NOT_LOCAL (-EREMOTE)
/* For a path that the guard or an exclude setting leaves out. */
#define ERROR_LEFT_OUT (-ENOTUNIQ)

struct backend {
	int (*look_up)(struct build *build, const struct node *node, struct file_status *ret);
	int (*read_link)(struct build *build, const struct node *node, char **ret);
	/* Calls build_add_data() for a regular file's range, which is rounded and cut already. */
	int (*map_data)(struct build *build, const struct node *node, struct use_range range);
	int (*list_names)(struct build *build, const struct node *folder, struct table *names);
	/* The bytes lie within the file. */
	int (*read_data)(const struct fsmap *map, const struct contents *contents,
			 uint64_t offset_bytes, char *buffer, size_t n_bytes);
};

extern const struct backend image_backend, live_backend, packed_backend;

/* build.c */

void build_done(struct build *build);

/* Gives the files, and extents that are neither merged nor ordered. */
int build_unplanned(struct fsmap *map, const struct profile *profile,
		    const struct fsmap_listener *listener, struct placement *placements,
		    struct list *ret, struct fault *fault);

/* skipped.c */

/* A first mapping, which has shown what must be skipped. */
struct trial {
	const struct profile *profile;
	const struct placement *placements;
	const struct list *list;
};

/* Gives the normalized profile that a list for these readers may hold. */
int drop_skipped(struct fsmap *map, const struct trial *trial, enum list_readers readers,
		 const struct fsmap_listener *listener, struct profile *ret);

/* volumes.c */

struct fsmap *fsmap_new(const struct backend *backend, size_t n_volumes);
int fault_from_errno(struct fault *fault, int error);

/* Opens the device beneath a mount on first use. */
struct volume *fsmap_volume(struct fsmap *map, const struct mount_info *mount);

/* Read-only, and with no change of atime where the caller may ask for that. */
int open_quietly(int dir_fd, const char *path, int flags);

/* live.c */

/* Returns a descriptor of a regular file, for the caller to close. */
int live_open_file(struct build *build, const struct node *node);

/* resolve.c */

/* Lists every file on the way, with the metadata that leads to it. */
int resolve_path(struct build *build, const char *path, bool follow, struct node **ret);
void resolve_done(struct build *build);

/* Of a symlink's target. 0 if that cannot be read, and never otherwise. */
uint32_t link_checksum(struct build *build, const struct node *link);

/* extents.c */

/* The address of data that can be reached only through its file. */
#define NO_ADDRESS UINT64_MAX

/* Adds the part of a run that lies within the wanted range. */
int build_add_data(struct build *build, const struct file *file, struct use_range wanted,
		   uint64_t offset_bytes, uint64_t physical_bytes, uint64_t length_bytes);

/*
 * These list what the kernel reads for each step, and do nothing on a volume that is not ext.
 * Under a mounted file system things move, so there what cannot be read is left out with no error.
 */
int metadata_for_inode(struct build *build, const struct file *file);
int metadata_for_lookup(struct build *build, struct node *node);
int metadata_for_range(struct build *build, const struct file *file, struct use_range range);
int metadata_for_writing(struct build *build, const struct file *file);
