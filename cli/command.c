#include "cli/command.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/message.h"
#include "upkeep/named.h"
#include "record/command_trace.h"

#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

static const int passed_signals[] = { SIGHUP,  SIGINT,	SIGQUIT, SIGTERM,
				      SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH };

int command_execute(char *const *words)
{
	int error;

	execvp(words[0], words);
	error = errno;
	log_note("cannot run %s: %s", ESCAPED(words[0]), strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

/* A byte through the gate says: from here, ready; from there, go; from here again, failed. */
static int launch(int gate_fd, char *const *words, const struct passwd *user)
{
	char byte = 0;
	int status;

	prctl(PR_SET_NAME, LAUNCHER_NAME);
	if ((user && become_user(user) < 0) || write(gate_fd, &byte, 1) != 1 ||
	    read(gate_fd, &byte, 1) != 1)
		return EXIT_FAILURE;
	status = command_execute(words);
	send(gate_fd, &byte, 1, MSG_NOSIGNAL);
	return status;
}

int command_prepare(struct command *command, char *const *words, const struct passwd *user)
{
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	sigset_t watched, before;
	int gate[2];
	char byte;

	sigemptyset(&watched);
	sigaddset(&watched, SIGCHLD);
	for (size_t i = 0; i < N_ELEMENTS(passed_signals); i++)
		sigaddset(&watched, passed_signals[i]);
	sigprocmask(SIG_BLOCK, &watched, &before);
	command->signal_fd = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
	if (command->signal_fd < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
		return log_errno(-errno, "cannot start %s", ESCAPED(words[0]));
	command->gate_fd = gate[0];
	command->pid = fork();
	if (command->pid == 0) {
		close(gate[0]);
		signal(SIGCHLD, inherited);
		sigprocmask(SIG_SETMASK, &before, NULL);
		_exit(launch(gate[1], words, user));
	}
	close(gate[1]);
	if (command->pid < 0)
		return log_errno(-errno, "cannot start %s", ESCAPED(words[0]));
	/* A message to a closed pipe is not to cost the list. */
	signal(SIGPIPE, SIG_IGN);
	return read(command->gate_fd, &byte, 1) == 1 ? 0 : -ECHILD;
}

bool command_release(struct command *command)
{
	char byte = 0;

	/* So that the children of a launcher that exits can still be waited for. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	return write(command->gate_fd, &byte, 1) == 1 && read(command->gate_fd, &byte, 1) == 0;
}

static void pass_on(struct command *command, const struct signalfd_siginfo *signal)
{
	/* A terminal sends its keys to the command itself, but a hang-up perhaps only to us. */
	bool has_it = signal->ssi_code == SI_KERNEL && signal->ssi_signo != SIGHUP;

	if (signal->ssi_signo == SIGCHLD)
		return;
	if (command->ended)
		command->abandoned |= signal->ssi_signo != SIGWINCH;
	else if (!has_it)
		kill(command->pid, signal->ssi_signo);
}

bool command_attend(struct command *command, int timeout_ms)
{
	struct signalfd_siginfo signal;
	int status;
	pid_t pid;

	poll(&(struct pollfd){ command->signal_fd, POLLIN, 0 }, 1, timeout_ms);
	while (read(command->signal_fd, &signal, sizeof(signal)) > 0)
		pass_on(command, &signal);
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		if (pid == command->pid) {
			command->status = status;
			command->ended = true;
		}
	return pid == 0;
}

void command_follow(struct command *command, int status_if_well)
{
	sigset_t fatal;

	for (int timeout_ms = 0; !command->ended; timeout_ms = -1)
		command_attend(command, timeout_ms);
	if (!WIFSIGNALED(command->status))
		exit(WEXITSTATUS(command->status) ?: status_if_well);
	/* The core dump that matters is the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(WTERMSIG(command->status), SIG_DFL);
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(command->status));
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	raise(WTERMSIG(command->status));
	exit(128 + WTERMSIG(command->status));
}

void command_done(struct command *command)
{
	closep(&command->gate_fd);
	closep(&command->signal_fd);
}
