/* Keeps the state of each listed file, and counts those that are read, stale or skipped. */
#include "replay/listed_files.h"

#include <stdlib.h>

#include "blocklist/totals.h"

int listed_files_init(struct listed_files *files, const struct list *list, struct window *window,
		      struct replay_result *result)
{
	*files = (struct listed_files){ .window = window,
					.result = result,
					.stale.list = list,
					.states = calloc(list->n_files + 1, 1) };
	return files->states ? 0 : -ENOMEM;
}

void listed_files_done(struct listed_files *files)
{
	listed_files_release(files);
	free(files->states);
	stale_files_done(&files->stale);
}

void listed_files_release(struct listed_files *files)
{
	if (TAKE(files->has_open_file, false))
		window_release_fd(files->window, files->request.fd);
}

int listed_files_open(struct listed_files *files, const struct listed_mount *mount, uint32_t file)
{
	const char *path = list_file_path(files->stale.list, file);
	uint8_t *state = &files->states[file];
	struct stat status;
	int fd;

	if (files->has_open_file && files->open_file == file)
		return 1;
	if (*state == FILE_SKIPPED)
		return 0;

	listed_files_release(files);
	/* Each read in flight holds a descriptor, so waiting for one may free it. */
	do
		fd = listed_mount_open_file(mount, path, &status, &files->request.keeps_atime);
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
		*state = stale_files_check(&files->stale, file, &status) ? FILE_STALE : FILE_READ;
		files->result->n_files++;
		files->result->n_stale_files += *state == FILE_STALE;
	}
	files->request.fd = fd;
	files->open_file = file;
	files->has_open_file = true;
	return 1;
}

void listed_files_skip_whole(struct listed_files *files)
{
	const struct list *list = files->stale.list;
	AUTO_FREE uint64_t *listed_bytes = list_bytes_by_file(list);

	for (size_t i = 0; listed_bytes && i < list->n_files; i++)
		if (listed_bytes[i] >= list->files[i].size_bytes)
			files->states[i] = FILE_SKIPPED;
}
