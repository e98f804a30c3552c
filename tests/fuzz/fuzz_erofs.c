/* Fuzzes the erofs reader: an image is refused with a cause, or can be walked and read. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fsmap/backend.h"
#include "fsmap/contents.h"
#include "fsmap/image/grafts.h"

/* Ends the walk of a damaged image in which a folder contains itself. */
#define MAX_PATHS 48
#define SAMPLE_BYTES (9 * KIB)

struct walk {
	struct fsmap_reader *reader;
	struct table paths;
};

static bool succeeded(const struct walk *walk, int r)
{
	if (r == -ENOMEM || (r < 0 && !*fsmap_reader_cause(walk->reader, r)))
		abort();
	return r >= 0;
}

/* How a read is cut into pieces must not change its bytes. */
static void read_sample(const struct walk *walk, const struct contents *file, uint64_t offset_bytes)
{
	size_t n_bytes = MIN(file->size_bytes - offset_bytes, SAMPLE_BYTES), cut = n_bytes / 3;
	AUTO_FREE char *whole = NULL;
	AUTO_FREE char *rest = NULL;

	if (succeeded(walk, contents_load(file, offset_bytes, n_bytes, &whole)) &&
	    (contents_load(file, offset_bytes + cut, n_bytes - cut, &rest) < 0 ||
	     memcmp(whole + cut, rest, n_bytes - cut) != 0))
		abort();
}

/* Runs ascend, and lie within the file. */
static void check_runs(const struct walk *walk, const struct contents *file)
{
	const struct file_status *status = &file->file->status;
	const struct packed_inode inode = { status->inode, status->size_bytes, status->mode };
	struct packed *packed = status->volume->packed;
	struct stored_runs runs = { 0 };
	uint64_t end_bytes = 0;

	if (inode.size_bytes > 0 && succeeded(walk, erofs_format.find_runs(packed, &inode, &runs)))
		for (size_t i = 0; i < runs.n; i++) {
			if (runs.items[i].offset_bytes < end_bytes)
				abort();
			end_bytes = runs.items[i].offset_bytes + runs.items[i].length_bytes;
		}
	if (end_bytes > inode.size_bytes)
		abort();
	free(runs.items);
}

static void visit(struct walk *walk, const char *path)
{
	AUTO(contents_done) struct contents file = NO_CONTENTS;
	AUTO(table_done) struct table names = { 0 };
	int r = contents_open(walk->reader, path, &file);

	if (succeeded(walk, r)) {
		check_runs(walk, &file);
		read_sample(walk, &file, 0);
		read_sample(walk, &file, file.size_bytes - MIN(file.size_bytes, SAMPLE_BYTES / 2));
	}
	if (r != -EISDIR || !succeeded(walk, fsmap_reader_list(walk->reader, path, &names)))
		return;
	for (void *row = NULL; walk->paths.n_rows < MAX_PATHS && (row = table_next(&names, row));) {
		const char *name = table_key(row);
		AUTO_FREE char *child = NULL;

		if (!*name || strchr(name, '/'))
			abort();
		if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
			continue;
		if (asprintf(&child, "%s/%s", path, name) < 0 ||
		    table_add_key(&walk->paths, child, strlen(child)) < 0)
			abort();
	}
}

/* Opens the bytes as erofs directly, since libblkid would take most of the time. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes)
{
	AUTO(fsmap_freep) struct fsmap *map = fsmap_new(1);
	struct fault fault = { "" };
	struct walk walk = { 0 };

	if (!map)
		abort();
	map->volumes->mount_point = "/";
	map->image_fd = memfd_create("image", MFD_CLOEXEC);
	map->volumes->region = (struct region){ map->image_fd, 0, n_bytes };
	if (write_all(map->image_fd, bytes, n_bytes) < 0)
		abort();
	if (packed_backend_open(map->volumes, &erofs_format, &fault) < 0) {
		if (!*fault.text)
			abort();
		return 0;
	}
	if (graft_volume(map, map->volumes) < 0 || fsmap_reader_new(map, &walk.reader) < 0 ||
	    table_add_key(&walk.paths, "/", 1) < 0)
		abort();
	for (void *row = NULL; (row = table_next(&walk.paths, row));)
		visit(&walk, table_key(row));
	table_done(&walk.paths);
	fsmap_reader_freep(&walk.reader);
	return 0;
}
