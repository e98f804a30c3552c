/* Finds the vendor list in an image, by the path at which its boot will. */
#include "upkeep/embedded.h"

#include "fsmap/contents.h"
#include "fsmap/volumes.h"
#include "system/paths.h"
#include "system/root.h"

static int refuse_absent(const struct fsmap *image, struct fault *fault)
{
	int partition = image->volumes[image->n_volumes - 1].partition_number;

	return fault_set(fault, -ENOENT,
			 "%s holds no list at " VENDOR_LIST_PATH
			 "; put one there with 'bootwarm build', or name a LIST",
			 partition > 0 ? PATH_OF("partition %d", partition) : "it");
}

int embedded_list_read(struct fsmap *image, char **ret, struct stat *ret_status,
		       struct fault *fault)
{
	AUTO(fsmap_reader_freep) struct fsmap_reader *reader = NULL;
	AUTO(contents_done) struct contents list = NO_CONTENTS;
	int r = fsmap_reader_new(image, &reader);

	if (r < 0 || fstat(image->image_fd, ret_status) < 0)
		return fault_from_errno(fault, r ?: -errno);
	r = contents_open(reader, VENDOR_LIST_PATH, &list);
	if (r == -ENOENT || r == -ENOTDIR)
		return refuse_absent(image, fault);
	if (r >= 0)
		r = list.size_bytes > MAX_INPUT_BYTES
			    ? -EFBIG
			    : contents_load(&list, 0, list.size_bytes, ret);
	if (r < 0)
		return fault_set(fault, r, VENDOR_LIST_PATH ": %s", fsmap_reader_cause(reader, r));
	ret_status->st_size = list.size_bytes;
	ret_status->st_mode &= list.mode | S_IFMT;
	return 0;
}
