/* Writes, checks and applies the undo file of a change to an image. */
#include "fsmap/disk/undo.h"

#include <asm/byteorder.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ext2fs/ext2fs.h>

/* An undo file is this line, followed by records. */
#define MAGIC_PREFIX "bootwarm undo "
#define MAGIC MAGIC_PREFIX "1\n"

/* The unit that a disk writes atomically, even when the power is cut. */
#define SECTOR_BYTES 512

enum record_kind {
	RECORD_HOLE,
	RECORD_ZEROES,
	RECORD_DATA,	   /* the old bytes follow */
	RECORD_SUPERBLOCK, /* the old bytes follow, and then the new */
};

struct record_header {
	__le64 offset_bytes;
	__le32 n_bytes;
	__le32 kind;
};
_Static_assert(sizeof(struct record_header) == 16, "on-disk size changed");

struct record {
	uint64_t offset_bytes;
	size_t n_bytes;
	uint32_t kind;
	const char *old;
	size_t end; /* within the undo file */
};

#define BEFORE_RECORDS ((struct record){ .end = strlen(MAGIC) })

static const char zeroes[PATCH_MAX_BYTES];

void undo_done(struct undo *undo)
{
	free(TAKE_PTR(undo->bytes));
}

static size_t n_copies(uint32_t kind)
{
	return kind == RECORD_SUPERBLOCK ? 2 : kind == RECORD_DATA;
}

/* Returns false at the end, or at an invalid record. A damaged file matches no mark. */
static bool next_record(const struct undo *undo, struct record *record)
{
	size_t start = record->end + sizeof(struct record_header);
	struct record_header header;

	if (start > undo->n_bytes)
		return false;
	memcpy(&header, undo->bytes + record->end, sizeof(header));
	record->offset_bytes = __le64_to_cpu(header.offset_bytes);
	record->n_bytes = __le32_to_cpu(header.n_bytes);
	record->kind = __le32_to_cpu(header.kind);
	record->old = n_copies(record->kind) ? undo->bytes + start : zeroes;
	record->end = start + n_copies(record->kind) * record->n_bytes;
	return record->n_bytes <= PATCH_MAX_BYTES && record->end <= undo->n_bytes &&
	       (record->kind != RECORD_SUPERBLOCK || record->n_bytes == EXT_SUPER_BYTES);
}

static int append(struct undo *undo, const void *bytes, size_t n_bytes)
{
	if (ARRAY_RESERVE(undo->bytes, undo->capacity, undo->n_bytes + n_bytes) < 0)
		return -ENOMEM;
	memcpy(undo->bytes + undo->n_bytes, bytes, n_bytes);
	undo->n_bytes += n_bytes;
	return 0;
}

static enum record_kind kind_of(struct region image, const struct patch *patch, const char *old)
{
	if (patch->is_superblock)
		return RECORD_SUPERBLOCK;
	if (memcmp(old, zeroes, patch->n_bytes) != 0)
		return RECORD_DATA;
	return region_skip_hole(image, patch->offset_bytes) >= patch->offset_bytes + patch->n_bytes
		       ? RECORD_HOLE
		       : RECORD_ZEROES;
}

int undo_add(struct undo *undo, const struct patch *patch)
{
	struct record_header header = { .offset_bytes = __cpu_to_le64(patch->offset_bytes),
					.n_bytes = __cpu_to_le32(patch->n_bytes) };
	char old[PATCH_MAX_BYTES];
	enum record_kind kind;
	int r = region_read(undo->image, patch->offset_bytes, old, patch->n_bytes);

	if (r < 0)
		return r;
	kind = kind_of(undo->image, patch, old);
	header.kind = __cpu_to_le32(kind);
	if (undo->n_bytes == 0)
		r = append(undo, MAGIC, strlen(MAGIC));
	r = r ?: append(undo, &header, sizeof(header));
	if (r == 0 && n_copies(kind) > 0)
		r = append(undo, old, patch->n_bytes);
	if (r == 0 && n_copies(kind) > 1)
		r = append(undo, patch->bytes, patch->n_bytes);
	return r;
}

static void compute_tag(struct undo *undo)
{
	unsigned char digest[EXT2FS_SHA512_LENGTH];

	ext2fs_sha512((const unsigned char *)undo->bytes, undo->n_bytes, digest);
	memcpy(undo->tag, digest, sizeof(undo->tag));
}

static int sync_file(int fd)
{
	return fsync(fd) < 0 ? -errno : 0;
}

static int sync_folder_of(const char *path)
{
	AUTO_FREE char *copy = strdup(path);
	AUTO_CLOSE int fd = copy ? open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	return fd < 0 ? -errno : sync_file(fd);
}

int undo_save(struct undo *undo, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct stat image;
	int r;

	if (fd < 0)
		return -errno;
	compute_tag(undo);
	/* Let the image's owner undo what root began. If that fails, root still can. */
	if (geteuid() == 0 && fstat(undo->image.fd, &image) == 0)
		(void)!fchown(fd, image.st_uid, -1);
	r = write_all(fd, undo->bytes, undo->n_bytes) ?: sync_file(fd) ?: sync_folder_of(path);
	if (r < 0)
		unlink(path);
	return r;
}

/* Checks the owner, since anyone could plant an undo file beside an image in /tmp. */
static int read_trusted(struct undo *undo, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat file, image;

	if (fd < 0 || fstat(fd, &file) < 0 || fstat(undo->image.fd, &image) < 0)
		return -errno;
	if (!S_ISREG(file.st_mode) ||
	    (file.st_uid != 0 && file.st_uid != geteuid() && file.st_uid != image.st_uid))
		return -EPERM;
	return read_whole_fd(fd, MIN(2 * undo->image.size_bytes, SIZE_MAX / 2), &undo->bytes,
			     &undo->n_bytes);
}

static void make_marked(const struct undo *undo, const struct record *superblock, char *ret)
{
	memcpy(ret, superblock->old, EXT_SUPER_BYTES);
	ext_mark(ret, undo->tag);
}

/* Each sector of a superblock may be old, marked or new. Anything else is a later change. */
static int check_marks(const struct undo *undo)
{
	bool any_is_marked = false, any_was_changed = false;

	for (struct record record = BEFORE_RECORDS; next_record(undo, &record);) {
		char now[EXT_SUPER_BYTES] = { 0 }, marked[EXT_SUPER_BYTES];
		int r;

		if (record.kind != RECORD_SUPERBLOCK)
			continue;
		r = region_read(undo->image, record.offset_bytes, now, sizeof(now));
		if (r < 0 && r != -ERANGE)
			return r;
		make_marked(undo, &record, marked);
		for (size_t at = 0; at < EXT_SUPER_BYTES; at += SECTOR_BYTES) {
			if (memcmp(now + at, record.old + at, SECTOR_BYTES) == 0 ||
			    memcmp(now + at, record.old + EXT_SUPER_BYTES + at, SECTOR_BYTES) == 0)
				continue;
			if (memcmp(now + at, marked + at, SECTOR_BYTES) == 0)
				any_is_marked = true;
			else
				any_was_changed = true;
		}
	}
	if (!any_is_marked)
		return -ESTALE;
	return any_was_changed ? -EUCLEAN : 0;
}

int undo_load(struct undo *undo, const char *path)
{
	int r = read_trusted(undo, path);

	if (r < 0)
		return r == -EFBIG ? -ESTALE : r;
	if (undo->n_bytes >= strlen(MAGIC) && memcmp(undo->bytes, MAGIC, strlen(MAGIC)) != 0 &&
	    memcmp(undo->bytes, MAGIC_PREFIX, strlen(MAGIC_PREFIX)) == 0)
		return -EPROTO;
	compute_tag(undo);
	return check_marks(undo);
}

static bool image_holds(const struct undo *undo, const struct record *record, const char *bytes)
{
	char now[PATCH_MAX_BYTES];

	return region_read(undo->image, record->offset_bytes, now, record->n_bytes) == 0 &&
	       memcmp(now, bytes, record->n_bytes) == 0;
}

/* Skips bytes that are right already, since a sector that failed the change may fail again. */
static int put(const struct undo *undo, const struct record *record, const char *bytes)
{
	if (image_holds(undo, record, bytes))
		return 0;
	if (record->kind == RECORD_HOLE &&
	    fallocate(undo->image.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		      record->offset_bytes, record->n_bytes) == 0)
		return 0;
	return region_write(undo->image, record->offset_bytes, bytes, record->n_bytes);
}

/* Writes the old bytes of the superblocks or of the other records, and syncs. */
static int put_old_bytes(const struct undo *undo, bool superblocks, bool with_marks)
{
	int r = 0;

	for (struct record record = BEFORE_RECORDS; r == 0 && next_record(undo, &record);) {
		char marked[EXT_SUPER_BYTES];

		if ((record.kind == RECORD_SUPERBLOCK) != superblocks)
			continue;
		if (with_marks)
			make_marked(undo, &record, marked);
		r = put(undo, &record, with_marks ? marked : record.old);
	}
	return r ?: sync_file(undo->image.fd);
}

int undo_mark_image(const struct undo *undo)
{
	return put_old_bytes(undo, true, true);
}

static bool has_changed_blocks(const struct undo *undo)
{
	for (struct record record = BEFORE_RECORDS; next_record(undo, &record);)
		if (record.kind != RECORD_SUPERBLOCK && !image_holds(undo, &record, record.old))
			return true;
	return false;
}

int undo_restore_image(const struct undo *undo)
{
	/* Mark the image again first, in case the change failed after removing its marks. */
	int r = has_changed_blocks(undo) ? undo_mark_image(undo) : 0;

	return r ?: put_old_bytes(undo, false, false) ?: put_old_bytes(undo, true, false);
}
