/* The search order for lists: the "list" setting, the own list, the vendor's, a deployment's. */
#pragma once

#include "blocklist/list.h"
#include "system/state_folder.h"

/* Opens the first list that exists. path is always set: on -ENOENT, to the own list's. */
int list_search_open(int root_fd, const struct settings *settings, char path[STATE_PATH_BYTES]);

/* A boot's search for a list that it can use. Set the first three fields. */
struct list_search {
	int root_fd;
	const struct settings *settings;
	bool in_initramfs;	     /* which may hold a vendor list, to be tried last */
	char path[STATE_PATH_BYTES]; /* of the list that was last tried */
	bool from_setting;	     /* the "list" setting names that list */
	struct fault failure;	     /* why the first try failed; "" until then */
};

/* Loads the next list to try, without its profile. -ENOENT if there is none. */
int list_search_load(struct list_search *search, struct list *ret, struct fault *fault);

/* Notes why a try failed. Returns true if the search has another list to try. */
bool list_search_fall_back(struct list_search *search, const struct fault *fault);
