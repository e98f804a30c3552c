/* The refreshes that nobody asks for: after an update, and after a boot. */
#pragma once

#include "blocklist/learn.h"
#include "cli/mending.h"

/* Reports a failure, and returns 0 all the same. */
int upkeep_after_update(const struct options *options);

int upkeep_after_boot(const struct options *options);

/* One line about a list that was saved. lesson may be NULL. */
void upkeep_print_refresh(const struct mending *mending, const struct lesson *lesson);

void upkeep_lower_cpu_priority(void);
void upkeep_lower_io_priority(void);
