/*
 * On a rotating disk a cold command waits for its list, which is read in one sweep. In a race, it
 * would pull the head away, and the kernel would read megabytes around each page that is late.
 */
#include "upkeep/run/prefetch.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/syscalls.h"
#include "blocklist/totals.h"
#include "predict/predict.h"
#include "replay/engine.h"
#include "system/ima.h"
#include "system/memory.h"
#include "upkeep/run/program.h"
#include "upkeep/store.h"

/* So many pages, spread over a list's data, tell whether it is cached. */
#define N_SAMPLES 12

void prefetch_release_command(void)
{
	AUTO_CLOSE int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);

	if (dup2(null_fd, HOLD_FD) < 0)
		close(HOLD_FD);
}

static bool has_path(const struct list *list, const char *path)
{
	for (size_t i = 0; i < list->n_files; i++)
		if (strcmp(list_file_path(list, i), path) == 0)
			return true;
	return false;
}

/* A list may hold only the target of a symlink, or only the symlink if an update has changed it. */
static bool has_program(const struct list *list, const char *program)
{
	char path[PATH_MAX], target[PATH_MAX];

	return program_find(program, path) &&
	       (has_path(list, path) || (realpath(path, target) && has_path(list, target)));
}

/* A list may also lack its program because that cannot be listed, as in /tmp. */
static bool is_of_namesake(const struct list *list, const char *program)
{
	for (size_t i = 0; i < list->n_files; i++)
		if (list->files[i].type != FILE_DIRECTORY &&
		    strcmp(basename(list_file_path(list, i)), basename(program)) == 0)
			return !has_program(list, program);
	return false;
}

/* Never waits for the disk. Only its owner may ask mincore() about a file, so count the reads. */
static bool page_is_missing(const char *path, uint64_t offset_bytes)
{
	AUTO_CLOSE int place_fd = sys_open_resolving(AT_FDCWD, path, O_PATH | O_CLOEXEC,
						     RESOLVE_CACHED | RESOLVE_NO_SYMLINKS);
	long n_blocks = sys_count_blocks_read();
	AUTO_CLOSE int fd = -1;
	struct stat status;

	if (place_fd < 0 || fstat(place_fd, &status) < 0 || !S_ISREG(status.st_mode))
		return place_fd == -EAGAIN;
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	sys_fadvise(fd, offset_bytes, 1, ADVICE_WILL_NEED);
	return sys_count_blocks_read() != n_blocks;
}

static bool is_cold(const struct list *list)
{
	uint64_t step_bytes = totals_of_list(list).data_bytes / N_SAMPLES + 1;
	uint64_t until_sample = step_bytes / 2;

	for (size_t i = 0; i < list->n_extents; i++) {
		const struct list_extent *extent = &list->extents[i];

		if (extent->kind != EXTENT_DATA)
			continue;
		for (; until_sample < extent->length_bytes; until_sample += step_bytes)
			if (page_is_missing(list_file_path(list, extent->file),
					    extent->offset_bytes + until_sample))
				return true;
		until_sample -= extent->length_bytes;
	}
	return false;
}

static int release_on_flash(void *is_held, const struct replay_result *so_far)
{
	if (so_far->disk != DISK_HDD && TAKE(*(bool *)is_held, false))
		prefetch_release_command();
	return 0;
}

static unsigned replay(struct replay_job job)
{
	struct replay_result result = { 0 };
	bool is_held = job.holds_command;
	int r;

	job.progress = release_on_flash;
	job.context = &is_held;
	r = replay_run(&job, &result, NULL);
	if (r < 0)
		return r == -EIO ? PREFETCH_FAILED : PREFETCH_NO_LIST;
	return result.n_stale_files > 0 || result.n_skipped_files > 0 ? PREFETCH_STALE : 0;
}

unsigned prefetch_named(const char *name, const char *program)
{
	AUTO(chosen_list_done) struct chosen_list chosen = NO_CHOSEN_LIST;
	const struct list_choice choice = { .name = name };
	struct replay_job job = { .list = &chosen.list, .settings = &chosen.settings };
	struct fault fault;

	/* Look for the list first: with none, even reading the settings is a seek too many. */
	if (!store_find_named(name, (char[PATH_MAX]){ 0 }) ||
	    store_load(&chosen, &choice, LIST_WITHOUT_PROFILE, LOAD_UNLOCKED, &fault) < 0 ||
	    (program && is_of_namesake(&chosen.list, program)))
		return PREFETCH_NO_LIST;
	/* IMA would read and measure each file that the check opens. */
	job.holds_command = !ima_checks_opens(chosen.root.fd) && is_cold(&chosen.list);
	if (!job.holds_command) {
		prefetch_release_command();
		/* Little is left to read, so the command needs the CPU more. */
		setpriority(PRIO_PROCESS, 0, PRIO_MAX - 1);
	}
	job.root_fd = chosen.root.fd;
	memory_fit_budget_to_cgroup(&chosen.settings);
	return replay(job) | (job.holds_command ? PREFETCH_COLD : 0);
}

void prefetch_predicted(char *program)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	AUTO(list_done) struct list list = { 0 };
	AUTO(profile_done) struct profile profile = { 0 };
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	const struct predict_options options = { .running = true };
	struct settings settings;
	struct fault fault;

	if (root_open(NULL, &root, &fault) < 0)
		return;
	root_settings(&root, &settings, &fault);
	memory_fit_budget_to_cgroup(&settings);
	if (fsmap_open_root("/", &map, &fault) >= 0 &&
	    predict_profile(map, &program, 1, &options, &profile, &fault) >= 0 &&
	    fsmap_build_list(map, &profile, NULL, &list, &fault) >= 0)
		replay((struct replay_job){ &list, root.fd, .settings = &settings });
}
