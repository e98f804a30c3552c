/* Finds the deployment that an OSTree sysroot boots. Every fault is set on failure. */
#pragma once

#include "fsmap/contents.h"

/* True for the file system that holds deployments, and false for a deployment itself. */
bool ostree_is_sysroot(struct fsmap_reader *reader);

/* The path has no symlink, and lasts as long as the reader. The fault is a clause. */
int ostree_find_default(struct fsmap_reader *reader, const char **ret, struct fault *fault);

/*
 * Gives that deployment's folder for the caller to free, or NULL if the given folder is no sysroot.
 * With is_booted, the folder is a booted deployment, which sees its sysroot's files too.
 */
int ostree_find_default_folder(const char *folder, bool is_booted, char **ret, struct fault *fault);
