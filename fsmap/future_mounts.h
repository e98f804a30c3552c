/* The mounts that an OSTree deployment will have, for mapping its folder before it is booted. */
#pragma once

#include "fsmap/mounts.h"

/*
 * Beside the booted deployment they are the running system's. Otherwise they are only its
 * sysroot's, and *ret_are_known is false. -EINVAL if the sysroot is no mount point.
 */
int future_mounts_load(const char *folder, struct mounts *ret, bool *ret_are_known);

/*
 * What will be mounted at a path other than "/", as seen from the deployment's folder; or NULL.
 * known is empty if the mounts are not known.
 */
const char *future_mounts_find(const struct mounts *known, const char *path);
