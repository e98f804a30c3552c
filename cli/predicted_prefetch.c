#include "cli/predicted_prefetch.h"

#include <fcntl.h>

#include "cli/lists.h"
#include "predict/predict.h"
#include "replay/engine.h"
#include "system/block_device.h"
#include "system/memory.h"

/*
 * Linking visits three or four places in a library, and its code is then entered all over. In the
 * time of one seek a disk reads about 1 MB, so it is quicker to read such a file whole.
 */
#define SMALL_FILE_BYTES (2 * MIB)
/* Where linking touches less than this part, the file is mostly data, such as ICU's. */
#define WHOLE_FILE_FACTOR 32
/* The kernel may silently cut a longer request. */
#define REQUEST_BYTES (128 * KIB)

struct widening {
	const struct settings *settings;
	struct kernel_fds machine;
	uint64_t spare_bytes; /* of the budget */
	bool knows_device, rotates;
	dev_t device; /* of the last file, which the next is likely to share */
};

static bool is_on_rotating_disk(struct widening *widening, int fd)
{
	struct stat status;

	if (widening->settings->disk != DISK_DETECT)
		return widening->settings->disk == DISK_HDD;
	if (fstat(fd, &status) < 0)
		return false;
	if (!widening->knows_device || status.st_dev != widening->device)
		widening->rotates = block_device_rotates(
			&widening->machine, block_device_of_mount(&widening->machine, fd));
	widening->knows_device = true;
	widening->device = status.st_dev;
	return widening->rotates;
}

static bool may_read(struct widening *widening, const struct contents *file, uint64_t n_bytes)
{
	if (n_bytes > widening->spare_bytes || !is_on_rotating_disk(widening, file->fd))
		return false;
	widening->spare_bytes -= n_bytes;
	return true;
}

/* This cannot wait for the list: the loader is opening the same files meanwhile. */
static void read_small_file(void *widening, const struct contents *file)
{
	if (file->size_bytes > SMALL_FILE_BYTES || !may_read(widening, file, file->size_bytes))
		return;
	for (uint64_t at_bytes = 0; at_bytes < file->size_bytes; at_bytes += REQUEST_BYTES)
		contents_expect(file, at_bytes, REQUEST_BYTES);
}

static bool takes_large_file(void *widening, const struct contents *file, uint64_t linked_bytes,
			     uint64_t span_bytes)
{
	return file->size_bytes > SMALL_FILE_BYTES &&
	       span_bytes / WHOLE_FILE_FACTOR <= linked_bytes &&
	       may_read(widening, file, span_bytes);
}

void predicted_prefetch(char *program)
{
	AUTO(chosen_list_done) struct chosen_list chosen = NO_CHOSEN_LIST;
	AUTO(profile_done) struct profile profile = { 0 };
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	struct widening widening = { .settings = &chosen.settings };
	const struct predict_options predicting = { .running = true,
						    .opened = read_small_file,
						    .fills_gaps = takes_large_file,
						    .context = &widening };
	struct replay_job job = { .list = &chosen.list, .settings = &chosen.settings };
	struct replay_result result;
	struct fault fault;
	int r = root_open_or_log(NULL, &chosen.root) ?: fsmap_open_root("/", &map, &fault);

	if (r < 0)
		return;
	root_settings_or_warn(&chosen.root, &chosen.settings);
	memory_fit_budget_to_cgroup(&chosen.settings);
	widening.spare_bytes = memory_budget_bytes(&chosen.settings);
	widening.machine = kernel_fds_open();
	r = predict_profile(map, &program, 1, &predicting, &profile, &fault);
	kernel_fds_close(&widening.machine);
	if (r >= 0)
		r = fsmap_build_list(map, &profile, NULL, &chosen.list, &fault);
	job.root_fd = chosen.root.fd;
	if (r >= 0)
		replay_run(&job, &result, NULL);
}
