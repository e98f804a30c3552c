/* Where a root's state folder is, and whether a boot can write to it. */
#pragma once

#include "system/settings.h"

#define OWN_FOLDER_BYTES (SETTING_PATH_BYTES + 16)
#define STATE_PATH_BYTES (OWN_FOLDER_BYTES + 32)

/* The state folder's path inside the root. The folder need not exist yet. */
const char *state_folder_path(int root_fd, const struct settings *settings);

/* The own list's folder: the state folder, or this slot's subfolder if A/B slots share it. */
void state_folder_own_path(int root_fd, const struct settings *settings,
			   char path[OWN_FOLDER_BYTES]);
void state_folder_own_file(int root_fd, const struct settings *settings, const char *name,
			   char path[STATE_PATH_BYTES]);

/* True if this boot uses the default state folder, on a root whose writes go only to memory. */
bool state_folder_is_volatile(int root_fd, const struct settings *settings);

/* Why a boot could not save a recording, as far as that is known beforehand; or NULL. */
const char *state_folder_fault(int root_fd, const struct settings *settings);

/* True if the "state" setting names a folder whose file system is not mounted yet. */
bool state_folder_awaits_mount(int root_fd, const struct settings *settings);
