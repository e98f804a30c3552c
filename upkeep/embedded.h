/* Loads the list inside an image. It is apart from the store, which the small program links. */
#pragma once

#include "upkeep/store.h"

/* As store_load(), except that an image with no path stands for its vendor list. */
int store_load_or_embedded(struct chosen_list *chosen, const struct list_choice *choice,
			   enum list_part part, enum list_lock lock, struct fault *fault);
