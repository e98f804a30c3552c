#include "replay/listed_files.h"

#include <errno.h>
#include <stdlib.h>

#include "base/syscalls.h"

int listed_files_init(struct listed_files *files, const struct list *list, struct window *window,
		      struct replay_result *result)
{
	*files = (struct listed_files){ .window = window,
					.result = result,
					.outdated.list = list,
					.states = calloc(list->n_files + 1, 1) };
	return files->states ? 0 : -ENOMEM;
}

void listed_files_done(struct listed_files *files)
{
	listed_files_release(files);
	free(files->states);
	outdated_done(&files->outdated);
}

void listed_files_release(struct listed_files *files)
{
	if (TAKE(files->has_open_file, false))
		window_release_fd(files->window, files->request.fd);
}

int listed_files_open(struct listed_files *files, const struct listed_mount *target, uint32_t file)
{
	const char *path = list_file_path(files->outdated.list, file);
	uint8_t *state = &files->states[file];
	struct stat status;
	int fd;

	if (files->has_open_file && files->open_file == file)
		return 1;
	if (*state == FILE_SKIPPED)
		return 0;

	listed_files_release(files);
	/* The reads in flight hold their files open. */
	do
		fd = listed_mount_open_file(target, path, &status, &files->request.keeps_atime);
	while (error_is_shortage(fd) && window_await_oldest(files->window));
	if (error_is_shortage(fd))
		return fd;
	if (fd < 0) {
		files->window->n_errors += fd == -EIO;
		files->result->n_skipped_files += *state == FILE_UNSEEN;
		*state = FILE_SKIPPED;
		return 0;
	}
	if (*state == FILE_UNSEEN) {
		*state =
			outdated_check(&files->outdated, file, &status) ? FILE_OUTDATED : FILE_READ;
		files->result->n_files++;
		files->result->n_stale_files += *state == FILE_OUTDATED;
	}
	files->request.fd = fd;
	files->open_file = file;
	files->has_open_file = true;
	return 1;
}

void listed_files_skip_whole(struct listed_files *files)
{
	const struct list *list = files->outdated.list;
	AUTO_FREE uint64_t *listed_bytes = calloc(list->n_files + 1, sizeof(*listed_bytes));

	for (size_t i = 0; listed_bytes && i < list->n_extents; i++) {
		uint32_t file = list->extents[i].file;

		if (list->extents[i].kind == EXTENT_DATA)
			listed_bytes[file] += list->extents[i].length_bytes;
		if (listed_bytes[file] >= list->files[file].size_bytes)
			files->states[file] = FILE_SKIPPED;
	}
}
