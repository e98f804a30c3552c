/* The part of status that comes from measuring: this boot, recent ones, and backing off. */
#pragma once

#include "blocklist/profile.h"
#include "cli/json.h"
#include "upkeep/state.h"

struct measured {
	bool has_boot, has_most_missed;
	struct figures boot;
	struct profile most_missed;
	struct history history;
	bool backing_off;
	uint64_t limit_bytes;
	char backoff_reason[256];
};

void measured_load_boot(struct measured *measured, const struct root *root);
void measured_load_history(struct measured *measured, const struct root *root,
			   const struct settings *settings);
void measured_done(struct measured *measured);

/* Adds "measured", "history" and "backoff". */
void measured_add_json(json_object *object, const struct measured *measured);

void measured_print_boot(const struct measured *measured);
void measured_print_history(const struct measured *measured);
