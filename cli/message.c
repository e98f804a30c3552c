#include "cli/message.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "blocklist/profile.h"

#define NO_PROGRESS (-1)

static int shown_percent = NO_PROGRESS;

void progress_show(const char *activity, uint64_t done, uint64_t total)
{
	int percent = total ? MIN(done, total) * 100 / total : 100;

	if (percent == shown_percent || !isatty(STDERR_FILENO))
		return;
	shown_percent = percent;
	fprintf(stderr, "\r%s: %d%%\033[K", activity, percent);
}

void progress_end(void)
{
	if (shown_percent != NO_PROGRESS)
		fputs("\r\033[K", stderr);
	shown_percent = NO_PROGRESS;
}

void log_note(const char *format, ...)
{
	char text[ESCAPED_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	progress_end();
	fprintf(stderr, "bootwarm: %s\n", PRINTABLE(text));
}

const char *error_text(int error)
{
	if ((error == -EACCES || error == -EPERM) && geteuid() != 0)
		return "Permission denied; run this as root";
	if (error == -ENOSPC)
		return "No space left on device; free some and try again";
	return strerror(-error);
}

/* Steps over one character and returns it: -1 if it is not valid UTF-8. */
static int32_t utf8_take(const char **text)
{
	static const int32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	unsigned char lead = *(*text)++;
	int n_bytes = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
	int32_t code = lead & (0x7f >> n_bytes);

	if (lead < 0x80)
		return lead;
	if (lead < 0xc0 || lead >= 0xf8)
		return -1;
	for (int i = 1; i < n_bytes; i++) {
		if ((**text & 0xc0) != 0x80)
			return -1;
		code = code << 6 | (*(*text)++ & 0x3f);
	}
	if (code < least[n_bytes] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return -1;
	return code;
}

bool utf8_is_valid(const char *text)
{
	while (*text)
		if (utf8_take(&text) < 0)
			return false;
	return true;
}

const char *format_path(char buffer[ESCAPED_BYTES], const char *path)
{
	AUTO_FREE char *escaped = path_escape(path);

	snprintf(buffer, ESCAPED_BYTES, "%s", escaped ?: "(out of memory)");
	return buffer;
}

const char *format_printable(char buffer[ESCAPED_BYTES], const char *text)
{
	for (const char *rest = text; *rest;) {
		int32_t code = utf8_take(&rest);

		if (code < ' ' || (code >= 0x7f && code < 0xa0))
			return format_path(buffer, text);
	}
	return text;
}
