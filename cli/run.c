/* The run verb: becomes the command, and leaves a process behind that prefetches for it. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/named.h"
#include "cli/upkeep.h"
#include "replay/engine.h"

static int replay(const struct chosen_list *chosen, struct replay_result *ret)
{
	const struct replay_job job = { .list = &chosen->list,
					.root_fd = chosen->root.fd,
					.settings = &chosen->settings };

	return replay_run(&job, ret, &(struct fault){ "" });
}

static void prefetch(const struct options *options)
{
	AUTO(chosen_list_done) struct chosen_list chosen = NO_CHOSEN_LIST;
	const struct options named = { .name = named_for_command(options) };
	struct replay_result result;

	if (chosen_list_load(&chosen, &named, LIST_WITHOUT_PROFILE, LOAD_UNLOCKED) < 0 ||
	    replay(&chosen, &result) < 0)
		return;
	if (result.n_changed_files == 0 && result.n_skipped_files == 0)
		return;
	upkeep_lower_cpu_priority();
	upkeep_lower_io_priority();
	upkeep_refresh_named(named.name);
}

/* It holds no pipe of the command's open, writes into none, and gets no signal meant for it. */
static void detach(void)
{
	int null_fd = open("/dev/null", O_RDWR);

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (dup2(null_fd, fd) < 0)
			close(fd);
	closefrom(STDERR_FILENO + 1);
	setsid();
	prctl(PR_SET_NAME, "bootwarm-run");
}

int verb_run(const struct options *options)
{
	pid_t pid = fork();

	/* A grandchild, so that the command never waits for a child that it did not start. */
	if (pid == 0) {
		if (fork() == 0) {
			detach();
			prefetch(options);
		}
		_exit(EXIT_SUCCESS);
	}
	if (pid > 0)
		waitpid(pid, NULL, 0);
	exit(command_execute(options->operands));
}
