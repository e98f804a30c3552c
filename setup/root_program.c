/* Finds a program in a root, and runs it there with chroot(). */
#include "setup/root_program.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_NOT_RUN 127
#define MAX_OUTPUT_BYTES (64 * MIB)

bool root_find_program(const struct root *root, const char *name, char path[PATH_MAX])
{
	const char *const *folder = WORDS("/usr/local/sbin", "/usr/local/bin", "/usr/sbin",
					  "/usr/bin", "/sbin", "/bin");

	for (; *folder; folder++)
		if (root_has(root, format_whole_path(path, "%s/%s", *folder, name)))
			return true;
	return false;
}

/* As with system(), Ctrl-C ends only the child, so that the caller can roll back its changes. */
static int wait_for(pid_t child, const char *name, const struct message_sink *sink)
{
	sighandler_t usual_handler = signal(SIGINT, SIG_IGN);
	int status, r = waitpid(child, &status, 0) < 0 ? -errno : 0;

	signal(SIGINT, usual_handler);
	if (r < 0)
		return sink_errno(sink, r, "cannot wait for %s", name);
	if (WIFSIGNALED(status))
		return sink_error(sink, -EIO, "%s was ended by signal %d", name, WTERMSIG(status));
	if (WEXITSTATUS(status) != 0)
		return sink_error(sink, -EIO, "%s failed with exit status %d", name,
				  WEXITSTATUS(status));
	return 0;
}

int root_run(const struct root *root, const char *const *arguments, const char *const *environment,
	     char **ret_output, const struct message_sink *sink)
{
	const char *name = arguments[0];
	AUTO_CLOSE int output_fd = ret_output ? memfd_create(name, MFD_CLOEXEC) : -1;
	char path[PATH_MAX];
	size_t n_bytes;
	pid_t child;
	int r;

	if (!root_find_program(root, name, path))
		return sink_error(sink, -ENOENT, "%s is not installed", name);
	child = ret_output && output_fd < 0 ? -1 : fork();
	if (child < 0)
		return sink_errno(sink, -errno, "cannot run %s", name);
	if (child == 0) {
		for (; environment && *environment; environment++)
			putenv((char *)*environment);
		if (dup2(ret_output ? output_fd : STDERR_FILENO, STDOUT_FILENO) >= 0 &&
		    fchdir(root->fd) == 0 && (root->running || chroot(".") == 0))
			execv(path, (char *const *)arguments);
		sink_errno(sink, -errno, "cannot run %s", path);
		_exit(EXIT_NOT_RUN);
	}
	r = wait_for(child, name, sink);
	if (r < 0 || !ret_output)
		return r;
	lseek(output_fd, 0, SEEK_SET);
	r = read_whole_fd(output_fd, MAX_OUTPUT_BYTES, ret_output, &n_bytes);
	return r < 0 ? sink_errno(sink, r, "cannot read the output of %s", name) : 0;
}
