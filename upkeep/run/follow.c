/* Chooses the files to read whole during a start with no list, and reads them. */
#include "upkeep/run/follow.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "blocklist/disk_model.h"
#include "system/block_device.h"
#include "system/memory.h"
#include "system/root.h"
#include "upkeep/run/program.h"

/* The loader waits this often even for a library that is never used, so these foretell nothing. */
#define LOADER_WAITS 3
/* A file that has cost some seeks beyond those is taken to cost twice as many more. */
#define SEEKS_TO_COME 2
/* A start seeks within some gigabytes, and not across the whole disk. */
#define TYPICAL_SEEK_BYTES (10 * GIB)
/* The kernel may silently cut a longer request. */
#define REQUEST_BYTES (128 * KIB)

struct message {
	uint64_t n_bytes;
	char path[PATH_MAX];
};

/* How much the disk reads in the time of that many seeks. */
static uint64_t seeks_as_bytes(uint64_t n_seeks)
{
	const struct disk_model *model = disk_model_find("hdd");
	uint64_t seek_nsec =
		disk_seek_nsec(model, TYPICAL_SEEK_BYTES) + disk_rotation_nsec(model) / 2;

	return n_seeks * seek_nsec * KIB / disk_transfer_nsec(model, KIB);
}

bool follow_pays(const struct known_path *file)
{
	double n_to_come = (file->n_waits - LOADER_WAITS) * SEEKS_TO_COME;

	return n_to_come >= 1 && file->mapped_bytes <= seeks_as_bytes((uint64_t)n_to_come);
}

void follow_send_files(void *socket_fd, struct page_log *log)
{
	int *fd = socket_fd;

	for (struct known_path *file = NULL; *fd >= 0 && (file = table_next(&log->paths, file));) {
		struct message message;
		char *end;

		if (file->is_prefetched || !follow_pays(file))
			continue;
		message.n_bytes = file->mapped_bytes;
		end = stpcpy(message.path, table_key(file)) + 1;
		file->is_prefetched = send(*fd, &message, end - (char *)&message,
					   MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
		/* With a list, or on flash, nobody listens. */
		if (!file->is_prefetched && errno != EAGAIN)
			*fd = -1;
	}
}

struct follower {
	struct kernel_fds kernel;
	enum disk_kind disk;
	uint64_t spare_bytes; /* of the memory budget */
};

static bool rotates(const struct follower *follower, int fd)
{
	if (follower->disk != DISK_DETECT)
		return follower->disk == DISK_HDD;
	return block_device_rotates(&follower->kernel,
				    block_device_of_mount(&follower->kernel, fd));
}

/* With that much read-ahead, each of the command's own faults does what a prefetch would. */
static bool kernel_reads_enough(const struct follower *follower, int fd)
{
	return disk_read_ahead_bytes(&follower->kernel, fd) >= seeks_as_bytes(SEEKS_TO_COME);
}

static void read_file(struct follower *follower, const struct message *file)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;
	uint64_t n_bytes;

	/* A device may be mapped too, and opening it can have side effects. */
	if (lstat(file->path, &status) < 0 || !S_ISREG(status.st_mode))
		return;
	fd = open(file->path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	n_bytes = MIN(file->n_bytes, (uint64_t)status.st_size);
	if (fd < 0 || n_bytes > follower->spare_bytes || !rotates(follower, fd) ||
	    kernel_reads_enough(follower, fd))
		return;
	follower->spare_bytes -= n_bytes;
	for (uint64_t at_bytes = 0; at_bytes < n_bytes; at_bytes += REQUEST_BYTES)
		sys_fadvise(fd, at_bytes, MIN(REQUEST_BYTES, n_bytes - at_bytes), ADVICE_WILL_NEED);
}

/* False if the start ends with none. */
static bool await_file(int socket_fd)
{
	/* A long wait must not keep the command's folder busy. */
	(void)!chdir("/");
	return recv(socket_fd, &(char){ 0 }, 1, MSG_PEEK) > 0;
}

static bool follow(struct follower *follower, int program_fd, int socket_fd)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	struct settings settings;
	struct message file;
	struct fault fault;

	/* Even the settings cost seeks, so they wait until there is a file to read. */
	if ((rotates(follower, program_fd) &&
	     (kernel_reads_enough(follower, program_fd) || !await_file(socket_fd))) ||
	    root_open(NULL, &root, &fault) < 0)
		return true;
	root_settings(&root, &settings, &fault);
	follower->disk = settings.disk;
	if (!rotates(follower, program_fd))
		return false;
	memory_fit_budget_to_cgroup(&settings);
	follower->spare_bytes = memory_budget_bytes(&settings);
	(void)!chdir("/");
	while (recv(socket_fd, &file, sizeof(file), 0) > 0)
		read_file(follower, &file);
	return true;
}

bool follow_command(const char *program, int socket_fd)
{
	struct follower follower = { kernel_fds_open(), .disk = DISK_DETECT };
	char path[PATH_MAX];
	AUTO_CLOSE int fd = program_find(program, path)
				    ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
				    : -1;
	bool is_done = fd < 0 || follow(&follower, fd, socket_fd);

	kernel_fds_close(&follower.kernel);
	return is_done;
}
