#include "cli/lists.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "cli/message.h"

static const char *remedy_for(int error)
{
	if (error == -EPROTONOSUPPORT)
		return "; upgrade bootwarm, or record or build the list again";
	if (error == -EBADMSG || error == -EFBIG)
		return "; get a new list with 'bootwarm record' or 'bootwarm build'";
	return "";
}

int chosen_list_load(struct chosen_list *chosen, const struct options *options, enum list_part part)
{
	AUTO_CLOSE int fd = -1;
	struct fault fault;
	int r;

	r = root_open(options->root, &chosen->root);
	if (r < 0)
		return r;
	root_settings_or_warn(&chosen->root, &chosen->settings);

	if (options->n_operands > 0) {
		chosen->path = options->operands[0];
		/* A FIFO is to be refused, not waited for. */
		fd = open(chosen->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		r = fd < 0 ? -errno : 0;
	} else {
		chosen->path = chosen->located;
		r = fd = locate_list(chosen->root.fd, &chosen->settings, chosen->located);
		if (r == -ENOENT)
			return log_error(r,
					 "there is no list at %s yet; run 'bootwarm enable' and "
					 "reboot to record one, or name a list",
					 ESCAPED(chosen->path));
	}
	if (r >= 0 && fstat(fd, &chosen->status) < 0)
		r = -errno;
	if (r < 0)
		return log_errno(r, "cannot open %s", ESCAPED(chosen->path));

	r = list_read(fd, part, &chosen->list, &fault);
	if (r < 0)
		return log_error(r, "cannot use %s: %s%s", ESCAPED(chosen->path), fault.text,
				 remedy_for(r));
	return 0;
}

void chosen_list_done(struct chosen_list *chosen)
{
	list_done(&chosen->list);
	root_done(&chosen->root);
}

struct list_totals totals_of_list(const struct list *list)
{
	struct list_totals totals = { .n_batches = list_n_batches(list) };

	for (size_t i = 0; i < list->n_files; i++)
		totals.n_files += list->files[i].type == FILE_REGULAR;
	for (size_t i = 0; i < list->n_extents; i++) {
		if (list->extents[i].kind == EXTENT_DATA)
			totals.data_bytes += list->extents[i].length_bytes;
		else
			totals.metadata_bytes += list->extents[i].length_bytes;
	}
	return totals;
}

void totals_add_json(json_object *object, const struct list_totals *totals)
{
	const struct list_totals values = totals ? *totals : (struct list_totals){ 0 };

	json_add_number_or_null(object, "files", totals, values.n_files);
	json_add_number_or_null(object, "data_bytes", totals, values.data_bytes);
	json_add_number_or_null(object, "metadata_bytes", totals, values.metadata_bytes);
	json_add_number_or_null(object, "batches", totals, values.n_batches);
}

void totals_print(const struct list_totals *totals)
{
	printf("%" PRIu64 " file%s, %s of data and %s of metadata in %" PRIu64 " batch%s",
	       totals->n_files, plural(totals->n_files), SIZE_TEXT(totals->data_bytes),
	       SIZE_TEXT(totals->metadata_bytes), totals->n_batches,
	       totals->n_batches == 1 ? "" : "es");
}

bool path_is_file(const char *path, const struct stat *file)
{
	struct stat status;

	return stat(path, &status) == 0 && status.st_dev == file->st_dev &&
	       status.st_ino == file->st_ino;
}

int log_write_error(int error, const char *path)
{
	return log_error(error, "cannot write %s: %s", ESCAPED(path),
			 error == -EEXIST ? "it is not a regular file" : error_text(error));
}

unsigned mode_less_umask(unsigned mode)
{
	mode_t mask = umask(0);

	umask(mask);
	return mode & ~mask;
}
