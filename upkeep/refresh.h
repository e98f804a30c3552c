/* Refreshes a list: finds what is stale, maps the updated profile again, and saves the result. */
#pragma once

#include "blocklist/totals.h"
#include "fsmap/exclusions.h"
#include "upkeep/learn.h"
#include "upkeep/stale/stale.h"
#include "upkeep/store.h"

/* Set choice. The rest is filled in. */
struct refresh {
	struct list_choice choice;

	struct chosen_list chosen;
	struct fsmap *map;
	struct profile profile; /* updated to fit the system as it is now */
	struct staleness staleness;
	struct exclusions exclusions;
	bool has_learnt, is_saved;
	struct learn_result learnt;
	struct list saved;	   /* the new list */
	struct list_totals totals; /* of the new list */
};

#define REFRESH_OF(list_choice) ((struct refresh){ (list_choice), .chosen = NO_CHOSEN_LIST })

void refresh_done(struct refresh *refresh);

/* Each sets the fault on failure. */

/* Loads the list and compares it with its system. Only a locked list can be saved. */
int refresh_compare(struct refresh *refresh, enum list_lock lock, struct fault *fault);
int refresh_save(struct refresh *refresh, struct fault *fault);

/* Compare and save in one call: if anything is stale, or only if it is worth a rewrite. */
int refresh_if_stale(struct refresh *refresh, struct fault *fault);
int refresh_if_worthwhile(struct refresh *refresh, struct fault *fault);

/* after is "boot" or "update". refresh is NULL after a failure. */
void refresh_write_status_file(const struct root *root, const char *after,
			       const struct refresh *refresh);

/* Gives this process the lowest CPU and I/O priority, for a refresh that no user waits for. */
void refresh_lower_priority(void);
