/* The run verb: becomes the command, and leaves a process behind that prefetches for it. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "upkeep/named.h"
#include "cli/predicted_prefetch.h"
#include "upkeep/after_boot.h"
#include "replay/engine.h"
#include "system/memory.h"

/* A list is called after its command, but the program may have moved, or be another of that name.
 */
static bool lacks_program(const struct list *list, pid_t command)
{
	AUTO_FREE char *path = NULL;
	char link[32];

	/* Standard input ends when the command has been executed. */
	(void)!read(STDIN_FILENO, link, 1);
	snprintf(link, sizeof(link), "/proc/%d/exe", (int)command);
	path = realpath(link, NULL);
	for (size_t i = 0; path && i < list->n_files; i++)
		if (strcmp(list_file_path(list, i), path) == 0)
			return false;
	return path;
}

static void prefetch(const struct options *options, pid_t command)
{
	AUTO(chosen_list_done) struct chosen_list chosen = NO_CHOSEN_LIST;
	const struct options named = { .name = named_for_command(options) };
	struct replay_job job = { .list = &chosen.list, .settings = &chosen.settings };
	struct replay_result result = { 0 };
	int r = chosen_list_load(&chosen, &named, LIST_WITHOUT_PROFILE, LOAD_UNLOCKED);

	job.root_fd = chosen.root.fd;
	if (r >= 0) {
		memory_fit_budget_to_cgroup(&chosen.settings);
		r = replay_run(&job, &result, NULL);
		/* A failing disk is to be asked for nothing more. */
		if (r == -EIO)
			return;
	}
	if (r < 0 || (!options->name && lacks_program(&chosen.list, command)))
		MODULE_CALL(predicted_prefetch, options->operands[0]);
	if (result.n_stale_files == 0 && result.n_skipped_files == 0)
		return;
	upkeep_lower_cpu_priority();
	upkeep_lower_io_priority();
	MODULE_CALL(upkeep_refresh_named, named.name);
}

/* It holds no pipe of the command's open, writes into none, and gets no signal meant for it. */
static void detach(int input_fd)
{
	int null_fd = open("/dev/null", O_RDWR);

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (dup2(fd == STDIN_FILENO ? input_fd : null_fd, fd) < 0)
			close(fd);
	closefrom(STDERR_FILENO + 1);
	setsid();
	prctl(PR_SET_NAME, "bootwarm-run");
}

int verb_run(const struct options *options)
{
	int until_executed[2];
	pid_t command = getpid(), pid = pipe2(until_executed, O_CLOEXEC) < 0 ? -1 : fork();

	/* A grandchild, so that the command never waits for a child that it did not start. */
	if (pid == 0) {
		if (fork() == 0) {
			detach(until_executed[0]);
			prefetch(options, command);
		}
		_exit(EXIT_SUCCESS);
	}
	if (pid > 0)
		waitpid(pid, NULL, 0);
	exit(command_execute(options->operands));
}
