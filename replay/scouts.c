#include "replay/scouts.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The list's files are in order of first use, and each scout takes every N_SCOUTS-th. */
static void scout(const struct list *list, const struct target *targets, const bool *unlisted,
		  size_t first)
{
	struct stat status;

	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	for (size_t file = first; file < list->n_files; file += N_SCOUTS)
		if (unlisted[list->files[file].filesystem])
			target_look_up(&targets[list->files[file].filesystem],
				       list_file_path(list, file), &status);
	_exit(0);
}

void scouts_start(struct scouts *scouts, const struct list *list, const struct target *targets)
{
	bool listed[MAX_FILESYSTEMS] = { 0 }, unlisted[MAX_FILESYSTEMS] = { 0 }, needed = false;

	for (size_t i = 0; i < list->n_extents; i++)
		listed[list_extent_filesystem(list, &list->extents[i])] |=
			list->extents[i].kind == EXTENT_METADATA;
	for (size_t i = 0; i < list->n_filesystems; i++) {
		unlisted[i] = targets[i].mount_fd >= 0 && (!listed[i] || targets[i].device_fd < 0);
		needed |= unlisted[i];
	}
	for (size_t i = 0; needed && i < N_SCOUTS; i++) {
		scouts->pids[i] = fork();
		if (scouts->pids[i] == 0)
			scout(list, targets, unlisted, i);
	}
}

void scouts_finish(struct scouts *scouts, bool stop)
{
	for (size_t i = 0; i < N_SCOUTS; i++) {
		pid_t pid = TAKE(scouts->pids[i], 0);

		if (pid > 0 && stop)
			kill(pid, SIGKILL);
		while (pid > 0 && waitpid(pid, NULL, 0) < 0 && errno == EINTR)
			kill(pid, SIGKILL);
	}
}
