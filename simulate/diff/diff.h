/* The files of which two sides read different amounts, and the sums by folder. */
#pragma once

#include "simulate/diff/side.h"

enum change_kind {
	CHANGE_ADDED,
	CHANGE_REMOVED,
	CHANGE_CHANGED,
	N_CHANGE_KINDS,
};

/* Of a file, or of the files in a folder. */
struct growth {
	const char *path;
	int64_t n_bytes; /* without any file of unknown size */
	int64_t disk_nsec;
};

struct changed_file {
	struct growth growth;
	enum change_kind kind;
	const char *old_path; /* NULL unless it was renamed */
	struct file_cost old, new;
};

struct changed_folder {
	struct growth growth;
	size_t n_files;
};

/* All zeroes is an empty one. It points into its sides. */
struct diff {
	struct changed_file *files; /* the largest change first */
	size_t n_files, files_capacity;
	size_t *of_kind[N_CHANGE_KINDS], n_of_kind[N_CHANGE_KINDS]; /* indexes into files */
	struct changed_folder *folders;				    /* the largest change first */
	size_t n_folders;
	struct table folder_sums;
	const struct disk_model *model;

	int64_t growth_bytes;
	size_t n_unknown;     /* changes that growth_bytes leaves out, for lack of a size */
	size_t n_unbounded;   /* those of them that may be a growth */
	bool may_have_shrunk; /* by more than growth_bytes shows */
};

/* For measured sides. Fails only if memory runs out. */
int diff_compare(const struct diff_side *old, const struct diff_side *new,
		 const struct disk_model *model, struct diff *diff);
void diff_done(struct diff *diff);

static inline bool change_is_known(const struct changed_file *change)
{
	return !change->old.is_unsized && !change->new.is_unsized;
}
