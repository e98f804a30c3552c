/* Saves a command's recording as a named list, and goes through all users' named lists. */
#include "upkeep/named.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sink.h"
#include "base/syscalls.h"
#include "fsmap/fsmap.h"
#include "system/paths.h"
#include "upkeep/store.h"

/* Leaves room in a file name for the suffix, and for that of an unfinished file. */
#define MAX_NAME_BYTES 200
/* Limits each user's turn, since a user who stops the process must not hold up an update. */
#define VISIT_MS 30000
#define VISIT_POLL_MS 20

int named_check(const char *name, struct fault *fault)
{
	if (*name && !strchr(name, '/') && strlen(name) <= MAX_NAME_BYTES)
		return 0;
	return fault_set(fault, -EINVAL,
			 "'%.1000s' cannot name a list: a name has 1 to %u bytes, and no slash",
			 ESCAPED(name), MAX_NAME_BYTES);
}

/* A set-user-ID child of the command may have read files whose names the user must not see. */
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

static int map_and_save(const char *path, const struct profile *profile, struct list_totals *ret,
			struct fault *fault)
{
	AUTO(profile_done) struct profile readable = { 0 };
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	AUTO(list_done) struct list list = { 0 };
	struct fault cause = { "out of memory" };
	int r = select_readable(profile, &readable);

	if (r >= 0)
		r = fsmap_open_root("/", &map, &cause);
	if (r >= 0)
		r = fsmap_build_list(map, &readable, NULL, &list, &cause);
	*ret = totals_of_list(&list);
	if (r >= 0 && ret->data_bytes == 0)
		r = fault_set(&cause, -ENODATA, "no file on a local disk was read");
	return r < 0 ? fault_set(fault, r, "nothing was recorded: %s", cause.text)
		     : store_save_named(path, &list, fault);
}

static int save_as_owner(const struct command_recording *recording, const char *name,
			 named_listener *on_saved)
{
	struct list_totals totals;
	char path[PATH_MAX];
	struct fault fault;

	if (recording->owner && become_user(recording->owner, recording->messages) < 0)
		return EXIT_FAILURE;
	if (store_named_path(name, path, &fault) < 0 ||
	    map_and_save(path, &recording->profile, &totals, &fault) < 0)
		return sink_error(recording->messages, EXIT_FAILURE, "%s", fault.text);
	on_saved(recording, path, totals);
	return EXIT_SUCCESS;
}

int named_save(const struct command_recording *recording, const char *name,
	       named_listener *on_saved)
{
	pid_t pid = fork();
	int status;

	if (pid == 0)
		_exit(save_as_owner(recording, name, on_saved));
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		return sink_errno(recording->messages, -errno, "cannot save %s", ESCAPED(name));
	return status == 0 ? 0 : -ECHILD;
}

static void visit_folder(const char *folder, named_visitor *visit, const void *context)
{
	DIR *names = opendir(folder);

	for (struct dirent *entry; names && (entry = readdir(names));) {
		char *suffix = strrchr(entry->d_name, '.');

		if (!suffix || strcmp(suffix, NAMED_SUFFIX) != 0)
			continue;
		*suffix = '\0';
		visit(entry->d_name, context);
	}
	if (names)
		closedir(names);
}

static void visit_as(const struct passwd *user, const char *folder, named_visitor *visit,
		     const void *context, const struct message_sink *warnings)
{
	uint64_t end_ms = sys_uptime_ms() + VISIT_MS;
	pid_t pid = fork();

	if (pid == 0) {
		if (become_user(user, warnings) >= 0)
			visit_folder(folder, visit, context);
		_exit(EXIT_SUCCESS);
	}
	while (pid > 0 && waitpid(pid, NULL, WNOHANG) == 0) {
		if (sys_uptime_ms() > end_ms) {
			kill(pid, SIGKILL);
			return sink_send(warnings, "the lists of %s take too long, and are left",
					 ESCAPED(user->pw_name));
		}
		poll(NULL, 0, VISIT_POLL_MS);
	}
}

void named_visit_all(named_visitor *visit, const void *context, const struct message_sink *warnings)
{
	for (const struct passwd *user; (user = getpwent());) {
		const char *folder = PATH_OF("%s" NAMED_FOLDER, user->pw_dir);
		struct stat status;

		if (fstatat(AT_FDCWD, folder, &status, AT_NO_AUTOMOUNT) == 0 &&
		    status.st_uid == user->pw_uid)
			visit_as(user, folder, visit, context, warnings);
	}
	endpwent();
}
