/* Prints the measured part of status: this boot, recent boots and any backoff. */
#pragma once

#include "cli/json.h"
#include "status/measured.h"

/* Adds "measured", "history" and "backoff". */
void measured_add_json(json_object *object, const struct measured *measured);

void measured_print_boot(const struct measured *measured);
void measured_print_history(const struct measured *measured);
