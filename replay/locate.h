/* Finds the settings and the list on a root, the same way at boot and afterwards. */
#pragma once

#include "blocklist/list.h"
#include "blocklist/settings.h"

#define LOCATED_PATH_BYTES (SETTING_PATH_BYTES + 32)

/*
 * The defaults, then the root's /etc/bootwarm.conf, then cmdline unless it is NULL. *ret is usable
 * even on failure, which means that a setting was bad. The fault names the file or the option.
 */
int locate_settings(int root_fd, const char *cmdline, struct settings *ret, struct fault *fault);

/* Where this machine keeps its own list, as seen from the root. It need not exist yet. */
const char *locate_state_folder(int root_fd, const struct settings *settings);

/*
 * Opens the first list that exists: the "list" setting, the machine's own, the vendor's. Returns
 * the descriptor. path is set even on failure: on -ENOENT, to that of the machine's own list.
 */
int locate_list(int root_fd, const struct settings *settings, char path[LOCATED_PATH_BYTES]);

/* Whether a boot will be unable to save anything, as far as that can be told beforehand. */
bool locate_state_is_read_only(int root_fd, const struct settings *settings);

/* False unless bootwarm is backing off. */
bool locate_limit(int root_fd, const struct settings *settings, uint64_t *ret_bytes);

/* A request may hold settings for that recording, which this applies. */
bool locate_record_request(int root_fd, struct settings *settings);
