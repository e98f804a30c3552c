/* Loads a status file and looks up its keys. */
#include "system/status_file.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/key_value.h"

struct status_file status_file_load(const struct root *root, const char *path)
{
	struct status_file file = { 0 };

	file.error = root_read_text(root, path, &file.lines);
	if (file.error < 0)
		return file;
	file.n_bytes = strlen(file.lines);
	for (size_t i = 0; i < file.n_bytes; i++)
		if (file.lines[i] == '\n')
			file.lines[i] = '\0';
	return file;
}

void status_file_append(struct status_file *file, const char *line)
{
	char *lines = realloc(file->lines, file->n_bytes + strlen(line) + 2);

	if (!lines)
		return;
	file->lines = lines;
	lines[file->n_bytes++] = '\0';
	file->n_bytes = stpcpy(lines + file->n_bytes, line) - lines;
}

void status_file_done(struct status_file *file)
{
	free(file->lines);
}

const char *status_file_text(const struct status_file *file, const char *key)
{
	const char *value = NULL;

	for (size_t at = 0; at < file->n_bytes; at += strlen(file->lines + at) + 1) {
		struct key_value pair = key_value_split(text_of(file->lines + at));

		if (pair.has_value && text_is(pair.key, key))
			value = pair.value.at;
	}
	return value && *value ? value : NULL;
}

bool status_file_is(const struct status_file *file, const char *key, const char *value)
{
	return strcmp(status_file_text(file, key) ?: "", value) == 0;
}

bool status_file_number(const struct status_file *file, const char *key, uint64_t *ret)
{
	struct text digits = text_of(status_file_text(file, key) ?: "");

	return text_take_number(&digits, UINT64_MAX, ret) == 0 && text_bytes(digits) == 0;
}

bool status_file_replayer_runs(const struct status_file *boot)
{
	char name[32];
	uint64_t pid;

	return status_file_number(boot, "pid", &pid) &&
	       read_line_file(AT_FDCWD, PATH_OF("/proc/%llu/comm", (unsigned long long)pid), name,
			      sizeof(name)) >= 0 &&
	       strcmp(name, "bootwarm-replay") == 0;
}
