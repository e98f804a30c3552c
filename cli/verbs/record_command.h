/* The part of the record verb that takes a command. */
#pragma once

#include "cli/options.h"
#include "system/settings.h"

/* Returns only if the command was not started. Otherwise the process exits as the command does. */
int record_command(const struct settings *settings, const struct options *options);
