#include "upkeep/named.h"

#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system/paths.h"
#include "cli/message.h"
#include "fsmap/fsmap.h"
#include "base/syscalls.h"

/* Leaves room in a file name for the suffix, and for that of an unfinished file. */
#define MAX_NAME_BYTES 200
/* A user can stall a process of their own, and is not to hold up an update by it. */
#define VISIT_MS 30000
#define VISIT_POLL_MS 20

bool named_is_valid(const char *name)
{
	if (*name && !strchr(name, '/') && strlen(name) <= MAX_NAME_BYTES)
		return true;
	log_note("'%s' cannot name a list: a name has 1 to %u bytes, and no slash", ESCAPED(name),
		 MAX_NAME_BYTES);
	return false;
}

const char *named_for_command(const struct options *options)
{
	return options->name ?: basename(options->operands[0]);
}

int named_find(const char *name, char path[PATH_MAX])
{
	const char *home = getenv("HOME");

	if (!home || *home != '/') {
		const struct passwd *user = getpwuid(geteuid());

		home = user ? user->pw_dir : "";
	}
	if (*home != '/' ||
	    snprintf(path, PATH_MAX, "%s" NAMED_FOLDER "/%s" NAMED_SUFFIX, home, name) >= PATH_MAX)
		return log_error(-ENOENT, "named lists need a home folder; set HOME to one");
	return 0;
}

/* Root did the naming, and a set-user-ID child may have read what is none of the user's business.
 */
static int select_readable(const struct profile *profile, struct profile *ret)
{
	int r = 0;

	for (size_t i = 0; r >= 0 && i < profile->n_entries; i++) {
		const struct profile_entry *entry = &profile->entries[i];

		if (faccessat(AT_FDCWD, entry->path, entry->n_ranges > 0 ? R_OK : F_OK,
			      AT_SYMLINK_NOFOLLOW) == 0)
			r = profile_add_copy(ret, entry->path, entry);
	}
	return r;
}

static void make_folders_for(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
}

int named_save(const char *name, const struct profile *profile, struct list_totals *ret)
{
	AUTO(profile_done) struct profile readable = { 0 };
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	AUTO(list_done) struct list list = { 0 };
	struct fault fault = { "out of memory" };
	AUTO_CLOSE int lock_fd = -1;
	char path[PATH_MAX];
	int r;

	r = named_find(name, path);
	if (r < 0)
		return r;
	r = select_readable(profile, &readable);
	if (r >= 0)
		r = fsmap_open_root("/", &map, &fault);
	if (r >= 0)
		r = fsmap_build_list(map, &readable, NULL, &list, &fault);
	if (r < 0)
		return log_error(r, "nothing was recorded: %s", fault.text);
	*ret = totals_of_list(&list);
	if (ret->data_bytes == 0)
		return log_error(-ENODATA,
				 "nothing was recorded: no file on a local disk was read");

	make_folders_for(path);
	/* Or a refresh that is under way would put the old list back. */
	lock_fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	flock(lock_fd, LOCK_EX);
	remove_unfinished_files(path);
	r = list_save(&list, path, 0600);
	return r < 0 ? log_write_error(r, path) : 0;
}

int become_user(const struct passwd *user)
{
	char runtime_folder[32];

	if (initgroups(user->pw_name, user->pw_gid) < 0 || setgid(user->pw_gid) < 0 ||
	    setuid(user->pw_uid) < 0)
		return log_errno(-errno, "cannot become %s", ESCAPED(user->pw_name));
	setenv("HOME", user->pw_dir, true);
	setenv("USER", user->pw_name, true);
	setenv("LOGNAME", user->pw_name, true);
	setenv("SHELL", user->pw_shell, true);
	snprintf(runtime_folder, sizeof(runtime_folder), "/run/user/%u", user->pw_uid);
	if (access(runtime_folder, W_OK) == 0)
		setenv("XDG_RUNTIME_DIR", runtime_folder, true);
	else
		unsetenv("XDG_RUNTIME_DIR");
	return 0;
}

static void visit_own(const char *folder, void (*visit)(const char *name))
{
	DIR *names = opendir(folder);

	for (struct dirent *entry; names && (entry = readdir(names));) {
		char *suffix = strrchr(entry->d_name, '.');

		if (!suffix || strcmp(suffix, NAMED_SUFFIX) != 0)
			continue;
		*suffix = '\0';
		visit(entry->d_name);
	}
	if (names)
		closedir(names);
}

static void visit_as(const struct passwd *user, const char *folder, void (*visit)(const char *name))
{
	uint64_t end_ms = sys_uptime_ms() + VISIT_MS;
	pid_t pid;

	fflush(stdout);
	pid = fork();
	if (pid == 0) {
		if (become_user(user) >= 0)
			visit_own(folder, visit);
		fflush(stdout);
		_exit(EXIT_SUCCESS);
	}
	while (pid > 0 && waitpid(pid, NULL, WNOHANG) == 0) {
		if (sys_uptime_ms() > end_ms) {
			kill(pid, SIGKILL);
			log_note("the lists of %s take too long, and are left",
				 ESCAPED(user->pw_name));
			break;
		}
		poll(NULL, 0, VISIT_POLL_MS);
	}
}

void named_visit_all(void (*visit)(const char *name))
{
	for (const struct passwd *user; (user = getpwent());) {
		char folder[PATH_MAX];
		struct stat status;

		snprintf(folder, sizeof(folder), "%s" NAMED_FOLDER, user->pw_dir);
		if (fstatat(AT_FDCWD, folder, &status, AT_NO_AUTOMOUNT) == 0 &&
		    status.st_uid == user->pw_uid)
			visit_as(user, folder, visit);
	}
	endpwent();
}
