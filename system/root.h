/* File work on the system that --root names. Paths and symlinks resolve inside it. */
#pragma once

#include <dirent.h>
#include <limits.h>
#include <sys/types.h>

#include "base/text.h"
#include "system/settings.h"

struct root {
	int fd;
	const char *folder;
	bool running; /* the root is this process's own "/" */
};

struct mapped_file {
	struct text bytes;
	mode_t mode;
};

struct folder_names {
	struct dirent **entries;
	size_t n_entries;
};

#define ROOT_CLOSED ((struct root){ .fd = -1 })

/* NULL means "/". The fault is set on failure. */
int root_open(const char *folder, struct root *ret, struct fault *fault);
void root_done(struct root *root);

/* settings_load(), with this boot's kernel options if the root is running. */
int root_settings(const struct root *root, struct settings *ret, struct fault *fault);

/* Formats a path, which lasts until the end of the enclosing block. Empty if too long. */
#define PATH_OF(...) format_whole_path((char[PATH_MAX]){ 0 }, __VA_ARGS__)
const char *format_whole_path(char path[PATH_MAX], const char *format, ...) PRINTF_LIKE(2);

/* Paths are absolute, as seen from the root. */
int root_open_path(const struct root *root, const char *path, int flags);
bool root_has(const struct root *root, const char *path);
/* True also for a symlink that leads nowhere. */
bool root_has_entry(const struct root *root, const char *path);
/* Whether the file system that holds the path, or would hold it, is mounted read-only. */
bool root_is_read_only(const struct root *root, const char *path);
int root_read_text(const struct root *root, const char *path, char **ret);
int root_write_text(const struct root *root, const char *path, const char *text);
int root_symlink(const struct root *root, const char *target, const char *path);
int root_remove(const struct root *root, const char *path, int unlink_flags);

/* Maps a regular file that is not empty. */
int root_map_file(const struct root *root, const char *path, struct mapped_file *ret);
void mapped_file_done(struct mapped_file *file);

/* Replaces what the path leads to, so that a power cut leaves the old bytes or the new. */
int root_replace_file(const struct root *root, const char *path, struct text bytes, mode_t mode);

/* In version order, and without hidden names. A folder that cannot be read has none. */
struct folder_names root_list_folder(const struct root *root, const char *path);
void folder_names_done(struct folder_names *names);

/* As mkdtemp(), and as "rm -r". */
int root_make_temporary_folder(const struct root *root, char *template);
void root_remove_tree(const struct root *root, const char *path);

/* Makes the missing parents too. All get mode 0755. */
int root_make_folder(const struct root *root, const char *path);
