/* Compares an opened file with the list, and guesses what to read of a stale one. */
#include "replay/stale_files.h"

#include <stdlib.h>

#include "blocklist/guess.h"
#include "blocklist/totals.h"

struct stale_file {
	uint64_t inode, size_bytes;
	bool same_contents, is_read_whole;
};

void stale_files_done(struct stale_files *stale)
{
	free(stale->files);
	free(stale->listed_bytes);
	free(stale->reads);
}

bool stale_files_check(struct stale_files *stale, uint32_t file, const struct stat *status)
{
	const struct list_file *listed = &stale->list->files[file];
	bool bound = !(stale->list->filesystems[listed->filesystem].flags & FS_UNBOUND);
	int64_t mtime_ns = (unsigned long)status->st_mtim.tv_sec * UINT64_C(1000000000) +
			   status->st_mtim.tv_nsec;
	bool same_contents = listed->size_bytes == (uint64_t)status->st_size &&
			     (!bound || listed->mtime_ns == mtime_ns);

	if ((listed->flags & FILE_WRITTEN) ||
	    (same_contents && (!bound || listed->inode == status->st_ino)))
		return false;
	stale->files = stale->files ?: calloc(stale->list->n_files, sizeof(*stale->files));
	stale->listed_bytes = stale->listed_bytes ?: list_bytes_by_file(stale->list);
	if (!stale->files || !stale->listed_bytes)
		return false;
	stale->files[file] =
		(struct stale_file){ status->st_ino, status->st_size, same_contents, false };
	return true;
}

int stale_files_put_off(struct stale_files *stale, const struct list_extent *read)
{
	if (ARRAY_RESERVE(stale->reads, stale->capacity, stale->n_reads + 1) < 0)
		return -ENOMEM;
	stale->reads[stale->n_reads] = *read;
	stale->reads[stale->n_reads++].physical_bytes = stale->files[read->file].inode;
	return 0;
}

/* Sorts by inode: data mostly lies in that order, and asking for addresses would cost reads. */
static int compare_inodes(const void *left, const void *right)
{
	const struct list_extent *a = left, *b = right;

	return COMPARE(a->physical_bytes, b->physical_bytes)
		       ?: COMPARE(a->offset_bytes, b->offset_bytes);
}

/* Turns a listed extent into a guess, unless the budget is too small for that. */
static void widen(struct stale_files *stale, uint64_t *spare_bytes, struct list_extent *read)
{
	const struct list_extent *last = read > stale->reads ? read - 1 : NULL;
	struct stale_file *file = &stale->files[read->file];
	struct file_change change = { stale->listed_bytes[read->file],
				      stale->list->files[read->file].size_bytes, file->size_bytes };
	struct byte_range guess = { read->offset_bytes, read->offset_bytes + read->length_bytes };
	bool whole;

	if (!file->same_contents)
		guess = guess_new_range(&change, read->offset_bytes, read->length_bytes);
	whole = guess.start == 0 && guess.end >= file->size_bytes;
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

bool stale_files_take(struct stale_files *stale, uint64_t *spare_bytes, struct list_extent *ret)
{
	if (stale->n_taken == stale->n_reads) {
		stale->n_taken = stale->n_reads = 0;
		return false;
	}
	if (stale->n_taken == 0)
		qsort(stale->reads, stale->n_reads, sizeof(*stale->reads), compare_inodes);
	widen(stale, spare_bytes, &stale->reads[stale->n_taken]);
	*ret = stale->reads[stale->n_taken++];
	return true;
}
