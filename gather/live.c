/*
 * Moves pieces in rounds. Each round is copied into the donor and read back, so the new blocks are
 * right before any file points to them. Then the kernel swaps the blocks, and the files are read
 * back. The old blocks stay allocated, in the donor, until the end.
 */
#include "gather/live.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "gather/donor.h"
#include "gather/system_files.h"

#define ROUND_BYTES (8 * MIB)
/* Each part holds a descriptor. */
#define ROUND_PARTS 256
#define CHECK_BYTES MIB

#define UNMOVABLE_FLAGS                                                                            \
	(FS_IMMUTABLE_FL | FS_APPEND_FL | FS_JOURNAL_DATA_FL | FS_ENCRYPT_FL | FS_VERITY_FL |      \
	 FS_INLINE_DATA_FL | FS_DAX_FL)

/* Only newer kernels' headers have these. The unit is a block. */
struct move_extent {
	uint32_t reserved, donor_fd;
	uint64_t orig_start, donor_start, len, moved_len;
};
#define EXT4_IOC_MOVE_EXT _IOWR('f', 15, struct move_extent)

/* A piece, or as much of it as fits into a round. */
struct part {
	int fd; /* read-only. It keeps the inode, and a write error on it, in memory */
	uint32_t file;
	uint64_t offset_bytes;
	uint32_t at_bytes, length_bytes; /* in the round's buffer; whole blocks */
	uint32_t data_bytes;		 /* less than the length at the file's end */
	bool has_moved;
};

struct mover {
	struct live_move *move;
	int donor_fd;
	uint64_t donor_bytes; /* where this round begins in the donor */
	char *buffer;	      /* the round's data, and then CHECK_BYTES; aligned for direct I/O */
	struct part parts[ROUND_PARTS];
	size_t n_parts;
	uint32_t n_bytes;
	const char *step; /* for the message of a failure */
};

static void end_round(struct mover *mover)
{
	while (mover->n_parts > 0)
		close(mover->parts[--mover->n_parts].fd);
	mover->donor_bytes += TAKE(mover->n_bytes, 0);
}

static void mover_done(struct mover *mover)
{
	end_round(mover);
	closep(&mover->donor_fd);
	if (mover->buffer != MAP_FAILED)
		munmap(mover->buffer, ROUND_BYTES + CHECK_BYTES);
}

/* Reads past the cache, so that it shows what the disk holds. */
static int check_on_disk(struct mover *mover, int fd, uint64_t offset_bytes, const char *expected,
			 size_t n_bytes)
{
	char *found = mover->buffer + ROUND_BYTES;

	if (fcntl(fd, F_SETFL, O_DIRECT | O_NOATIME) < 0)
		return -errno;
	for (size_t at = 0; at < n_bytes; at += CHECK_BYTES) {
		size_t n_wanted = MIN(n_bytes - at, CHECK_BYTES);
		ssize_t n_read =
			pread(fd, found, round_up(n_wanted, getpagesize()), offset_bytes + at);

		if (n_read < 0)
			return -errno;
		if ((size_t)n_read != n_wanted || memcmp(found, expected + at, n_wanted) != 0)
			return -EIO;
	}
	return 0;
}

static int read_parts(struct mover *mover)
{
	mover->step = "a file cannot be read";
	for (const struct part *part = mover->parts; part < mover->parts + mover->n_parts; part++) {
		char *to = mover->buffer + part->at_bytes;
		ssize_t n_read = pread(part->fd, to, part->data_bytes, part->offset_bytes);

		if (n_read != (ssize_t)part->data_bytes)
			return n_read < 0 ? -errno : -EIO;
		memset(to + part->data_bytes, 0, part->length_bytes - part->data_bytes);
	}
	return 0;
}

static int fill_donor(struct mover *mover)
{
	ssize_t n_written =
		pwrite(mover->donor_fd, mover->buffer, mover->n_bytes, mover->donor_bytes);

	mover->step = "the new blocks cannot be written";
	if (n_written != (ssize_t)mover->n_bytes)
		return n_written < 0 ? -errno : -EIO;
	if (fsync(mover->donor_fd) < 0)
		return -errno;
	mover->step = "the new blocks do not keep what is written";
	return check_on_disk(mover, mover->donor_fd, mover->donor_bytes, mover->buffer,
			     mover->n_bytes);
}

/* A program cannot start while its file is open for writing, so that lasts only for the call. */
static int swap_blocks(const struct mover *mover, const struct part *part)
{
	const struct list *list = mover->move->list;
	uint32_t block_bytes = getpagesize();
	struct move_extent request = {
		.donor_fd = mover->donor_fd,
		.orig_start = part->offset_bytes / block_bytes,
		.donor_start = (mover->donor_bytes + part->at_bytes) / block_bytes,
		.len = part->length_bytes / block_bytes,
	};
	AUTO_CLOSE int fd =
		listed_mount_open_for_move(mover->move->mount, list_file_path(list, part->file));

	if (fd < 0)
		return fd;
	return ioctl(fd, EXT4_IOC_MOVE_EXT, &request) < 0 ? -errno : 0;
}

static bool is_about_one_file(int error)
{
	return error == -ETXTBSY || error == -EBUSY || error == -EPERM || error == -EACCES ||
	       error == -EOPNOTSUPP || error == -EINVAL || error == -ENODATA;
}

static int swap_parts(struct mover *mover)
{
	int r = 0;

	mover->step = "the kernel cannot move a file";
	for (struct part *part = mover->parts; r == 0 && part < mover->parts + mover->n_parts;
	     part++) {
		r = swap_blocks(mover, part);
		part->has_moved = r == 0;
		if (is_about_one_file(r))
			r = 0;
	}
	return r;
}

/* The cache still holds the right data, and a second swap writes it to the old blocks. */
static void swap_back(const struct mover *mover)
{
	for (const struct part *part = mover->parts; part < mover->parts + mover->n_parts; part++)
		if (part->has_moved)
			swap_blocks(mover, part);
	sys_syncfs(mover->donor_fd);
}

/* Not fsync() on each file: that takes a write error away before the journal has seen it. */
static int commit_and_check(struct mover *mover)
{
	int r = sys_syncfs(mover->donor_fd);

	for (const struct part *part = mover->parts; r == 0 && part < mover->parts + mover->n_parts;
	     part++)
		r = check_on_disk(mover, part->fd, part->offset_bytes,
				  mover->buffer + part->at_bytes, part->data_bytes);
	if (r < 0) {
		mover->step = "the disk failed during a move";
		swap_back(mover);
		return r;
	}
	for (size_t i = 0; i < mover->n_parts; i++)
		mover->move->moved_bytes +=
			mover->parts[i].has_moved ? mover->parts[i].length_bytes : 0;
	return 0;
}

static int move_round(struct mover *mover)
{
	int r = mover->n_parts == 0 ? 0 : read_parts(mover) ?: fill_donor(mover);

	if (r == 0 && mover->n_parts > 0) {
		r = swap_parts(mover);
		r = commit_and_check(mover) ?: r;
	}
	end_round(mover);
	return r;
}

static bool may_move(const struct list_file *file, int fd, const struct stat *status)
{
	char head[PAGE_BYTES];
	long flags = 0; /* the ioctl is declared with a long, and writes an int */
	uint32_t bits;

	if (status->st_uid != 0 || status->st_ino != file->inode ||
	    (uint64_t)status->st_size != file->size_bytes || ioctl(fd, FS_IOC_GETFLAGS, &flags) < 0)
		return false;
	memcpy(&bits, &flags, sizeof(bits));
	if (!(bits & FS_EXTENT_FL) || (bits & UNMOVABLE_FLAGS))
		return false;
	/* mkswap makes no smaller file. */
	return file->size_bytes < 10 * (uint64_t)getpagesize() ||
	       (pread(fd, head, sizeof(head), getpagesize() - sizeof(head)) == sizeof(head) &&
		!is_swap_header(head, sizeof(head)));
}

static void add_part(struct mover *mover, uint32_t index, uint64_t offset_bytes, uint32_t n_bytes)
{
	const struct list *list = mover->move->list;
	const struct list_file *file = &list->files[index];
	struct stat status;
	bool keeps_atime;
	AUTO_CLOSE int fd = listed_mount_open_file(mover->move->mount, list_file_path(list, index),
						   &status, &keeps_atime);

	if (fd < 0 || offset_bytes >= file->size_bytes)
		return;
	/* Read only what moves, and let the disk sort the whole round's reads. */
	sys_fadvise(fd, 0, 0, ADVICE_RANDOM);
	if (!may_move(file, fd, &status))
		return;
	sys_fadvise(fd, offset_bytes, n_bytes, ADVICE_WILL_NEED);
	mover->parts[mover->n_parts++] = (struct part){
		.fd = TAKE_FD(fd),
		.file = index,
		.offset_bytes = offset_bytes,
		.at_bytes = mover->n_bytes,
		.length_bytes = n_bytes,
		.data_bytes = MIN(n_bytes, file->size_bytes - offset_bytes),
	};
	mover->n_bytes += n_bytes;
}

static int move_pieces(struct mover *mover, const struct placement *placement)
{
	const struct live_move *move = mover->move;
	uint64_t done_bytes = 0;
	int r = 0;

	for (size_t i = 0; r == 0 && i < placement->n_pieces; i++) {
		const struct piece *piece = &placement->pieces[i];

		for (uint64_t at = 0, n_bytes; r == 0 && at < piece->length_bytes; at += n_bytes) {
			if (!move->may_go_on(move->context, done_bytes + at))
				return -ECANCELED;
			n_bytes = MIN(piece->length_bytes - at, ROUND_BYTES - mover->n_bytes);
			add_part(mover, piece->file, piece->offset_bytes + at, n_bytes);
			if (mover->n_bytes == ROUND_BYTES || mover->n_parts == ROUND_PARTS)
				r = move_round(mover);
		}
		done_bytes += piece->length_bytes;
	}
	return r ?: move_round(mover);
}

int live_move_run(struct live_move *move, const struct placement *placement, struct fault *fault)
{
	AUTO(mover_done)
	struct mover mover = {
		.move = move,
		.donor_fd = donor_make(move->mount->mount_fd, placement->n_bytes),
		.buffer = mmap(NULL, ROUND_BYTES + CHECK_BYTES, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
	};
	int r;

	if (mover.donor_fd == -EXFULL)
		return fault_set(fault, -ENOSPC, "the free space is too scattered");
	if (mover.donor_fd < 0)
		return fault_set(fault, mover.donor_fd, "cannot set %s aside: %s",
				 SIZE_TEXT(placement->n_bytes), strerror(-mover.donor_fd));
	if (mover.buffer == MAP_FAILED)
		return fault_from_errno(fault, -ENOMEM);
	r = move_pieces(&mover, placement);
	if (r == -ECANCELED)
		return fault_set(fault, r, "its time was up");
	return r < 0 ? fault_set(fault, r, "%s: %s", mover.step, strerror(-r)) : 0;
}
