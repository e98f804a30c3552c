/* What --output names: found once, checked against the inputs, and written. */
#pragma once

#include "base/atomic_file.h"
#include "cli/lists.h"
#include "fsmap/fsmap.h"

struct output {
	const char *path; /* for messages */
	/* An open descriptor, as /dev/stdout names one. Otherwise -1, and place is used. */
	int stream_fd;
	bool is_named; /* and not "-" */
	struct file_place place;
	bool exists;
	struct stat status;
	int old_fd;		      /* of the file at the place, if it can be read */
	struct protected_files guard; /* that file, and the links that lead to it */
};

#define NO_OUTPUT ((struct output){ .stream_fd = -1, .place = NO_FILE_PLACE, .old_fd = -1 })

/* Those that return an int report their own failure. */

/* Changes nothing yet. NULL and "-" are standard output. No link may lead out of root, if any. */
int output_open(struct output *output, const char *path, const char *root);
void output_done(struct output *output);

/* Whether what is written to a descriptor would land in the output. */
bool output_shares(const struct output *output, int fd);

/* Each fails if the output is an input. what completes "OUTPUT is ...". */
int output_refuse_file(const struct output *output, const struct stat *input, const char *what);
int output_refuse_image(const struct output *output, const char *image);
/* The list, and the files that were read to choose it. */
int output_refuse_chosen(const struct output *output, const struct chosen_list *chosen);
/* The files that the list names, in its root. */
int output_refuse_listed(const struct output *output, const struct chosen_list *chosen);
/* After the work on a map that was given the output's guard. */
int output_refuse_mapped(const struct output *output);

enum output_readers {
	OUTPUT_FOR_OWNER,
	OUTPUT_FOR_ANYONE, /* as far as the umask or the old file allows */
};

/* For what gives a list's names away. */
enum output_readers output_readers_of(const struct chosen_list *chosen);

int output_write(const struct output *output, const void *bytes, size_t n_bytes,
		 enum output_readers readers);
