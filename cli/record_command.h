/* `record -- COMMAND`. */
#pragma once

#include "blocklist/settings.h"
#include "cli/verbs.h"

/* Returns only if the command was not started. Otherwise the process ends as the command does. */
int record_command(const struct settings *settings, const struct options *options);
