/* bootwarm's lines in the inittab of BusyBox's init. */
#pragma once

#include "system/root.h"

#define INITTAB_PATH "/etc/inittab"

bool inittab_is_busyboxes(const struct root *root);
bool inittab_has_lines(const struct root *root);

/* Both may be repeated, and leave every other line as it is. The scripts' paths are absolute. */
int inittab_add_lines(const struct root *root, const char *start_script, const char *finish_script);
int inittab_remove_lines(const struct root *root);
