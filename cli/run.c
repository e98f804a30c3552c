/* The run verb: becomes the command, and leaves a process behind that prefetches for it. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/named.h"
#include "cli/upkeep.h"
#include "record/predict.h"
#include "replay/engine.h"

static int replay(const struct chosen_list *chosen, struct replay_result *ret)
{
	const struct replay_job job = { .list = &chosen->list,
					.root_fd = chosen->root.fd,
					.settings = &chosen->settings };

	return replay_run(&job, ret, NULL);
}

static int replay_named(const char *name)
{
	AUTO(chosen_list_done) struct chosen_list chosen = NO_CHOSEN_LIST;
	struct replay_result result;
	int r;

	r = chosen_list_load(&chosen, &(struct options){ .name = name }, LIST_WITHOUT_PROFILE,
			     LOAD_UNLOCKED);
	if (r >= 0)
		r = replay(&chosen, &result);
	if (r < 0 || (result.n_changed_files == 0 && result.n_skipped_files == 0))
		return r;
	upkeep_lower_cpu_priority();
	upkeep_lower_io_priority();
	upkeep_refresh_named(name);
	return 0;
}

static int replay_predicted(char *const *program)
{
	const struct predict_options predicting = { .running = true };
	AUTO(chosen_list_done) struct chosen_list chosen = NO_CHOSEN_LIST;
	AUTO(profile_done) struct profile profile = { 0 };
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	struct replay_result result;
	struct fault fault;
	int r;

	r = root_open(NULL, &chosen.root);
	if (r >= 0)
		r = fsmap_open_root("/", &map, &fault);
	if (r >= 0)
		r = predict_profile(map, program, 1, &predicting, &profile, &fault);
	if (r >= 0)
		r = fsmap_build_list(map, &profile, NULL, &chosen.list, &fault);
	if (r < 0)
		return r;
	root_settings_or_warn(&chosen.root, &chosen.settings);
	return replay(&chosen, &result);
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
			if (replay_named(named_for_command(options)) < 0)
				replay_predicted(options->operands);
		}
		_exit(EXIT_SUCCESS);
	}
	if (pid > 0)
		waitpid(pid, NULL, 0);
	exit(command_execute(options->operands));
}
