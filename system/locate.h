/* Finds the settings and the list on a root, the same way at boot and afterwards. */
#pragma once

#include "blocklist/list.h"
#include "system/settings.h"

#define OWN_FOLDER_BYTES (SETTING_PATH_BYTES + 16)
#define LOCATED_PATH_BYTES (OWN_FOLDER_BYTES + 32)

/*
 * The defaults, then the root's /etc/bootwarm.conf, then cmdline unless it is NULL. *ret is usable
 * even on failure, which means that a setting was bad. The fault names the file or the option.
 */
int locate_settings(int root_fd, const char *cmdline, struct settings *ret, struct fault *fault);

/* The state folder, as seen from the root. It need not exist yet. */
const char *locate_state_folder(int root_fd, const struct settings *settings);

/* Where the machine's own list is kept: there, or if A/B slots share it, in the slot's folder. */
void locate_own_folder(int root_fd, const struct settings *settings, char path[OWN_FOLDER_BYTES]);

/*
 * Opens the first list that exists: the "list" setting, the machine's own, the vendor's. Returns
 * the descriptor. path is set even on failure: on -ENOENT, to that of the machine's own list.
 */
int locate_list(int root_fd, const struct settings *settings, char path[LOCATED_PATH_BYTES]);

/* Opens the vendor's list for the slot at root_fd, from that root or from an initramfs. */
int locate_vendor_list(int root_fd, const struct settings *settings, int holder_fd,
		       char path[LOCATED_PATH_BYTES]);

/* Why a boot will be unable to keep anything, as far as that can be told beforehand; or NULL. */
const char *locate_state_fault(int root_fd, const struct settings *settings);

/* Whether /usr, or a state folder that a setting names, has yet to be mounted. */
bool locate_awaits_mount(int root_fd, const struct settings *settings);

/* Whether systemd will install updates at the next boot, in place of the usual start. */
bool locate_offline_update(int root_fd);

/* False unless bootwarm is backing off. */
bool locate_limit(int root_fd, const struct settings *settings, uint64_t *ret_bytes);

/* A request may hold settings for that recording, which this applies. */
bool locate_record_request(int root_fd, struct settings *settings);
