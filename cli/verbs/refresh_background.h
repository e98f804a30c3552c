/* The refreshes that run in the background, for an updater or for `run`. */
#pragma once

#include "cli/options.h"
#include "upkeep/refresh.h"

/* Prints one line if the list was saved. */
void print_refresh(const struct refresh *refresh);

/* Refreshes this user's named list, if that is worth a rewrite. */
void refresh_named_list(const char *name);

/* `refresh --hook`. Always returns 0, within two minutes, and prints only to standard error. */
int refresh_as_hook(const struct options *options);
