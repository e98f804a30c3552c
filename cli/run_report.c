#include "cli/run_report.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/message.h"

struct run_report run_report_load(const struct root *root, const char *path)
{
	struct run_report report = { 0 };

	report.error = root_read_text(root, path, &report.lines);
	if (report.error < 0)
		return report;
	report.n_bytes = strlen(report.lines);
	for (size_t i = 0; i < report.n_bytes; i++)
		if (report.lines[i] == '\n')
			report.lines[i] = '\0';
	return report;
}

void run_report_append(struct run_report *report, const char *line)
{
	char *lines = realloc(report->lines, report->n_bytes + strlen(line) + 2);

	if (!lines)
		return;
	report->lines = lines;
	lines[report->n_bytes++] = '\0';
	report->n_bytes = stpcpy(lines + report->n_bytes, line) - lines;
}

void run_report_done(struct run_report *report)
{
	free(report->lines);
}

const char *run_report_text(const struct run_report *report, const char *key)
{
	size_t key_length = strlen(key);
	const char *value = NULL;

	for (size_t at = 0; at < report->n_bytes; at += strlen(report->lines + at) + 1) {
		const char *line = report->lines + at;

		if (strncmp(line, key, key_length) == 0 && line[key_length] == '=')
			value = line + key_length + 1;
	}
	return value && *value ? value : NULL;
}

bool run_report_is(const struct run_report *report, const char *key, const char *value)
{
	return strcmp(run_report_text(report, key) ?: "", value) == 0;
}

bool run_report_number(const struct run_report *report, const char *key, uint64_t *ret)
{
	const char *text = run_report_text(report, key);
	char *end;

	if (!text || !isdigit((unsigned char)*text))
		return false;
	errno = 0;
	*ret = strtoull(text, &end, 10);
	return errno == 0 && !*end;
}

bool run_report_replayer_runs(const struct run_report *boot)
{
	char path[64], name[32];
	uint64_t pid;

	if (!run_report_number(boot, "pid", &pid))
		return false;
	snprintf(path, sizeof(path), "/proc/%" PRIu64 "/comm", pid);
	return read_line_file(AT_FDCWD, path, name, sizeof(name)) >= 0 &&
	       strcmp(name, "bootwarm-replay") == 0;
}

void run_report_add_json(json_object *object, const struct run_report *report,
			 const struct report_field *fields)
{
	for (const struct report_field *field = fields; field->key; field++) {
		uint64_t number;

		if (field->unit == UNIT_TEXT)
			json_add_text(object, field->key, run_report_text(report, field->key));
		else if (field->unit == UNIT_PATH)
			json_add_path(object, field->key, run_report_text(report, field->key));
		else if (run_report_number(report, field->key, &number))
			json_add_number(object, field->key, number);
		else
			json_add_null(object, field->key);
	}
}

void run_report_print(const struct run_report *report, const struct report_field *fields)
{
	for (const struct report_field *field = fields; field->key; field++) {
		const char *text = run_report_text(report, field->key);
		bool is_number = field->unit != UNIT_TEXT && field->unit != UNIT_PATH;
		uint64_t number = 0;

		if (!field->label || !text ||
		    (is_number && !run_report_number(report, field->key, &number)))
			continue;
		printf("  %-16s", field->label);
		if (field->unit == UNIT_BYTES)
			puts(SIZE_TEXT(number));
		else if (is_number)
			printf("%" PRIu64 "%s\n", number, field->unit == UNIT_MS ? " ms" : "");
		else
			puts(field->unit == UNIT_PATH ? ESCAPED(text) : PRINTABLE(text));
	}
}
