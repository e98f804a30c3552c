/* Changes an ext image in one step: lets its blocks be moved, and stores its list inside it. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fsmap/contents.h"
#include "fsmap/disk/hash_tree.h"
#include "fsmap/disk/image_lock.h"
#include "fsmap/image/assemble.h"
#include "fsmap/resolve.h"
#include "system/paths.h"

/* A write can change the list, by growing a listed folder or initializing a block bitmap. */
#define MAX_WRITES 4
#define MAX_VOLUMES 2

struct editing {
	struct fsmap *map;
	const struct profile *profile;
	const struct image_edit *edit;
	struct list *list;
	struct image_change *change;
	struct ext *read_only[MAX_VOLUMES]; /* of each volume that is being written */
	struct volume *holder;		    /* of the vendor list */
};

static void editing_done(struct editing *editing)
{
	for (size_t i = 0; i < MAX_VOLUMES; i++)
		if (editing->read_only[i]) {
			ext_freep(&editing->map->volumes[i].ext);
			editing->map->volumes[i].ext = editing->read_only[i];
		}
	image_change_freep(&editing->change);
}

static bool is_written(const struct editing *editing, const struct volume *volume)
{
	return volume->ext && (editing->edit->move_blocks || volume == editing->holder);
}

/* Says which partition a fault is about, if the image is a whole disk. */
static int blame(const struct volume *volume, int error, struct fault *fault)
{
	struct fault cause;

	if (error >= 0 || volume->partition_number == 0)
		return error;
	cause = *fault;
	return fault_set(fault, error, "partition %d (%s): %s", volume->partition_number,
			 volume->mount_point, cause.text);
}

/* Such a /usr is a mount point, and the mount would hide a list in it. */
static bool usr_lies_elsewhere(const struct editing *editing)
{
	AUTO(fsmap_reader_freep) struct fsmap_reader *reader = NULL;
	AUTO(table_done) struct table names = { 0 };
	bool is_needed;

	if (editing->map->n_volumes > 1 || fsmap_reader_new(editing->map, &reader) < 0 ||
	    fsmap_reader_list(reader, "/usr", &names) < 0)
		return false;
	/* With a merged /usr, /bin is then a link to nothing. */
	is_needed =
		image_may_have(editing->map, "/bin") && !fsmap_reader_has_folder(reader, "/bin");
	for (size_t i = 0; i < editing->profile->n_entries; i++)
		is_needed |=
			strncmp(editing->profile->entries[i].path, "/usr/", strlen("/usr/")) == 0;
	for (void *name = NULL; (name = table_next(&names, name));)
		if (*(const char *)table_key(name) != '.')
			return false;
	return is_needed;
}

static int check_writable(const struct editing *editing, struct fault *fault)
{
	const struct image_edit *edit = editing->edit;
	struct stat status;

	if (edit->embeds_list && editing->map->is_deployment)
		return fault_set(fault, -EROFS,
				 "it holds an OSTree deployment, which must match its commit; put "
				 "the list in the source tree as " VENDOR_LIST_PATH
				 ", and commit that");
	if (edit->move_blocks && !editing->map->volumes->ext && !editing->holder->ext)
		return fault_set(
			fault, -EROFS,
			"erofs and squashfs cannot be written; 'bootwarm export' with --order "
			"or --sort gives an order to pack the files in");
	if (edit->embeds_list && !editing->holder->ext)
		return blame(editing->holder,
			     fault_set(fault, -EROFS,
				       "erofs and squashfs cannot be written; put the list in the "
				       "source tree as " VENDOR_LIST_PATH ", and pack that"),
			     fault);
	if (edit->embeds_list && usr_lies_elsewhere(editing))
		return fault_set(
			fault, -ENOENT,
			"its /usr is an empty mount point, where no boot would find the list; "
			"give the image of /usr with --usr, or a disk with --partition ROOT,USR");
	if (fstat(editing->map->image_fd, &status) < 0 || !S_ISREG(status.st_mode))
		return fault_set(fault, -EROFS, "it is a device, and only files are written");
	return 0;
}

/* Reopens the file system to see what the change has staged so far, with nothing cached. */
static int reopen(const struct editing *editing, struct volume *volume, struct fault *fault)
{
	ext_freep(&volume->ext);
	return ext_open_staged(editing->change, volume->region, &volume->ext, fault);
}

static int make_writable(struct editing *editing, struct volume *volume, struct fault *fault)
{
	const char *refusal;
	ext2_filsys fs;
	int r;

	probe_identity(volume->region, &volume->identity);
	editing->read_only[volume - editing->map->volumes] = TAKE_PTR(volume->ext);
	r = reopen(editing, volume, fault);
	if (r < 0)
		return r;
	fs = volume->ext->fs;
	r = hash_tree_rule_out(volume->region, ext2fs_blocks_count(fs->super) * fs->blocksize,
			       fault);
	refusal = ext_why_not_writable(volume->ext);
	return r >= 0 && refusal ? fault_set(fault, -EROFS, "%s", refusal) : r;
}

/* Needed before the first write too: another writer may have changed the image. */
static int map_again(const struct editing *editing, struct fault *fault)
{
	list_done(editing->list);
	return fsmap_build_list(editing->map, editing->profile, NULL, editing->list, fault);
}

static int stage_moves(const struct editing *editing, struct fault *fault)
{
	const struct list *list = editing->list;
	int r = map_again(editing, fault);

	/* A list has the root, and then /usr if any of its paths leads there. */
	for (size_t i = 0; r >= 0 && i < list->n_filesystems; i++) {
		struct volume *volume = &editing->map->volumes[i];

		if (volume->ext)
			r = editing->edit->move_blocks(editing->edit->context, volume->ext, list, i,
						       fault)
				    ?: reopen(editing, volume, fault);
		r = blame(volume, r, fault);
	}
	return r;
}

static int stage_list(const struct editing *editing, struct fault *fault)
{
	struct volume *holder = editing->holder;
	const char *path =
		&VENDOR_LIST_PATH[holder->mount_point[1] ? strlen(holder->mount_point) : 0];
	AUTO_FREE void *stored = NULL;
	size_t stored_bytes = 0;

	for (int n_writes = 0; n_writes <= MAX_WRITES; n_writes++) {
		AUTO_FREE void *bytes = NULL;
		size_t n_bytes;
		int r = map_again(editing, fault);

		if (r < 0)
			return r;
		r = list_serialize(editing->list, &bytes, &n_bytes);
		if (r < 0)
			return fault_from_errno(fault, r);
		if (stored && n_bytes == stored_bytes && memcmp(bytes, stored, n_bytes) == 0)
			return 0;
		r = ext_store(holder->ext, path, bytes, n_bytes, fault)
			    ?: reopen(editing, holder, fault);
		if (r < 0)
			return blame(holder, r, fault);
		free(stored);
		stored = TAKE_PTR(bytes);
		stored_bytes = n_bytes;
	}
	return fault_set(fault, -ELOOP,
			 "the list changes each time it is stored; leave " VENDOR_LIST_PATH
			 " out of the profile");
}

static int stage_edit(const struct editing *editing, struct fault *fault)
{
	const struct image_edit *edit = editing->edit;
	int r;

	/* A list in an OSTree commit has no addresses, so it fits whatever moves. */
	if (!edit->embeds_list && !editing->map->is_deployment &&
	    image_may_have(editing->map, VENDOR_LIST_PATH))
		return fault_set(fault, -EEXIST, "it holds a list, which would no longer fit; %s",
				 editing->holder->ext ? "give --embed too"
						      : "gather the root before /usr is packed");
	r = edit->move_blocks ? stage_moves(editing, fault) : 0;
	if (r < 0)
		return r;
	return edit->embeds_list ? stage_list(editing, fault) : map_again(editing, fault);
}

int fsmap_edit_image(struct fsmap *map, const struct profile *profile,
		     const struct image_edit *edit, struct list *list, struct fault *fault)
{
	AUTO(editing_done)
	struct editing editing = { map, profile, edit, list,
				   .holder = &map->volumes[map->n_volumes - 1] };
	struct fault lock_fault;
	int r = check_writable(&editing, fault);

	if (r < 0)
		return r;
	r = image_change_begin(map->image_fd, &editing.change, &lock_fault);
	if (r < 0)
		return fault_set(fault, r, "%s", lock_fault.text);
	for (struct volume *volume = map->volumes; r >= 0 && volume <= editing.holder; volume++)
		if (is_written(&editing, volume))
			r = blame(volume, make_writable(&editing, volume, fault), fault);
	if (r == ERROR_HALF_CHANGED)
		fault_set(fault, r, "%s", lock_fault.text);
	return r ?: stage_edit(&editing, fault) ?: image_change_commit(editing.change, fault);
}
