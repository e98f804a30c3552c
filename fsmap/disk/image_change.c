/* Stages writes to an image in memory, and commits them under the protection of an undo file. */
#include "fsmap/disk/image_change.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/range.h"
#include "base/table.h"
#include "blocklist/escape.h"
#include "fsmap/disk/image_lock.h"
#include "fsmap/disk/undo.h"

struct staged_page {
	uint64_t offset_bytes;
	size_t n_bytes; /* less than a page only at the image's end */
	char bytes[PATCH_MAX_BYTES];
};

struct staged_superblock {
	uint64_t offset_bytes;
	char bytes[EXT_SUPER_BYTES]; /* filled in by the commit */
};

struct image_change {
	struct region image; /* all of it, with a descriptor of its own */
	struct timespec mtime;
	char *undo_path;
	struct table pages, superblocks; /* each by its offset */
	struct patch *patches;		 /* made by the commit */
	size_t n_patches, patches_capacity;
};

int image_change_begin(int reader_fd, struct image_change **ret, struct fault *fault)
{
	AUTO(image_change_freep) struct image_change *change = calloc(1, sizeof(*change));
	struct stat status;

	if (!change)
		return fault_from_errno(fault, -ENOMEM);
	change->image.fd = image_lock_for_writing(reader_fd, &change->undo_path, fault);
	if (change->image.fd < 0)
		return change->image.fd;
	if (fstat(change->image.fd, &status) < 0)
		return fault_from_errno(fault, -errno);
	change->image.size_bytes = status.st_size;
	change->mtime = status.st_mtim;
	*ret = TAKE_PTR(change);
	return 0;
}

void image_change_freep(struct image_change **change)
{
	if (!*change)
		return;
	closep(&(*change)->image.fd);
	free((*change)->undo_path);
	free((*change)->patches);
	table_done(&(*change)->pages);
	table_done(&(*change)->superblocks);
	free(TAKE_PTR(*change));
}

int image_change_add_filesystem(struct image_change *change, uint64_t offset_bytes)
{
	uint64_t at = offset_bytes + EXT_SUPER_OFFSET_BYTES;
	struct staged_superblock *super =
		table_find(&change->superblocks, &at, sizeof(at))
			?: table_add(&change->superblocks, &at, sizeof(at), sizeof(*super));

	if (!super)
		return -ENOMEM;
	super->offset_bytes = at;
	return 0;
}

int image_change_read(const struct image_change *change, uint64_t at, void *buffer, size_t n_bytes)
{
	uint64_t end = at + n_bytes;
	int r = region_read(change->image, at, buffer, n_bytes);

	for (uint64_t start = round_down(at, PATCH_MAX_BYTES); r == 0 && start < end;
	     start += PATCH_MAX_BYTES) {
		const struct staged_page *page = table_find(&change->pages, &start, sizeof(start));
		uint64_t from = MAX(start, at), to = MIN(start + PATCH_MAX_BYTES, end);

		if (page)
			memcpy((char *)buffer + (from - at), page->bytes + (from - start),
			       to - from);
	}
	return r;
}

static int stage_page(struct image_change *change, uint64_t start, struct staged_page **ret)
{
	struct staged_page page = { start, MIN(PATCH_MAX_BYTES, change->image.size_bytes - start),
				    "" };
	int r = region_read(change->image, start, page.bytes, page.n_bytes);

	if (r < 0)
		return r;
	*ret = table_add(&change->pages, &start, sizeof(start), sizeof(page));
	if (!*ret)
		return -ENOMEM;
	**ret = page;
	return 0;
}

int image_change_write(struct image_change *change, uint64_t at, const void *bytes, size_t n_bytes)
{
	uint64_t end = at + n_bytes;

	if (!region_holds(change->image, at, n_bytes))
		return -ERANGE;
	for (uint64_t start = round_down(at, PATCH_MAX_BYTES); start < end;
	     start += PATCH_MAX_BYTES) {
		uint64_t from = MAX(start, at), to = MIN(start + PATCH_MAX_BYTES, end);
		struct staged_page *page = table_find(&change->pages, &start, sizeof(start));
		int r = page ? 0 : stage_page(change, start, &page);

		if (r < 0)
			return r;
		memcpy(page->bytes + (from - start), (const char *)bytes + (from - at), to - from);
	}
	return 0;
}

/* Adds a patch if it differs from the image or is a superblock. Returns 1 if it differs. */
static int add_patch(struct image_change *change, struct patch patch)
{
	char old[PATCH_MAX_BYTES];
	int r = region_read(change->image, patch.offset_bytes, old, patch.n_bytes);
	bool differs = r == 0 && memcmp(old, patch.bytes, patch.n_bytes) != 0;

	if (r < 0 || (!differs && !patch.is_superblock))
		return r;
	if (ARRAY_RESERVE(change->patches, change->patches_capacity, change->n_patches + 1) < 0)
		return -ENOMEM;
	change->patches[change->n_patches++] = patch;
	return differs;
}

/* Returns the start of the first superblock that ends after at, or UINT64_MAX. */
static uint64_t next_superblock(const struct image_change *change, uint64_t at)
{
	const struct staged_superblock *super = NULL;
	uint64_t first = UINT64_MAX;

	while ((super = table_next(&change->superblocks, super)))
		if (super->offset_bytes + EXT_SUPER_BYTES > at)
			first = MIN(first, super->offset_bytes);
	return first;
}

/* Leaves out the superblocks, whose marks must stay on while the page is written. */
static int add_page(struct image_change *change, const struct staged_page *page)
{
	uint64_t at = page->offset_bytes, end = at + page->n_bytes;
	int r = 0;

	while (r >= 0 && at < end) {
		uint64_t stop = MIN(next_superblock(change, at), end);
		struct patch patch = { at, stop - at, page->bytes + (at - page->offset_bytes),
				       false };

		if (stop > at)
			r = add_patch(change, patch);
		at = stop + EXT_SUPER_BYTES;
	}
	return MIN(r, 0);
}

/* Collects the patches to write: none, if the image would stay as it is. */
static int list_patches(struct image_change *change)
{
	struct staged_superblock *super = NULL;
	const struct staged_page *page = NULL;
	bool differs;
	int r = 0;

	change->n_patches = 0;
	while (r >= 0 && (page = table_next(&change->pages, page)))
		r = add_page(change, page);
	differs = change->n_patches > 0;
	while (r >= 0 && (super = table_next(&change->superblocks, super))) {
		struct patch patch = { super->offset_bytes, EXT_SUPER_BYTES, super->bytes, true };

		r = image_change_read(change, super->offset_bytes, super->bytes, EXT_SUPER_BYTES)
			    ?: add_patch(change, patch);
		differs |= r > 0;
	}
	if (differs && change->patches)
		qsort(change->patches, change->n_patches, sizeof(*change->patches),
		      compare_range_starts);
	else
		change->n_patches = 0;
	return MIN(r, 0);
}

static int write_patches(const struct image_change *change, bool superblocks)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < change->n_patches; i++) {
		const struct patch *patch = &change->patches[i];

		if (patch->is_superblock == superblocks)
			r = region_write(change->image, patch->offset_bytes, patch->bytes,
					 patch->n_bytes);
	}
	return r ?: fsync(change->image.fd) < 0 ? -errno : 0;
}

static int apply(const struct image_change *change, struct undo *undo, struct fault *fault)
{
	const char *undo_name = ESCAPED(change->undo_path);
	int r = undo_save(undo, change->undo_path);

	if (r < 0)
		return fault_set(fault, r, "cannot write %.300s: %s; the image is as it was",
				 undo_name, strerror(-r));
	r = undo_mark_image(undo) ?: write_patches(change, false) ?: write_patches(change, true);
	if (r < 0 && undo_restore_image(undo) < 0) {
		/* After a failed fsync(), the cache may hold what the disk does not. */
		posix_fadvise(change->image.fd, 0, 0, POSIX_FADV_DONTNEED);
		return fault_set(fault, r,
				 "%s; it may be half changed until bootwarm next opens it, so keep "
				 "%.300s",
				 strerror(-r), undo_name);
	}
	/* If the unlink fails, the next open deletes the undo file, since it matches no mark. */
	unlink(change->undo_path);
	return r < 0 ? fault_set(fault, r, "%s; the image is as it was", strerror(-r)) : 0;
}

/* Detects a write by another program, which would not have taken the lock. */
static bool was_written_meanwhile(const struct image_change *change)
{
	struct stat status;

	return fstat(change->image.fd, &status) < 0 ||
	       status.st_mtim.tv_sec != change->mtime.tv_sec ||
	       status.st_mtim.tv_nsec != change->mtime.tv_nsec;
}

int image_change_commit(struct image_change *change, struct fault *fault)
{
	AUTO(undo_done) struct undo undo = { .image = change->image };
	int r = list_patches(change);
	sigset_t all_signals, old_signals;

	for (size_t i = 0; r == 0 && i < change->n_patches; i++)
		r = undo_add(&undo, &change->patches[i]);
	if (was_written_meanwhile(change))
		return fault_set(fault, -EBUSY, "another program wrote to it meanwhile; try again");
	if (r < 0)
		return fault_from_errno(fault, r);
	if (change->n_patches == 0)
		return 0;

	/* Block signals, so that none leaves the image half changed. */
	sigfillset(&all_signals);
	sigprocmask(SIG_BLOCK, &all_signals, &old_signals);
	r = apply(change, &undo, fault);
	sigprocmask(SIG_SETMASK, &old_signals, NULL);
	return r;
}
