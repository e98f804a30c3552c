#include "replay/stale_files.h"

#include <errno.h>
#include <stdlib.h>

void outdated_done(struct outdated *outdated)
{
	free(outdated->files);
	free(outdated->reads);
}

static bool count_listed_bytes(struct outdated *outdated)
{
	const struct list *list = outdated->list;

	outdated->files = calloc(list->n_files, sizeof(*outdated->files));
	for (size_t i = 0; outdated->files && i < list->n_extents; i++)
		if (list->extents[i].kind == EXTENT_DATA)
			outdated->files[list->extents[i].file].listed_bytes +=
				list->extents[i].length_bytes;
	return outdated->files;
}

bool outdated_check(struct outdated *outdated, uint32_t file, const struct stat *status)
{
	const struct list_file *listed = &outdated->list->files[file];
	bool bound = !(outdated->list->filesystems[listed->filesystem].flags & FS_UNBOUND);
	int64_t mtime_ns = (unsigned long)status->st_mtim.tv_sec * UINT64_C(1000000000) +
			   status->st_mtim.tv_nsec;
	bool same_contents = listed->size_bytes == (uint64_t)status->st_size &&
			     (!bound || listed->mtime_ns == mtime_ns);

	if ((listed->flags & FILE_WRITTEN) ||
	    (same_contents && (!bound || listed->inode == status->st_ino)) ||
	    (!outdated->files && !count_listed_bytes(outdated)))
		return false;
	outdated->files[file].inode = status->st_ino;
	outdated->files[file].size_bytes = status->st_size;
	outdated->files[file].same_contents = same_contents;
	return true;
}

int outdated_put_off(struct outdated *outdated, const struct list_extent *read)
{
	if (ARRAY_RESERVE(outdated->reads, outdated->capacity, outdated->n_reads + 1) < 0)
		return -ENOMEM;
	outdated->reads[outdated->n_reads] = *read;
	outdated->reads[outdated->n_reads++].physical_bytes = outdated->files[read->file].inode;
	return 0;
}

/* Asking for addresses would cost reads of its own, and data mostly lies as the inodes do. */
static int compare_inodes(const void *left, const void *right)
{
	const struct list_extent *a = left, *b = right;

	return COMPARE(a->physical_bytes, b->physical_bytes)
		       ?: COMPARE(a->offset_bytes, b->offset_bytes);
}

static struct guess guess_read(const struct outdated *outdated, const struct list_extent *read)
{
	const struct outdated_file *file = &outdated->files[read->file];
	struct file_change change = { file->listed_bytes,
				      outdated->list->files[read->file].size_bytes,
				      file->size_bytes };

	if (file->same_contents)
		return (struct guess){ read->offset_bytes,
				       read->offset_bytes + read->length_bytes };
	return guess_range(&change, read->offset_bytes, read->length_bytes);
}

static void widen(struct outdated *outdated, uint64_t *spare_bytes, struct list_extent *read)
{
	const struct list_extent *last = read > outdated->reads ? read - 1 : NULL;
	struct outdated_file *file = &outdated->files[read->file];
	struct guess guess = guess_read(outdated, read);
	bool whole = guess.start == 0 && guess.end >= file->size_bytes;

	if (last && last->file == read->file)
		guess.start = MAX(guess.start, last->offset_bytes + last->length_bytes);
	if (file->is_read_whole || guess.end < guess.start)
		guess.end = guess.start;
	if (guess.end - guess.start > MIN(*spare_bytes + read->length_bytes, MAX_EXTENT_BYTES))
		return;
	*spare_bytes += read->length_bytes - (guess.end - guess.start);
	file->is_read_whole |= whole;
	read->offset_bytes = guess.start;
	read->length_bytes = guess.end - guess.start;
}

bool outdated_take(struct outdated *outdated, uint64_t *spare_bytes, struct list_extent *ret)
{
	if (outdated->n_taken == outdated->n_reads) {
		outdated->n_taken = outdated->n_reads = 0;
		return false;
	}
	if (outdated->n_taken == 0)
		qsort(outdated->reads, outdated->n_reads, sizeof(*outdated->reads), compare_inodes);
	widen(outdated, spare_bytes, &outdated->reads[outdated->n_taken]);
	*ret = outdated->reads[outdated->n_taken++];
	return true;
}
