/* Adds bootwarm's scripts to the inittab of BusyBox's init, and takes them out again. */
#include "setup/inittab.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "setup/root_program.h"

#define HEADING "# 'bootwarm enable' added the lines that name bootwarm."
#define BLANKS " \t\r\n"

static bool ends_with(struct text text, const char *end)
{
	return text_bytes(text) >= strlen(end) &&
	       text_is((struct text){ text.end - strlen(end), text.end }, end);
}

/* With its line end, so that the lines add up to the file. A backslash continues a line. */
static struct text take_whole_line(struct text *rest)
{
	struct text line = { rest->at, rest->at };

	do {
		const char *end = memchr(rest->at, '\n', text_bytes(*rest));

		line.end = rest->at = end ? end + 1 : rest->end;
	} while (rest->at < rest->end && ends_with(line, "\\\n"));
	return line;
}

static bool mentions(struct text line, const char *word)
{
	line = text_take_until(&line, "#");
	return memmem(line.at, text_bytes(line), word, strlen(word));
}

/* Exactly as enable writes it, under any prefix and with any line end. */
static bool is_line_for(struct text line, const char *action, const char *script_and_argument)
{
	line = text_take_line(&line);
	if (!text_skip(&line, action))
		return false;
	if (!text_skip(&line, "/usr/local"))
		text_skip(&line, "/usr");
	return text_skip(&line, "/") && text_is(line, script_and_argument);
}

static bool is_start_line(struct text line)
{
	return is_line_for(line, "::sysinit:", START_SCRIPT " start");
}

static bool is_ours(struct text line)
{
	struct text rest = line;

	return text_is(text_take_line(&rest), HEADING) || is_start_line(line) ||
	       is_line_for(line, "::once:", FINISH_SCRIPT " start") ||
	       is_line_for(line, "::shutdown:", FINISH_SCRIPT " stop");
}

static bool has_no_runlevels(struct text line)
{
	return mentions(line, "::");
}

static bool sets_runlevel(struct text line)
{
	return mentions(line, ":initdefault:");
}

static bool has_line(const struct root *root, bool (*matches)(struct text line))
{
	AUTO(mapped_file_done) struct mapped_file file = { 0 };

	root_map_file(root, INITTAB_PATH, &file);
	for (struct text rest = file.bytes; rest.at != rest.end;)
		if (matches(take_whole_line(&rest)))
			return true;
	return false;
}

/* sysvinit's has a default runlevel. OpenWrt's procd reads a like file by other rules. */
bool inittab_is_busyboxes(const struct root *root)
{
	return has_line(root, has_no_runlevels) && !has_line(root, sets_runlevel) &&
	       !root_has_program(root, "procd");
}

bool inittab_has_lines(const struct root *root)
{
	return has_line(root, is_start_line);
}

/* True for a whole line that runs mount, mkdir or ln, and nothing else. */
static bool only_prepares_mounts(struct text line)
{
	struct text program;

	if (!ends_with(line, "\n") || ends_with(line, "\\\n") || mentions(line, ";") ||
	    mentions(line, "&") || mentions(line, "|"))
		return false;
	for (int field = 0; field < 3; field++) {
		text_take_until(&line, ":");
		text_skip(&line, ":");
	}
	program = text_take_word(&line, BLANKS);
	for (const char *const *name = WORDS("/mount", "/mkdir", "/ln"); *name; name++)
		if (ends_with(program, *name) || text_is(program, *name + 1))
			return true;
	return false;
}

/* After the mounts that the boot begins with, since the list may be on one of them. */
static const char *find_place_to_start(struct text rest)
{
	const char *place = rest.at;

	while (rest.at < rest.end) {
		const struct text line = take_whole_line(&rest);

		if (!mentions(line, ":sysinit:") || is_ours(line))
			continue;
		if (!only_prepares_mounts(line))
			break;
		place = line.end;
	}
	return place;
}

static void copy_other_lines(FILE *stream, struct text rest)
{
	while (rest.at < rest.end) {
		struct text line = take_whole_line(&rest);

		if (!is_ours(line))
			fwrite(line.at, 1, text_bytes(line), stream);
	}
}

static int replace_keeping_owner(const struct root *root, struct text text, mode_t mode)
{
	AUTO_CLOSE int old_fd = root_open_path(root, INITTAB_PATH, O_PATH), new_fd = -1;
	struct stat old;
	int r = fstat(old_fd, &old) < 0 ? -errno
					: root_replace_file(root, INITTAB_PATH, text, mode);

	if (r < 0)
		return r;
	/* Only root may give a file away. */
	new_fd = root_open_path(root, INITTAB_PATH, O_PATH);
	if (fchownat(new_fd, "", old.st_uid, old.st_gid, AT_EMPTY_PATH) < 0 && errno != EPERM &&
	    errno != EINVAL)
		return -errno;
	return 0;
}

/* Lines of one action run in the file's order, and "once" lines after all "sysinit" lines. */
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
	split = find_place_to_start(file.bytes);
	if (finish_script)
		fprintf(stream, HEADING "\n::once:%s start\n::shutdown:%s stop\n", finish_script,
			finish_script);
	copy_other_lines(stream, (struct text){ file.bytes.at, split });
	if (start_script)
		fprintf(stream, "::sysinit:%s start\n", start_script);
	copy_other_lines(stream, (struct text){ split, file.bytes.end });
	if (fclose(stream) != 0)
		return -ENOMEM;
	return replace_keeping_owner(root, (struct text){ text, text + n_bytes }, file.mode);
}

int inittab_add_lines(const struct root *root, const char *start_script, const char *finish_script)
{
	return rewrite(root, start_script, finish_script);
}

int inittab_remove_lines(const struct root *root)
{
	return has_line(root, is_ours) ? rewrite(root, NULL, NULL) : 0;
}
