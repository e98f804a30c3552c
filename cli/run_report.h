/* The KEY=VALUE files that the initramfs and the recorder leave under /run. */
#pragma once

#include "cli/json.h"
#include "cli/root.h"

struct run_report {
	char *lines; /* each ends in a NUL */
	size_t n_bytes;
	int error; /* why there are none */
};

struct run_report run_report_load(const struct root *root, const char *path);
void run_report_append(struct run_report *report, const char *line);
void run_report_done(struct run_report *report);

/* The last value given for key, or NULL. */
const char *run_report_text(const struct run_report *report, const char *key);
bool run_report_is(const struct run_report *report, const char *key, const char *value);
bool run_report_number(const struct run_report *report, const char *key, uint64_t *ret);

/* For the report of the initramfs, on the running system. */
bool run_report_replayer_runs(const struct run_report *boot);

enum field_unit {
	UNIT_TEXT,
	UNIT_PATH,
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_MS,
};

/* An array of these ends with a NULL key. */
struct report_field {
	const char *key;
	enum field_unit unit;
	const char *label; /* NULL if it appears only in JSON */
};

/* A missing or malformed value is null in JSON, and is left out of the text. */
void run_report_add_json(json_object *object, const struct run_report *report,
			 const struct report_field *fields);
void run_report_print(const struct run_report *report, const struct report_field *fields);
