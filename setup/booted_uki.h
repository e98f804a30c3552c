/* Tells how this boot started, from the EFI variables of systemd's boot loader and UKI stub. */
#pragma once

#include "system/root.h"

bool booted_by_uki_stub(const struct root *root);
bool booted_by_loader_entry(const struct root *root);

/* Finds the unified kernel image that this boot came from, if it is still on that partition. */
bool booted_uki_find(const struct root *root, const char *partition, char path[PATH_MAX]);
