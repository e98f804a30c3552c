/* Reads a list and checks all of it. Builds with klibc. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "blocklist/list_format.h"

#define SKIP_BUFFER_BYTES (64 * KIB)

/* A buffer or a file, read once from start to end. */
struct source {
	const uint8_t *bytes; /* NULL for a file */
	int fd;
	uint64_t n_bytes, position;
	uint32_t crc;
	int error; /* the first one; later reads do nothing */
};

void list_done(struct list *list)
{
	free(list->filesystems);
	free(list->files);
	free(list->extents);
	free(list->strings);
	free(list->profile);
	*list = (struct list){ 0 };
}

static void source_read(struct source *source, void *buffer, size_t n_bytes)
{
	for (size_t n_done = 0; n_done < n_bytes && !source->error;) {
		uint8_t *at = (uint8_t *)buffer + n_done;
		ssize_t n_read = n_bytes - n_done;

		if (source->bytes)
			memcpy(at, source->bytes + source->position, n_read);
		else
			n_read = pread(source->fd, at, n_read, source->position);

		if (n_read > 0) {
			source->crc = crc32(source->crc, at, n_read);
			source->position += n_read;
			n_done += n_read;
		} else if (n_read == 0 || errno != EINTR) {
			source->error = n_read == 0 ? -ENODATA : -errno;
		}
	}
}

/* Reads a section into an allocation of its own, with a NUL after it. */
static void *source_take(struct source *source, size_t n_bytes)
{
	char *section = calloc(n_bytes + 1, 1);

	if (!section)
		source->error = -ENOMEM;
	source_read(source, section, n_bytes);
	return section;
}

/* Reads the rest only to finish the checksum. */
static void source_drain(struct source *source)
{
	AUTO_FREE void *buffer = malloc(SKIP_BUFFER_BYTES);

	if (!buffer)
		source->error = -ENOMEM;
	while (source->position < source->n_bytes && !source->error)
		source_read(source, buffer,
			    MIN(SKIP_BUFFER_BYTES, source->n_bytes - source->position));
}

static int cut_short(struct fault *fault)
{
	return fault_set(fault, -EBADMSG, "it is cut short");
}

static int source_fault(const struct source *source, struct fault *fault)
{
	if (source->error == -ENODATA)
		return cut_short(fault);
	return fault_set(fault, source->error, "it cannot be read: %s", strerror(-source->error));
}

static int damaged(struct fault *fault, const char *cause)
{
	return fault_set(fault, -EBADMSG, "it is damaged: %s", cause);
}

static int newer(struct fault *fault)
{
	return fault_set(fault, -EPROTONOSUPPORT, "it was written by a newer version of bootwarm");
}

static int past_limit(struct fault *fault, unsigned limit, const char *unit)
{
	return fault_set(fault, -EFBIG, "it is past the limit of %u %s", limit, unit);
}

static int read_header(struct source *source, struct list_header *header, struct fault *fault)
{
	uint64_t total_bytes;

	if (source->n_bytes == 0)
		return fault_set(fault, -EBADMSG, "it is empty");
	if (source->n_bytes > MAX_INPUT_BYTES)
		return past_limit(fault, MAX_INPUT_BYTES / MIB, "MiB");
	source_read(source, header, MIN(sizeof(*header), source->n_bytes));
	if (source->error)
		return source_fault(source, fault);
	if (memcmp(header->magic, LIST_MAGIC, MIN(sizeof(header->magic), source->n_bytes)) != 0)
		return fault_set(fault, -EBADMSG, "it is not a block list");
	if (source->n_bytes < sizeof(*header))
		return cut_short(fault);
	source->crc = list_header_crc(header);

	/* If the counts fit the file, only total_bytes is wrong, which the checksum shows. */
	total_bytes = __le64_to_cpu(header->total_bytes);
	if (total_bytes == source->n_bytes || list_header_sum_bytes(header) == source->n_bytes)
		return 0;
	if (total_bytes > source->n_bytes)
		return cut_short(fault);
	return fault_set(fault, -EBADMSG, "it has trailing bytes");
}

static int check_header(const struct list_header *header, uint64_t n_bytes, struct fault *fault)
{
	if (__le32_to_cpu(header->version) > LIST_VERSION)
		return newer(fault);
	if (header->version == 0)
		return damaged(fault, "its version is 0");
	if (header->required_flags || header->spare[0] || header->spare[1] || header->spare[2])
		return newer(fault);
	if (__le32_to_cpu(header->n_filesystems) > MAX_FILESYSTEMS)
		return past_limit(fault, MAX_FILESYSTEMS, "file systems");
	if (__le32_to_cpu(header->n_files) > MAX_FILES)
		return past_limit(fault, MAX_FILES, "files");
	if (__le32_to_cpu(header->n_extents) > MAX_EXTENTS)
		return past_limit(fault, MAX_EXTENTS, "extents");
	if (list_header_sum_bytes(header) != n_bytes ||
	    __le64_to_cpu(header->total_bytes) != n_bytes)
		return damaged(fault, "its sections do not add up to its size");
	return 0;
}

static void read_sections(struct source *source, const struct list_header *header,
			  enum list_part part, struct list *list)
{
	list->n_filesystems = list->filesystems_capacity = __le32_to_cpu(header->n_filesystems);
	list->n_files = list->files_capacity = __le32_to_cpu(header->n_files);
	list->n_extents = list->extents_capacity = __le32_to_cpu(header->n_extents);
	list->strings_bytes = list->strings_capacity = __le32_to_cpu(header->strings_bytes);

	list->filesystems = source_take(source, list->n_filesystems * sizeof(*list->filesystems));
	list->files = source_take(source, list->n_files * sizeof(*list->files));
	list->extents = source_take(source, list->n_extents * sizeof(*list->extents));
	list->strings = source_take(source, list->strings_bytes);
	if (part == LIST_WHOLE) {
		list->profile_bytes = __le32_to_cpu(header->profile_bytes);
		list->profile = source_take(source, list->profile_bytes);
	}
}

/* Checks each string once, and cuts the optional sections off, so that none is written back. */
static int check_strings(struct list *list, struct fault *fault)
{
	size_t paths_bytes = list->strings_bytes;

	for (size_t at = 0, length; at < list->strings_bytes; at += length + 1) {
		const char *path = list->strings + at;

		length = strlen(path);
		if (at + length == list->strings_bytes)
			return damaged(fault, "its last path has no end");
		if (length > MAX_PATH_BYTES)
			return past_limit(fault, MAX_PATH_BYTES, "bytes in a path");
		if (path[0] != '/' || path_climbs(path))
			return damaged(fault, "a path is relative or has a \"..\" component");
		if (strncmp(path, OPTIONAL_SECTION_MARK, strlen(OPTIONAL_SECTION_MARK)) == 0)
			paths_bytes = MIN(paths_bytes, at);
	}
	list->strings_bytes = paths_bytes;
	return 0;
}

static bool string_starts_at(const struct list *list, uint32_t at)
{
	return at < list->strings_bytes && (at == 0 || list->strings[at - 1] == '\0');
}

static int check_filesystems(struct list *list, struct fault *fault)
{
	for (size_t i = 0; i < list->n_filesystems; i++) {
		struct list_filesystem *fs = &list->filesystems[i];

		if (fs->flags & ~FS_FLAGS_KNOWN & FS_FLAGS_REQUIRED)
			return newer(fault);
		fs->flags &= FS_FLAGS_KNOWN;
		if (!memchr(fs->type, '\0', sizeof(fs->type)))
			return damaged(fault, "a file system's type has no end");
		if (!string_starts_at(list, fs->mount_point))
			return damaged(fault, "a file system has no mount point");
	}
	if (list->n_filesystems == 0 ||
	    strcmp(list->strings + list->filesystems[0].mount_point, "/") != 0)
		return damaged(fault, "it does not begin with the root file system");
	return 0;
}

static int check_files(struct list *list, struct fault *fault)
{
	for (size_t i = 0; i < list->n_files; i++) {
		struct list_file *file = &list->files[i];

		if (file->flags & ~FILE_FLAGS_KNOWN & FILE_FLAGS_REQUIRED)
			return newer(fault);
		file->flags &= FILE_FLAGS_KNOWN;
		if (!string_starts_at(list, file->path))
			return damaged(fault, "a file has no path");
		if (file->filesystem >= list->n_filesystems)
			return damaged(fault, "a file has no file system");
		if (file->type > FILE_SPECIAL)
			return damaged(fault, "a file is of no known type");
	}
	return 0;
}

/* What is wrong with an extent, apart from its order; or NULL. */
static const char *extent_flaw(const struct list *list, const struct list_extent *extent)
{
	if (extent->file >= list->n_files)
		return "an extent has no file";
	if (extent->kind > EXTENT_DATA)
		return "an extent is of no known kind";
	if (extent->length_bytes == 0 || extent->length_bytes > MAX_EXTENT_BYTES)
		return "an extent is empty or too long";
	if (MAX(extent->physical_bytes, extent->offset_bytes) > MAX_OFFSET - extent->length_bytes)
		return "an extent lies past the end of any disk";
	if (extent->kind == EXTENT_DATA && list->files[extent->file].type != FILE_REGULAR)
		return "data lies in what is not a regular file";
	if (extent->kind == EXTENT_METADATA &&
	    (extent->offset_bytes || (extent->flags & EXTENT_NO_ADDRESS)))
		return "metadata has a file offset or no address";
	if (extent->physical_bytes &&
	    (list->filesystems[list_extent_filesystem(list, extent)].flags & FS_NO_ADDRESSES))
		return "an extent has an address on a file system that has none";
	return NULL;
}

static int check_extents(struct list *list, struct fault *fault)
{
	unsigned n_batches = 0, last_group = 0;

	for (size_t i = 0; i < list->n_extents; i++) {
		struct list_extent *extent = &list->extents[i];
		const char *flaw = extent_flaw(list, extent);
		unsigned group;

		if (extent->flags & ~EXTENT_FLAGS_KNOWN & EXTENT_FLAGS_REQUIRED)
			return newer(fault);
		extent->flags &= EXTENT_FLAGS_KNOWN;
		if (flaw)
			return damaged(fault, flaw);
		if (extent->batch >= MAX_BATCHES)
			return past_limit(fault, MAX_BATCHES, "batches");
		if (extent->batch > n_batches)
			return damaged(fault, "a batch is missing");

		group = (extent->batch * (EXTENT_DATA + 1) + extent->kind) * MAX_FILESYSTEMS +
			list_extent_filesystem(list, extent);
		if (group < last_group)
			return damaged(fault, "its extents are out of order");
		last_group = group;
		n_batches = extent->batch + 1;
	}
	return 0;
}

static int decode(struct source *source, enum list_part part, struct list *ret, struct fault *fault)
{
	AUTO(list_done) struct list list = { 0 };
	struct list_header header = { 0 };
	int r = read_header(source, &header, fault);

	if (r < 0)
		return r;

	/* A bad checksum overrides this result, or a flipped bit would look like a newer list. */
	r = check_header(&header, source->n_bytes, fault);
	if (r == 0)
		read_sections(source, &header, part, &list);
	source_drain(source);
	if (source->error)
		return source_fault(source, fault);
	if (source->crc != __le32_to_cpu(header.crc32))
		return damaged(fault, "its checksum does not match");
	if (r < 0)
		return r;

	list_swap_bytes(&list);
	r = check_strings(&list, fault) ?: check_filesystems(&list, fault);
	if (r == 0)
		r = check_files(&list, fault) ?: check_extents(&list, fault);
	if (r < 0)
		return r;
	*ret = TAKE_STRUCT(list);
	return 0;
}

int list_parse(const void *bytes, size_t n_bytes, enum list_part part, struct list *ret,
	       struct fault *fault)
{
	struct source source = { .bytes = bytes, .fd = -1, .n_bytes = n_bytes };

	return decode(&source, part, ret, fault);
}

int list_read(int fd, enum list_part part, struct list *ret, struct fault *fault)
{
	struct source source = { .fd = fd };
	struct stat status;

	if (fstat(fd, &status) < 0) {
		source.error = -errno;
		return source_fault(&source, fault);
	}
	if (!S_ISREG(status.st_mode))
		return fault_set(fault, -EBADMSG, "it is not a regular file");
	source.n_bytes = status.st_size;
	return decode(&source, part, ret, fault);
}
