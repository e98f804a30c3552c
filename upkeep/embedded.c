/* Finds the vendor list in an image, by the path at which its boot will. */
#include "upkeep/embedded.h"

#include <stdio.h>

#include "blocklist/escape.h"
#include "fsmap/contents.h"
#include "fsmap/volumes.h"
#include "system/paths.h"

static int refuse_absent(const struct fsmap *image, struct fault *fault)
{
	int partition = image->volumes[image->n_volumes - 1].partition_number;

	return fault_set(fault, -ENOENT,
			 "%s holds no list at " VENDOR_LIST_PATH
			 "; put one there with 'bootwarm build', or name a LIST",
			 partition > 0 ? PATH_OF("partition %d", partition) : "it");
}

/* The status is the image's, with the list's size and only the permissions that both give. */
static int read_list(struct fsmap *image, char **ret, struct stat *ret_status, struct fault *fault)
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

int store_load_or_embedded(struct chosen_list *chosen, const struct list_choice *choice,
			   enum list_part part, enum list_lock lock, struct fault *fault)
{
	AUTO(fsmap_freep) struct fsmap *image = NULL;
	AUTO_FREE char *bytes = NULL;
	struct fault cause;
	int r;

	if (!choice->image.path || choice->path)
		return store_load(chosen, choice, part, lock, fault);
	r = root_open(NULL, &chosen->root, fault);
	if (r < 0)
		return r;
	settings_init(&chosen->settings);
	r = fsmap_open_image(&choice->image, &image, &cause)
		    ?: read_list(image, &bytes, &chosen->status, &cause);
	if (r < 0)
		return fault_set(fault, r, "cannot read %s: %s", ESCAPED(choice->image.path),
				 cause.text);
	snprintf(chosen->found_path, PATH_MAX, "%s:" VENDOR_LIST_PATH, choice->image.path);
	chosen->origin = ORIGIN_IMAGE;
	chosen->path = chosen->found_path;
	chosen->place_error = -EROFS;
	r = list_parse(bytes, chosen->status.st_size, part, &chosen->list, &cause);
	return r < 0 ? describe_read(chosen, r, &cause, fault) : 0;
}
