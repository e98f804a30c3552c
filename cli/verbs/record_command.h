/* `record -- COMMAND`. */
#pragma once

#include "system/settings.h"
#include "cli/options.h"

/* Returns only if the command was not started. Otherwise the process ends as the command does. */
int record_command(const struct settings *settings, const struct options *options);
