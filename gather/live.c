/*
 * Moves pieces in rounds. Each round is copied into the donor and read back, so the new blocks are
 * right before any file points to them. Then the kernel swaps the blocks, and the files are read
 * back. The old blocks stay allocated, in the donor, until the end.
 */
#include "gather/live.h"

#include <fcntl.h>
#include <inttypes.h>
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
	uint32_t moved_bytes;
	void *pages; /* locked, since the kernel writes a moved block from the cache */
};

struct mover {
	struct live_move *move;
	int donor_fd;
	uint64_t donor_bytes; /* where this round begins in the donor */
	char *buffer;	      /* the round's data, and then CHECK_BYTES; aligned for direct I/O */
	struct part parts[ROUND_PARTS];
	size_t n_parts;
	uint32_t n_bytes;
	uint64_t done_bytes; /* of the placement */
	struct fault *fault;
};

static void end_round(struct mover *mover)
{
	while (mover->n_parts > 0) {
		const struct part *part = &mover->parts[--mover->n_parts];

		if (part->pages != MAP_FAILED)
			munmap(part->pages, part->length_bytes);
		close(part->fd);
	}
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

static int fail(const struct mover *mover, int error, const char *what)
{
	return error < 0 ? fault_set(mover->fault, error, "%s: %s", what, strerror(-error)) : 0;
}

static int check_time(const struct mover *mover)
{
	if (mover->move->may_go_on(mover->move->context, mover->done_bytes))
		return 0;
	return fault_set(mover->fault, -ECANCELED, "its time was up; 'deadline' sets it");
}

/* An aborted journal refuses every change, even of the donor's mode to what it is. */
static bool has_stopped_writing(const struct mover *mover)
{
	return fchmod(mover->donor_fd, 0600) < 0 || fsync(mover->donor_fd) < 0;
}

static int read_parts(struct mover *mover)
{
	for (struct part *part = mover->parts; part < mover->parts + mover->n_parts; part++) {
		char *to = mover->buffer + part->at_bytes;
		ssize_t n_read = pread(part->fd, to, part->data_bytes, part->offset_bytes);

		if (n_read != (ssize_t)part->data_bytes)
			return fail(mover, n_read < 0 ? -errno : -EIO, "a file cannot be read");
		memset(to + part->data_bytes, 0, part->length_bytes - part->data_bytes);
		part->pages = mmap(NULL, part->length_bytes, PROT_READ, MAP_SHARED | MAP_LOCKED,
				   part->fd, part->offset_bytes);
		if (part->pages == MAP_FAILED)
			return fail(mover, -errno, "a file cannot be kept in memory");
	}
	return 0;
}

static int fill_donor(struct mover *mover)
{
	ssize_t n_written =
		pwrite(mover->donor_fd, mover->buffer, mover->n_bytes, mover->donor_bytes);

	if (n_written != (ssize_t)mover->n_bytes || fsync(mover->donor_fd) < 0)
		return fail(mover, -EIO, "the new blocks cannot be written");
	return fail(mover,
		    check_on_disk(mover, mover->donor_fd, mover->donor_bytes, mover->buffer,
				  mover->n_bytes),
		    "the new blocks do not keep what is written");
}

/*
 * Swaps the part's first *n_bytes, and sets that to how many it did swap. A program cannot start
 * while its file is open for writing, so that lasts only for the call.
 */
static int swap_blocks(const struct mover *mover, const struct part *part, uint32_t *n_bytes)
{
	const char *path = list_file_path(mover->move->list, part->file);
	uint32_t block_bytes = getpagesize();
	struct move_extent request = {
		.donor_fd = mover->donor_fd,
		.orig_start = part->offset_bytes / block_bytes,
		.donor_start = (mover->donor_bytes + part->at_bytes) / block_bytes,
		.len = *n_bytes / block_bytes,
	};
	AUTO_CLOSE int fd = listed_mount_open_for_move(mover->move->mount, path);
	int r = fd < 0 ? fd : ioctl(fd, EXT4_IOC_MOVE_EXT, &request) < 0 ? -errno : 0;

	/* ENODATA means only that the part ends in a hole. */
	if (r == 0 || r == -ENODATA)
		return 0;
	*n_bytes = request.moved_len * block_bytes;
	return r;
}

static bool is_about_one_file(int error)
{
	return error == -ETXTBSY || error == -EBUSY || error == -EPERM || error == -EACCES ||
	       error == -EOPNOTSUPP || error == -EINVAL;
}

static int swap_parts(struct mover *mover)
{
	for (struct part *part = mover->parts; part < mover->parts + mover->n_parts; part++) {
		/* After a stall the boot may have gone on, and be starting these very files. */
		int r = check_time(mover);

		if (r < 0)
			return r;
		part->moved_bytes = part->length_bytes;
		r = swap_blocks(mover, part, &part->moved_bytes);
		if (r < 0 && !is_about_one_file(r))
			return fail(mover, r, "the kernel cannot move a file");
	}
	return 0;
}

/* Returns the first part that the disk does not hold, or NULL. */
static const struct part *find_wrong_part(struct mover *mover)
{
	for (const struct part *part = mover->parts; part < mover->parts + mover->n_parts; part++)
		if (check_on_disk(mover, part->fd, part->offset_bytes,
				  mover->buffer + part->at_bytes, part->data_bytes) < 0)
			return part;
	return NULL;
}

/* The cache still holds the right data, and a second swap writes it to the old blocks. */
static int swap_back(struct mover *mover)
{
	const struct part *wrong;

	for (struct part *part = mover->parts; part < mover->parts + mover->n_parts; part++)
		if (part->moved_bytes > 0)
			swap_blocks(mover, part, &part->moved_bytes);
	sys_syncfs(mover->donor_fd);
	wrong = find_wrong_part(mover);
	if (!wrong)
		return fault_set(mover->fault, -EIO,
				 "the disk lost a write, so its files were moved back");
	/* Any user can read this text, and listed names are private. */
	return fault_set(mover->fault, -EIO,
			 "the disk keeps losing writes, and a file may be damaged; "
			 "'find / -xdev -inum %" PRIu64 "' names it",
			 mover->move->list->files[wrong->file].inode);
}

static int move_round(struct mover *mover)
{
	int r;

	if (mover->n_parts == 0)
		return 0;
	r = read_parts(mover) ?: fill_donor(mover);
	if (r < 0)
		return r;
	r = swap_parts(mover);
	/* An fsync() of each file would take a write error away before the journal saw it. */
	if (sys_syncfs(mover->donor_fd) < 0 || find_wrong_part(mover))
		return swap_back(mover);
	for (size_t i = 0; i < mover->n_parts; i++)
		mover->move->moved_bytes += mover->parts[i].moved_bytes;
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
		.pages = MAP_FAILED,
	};
	mover->n_bytes += n_bytes;
}

static int move_pieces(struct mover *mover, const struct placement *placement)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < placement->n_pieces; i++) {
		const struct piece *piece = &placement->pieces[i];

		for (uint64_t at = 0, n_bytes; r == 0 && at < piece->length_bytes; at += n_bytes) {
			n_bytes = MIN(piece->length_bytes - at, ROUND_BYTES - mover->n_bytes);
			add_part(mover, piece->file, piece->offset_bytes + at, n_bytes);
			mover->done_bytes += n_bytes;
			r = check_time(mover);
			if (r == 0 &&
			    (mover->n_bytes == ROUND_BYTES || mover->n_parts == ROUND_PARTS))
				r = move_round(mover);
		}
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
		.fault = fault,
	};
	int r;

	if (mover.donor_fd == -EXFULL)
		return fault_set(fault, -ENOSPC, "the free space is too scattered");
	if (mover.donor_fd < 0)
		return fail(&mover, mover.donor_fd, "the new blocks cannot be set aside");
	if (mover.buffer == MAP_FAILED)
		return fault_from_errno(fault, -ENOMEM);
	r = move_pieces(&mover, placement);
	if ((r == -EIO || r == -EROFS) && has_stopped_writing(&mover))
		fault_set(fault, r,
			  "a write failed, and ext4 has stopped writing to keep the files whole; "
			  "restart the machine");
	return r;
}
