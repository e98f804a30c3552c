/* Looks up each listed file in an image, and asks its format for the file's runs. */
#include "fsmap/packed/stored_files.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "blocklist/totals.h"
#include "fsmap/resolve.h"

void stored_files_done(struct stored_files *files)
{
	free(files->runs.items);
	free(files->first_run);
	free(files->is_found);
}

/* Returns 1 if the file is found. One that is missing or cannot be read is no failure. */
static int add_file(struct build *build, const struct list *list, uint32_t file,
		    struct stored_runs *runs)
{
	size_t n_before = runs->n;
	const struct file_status *status;
	struct packed *packed;
	struct node *node;
	int r = resolve_path(build, list_file_path(list, file), false, &node);

	if (r < 0)
		return error_means_gone(r) || r == ERROR_NOT_LOCAL ? 0 : r;
	status = &node->file->status;
	packed = status->volume->packed;
	if (!packed || !S_ISREG(status->mode) || status->size_bytes == 0 ||
	    status->size_bytes != list->files[file].size_bytes)
		return 0;
	r = packed->format->find_runs(
		packed, &(struct packed_inode){ status->inode, status->size_bytes, status->mode },
		runs);
	if (r == -EOPNOTSUPP)
		runs->n = n_before;
	return r == -EOPNOTSUPP ? 0 : r ?: 1;
}

int stored_files_find(struct fsmap *image, const struct list *list, struct stored_files *ret,
		      struct fault *fault)
{
	AUTO(stored_files_done)
	struct stored_files files = { .first_run = calloc(list->n_files + 1, sizeof(size_t)),
				      .is_found = calloc(list->n_files + 1, sizeof(bool)) };
	AUTO_FREE uint64_t *listed_bytes = list_bytes_by_file(list);
	AUTO(build_done) struct build build = BUILD_OF(image);
	int r = files.first_run && files.is_found && listed_bytes ? 0 : -ENOMEM;

	for (size_t i = 0; r >= 0 && i < list->n_files; i++) {
		r = listed_bytes[i] > 0 ? add_file(&build, list, i, &files.runs) : 0;
		files.is_found[i] = r > 0;
		files.first_run[i + 1] = files.runs.n;
	}
	if (r == -E2BIG)
		return fault_set(fault, r, "the listed files lie in more than %u pieces",
				 MAX_EXTENTS);
	if ((r == -EUCLEAN || r == -EOPNOTSUPP) && fsmap_failed_volume(image))
		return fault_set(fault, r, "%s", volume_cause(fsmap_failed_volume(image)));
	if (r < 0)
		return fault_from_errno(fault, r);
	*ret = TAKE_STRUCT(files);
	return 0;
}
