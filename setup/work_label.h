/* The SELinux label of the folder in which images are rebuilt. */
#pragma once

#include "system/root.h"

/*
 * Debian's policy confines depmod and mkinitramfs to temporary files of certain types, and those of
 * root's login are not among them. This gives the folder the type that the generator's files have
 * when dpkg runs it, and makes it TMPDIR. It does nothing if the policy has no such type.
 */
void label_work_folder(const struct root *root, const char *folder);
