/* A verb's output file, which must not be one of its inputs and is replaced atomically. */
#pragma once

#include "base/atomic_file.h"
#include "fsmap/fsmap.h"
#include "system/root.h"

struct output {
	const char *path; /* for messages */
	int stream_fd; /* for "-" or a path such as /dev/stdout; otherwise -1, and place is used */
	bool is_named, exists;
	struct file_place place;
	struct stat status;
	int old_fd;			  /* of the file at the place, if it can be read */
	struct protected_files protected; /* that file, and the links to it */
};

#define NO_OUTPUT ((struct output){ .stream_fd = -1, .place = NO_FILE_PLACE, .old_fd = -1 })

#define ERROR_LEAVES_ROOT (-ENOLINK) /* a symlink in the root leads to the host's files */
#define ERROR_PLANTED (-ENOTUNIQ)    /* the name is another user's, in a folder such as /tmp */
#define ERROR_NOT_PRIVATE (-EBADFD)  /* the stream is another user's file that others can read */

/* Changes nothing yet. NULL and "-" mean standard output. root may be NULL. */
int output_resolve(struct output *output, const char *path, const char *root);
void output_done(struct output *output);

/* If the old file is a list, lets a profile name it, and leaves it out of the new list. */
void output_leave_out_old_list(struct output *output);

/* True if what is written to fd would land in the output. */
bool output_shares(const struct output *output, int fd);

bool output_is_file(const struct output *output, const struct stat *file);
bool output_is_settings_file(const struct output *output, const struct root *root);
bool output_is_listed(const struct output *output, const struct root *root,
		      const struct list *list);

enum output_readers {
	OUTPUT_FOR_OWNER,
	OUTPUT_FOR_ANYONE, /* as far as the umask or the old file allows */
};

/* Returns 0, FILE_ACCESS_CHANGED or a negative errno. */
int output_store(const struct output *output, const void *bytes, size_t n_bytes,
		 enum output_readers readers);
