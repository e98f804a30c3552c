/* Adds bootwarm's scripts to the inittab of BusyBox's init, and takes them out again. */
#include "setup/inittab.h"

#include <stdio.h>
#include <stdlib.h>

#include "setup/root_program.h"

#define HEADING "# 'bootwarm enable' added the lines that name bootwarm.\n"

/* With its line end, so that the lines add up to the file. */
static struct text take_whole_line(struct text *rest)
{
	const char *end = memchr(rest->at, '\n', text_bytes(*rest));
	struct text line = { rest->at, end ? end + 1 : rest->end };

	rest->at = line.end;
	return line;
}

static bool mentions(struct text line, const char *word)
{
	return memmem(line.at, text_bytes(line), word, strlen(word));
}

static bool runs(struct text line, const char *action, const char *word)
{
	line = text_take_until(&line, "#");
	return mentions(line, action) && mentions(line, word);
}

static bool is_ours(struct text line)
{
	return text_is(line, HEADING) || runs(line, "::", "/bootwarm/bootwarm-start ") ||
	       runs(line, "::", "/bootwarm/bootwarm-finish ");
}

/* The end of the last line that runs such a command, or NULL. */
static const char *find_last(struct text rest, const char *action, const char *word)
{
	const char *end = NULL;

	while (rest.at < rest.end)
		if (runs(take_whole_line(&rest), action, word))
			end = rest.at;
	return end;
}

static bool has_line(const struct root *root, const char *action, const char *word)
{
	AUTO(mapped_file_done) struct mapped_file file = { 0 };

	return root_map_file(root, INITTAB_PATH, &file) == 0 && find_last(file.bytes, action, word);
}

/* sysvinit's has a default runlevel. OpenWrt's procd reads a like file by other rules. */
bool inittab_is_busyboxes(const struct root *root)
{
	return has_line(root, "::", "") && !has_line(root, ":initdefault:", "") &&
	       !root_has_program(root, "procd");
}

bool inittab_has_lines(const struct root *root)
{
	return has_line(root, "::sysinit:", "/bootwarm/bootwarm-start ");
}

static void copy_other_lines(FILE *stream, struct text rest)
{
	while (rest.at < rest.end) {
		struct text line = take_whole_line(&rest);

		if (!is_ours(line))
			fwrite(line.at, 1, text_bytes(line), stream);
	}
}

/*
 * Lines of one action run in the file's order, and "once" lines after all "sysinit" lines. The
 * start follows the mounts, if the inittab has any, since the list may be on one of them.
 */
static int rewrite(const struct root *root, const char *start_script, const char *finish_script)
{
	AUTO(mapped_file_done) struct mapped_file file = { 0 };
	AUTO_FREE char *text = NULL;
	int r = root_map_file(root, INITTAB_PATH, &file);
	const char *split;
	size_t n_bytes;
	FILE *stream;

	if (r < 0)
		return r;
	stream = open_memstream(&text, &n_bytes);
	if (!stream)
		return -ENOMEM;
	split = find_last(file.bytes, ":sysinit:", "mount ") ?: file.bytes.at;
	if (finish_script)
		fprintf(stream, HEADING "::once:%s start\n::shutdown:%s stop\n", finish_script,
			finish_script);
	copy_other_lines(stream, (struct text){ file.bytes.at, split });
	if (start_script)
		fprintf(stream, "%s::sysinit:%s start\n",
			split > file.bytes.at && split[-1] != '\n' ? "\n" : "", start_script);
	copy_other_lines(stream, (struct text){ split, file.bytes.end });
	if (fclose(stream) != 0)
		return -ENOMEM;
	return root_replace_file(root, INITTAB_PATH, (struct text){ text, text + n_bytes },
				 file.mode);
}

int inittab_add_lines(const struct root *root, const char *start_script, const char *finish_script)
{
	return rewrite(root, start_script, finish_script);
}

int inittab_remove_lines(const struct root *root)
{
	return has_line(root, "::", "/bootwarm/bootwarm-") ? rewrite(root, NULL, NULL) : 0;
}
