/* Named lists. Each lies in its owner's home, and is mapped, read and mended only as that user. */
#pragma once

#include <limits.h>
#include <pwd.h>

#include "cli/lists.h"
#include "blocklist/profile.h"

/* Reports why not. */
bool named_is_valid(const char *name);

/* What --name says, or else the last part of the command's path. */
const char *named_for_command(const struct options *options);

/* Of this process's user. Both report their own failure. */
int named_find(const char *name, char path[PATH_MAX]);
int named_save(const char *name, const struct profile *profile, struct list_totals *ret);

/* For good, with the user's groups and the variables of a login. Reports its own failure. */
int become_user(const struct passwd *user);

/* As root: calls back for every user's every list, in a process of that user's. */
void named_visit_all(void (*visit)(const char *name));
