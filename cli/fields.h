/* Describes each printed field once, for both text and JSON. */
#pragma once

#include "blocklist/escape.h"
#include "cli/json.h"
#include "system/status_file.h"

/* The unit fixes the JSON type: a string for the first two, and else a plain number. */
enum field_unit {
	UNIT_TEXT = 1,
	UNIT_PATH,
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_MS,
	UNIT_LONG_MS, /* shown in seconds */
	UNIT_USEC,    /* shown in milliseconds */
	UNIT_NSEC,    /* shown in seconds, and in JSON as milliseconds */
	UNIT_SHARE,   /* shown as a percentage */
};

/* An array of these is in the order of the JSON, and ends with zeroes. */
struct field {
	const char *key; /* NULL if it appears only in the text */
	enum field_unit unit;
	const char *label; /* NULL if it appears only in JSON */
	unsigned column;   /* in a table */
	int min_width;	   /* keeps the pieces of a long table in line with each other */

	bool unknown; /* null in JSON, and "-" in a table */
	union {
		const char *text;
		uint64_t number;
		double share;
	};
};

#define MAX_COLUMNS 8
/* The format of the label on an indented line. */
#define LABEL "  %-16s"

struct row {
	struct field fields[MAX_COLUMNS + 1];
};

const char *field_format(char buffer[ESCAPED_BYTES], const struct field *field);
void row_add_json(json_object *object, struct row row);

/* Logs its own failure. */
int rows_print(size_t n_rows, struct row (*row_at)(const void *context, size_t index),
	       const void *context);

/* These take the values from a status file. A missing or malformed one is left out of the text. */
void status_file_add_json(json_object *object, const struct status_file *file,
			  const struct field *fields);
void status_file_print(const struct status_file *file, const struct field *fields);
