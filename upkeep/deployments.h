/* The lists of the other OSTree deployments, which share the state folder. */
#pragma once

#include "fsmap/exclusions.h"
#include "upkeep/state.h"

/* Removes those whose deployment is gone, or that hold an excluded name. */
void deployments_tidy_lists(const struct root *root, const struct state_paths *state,
			    const struct exclusions *exclusions);

/* Returns how many there were. */
unsigned deployments_remove_lists(const struct root *root, const struct state_paths *state);
