/* Where a root's state folder is, and whether a boot can write to it. */
#pragma once

#include "system/deployment.h"
#include "system/settings.h"

#define OWN_FOLDER_BYTES (SETTING_PATH_BYTES + STATEROOT_VAR_BYTES)
#define STATE_PATH_BYTES (OWN_FOLDER_BYTES + 1 + DEPLOYMENT_LIST_BYTES)

/* Gives a setting's path as it can be opened now. Returns true if the root is an OSTree deployment.
 */
bool state_folder_reach(int root_fd, const char *path, char ret[OWN_FOLDER_BYTES]);

/* The state folder's path inside the root. The folder need not exist yet. */
void state_folder_path(int root_fd, const struct settings *settings, char path[OWN_FOLDER_BYTES]);

/* The own list's folder: the state folder, or this slot's subfolder if A/B slots share it. */
void state_folder_own_path(int root_fd, const struct settings *settings,
			   char path[OWN_FOLDER_BYTES]);
void state_folder_own_file(int root_fd, const struct settings *settings, const char *name,
			   char path[STATE_PATH_BYTES]);

/* OSTree deployments share the folder and all else in it, but each has a list of its own. */
void state_folder_own_list(int root_fd, const struct settings *settings,
			   char path[STATE_PATH_BYTES]);

/* True if this boot uses the default state folder, on a root whose writes go only to memory. */
bool state_folder_is_volatile(int root_fd, const struct settings *settings);

/* Why a boot could not save a recording, as far as that is known beforehand; or NULL. */
const char *state_folder_fault(int root_fd, const struct settings *settings);

/* True if the "state" setting names a folder whose file system is not mounted yet. */
bool state_folder_awaits_mount(int root_fd, const struct settings *settings);
