/* What several verbs do with a block list: find it, sum it up, tell how saving it went. */
#pragma once

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "blocklist/totals.h"
#include "cli/json.h"
#include "system/root.h"
#include "cli/options.h"
#include "system/locate.h"

/* The list that the operand or --name names, or else the one that the root would boot with. */
struct chosen_list {
	struct root root;
	struct settings settings;
	struct list list;
	int fd;
	struct stat status;
	const char *path;
	char located[LOCATED_PATH_BYTES], named[PATH_MAX];
};

#define NO_CHOSEN_LIST ((struct chosen_list){ .root.fd = -1, .fd = -1 })

enum list_lock {
	LOAD_UNLOCKED,
	LOAD_LOCKED, /* against others who would replace it, until chosen_list_done() */
};

/* Reports its own failure. */
int chosen_list_load(struct chosen_list *chosen, const struct options *options, enum list_part part,
		     enum list_lock lock);
void chosen_list_done(struct chosen_list *chosen);

const char *file_type_name(enum file_type type);

/* NULL gives nulls. */
void totals_add_json(json_object *object, const struct list_totals *totals);

/* Prints the files, the sizes and the batches as a phrase, with no line end. */
void totals_print(const struct list_totals *totals);
void totals_print_to(FILE *stream, const struct list_totals *totals);

bool path_is_file(const char *path, const struct stat *file);

/* Reports why write_file_atomically() or list_save() failed, and returns error. */
int log_write_error(int error, const char *path);

/* The same for any result of file_place_write(). Returns 0 or the error. */
int log_write_result(int result, const char *path);

int root_open_or_log(const char *folder, struct root *ret);

/* Logs a warning for a bad setting. */
void root_settings_or_warn(const struct root *root, struct settings *ret);
