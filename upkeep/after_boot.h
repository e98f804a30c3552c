/* The pass after boot, and what the update hook shares with it. */
#pragma once

#include "upkeep/learn.h"
#include "upkeep/refresh.h"
#include "cli/module.h"

int upkeep_after_boot(const struct options *options);

/* Rewrites it only for more than the churn of data and settings. */
MODULE_EXPORT void upkeep_refresh_named(const char *name);

bool upkeep_has_list(const struct root *root, const struct settings *settings);

/* For status. mending is NULL after a failure. */
void upkeep_report(const struct root *root, const char *after, const struct mending *mending,
		   bool saved, const struct learn_result *lesson);

/* One line about a list that was saved. lesson may be NULL. */
void upkeep_print_refresh(const struct mending *mending, const struct learn_result *lesson);

void upkeep_lower_cpu_priority(void);
void upkeep_lower_io_priority(void);
