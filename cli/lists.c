#include "cli/lists.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "cli/message.h"
#include "upkeep/named.h"
#include "system/caller.h"

static const char *remedy_for(int error)
{
	if (error == -EPROTONOSUPPORT)
		return "; upgrade bootwarm, or record or build the list again";
	if (error == -EBADMSG || error == -EFBIG)
		return "; get a new list with 'bootwarm record' or 'bootwarm build'";
	return "";
}

static int open_chosen(struct chosen_list *chosen)
{
	int fd;

	if (chosen->path == chosen->located)
		return locate_list(chosen->root.fd, &chosen->settings, chosen->located);
	/* A FIFO is to be refused, not waited for. */
	fd = open(chosen->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* Whoever held the lock has probably put another file in this one's place. */
static int open_chosen_locked(struct chosen_list *chosen)
{
	for (;;) {
		AUTO_CLOSE int fd = open_chosen(chosen), again_fd = -1;
		struct stat locked, current;

		if (fd < 0)
			return fd;
		if (flock(fd, LOCK_EX) < 0 || fstat(fd, &locked) < 0)
			return -errno;
		again_fd = open_chosen(chosen);
		if (again_fd >= 0 && fstat(again_fd, &current) == 0 &&
		    is_same_file(&current, &locked))
			return TAKE_FD(fd);
	}
}

static bool is_root_for_another_user(void)
{
	struct caller caller = { 0 };

	return geteuid() == 0 && caller_find(caller_login_uid(), &caller, NULL) >= 0 && caller.user;
}

int chosen_list_load(struct chosen_list *chosen, const struct options *options, enum list_part part,
		     enum list_lock lock)
{
	struct fault fault;
	int r;

	r = root_open_or_log(options->root, &chosen->root);
	if (r < 0)
		return r;
	root_settings_or_warn(&chosen->root, &chosen->settings);

	chosen->path = options->n_operands > 0 ? options->operands[0] : chosen->located;
	if (options->name) {
		chosen->path = chosen->named;
		r = named_find(options->name, chosen->named);
		if (r < 0)
			return r;
	}
	r = chosen->fd = lock == LOAD_LOCKED ? open_chosen_locked(chosen) : open_chosen(chosen);
	if (r == -ENOENT && options->name && is_root_for_another_user())
		return log_error(r, "root has no list at %s; for your own, run this as yourself",
				 ESCAPED(chosen->path));
	if (r == -ENOENT && options->name)
		return log_error(r,
				 "there is no list at %s; record one with 'sudo bootwarm record "
				 "--name NAME -- COMMAND'",
				 ESCAPED(chosen->path));
	if (r == -ENOENT && options->n_operands == 0)
		return log_error(r,
				 "there is no list at %s yet; run 'bootwarm enable' and "
				 "reboot to record one, or name a list",
				 ESCAPED(chosen->path));
	if (r >= 0 && fstat(chosen->fd, &chosen->status) < 0)
		r = -errno;
	if (r < 0)
		return log_errno(r, "cannot open %s", ESCAPED(chosen->path));
	if (options->name && chosen->status.st_uid != geteuid())
		return log_error(-EPERM, "%s is another user's; run this as its owner",
				 ESCAPED(chosen->path));

	r = list_read(chosen->fd, part, &chosen->list, &fault);
	if (r < 0)
		return log_error(r, "cannot use %s: %s%s", ESCAPED(chosen->path), fault.text,
				 remedy_for(r));
	return 0;
}

void chosen_list_done(struct chosen_list *chosen)
{
	list_done(&chosen->list);
	closep(&chosen->fd);
	root_done(&chosen->root);
}

const char *file_type_name(enum file_type type)
{
	static const char *const names[] = {
		[FILE_REGULAR] = "regular",
		[FILE_DIRECTORY] = "directory",
		[FILE_SYMLINK] = "symlink",
		[FILE_SPECIAL] = "special",
	};

	return names[type];
}

void totals_add_json(json_object *object, const struct list_totals *totals)
{
	const struct list_totals values = totals ? *totals : (struct list_totals){ 0 };

	json_add_number_or_null(object, "files", totals, values.n_files);
	json_add_number_or_null(object, "data_bytes", totals, values.data_bytes);
	json_add_number_or_null(object, "metadata_bytes", totals, values.metadata_bytes);
	json_add_number_or_null(object, "batches", totals, values.n_batches);
}

void totals_print_to(FILE *stream, const struct list_totals *totals)
{
	uint64_t n_read = totals->n_files - totals->n_looked_up;

	fprintf(stream, "%" PRIu64 " file%s", n_read, plural(n_read));
	if (totals->n_looked_up > 0)
		fprintf(stream, " (and %" PRIu64 " only looked up)", totals->n_looked_up);
	fprintf(stream, ", %s (%s of data, %s of metadata) in %" PRIu64 " batch%s",
		SIZE_TEXT(totals->data_bytes + totals->metadata_bytes),
		SIZE_TEXT(totals->data_bytes), SIZE_TEXT(totals->metadata_bytes), totals->n_batches,
		totals->n_batches == 1 ? "" : "es");
}

void totals_print(const struct list_totals *totals)
{
	totals_print_to(stdout, totals);
}

bool path_is_file(const char *path, const struct stat *file)
{
	struct stat status;

	return stat(path, &status) == 0 && is_same_file(&status, file);
}

static const char *write_error_text(int error)
{
	if (error == -EEXIST)
		return "it is not a regular file";
	if (error == -EFBIG)
		return "File too large for its file system, or for the limit that ulimit -f shows";
	return error_text(error);
}

int log_write_error(int error, const char *path)
{
	return log_error(error, "cannot write %s: %s", ESCAPED(path), write_error_text(error));
}

int log_write_result(int result, const char *path)
{
	if (result == FILE_ACCESS_CHANGED)
		log_note("warning: %s has a new owner, group, ACL or label, since this user cannot "
			 "give it the old one",
			 ESCAPED(path));
	return result < 0 ? log_write_error(result, path) : 0;
}

int root_open_or_log(const char *folder, struct root *ret)
{
	struct fault fault;
	int r = root_open(folder, ret, &fault);

	return r < 0 ? log_error(r, "%s", fault.text) : 0;
}

void root_settings_or_warn(const struct root *root, struct settings *ret)
{
	struct fault fault;

	if (root_settings(root, ret, &fault) < 0)
		log_note("warning: %s", fault.text);
}
