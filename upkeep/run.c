/* Becomes the command of `run`, and leaves a detached process behind that replays its list. */
#include "upkeep/run.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "predict/program_list.h"
#include "record/command/launcher.h"
#include "replay/engine.h"
#include "system/memory.h"
#include "upkeep/refresh.h"

#define PROCESS_NAME "bootwarm-run"

/* True if the list lacks the running program: it may be for another one of the same name. */
static bool lacks_program(const struct list *list, pid_t command)
{
	AUTO_FREE char *path = NULL;
	char byte;

	/* Standard input is a pipe that the command's exec closes. */
	(void)!read(STDIN_FILENO, &byte, 1);
	path = realpath(PATH_OF("/proc/%d/exe", (int)command), NULL);
	for (size_t i = 0; path && i < list->n_files; i++)
		if (strcmp(list_file_path(list, i), path) == 0)
			return false;
	return path;
}

static struct run_remainder replay_named(const char *given_name, char *program, pid_t command,
					 const struct message_sink *sink)
{
	AUTO(chosen_list_done) struct chosen_list chosen = NO_CHOSEN_LIST;
	const struct list_choice choice = { .name = given_name ?: basename(program),
					    .warnings = sink };
	struct replay_job job = { .list = &chosen.list, .settings = &chosen.settings };
	struct run_remainder rest = { "", "" };
	struct replay_result result = { 0 };
	struct fault fault;
	int r = store_load(&chosen, &choice, LIST_WITHOUT_PROFILE, LOAD_UNLOCKED, &fault);

	if (r >= 0) {
		job.root_fd = chosen.root.fd;
		memory_fit_budget_to_cgroup(&chosen.settings);
		r = replay_run(&job, &result, NULL);
		/* After read errors, skip prediction and refresh: the disk may be failing. */
		if (r == -EIO)
			return rest;
	}
	if (r < 0 || (!given_name && lacks_program(&chosen.list, command)))
		rest.program = program;
	if (result.n_stale_files > 0 || result.n_skipped_files > 0)
		rest.stale_name = choice.name;
	return rest;
}

/* Leaves the command's streams and session, so as not to hold its pipes or get its signals. */
static void detach(int input_fd)
{
	int null_fd = open("/dev/null", O_RDWR);

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (dup2(fd == STDIN_FILENO ? input_fd : null_fd, fd) < 0)
			close(fd);
	closefrom(STDERR_FILENO + 1);
	setsid();
	prctl(PR_SET_NAME, PROCESS_NAME);
}

struct run_remainder run_command(const char *name, char *const *words,
				 const struct message_sink *sink)
{
	int until_executed[2];
	pid_t command = getpid(), pid = pipe2(until_executed, O_CLOEXEC) < 0 ? -1 : fork();

	if (pid == 0) {
		/* A grandchild, so that the command never finds a child that it did not start. */
		if (fork() != 0)
			_exit(EXIT_SUCCESS);
		detach(until_executed[0]);
		return replay_named(name, words[0], command, sink);
	}
	if (pid > 0)
		waitpid(pid, NULL, 0);
	exit(command_execute(words, sink));
}

static void replay_predicted(char *program)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	AUTO(list_done) struct list list = { 0 };
	struct replay_result result;
	struct settings settings;
	struct replay_job job = { .list = &list, .settings = &settings };
	struct fault fault;

	if (root_open(NULL, &root, &fault) < 0)
		return;
	job.root_fd = root.fd;
	root_settings(&root, &settings, &fault);
	memory_fit_budget_to_cgroup(&settings);
	if (predict_program_list(program, &settings, &list, &fault) >= 0)
		replay_run(&job, &result, NULL);
}

void run_finish(struct run_remainder rest, const struct message_sink *sink)
{
	const struct list_choice choice = { .name = rest.stale_name, .warnings = sink };
	AUTO(refresh_done) struct refresh refresh = REFRESH_OF(choice);

	/* Executing the full program has reset the name. */
	prctl(PR_SET_NAME, PROCESS_NAME);
	if (*rest.program)
		replay_predicted(rest.program);
	if (*rest.stale_name) {
		refresh_lower_priority();
		refresh_if_worthwhile(&refresh, &(struct fault){ "" });
	}
}
