/* Matches the files of two sides by path and then by rename, and sorts what differs. */
#include "simulate/diff/diff.h"

#include <stdlib.h>
#include <string.h>

#include "fsmap/renames/pairs.h"

void diff_done(struct diff *diff)
{
	free(diff->files);
	for (enum change_kind kind = 0; kind < N_CHANGE_KINDS; kind++)
		free(diff->of_kind[kind]);
	free(diff->folders);
	table_done(&diff->folder_sums);
}

static void *find(const struct table *table, const char *path)
{
	return table_find(table, path, strlen(path));
}

static int add_to_folder(struct diff *diff, const struct growth *growth)
{
	size_t n_bytes = MAX(strrchr(growth->path, '/') - growth->path, 1);
	struct changed_folder *sum =
		table_find(&diff->folder_sums, growth->path, n_bytes)
			?: table_add(&diff->folder_sums, growth->path, n_bytes, sizeof(*sum));

	if (!sum)
		return -ENOMEM;
	sum->growth.path = table_key(sum);
	sum->growth.n_bytes += growth->n_bytes;
	sum->growth.disk_nsec += growth->disk_nsec;
	sum->n_files++;
	return 0;
}

/* A file that stays costs a seek on both sides, and which seek is the longer is chance. */
static void set_growth(struct changed_file *change, const struct disk_model *model)
{
	struct growth *growth = &change->growth;

	growth->n_bytes = (int64_t)(change->new.data_bytes - change->old.data_bytes);
	if (change->kind == CHANGE_CHANGED)
		growth->disk_nsec =
			(int64_t)(1e9 * (double)growth->n_bytes / (double)model->bytes_per_sec);
	else
		growth->disk_nsec = (int64_t)(change->new.disk_nsec - change->old.disk_nsec);
}

/* The costs are values in the sides' tables of files. One of them may be NULL. */
static int add_change(struct diff *diff, const struct file_cost *old, const struct file_cost *new)
{
	struct changed_file change = { .growth.path = table_key(new ?: old),
				       .kind = !old   ? CHANGE_ADDED
					       : !new ? CHANGE_REMOVED
						      : CHANGE_CHANGED };

	if (old)
		change.old = *old;
	if (new)
		change.new = *new;
	if (change.kind == CHANGE_CHANGED && strcmp(table_key(old), table_key(new)) != 0)
		change.old_path = table_key(old);
	else if (change.kind == CHANGE_CHANGED && change.old.data_bytes == change.new.data_bytes)
		return 0;
	if (change_is_known(&change))
		set_growth(&change, diff->model);
	if (ARRAY_RESERVE(diff->files, diff->files_capacity, diff->n_files + 1) < 0)
		return -ENOMEM;
	diff->files[diff->n_files++] = change;
	diff->growth_bytes += change.growth.n_bytes;
	diff->n_unbounded += new && !change_is_known(&change);
	diff->n_unknown += !change_is_known(&change);
	diff->may_have_shrunk |= change.old.is_unsized;
	return add_to_folder(diff, &change.growth);
}

static int find_only_in(const struct table *files, const struct table *other, struct table *ret)
{
	int r = 0;

	for (void *file = NULL; r >= 0 && (file = table_next(files, file));)
		if (!find(other, table_key(file)))
			r = table_add_key(ret, table_key(file), strlen(table_key(file)));
	return r;
}

static int add_changes(struct diff *diff, const struct table *old, const struct table *new)
{
	AUTO(table_done) struct table gone = { 0 }, come = { 0 }, successors = { 0 }, taken = { 0 };
	int r = find_only_in(old, new, &gone) ?: find_only_in(new, old, &come);

	if (r >= 0)
		r = pair_renamed(&gone, &come, &successors);
	for (struct file_cost *file = NULL; r >= 0 && (file = table_next(old, file));) {
		const char **successor = find(&successors, table_key(file));

		r = add_change(diff, file, find(new, successor ? *successor : table_key(file)));
		if (r >= 0 && successor)
			r = table_add_key(&taken, *successor, strlen(*successor));
	}
	for (void *path = NULL; r >= 0 && (path = table_next(&come, path));)
		if (!find(&taken, table_key(path)))
			r = add_change(diff, NULL, find(new, table_key(path)));
	return r;
}

/* Also for changed files and folders, which begin with their growth. */
static int compare_growth(const void *left, const void *right)
{
	const struct growth *a = left, *b = right;

	return COMPARE(llabs(b->n_bytes), llabs(a->n_bytes)) ?: strcmp(a->path, b->path);
}

static int index_by_kind(struct diff *diff)
{
	for (enum change_kind kind = 0; kind < N_CHANGE_KINDS; kind++) {
		diff->of_kind[kind] = calloc(diff->n_files, sizeof(size_t));
		if (!diff->of_kind[kind])
			return -ENOMEM;
		for (size_t i = 0; i < diff->n_files; i++)
			if (diff->files[i].kind == kind)
				diff->of_kind[kind][diff->n_of_kind[kind]++] = i;
	}
	return 0;
}

int diff_compare(const struct diff_side *old, const struct diff_side *new,
		 const struct disk_model *model, struct diff *diff)
{
	int r;

	diff->model = model;
	r = add_changes(diff, &old->files, &new->files);
	if (r < 0 || diff->n_files == 0)
		return r;
	diff->folders = calloc(diff->folder_sums.n_rows, sizeof(*diff->folders));
	if (!diff->folders)
		return -ENOMEM;
	for (struct changed_folder *sum = NULL; (sum = table_next(&diff->folder_sums, sum));)
		diff->folders[diff->n_folders++] = *sum;
	qsort(diff->files, diff->n_files, sizeof(*diff->files), compare_growth);
	qsort(diff->folders, diff->n_folders, sizeof(*diff->folders), compare_growth);
	return index_by_kind(diff);
}
