/* Decides whether the stale entries of a list are worth rewriting it for. Does no I/O. */
#pragma once

#include "upkeep/stale/stale.h"

struct changes {
	bool worth_rewrite;
	bool names_changed; /* in a system folder, as when a service is enabled */
};

/* stale_before holds the paths that were stale at the last refresh after boot. */
struct changes changes_weigh(const struct staleness *staleness, const struct profile *stale_before);

/* Replaces stale_before with the paths that are stale now. */
int changes_remember(const struct staleness *staleness, struct profile *stale_before);

/* The listed data of all stale entries. */
uint64_t staleness_bytes(const struct staleness *staleness);
