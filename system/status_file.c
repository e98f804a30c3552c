#include "system/status_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct status_file status_file_load(const struct root *root, const char *path)
{
	struct status_file report = { 0 };

	report.error = root_read_text(root, path, &report.lines);
	if (report.error < 0)
		return report;
	report.n_bytes = strlen(report.lines);
	for (size_t i = 0; i < report.n_bytes; i++)
		if (report.lines[i] == '\n')
			report.lines[i] = '\0';
	return report;
}

void status_file_append(struct status_file *report, const char *line)
{
	char *lines = realloc(report->lines, report->n_bytes + strlen(line) + 2);

	if (!lines)
		return;
	report->lines = lines;
	lines[report->n_bytes++] = '\0';
	report->n_bytes = stpcpy(lines + report->n_bytes, line) - lines;
}

void status_file_done(struct status_file *report)
{
	free(report->lines);
}

const char *status_file_text(const struct status_file *report, const char *key)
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

bool status_file_is(const struct status_file *report, const char *key, const char *value)
{
	return strcmp(status_file_text(report, key) ?: "", value) == 0;
}

bool status_file_number(const struct status_file *report, const char *key, uint64_t *ret)
{
	const char *text = status_file_text(report, key);
	char *end;

	if (!text || !isdigit((unsigned char)*text))
		return false;
	errno = 0;
	*ret = strtoull(text, &end, 10);
	return errno == 0 && !*end;
}

bool status_file_replayer_runs(const struct status_file *boot)
{
	char path[64], name[32];
	uint64_t pid;

	if (!status_file_number(boot, "pid", &pid))
		return false;
	snprintf(path, sizeof(path), "/proc/%" PRIu64 "/comm", pid);
	return read_line_file(AT_FDCWD, path, name, sizeof(name)) >= 0 &&
	       strcmp(name, "bootwarm-replay") == 0;
}
