/* Makes the donor: a file with no name, whose blocks a gathering trades for the listed ones. */
#pragma once

#include "base/util.h"

/* True if the file system can spare n_bytes for a while. */
bool donor_has_room(int mount_fd, uint64_t n_bytes);

/*
 * Returns a descriptor for direct I/O. A crash frees the file. -ENOSPC if there is no room, and
 * -EXFULL if the room is too scattered to be of use.
 */
int donor_make(int mount_fd, uint64_t n_bytes);
