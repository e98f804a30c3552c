/* Predicts what a program's start reads, and widens that to whole files on a rotating disk. */
#include "predict/program_list.h"

#include <sys/stat.h>

#include "predict/predict.h"
#include "system/block_device.h"
#include "system/memory.h"

/* Files up to this size are read whole: a start seeks all over them, and a seek costs 1 MB. */
#define SMALL_FILE_BYTES (2 * MIB)
/* If linking touches less than 1/32 of a file, the file is mostly data, such as ICU's. */
#define WHOLE_FILE_FACTOR 32
/* The kernel may silently cut a longer request. */
#define REQUEST_BYTES (128 * KIB)

struct widening {
	enum disk_kind disk;
	struct kernel_fds kernel;
	uint64_t spare_bytes; /* of the memory budget */
	dev_t device;	      /* of the last file, which the next is likely to share; 0 at first */
	bool rotates;
};

static bool is_on_rotating_disk(struct widening *widening, int fd)
{
	struct stat status;

	if (widening->disk != DISK_DETECT)
		return widening->disk == DISK_HDD;
	if (fstat(fd, &status) < 0)
		return false;
	if (status.st_dev != widening->device)
		widening->rotates = block_device_rotates(
			&widening->kernel, block_device_of_mount(&widening->kernel, fd));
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

/* Starts reading a small file before the list is ready, since the loader is already running. */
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

int predict_program_list(char *program, const struct settings *settings, struct list *ret,
			 struct fault *fault)
{
	AUTO(profile_done) struct profile profile = { 0 };
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	struct widening widening = { .disk = settings->disk,
				     .kernel = kernel_fds_open(),
				     .spare_bytes = memory_budget_bytes(settings) };
	const struct predict_options options = { .running = true,
						 .opened = read_small_file,
						 .fills_gaps = takes_large_file,
						 .context = &widening };
	int r = fsmap_open_root("/", &map, fault);

	if (r >= 0)
		r = predict_profile(map, &program, 1, &options, &profile, fault);
	kernel_fds_close(&widening.kernel);
	return r < 0 ? r : fsmap_build_list(map, &profile, NULL, ret, fault);
}
