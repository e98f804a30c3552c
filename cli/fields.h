/* One table of fields gives both the text and the JSON. */
#pragma once

#include "cli/json.h"
#include "system/status_file.h"

enum field_unit {
	UNIT_TEXT,
	UNIT_PATH,
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_MS,
};

/* An array of these ends with a NULL key. */
struct field {
	const char *key;
	enum field_unit unit;
	const char *label; /* NULL if it appears only in JSON */
};

/* A missing or malformed value is null in JSON, and is left out of the text. */
void status_file_add_json(json_object *object, const struct status_file *report,
			  const struct field *fields);
void status_file_print(const struct status_file *report, const struct field *fields);
