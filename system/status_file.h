/* The KEY=VALUE files that the initramfs and the recorder leave under /run. */
#pragma once

#include "system/root.h"

struct status_file {
	char *lines; /* each ends in a NUL */
	size_t n_bytes;
	int error; /* why there are none */
};

struct status_file status_file_load(const struct root *root, const char *path);
void status_file_append(struct status_file *report, const char *line);
void status_file_done(struct status_file *report);

/* The last value given for key, or NULL. */
const char *status_file_text(const struct status_file *report, const char *key);
bool status_file_is(const struct status_file *report, const char *key, const char *value);
bool status_file_number(const struct status_file *report, const char *key, uint64_t *ret);

/* For the report of the initramfs, on the running system. */
bool status_file_replayer_runs(const struct status_file *boot);
