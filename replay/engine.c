#include "replay/engine.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "replay/target.h"
#include "replay/window.h"

#define WINDOW_REQUESTS 64
#define WINDOW_BYTES (4 * MIB)
/* A failing disk takes seconds over each error, and the boot needs what time it has. */
#define MAX_READ_ERRORS 4
#define NO_FILE UINT32_MAX

enum file_state {
	FILE_UNSEEN,
	FILE_READ,
	FILE_SKIPPED,
};

struct replay {
	const struct replay_job *job;
	struct replay_result result;
	struct target targets[MAX_FILESYSTEMS];
	struct window window;
	const struct list_extent **order;
	uint8_t *file_states;
	/* The file that was read last: the next extent is often its own. */
	uint32_t open_file;
	struct request open_request;
};

static void release_open_file(struct replay *replay)
{
	if (replay->open_file != NO_FILE)
		window_release_fd(&replay->window, replay->open_request.fd);
	replay->open_file = NO_FILE;
}

static void replay_done(struct replay *replay)
{
	release_open_file(replay);
	window_done(&replay->window);
	for (size_t i = 0; i < MAX_FILESYSTEMS; i++)
		target_close(&replay->targets[i]);
	free(replay->order);
	free(replay->file_states);
}

static bool open_file(struct replay *replay, const struct target *target, uint32_t file)
{
	struct request *request = &replay->open_request;
	uint8_t *state = &replay->file_states[file];

	if (replay->open_file == file)
		return true;
	if (*state == FILE_SKIPPED)
		return false;

	release_open_file(replay);
	request->fd = target_open_file(target, list_file_path(replay->job->list, file),
				       &request->awaitable);
	if (*state == FILE_UNSEEN && request->fd < 0)
		replay->result.n_skipped_files++;
	else if (*state == FILE_UNSEEN)
		replay->result.n_files++;
	*state = request->fd < 0 ? FILE_SKIPPED : FILE_READ;
	if (request->fd >= 0)
		replay->open_file = file;
	return request->fd >= 0;
}

static bool goes_through_device(const struct replay *replay, const struct list_extent *extent)
{
	return extent->kind == EXTENT_METADATA ||
	       (replay->job->settings->mode == MODE_DEVICE && !(extent->flags & EXTENT_NO_ADDRESS));
}

static int report_progress(const struct replay *replay)
{
	const struct replay_job *job = replay->job;

	if (replay->window.n_errors >= MAX_READ_ERRORS)
		return -EIO;
	return job->progress ? job->progress(job->context, &replay->result) : 0;
}

static int read_extent(struct replay *replay, const struct list_extent *extent)
{
	const struct list *list = replay->job->list;
	const struct target *target = &replay->targets[list_extent_filesystem(list, extent)];
	struct request request = { target->device_fd, true, 0, extent->physical_bytes };
	uint64_t *total_bytes = extent->kind == EXTENT_DATA ? &replay->result.data_bytes
							    : &replay->result.metadata_bytes;
	int r = 0;

	if (target->mount_fd < 0)
		return 0;
	if (!goes_through_device(replay, extent)) {
		if (!open_file(replay, target, extent->file))
			return 0;
		request = replay->open_request;
		request.offset_bytes = extent->offset_bytes;
	}
	if (request.fd < 0)
		return 0;

	for (uint32_t left = extent->length_bytes; left > 0 && r >= 0;
	     left -= request.length_bytes) {
		/* The limit counts pages, and a block smaller than a page may begin inside one. */
		request.length_bytes =
			MIN(left, target->max_request_bytes - request.offset_bytes % (4 * KIB));
		window_submit(&replay->window, request);
		request.offset_bytes += request.length_bytes;
		*total_bytes += request.length_bytes;
		r = report_progress(replay);
	}
	return r;
}

/* Where nothing else decides, the list's own order holds. */
static int compare_by_address(const void *left, const void *right)
{
	const struct list_extent *a = *(const struct list_extent *const *)left;
	const struct list_extent *b = *(const struct list_extent *const *)right;

	return COMPARE(a->batch, b->batch) ?: COMPARE(a->physical_bytes, b->physical_bytes) ?: COMPARE(a, b);
}

static int choose_order(struct replay *replay)
{
	const struct list *list = replay->job->list;

	replay->order = calloc(list->n_extents + 1, sizeof(const struct list_extent *));
	if (!replay->order)
		return -ENOMEM;
	for (size_t i = 0; i < list->n_extents; i++)
		replay->order[i] = &list->extents[i];
	/* With no file to open, metadata need not come first, and one sweep does for both kinds. */
	if (replay->job->settings->mode == MODE_DEVICE)
		qsort(replay->order, list->n_extents, sizeof(const struct list_extent *),
		      compare_by_address);
	return 0;
}

static int open_targets(struct replay *replay, struct fault *fault)
{
	const struct replay_job *job = replay->job;
	const struct target *root = &replay->targets[0];
	int r;

	r = target_open(job->root_fd, job->list, 0, &replay->targets[0]);
	if (r == -ESTALE)
		return fault_set(fault, r, "it was made for another file system");
	if (r < 0)
		return fault_set(fault, r, "cannot read the root: %s", strerror(-r));
	if (job->settings->mode == MODE_DEVICE && root->device_fd < 0 &&
	    !(job->list->filesystems[0].flags & FS_NO_ADDRESSES))
		return fault_set(fault, -EACCES,
				 "device mode needs to read the root's block device");

	/* One that is not mounted stays closed, and its extents are passed over. */
	for (size_t i = 1; i < job->list->n_filesystems; i++)
		target_open(job->root_fd, job->list, i, &replay->targets[i]);
	replay->result.disk = job->settings->disk == DISK_DETECT ? root->disk : job->settings->disk;
	return 0;
}

static int read_batches(struct replay *replay)
{
	size_t n_extents = replay->job->list->n_extents;
	int r = 0;

	for (size_t i = 0; i < n_extents && r >= 0; i++) {
		r = read_extent(replay, replay->order[i]);
		if (r < 0 ||
		    (i + 1 < n_extents && replay->order[i + 1]->batch == replay->order[i]->batch))
			continue;
		window_drain(&replay->window);
		replay->result.n_batches++;
		r = report_progress(replay);
	}
	return r;
}

int replay_run(const struct replay_job *job, struct replay_result *ret, struct fault *fault)
{
	AUTO(replay_done) struct replay replay = { .job = job, .open_file = NO_FILE };
	int r;

	window_init(&replay.window, WINDOW_REQUESTS, WINDOW_BYTES);
	for (size_t i = 0; i < MAX_FILESYSTEMS; i++)
		replay.targets[i] = (struct target){ .mount_fd = -1, .device_fd = -1 };

	r = open_targets(&replay, fault);
	if (r < 0)
		return r;
	replay.file_states = calloc(job->list->n_files + 1, 1);
	r = replay.file_states ? choose_order(&replay) : -ENOMEM;
	if (r >= 0)
		r = read_batches(&replay);
	if (r == -EIO)
		return fault_set(fault, r, "the disk reports read errors");
	if (r < 0)
		return fault_set(fault, r, "%s", strerror(-r));
	*ret = replay.result;
	return 0;
}
