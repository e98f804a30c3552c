/* The figures of a gathering, as gather and status both give them. */
#pragma once

#include "cli/json.h"
#include "upkeep/gathering.h"

void gathering_add_json(json_object *object, const struct gathering_prospect *prospect);

/* Rounded down, so that a gain just under the least that counts does not show as that. */
unsigned gathering_gain_percent(const struct gathering_prospect *prospect);
