/* Reads the KEY=VALUE status files under /run/bootwarm. */
#pragma once

#include "system/root.h"

struct status_file {
	char *lines; /* each ends in a NUL */
	size_t n_bytes;
	int error; /* a negative errno if the file could not be read */
};

struct status_file status_file_load(const struct root *root, const char *path);
void status_file_append(struct status_file *file, const char *line);
void status_file_done(struct status_file *file);

/* The last value given for key, or NULL. */
const char *status_file_text(const struct status_file *file, const char *key);
bool status_file_is(const struct status_file *file, const char *key, const char *value);
bool status_file_number(const struct status_file *file, const char *key, uint64_t *ret);

/* Whether the process that the boot's status file names is still the replayer. */
bool status_file_replayer_runs(const struct status_file *boot);
