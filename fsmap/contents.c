/* Lists folders and reads files through the resolver and the backend of a map. */
#include "fsmap/contents.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fsmap/resolve.h"

struct fsmap_reader {
	struct build build;
	/* A live root with no mounts or devices, so that lookups read no metadata for a list. */
	struct fsmap tree;
	struct volume volume;
};

int fsmap_reader_new(struct fsmap *map, struct fsmap_reader **ret)
{
	struct fsmap_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return -ENOMEM;
	if (!fsmap_is_image(map)) {
		reader->volume.mount_point = "/";
		reader->tree = (struct fsmap){ .backend = map->backend,
					       .root_fd = map->root_fd,
					       .is_deployment = map->is_deployment,
					       .protected = map->protected,
					       .volumes = &reader->volume,
					       .enters_all_mounts = true };
		map = &reader->tree;
	}
	reader->build = BUILD_OF(map);
	*ret = reader;
	return 0;
}

void fsmap_reader_freep(struct fsmap_reader **reader)
{
	if (*reader)
		build_done(&(*reader)->build);
	free(TAKE_PTR(*reader));
}

int fsmap_reader_resolve(struct fsmap_reader *reader, const char *path, const char **ret)
{
	struct node *node;
	int r = resolve_path(&reader->build, path, true, &node);

	if (r < 0)
		return r;
	*ret = node->path;
	return 0;
}

bool fsmap_reader_has_folder(struct fsmap_reader *reader, const char *path)
{
	struct node *node;

	return resolve_path(&reader->build, path, true, &node) >= 0 &&
	       S_ISDIR(node->file->status.mode);
}

int fsmap_reader_list(struct fsmap_reader *reader, const char *folder, struct table *names)
{
	struct node *node;
	int r = resolve_path(&reader->build, folder, true, &node);

	if (r < 0)
		return r;
	if (!S_ISDIR(node->file->status.mode))
		return -ENOTDIR;
	return reader->build.map->backend->list_names(&reader->build, node, names);
}

int fsmap_reader_add_links(const struct fsmap_reader *reader, struct profile *profile)
{
	int r = 0;

	for (struct node *node = NULL; r >= 0 && (node = table_next(&reader->build.nodes, node));)
		if (node->target)
			r = profile_add(profile, node->path, 0, TIME_UNKNOWN, NULL);
	return r;
}

const char *fsmap_reader_cause(const struct fsmap_reader *reader, int error)
{
	const struct volume *failed = fsmap_failed_volume(reader->build.map);

	if (error == -EBADFD)
		return "Not a regular file";
	if (error == -ENODATA)
		return "The file is cut short";
	if (failed && (error == -EUCLEAN || (error == -EOPNOTSUPP && failed->packed)))
		return volume_cause(failed);
	return strerror(-error);
}

int contents_open(struct fsmap_reader *reader, const char *path, struct contents *ret)
{
	const struct backend *backend = reader->build.map->backend;
	const struct file_status *status;
	struct node *node;
	int fd = -1, r = resolve_path(&reader->build, path, true, &node);

	if (r < 0)
		return r;
	status = &node->file->status;
	if (!S_ISREG(status->mode))
		return S_ISDIR(status->mode) ? -EISDIR : -EBADFD;
	if (backend->open_file) {
		fd = backend->open_file(&reader->build, node);
		if (fd < 0)
			return fd;
		posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
	}
	*ret = (struct contents){ reader,	node->file, node->path, status->size_bytes,
				  status->mode, fd };
	return 0;
}

void contents_done(struct contents *contents)
{
	closep(&contents->fd);
}

int64_t contents_mtime_ns(const struct contents *contents)
{
	return file_mtime_ns(&contents->file->status);
}

static bool holds(const struct contents *contents, uint64_t offset_bytes, size_t n_bytes)
{
	return offset_bytes <= contents->size_bytes &&
	       n_bytes <= contents->size_bytes - offset_bytes;
}

int contents_read(const struct contents *contents, uint64_t offset_bytes, void *buffer,
		  size_t n_bytes)
{
	const struct fsmap *map = contents->reader->build.map;

	if (!holds(contents, offset_bytes, n_bytes))
		return -ENODATA;
	if (n_bytes == 0)
		return 0;
	return map->backend->read_data(map, contents->file, contents->fd, offset_bytes, buffer,
				       n_bytes);
}

int contents_load(const struct contents *contents, uint64_t offset_bytes, size_t n_bytes,
		  char **ret)
{
	AUTO_FREE char *bytes = NULL;
	int r;

	if (!holds(contents, offset_bytes, n_bytes))
		return -ENODATA;
	bytes = n_bytes < SIZE_MAX ? malloc(n_bytes + 1) : NULL;
	if (!bytes)
		return -ENOMEM;
	r = contents_read(contents, offset_bytes, bytes, n_bytes);
	if (r < 0)
		return r;
	bytes[n_bytes] = '\0';
	*ret = TAKE_PTR(bytes);
	return 0;
}

void contents_expect(const struct contents *contents, uint64_t offset_bytes, uint64_t length_bytes)
{
	if (contents->fd >= 0 && length_bytes > 0 && offset_bytes < contents->size_bytes)
		posix_fadvise(contents->fd, offset_bytes,
			      MIN(length_bytes, contents->size_bytes - offset_bytes),
			      POSIX_FADV_WILLNEED);
}
