/* File work on the system that --root names. Paths and symlinks resolve inside it. */
#pragma once

#include "blocklist/settings.h"

struct root {
	int fd;
	const char *folder;
	bool running; /* it is this process's own "/" */
};

#define ROOT_CLOSED ((struct root){ .fd = -1 })

/* NULL means "/". Reports its own failure; the functions below stay silent. */
int root_open(const char *folder, struct root *ret);
void root_done(struct root *root);

/* With this boot's kernel options if the root is running. Otherwise as locate_settings(). */
int root_settings(const struct root *root, struct settings *ret, struct fault *fault);

/* The same, with a warning for a bad setting. */
void root_settings_or_warn(const struct root *root, struct settings *ret);

/* Paths are absolute, as seen from the root. */
int root_open_path(const struct root *root, const char *path, int flags);
bool root_has(const struct root *root, const char *path);
/* True also for a symlink that leads nowhere. */
bool root_has_entry(const struct root *root, const char *path);
/* Of the file system that holds the path, or would. */
bool root_is_read_only(const struct root *root, const char *path);
int root_read_text(const struct root *root, const char *path, char **ret);
int root_write_text(const struct root *root, const char *path, const char *text);
int root_symlink(const struct root *root, const char *target, const char *path);
int root_remove(const struct root *root, const char *path, int unlink_flags);

/* Makes the missing parents too. All get mode 0755. */
int root_make_folder(const struct root *root, const char *path);
