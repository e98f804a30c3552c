/* Joins the file systems of an image into the one tree that its boot sees, as mounts will. */
#pragma once

#include "fsmap/backend.h"

/* Shows a volume's top folder at its mount point. The root's comes first. */
int graft_volume(struct fsmap *map, struct volume *volume);

/*
 * Shows a folder that resolve_path() found at another path, as a bind mount does. The path holds
 * no symlink. Find all folders before the first call, since each graft changes where paths lead.
 */
int graft_folder(struct fsmap *map, const char *path, const struct file_status *folder);
