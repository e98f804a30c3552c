#include "setup/root_program.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/message.h"

#define EXIT_NOT_RUN 127
#define MAX_OUTPUT_BYTES (64 * MIB)

bool root_find_program(const struct root *root, const char *name, char path[PATH_MAX])
{
	static const char *const folders[] = { "/usr/local/sbin", "/usr/local/bin", "/usr/sbin",
					       "/usr/bin",	  "/sbin",	    "/bin" };

	for (size_t i = 0; i < N_ELEMENTS(folders); i++) {
		snprintf(path, PATH_MAX, "%s/%s", folders[i], name);
		if (root_has(root, path))
			return true;
	}
	return false;
}

static void execute(const struct root *root, const char *path, const char *const *arguments,
		    const char *const *environment, int output_fd)
{
	for (; environment && *environment; environment++)
		putenv((char *)*environment);
	if (dup2(output_fd, STDOUT_FILENO) >= 0 && fchdir(root->fd) == 0 &&
	    (root->running || chroot(".") == 0))
		execv(path, (char *const *)arguments);
	log_note("cannot run %s: %s", path, error_text(-errno));
	_exit(EXIT_NOT_RUN);
}

/* As with system(), Ctrl-C ends only the program, so that the caller can take its changes back. */
static int wait_for(pid_t child, const char *name)
{
	sighandler_t usual_handler = signal(SIGINT, SIG_IGN);
	int status, r = waitpid(child, &status, 0) < 0 ? -errno : 0;

	signal(SIGINT, usual_handler);
	if (r < 0)
		return log_errno(r, "cannot wait for %s", name);
	if (WIFSIGNALED(status))
		return log_error(-EIO, "%s was ended by signal %d", name, WTERMSIG(status));
	if (WEXITSTATUS(status) != 0)
		return log_error(-EIO, "%s failed with exit status %d", name, WEXITSTATUS(status));
	return 0;
}

int root_run(const struct root *root, const char *const *arguments, const char *const *environment,
	     char **ret_output)
{
	const char *name = arguments[0];
	AUTO_CLOSE int output_fd = ret_output ? memfd_create(name, MFD_CLOEXEC) : -1;
	char path[PATH_MAX];
	size_t n_bytes;
	pid_t child;
	int r;

	if (!root_find_program(root, name, path))
		return log_error(-ENOENT, "%s is not installed", name);
	child = ret_output && output_fd < 0 ? -1 : fork();
	if (child < 0)
		return log_errno(-errno, "cannot run %s", name);
	if (child == 0)
		execute(root, path, arguments, environment, ret_output ? output_fd : STDERR_FILENO);
	r = wait_for(child, name);
	if (r < 0 || !ret_output)
		return r;
	lseek(output_fd, 0, SEEK_SET);
	r = read_whole_fd(output_fd, MAX_OUTPUT_BYTES, ret_output, &n_bytes);
	return r < 0 ? log_errno(r, "cannot read the output of %s", name) : 0;
}
