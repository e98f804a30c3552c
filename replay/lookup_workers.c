#include "replay/lookup_workers.h"

#include <dirent.h>
#include <errno.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Neighbours share blocks, so a scout takes several, and the next one goes for other blocks. */
#define STOPS_AT_A_TIME 8
/* Past this, listing a folder costs more than the few lookups that a boot makes in it. */
#define MAX_NAMES_LISTED 4096
#define INHERITED_FDS 64
#define WAIT_MS 10
#define NO_EXTENT UINT32_MAX

struct stop {
	uint64_t inode;
	const char *path;
	uint32_t file;
};

struct route {
	const struct scouting *scouting;
	struct stop *stops;
	size_t n_stops;
	bool has_squashfs; /* which keeps 8 blocks of metadata: only one scout in order gets by */
	uint32_t *first_extent, *next_extent; /* chain each file's data */
	uint64_t *places;
};

static void route_done(struct route *route)
{
	free(route->stops);
	free(route->first_extent);
	free(route->next_extent);
}

/* Inodes lie in the order of their numbers, and an image maker writes them in that of the tree. */
static int compare_stops(const void *left, const void *right)
{
	const struct stop *a = left, *b = right;

	return COMPARE(a->inode, b->inode) ?: strcmp(a->path, b->path);
}

static void list_stops(struct route *route)
{
	const struct scouting *scouting = route->scouting;
	const struct list *list = scouting->list;
	bool has_metadata[MAX_FILESYSTEMS] = { 0 };

	for (size_t i = 0; i < list->n_extents; i++)
		has_metadata[list_extent_filesystem(list, &list->extents[i])] |=
			list->extents[i].kind == EXTENT_METADATA;
	/* The list's files are in order of first use. */
	for (size_t i = 0; i < list->n_files; i++) {
		unsigned filesystem = list->files[i].filesystem;

		if (scouting->absent[filesystem] ||
		    (has_metadata[filesystem] && scouting->targets[filesystem].device_fd >= 0))
			continue;
		route->has_squashfs |= scouting->targets[filesystem].magic == SQUASHFS_MAGIC;
		if (!route->stops)
			route->stops = calloc(list->n_files, sizeof(*route->stops));
		if (route->stops)
			route->stops[route->n_stops++] =
				(struct stop){ list->files[i].inode, list_file_path(list, i), i };
	}
	if ((scouting->rotating || route->has_squashfs) && route->stops)
		qsort(route->stops, route->n_stops, sizeof(*route->stops), compare_stops);
}

static void prepare_survey(struct route *route, struct scouts *scouts)
{
	const struct list *list = route->scouting->list;
	size_t n_bytes = (list->n_extents + 1) * sizeof(*scouts->places);
	void *shared;

	route->first_extent = malloc(list->n_files * sizeof(*route->first_extent));
	route->next_extent = malloc((list->n_extents + 1) * sizeof(*route->next_extent));
	if (!route->first_extent || !route->next_extent)
		return;
	memset(route->first_extent, 0xff, list->n_files * sizeof(*route->first_extent));
	for (size_t i = 0; i < list->n_extents; i++)
		if (list->extents[i].flags & EXTENT_NO_ADDRESS)
			route->next_extent[i] = TAKE(route->first_extent[list->extents[i].file], i);
	shared = mmap(NULL, n_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		return;
	route->places = scouts->places = shared;
	scouts->places_bytes = n_bytes;
}

/* On btrfs, erofs and an overlay the answer is no address to read at, but it ascends as those do.
 */
static uint64_t ask_for_place(int fd, const struct list_extent *extent, uint64_t if_unknown)
{
	union {
		struct fiemap map;
		char room[sizeof(struct fiemap) + sizeof(struct fiemap_extent)];
	} request = { .room = { 0 } };

	request.map.fm_start = extent->offset_bytes;
	request.map.fm_length = 1;
	request.map.fm_extent_count = 1;
	if (ioctl(fd, FS_IOC_FIEMAP, &request) < 0)
		return if_unknown;
	return request.map.fm_extents[0].fe_physical ?: if_unknown;
}

static void survey_file(const struct route *route, const struct listed_mount *target,
			const struct stop *stop)
{
	const struct list *list = route->scouting->list;
	bool sorted = list->filesystems[list->files[stop->file].filesystem].flags & FS_SORTED;
	uint32_t first = route->first_extent[stop->file], first_use_ms = TIME_UNKNOWN;
	struct stat status;
	bool noatime;
	AUTO_CLOSE int fd = listed_mount_open_file(target, stop->path, &status, &noatime);

	for (uint32_t i = first; i != NO_EXTENT; i = route->next_extent[i])
		first_use_ms = MIN(first_use_ms, list->extents[i].first_use_ms);
	/* squashfs tells nothing. Unless it was sorted, its data lies as its inodes are numbered.
	 */
	for (uint32_t i = first; fd >= 0 && i != NO_EXTENT; i = route->next_extent[i])
		route->places[i] = ask_for_place(fd, &list->extents[i],
						 sorted ? first_use_ms : (uint64_t)status.st_ino);
}

/* That serves the boot's own listing, and its search for absent names. squashfs keeps nothing. */
static void list_folder(const struct listed_mount *target, const char *path)
{
	int fd = listed_mount_open_folder(target, path);
	DIR *names = fd < 0 ? NULL : fdopendir(fd);

	for (unsigned i = 0; names && i < MAX_NAMES_LISTED && readdir(names); i++)
		continue;
	if (names)
		closedir(names);
}

static void visit(const struct route *route, const struct stop *stop)
{
	const struct list_file *file = &route->scouting->list->files[stop->file];
	const struct listed_mount *target = &route->scouting->targets[file->filesystem];
	struct stat status;

	if (route->places && route->first_extent[stop->file] != NO_EXTENT)
		survey_file(route, target, stop);
	else if (file->type == FILE_DIRECTORY && target->magic != SQUASHFS_MAGIC)
		list_folder(target, stop->path);
	else if (file->type == FILE_SYMLINK)
		listed_mount_read_link(target, stop->path);
	else
		listed_mount_look_up(target, stop->path, &status);
}

/* One of them would hold the root switch. */
static void close_other_fds(const struct scouting *scouting)
{
	for (int fd = STDERR_FILENO + 1; fd < INHERITED_FDS; fd++) {
		bool needed = false;

		for (size_t i = 0; i < scouting->list->n_filesystems; i++)
			needed |= scouting->targets[i].mount_fd == fd ||
				  scouting->targets[i].usr_fd == fd;
		if (!needed)
			close(fd);
	}
}

static size_t count_scouts(const struct route *route)
{
	return MIN(route->has_squashfs ? 1 : N_SCOUTS,
		   (route->n_stops + STOPS_AT_A_TIME - 1) / STOPS_AT_A_TIME);
}

static void scout(const struct route *route, size_t number)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	close_other_fds(route->scouting);
	for (size_t i = 0; i < route->n_stops; i++)
		if (i / STOPS_AT_A_TIME % count_scouts(route) == number)
			visit(route, &route->stops[i]);
	_exit(0);
}

void scouts_start(struct scouts *scouts, const struct scouting *scouting)
{
	AUTO(route_done) struct route route = { .scouting = scouting };

	list_stops(&route);
	if (route.n_stops > 0 && scouting->rotating && scouting->may_open_files)
		prepare_survey(&route, scouts);
	for (size_t i = 0; i < count_scouts(&route); i++) {
		scouts->pids[i] = fork();
		if (scouts->pids[i] == 0)
			scout(&route, i);
	}
}

bool scouts_are_out(struct scouts *scouts)
{
	for (size_t i = 0; i < N_SCOUTS; i++) {
		if (scouts->pids[i] > 0 && waitpid(scouts->pids[i], NULL, WNOHANG) == 0) {
			poll(NULL, 0, WAIT_MS);
			return true;
		}
		scouts->pids[i] = 0;
	}
	return false;
}

void scouts_done(struct scouts *scouts)
{
	for (size_t i = 0; i < N_SCOUTS; i++)
		if (scouts->pids[i] > 0)
			kill(scouts->pids[i], SIGKILL);
	for (size_t i = 0; i < N_SCOUTS; i++)
		while (scouts->pids[i] > 0 && waitpid(scouts->pids[i], NULL, 0) < 0 &&
		       errno == EINTR)
			continue;
	if (scouts->places)
		munmap(scouts->places, scouts->places_bytes);
	*scouts = (struct scouts){ 0 };
}
