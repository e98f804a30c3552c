/* Writes and reads the escapes in file names. */
#include "blocklist/escape.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"

int profile_take_escape(struct text *text)
{
	struct text rest = *text;
	long byte;

	if (text->at == text->end || *text->at != '\\')
		return -EINVAL;
	if (text_skip(text, "\\\\"))
		return '\\';
	if (text_skip(text, "\\t"))
		return '\t';
	if (text_skip(text, "\\n"))
		return '\n';
	if (!text_skip(&rest, "\\x") || text_bytes(rest) < 2 ||
	    !isxdigit((unsigned char)rest.at[0]) || !isxdigit((unsigned char)rest.at[1]))
		return -EINVAL;

	/* No visible character needs an escape, and systemd puts "\x2d" in real file names. */
	byte = strtol((char[]){ rest.at[0], rest.at[1], '\0' }, NULL, 16);
	if (byte > ' ' && byte <= '~')
		return -EINVAL;
	text->at = rest.at + 2;
	return byte;
}

static bool skip_digits(struct text *text)
{
	const char *start = text->at;

	while (text->at < text->end && isdigit((unsigned char)*text->at))
		text->at++;
	return text->at > start;
}

bool profile_begins_like_field(struct text text)
{
	if (!text_skip(&text, "at=") && !(skip_digits(&text) && text_skip(&text, "+")))
		return false;
	return skip_digits(&text) &&
	       (text.at == text.end || *text.at == ',' || *text.at == '@' || *text.at == ' ');
}

const char *profile_find_ambiguous_space(struct text path)
{
	const char *at = path.end;

	/* Fields hold no slash and no dot, so "Disc 1+2 live.ogg" is plainly a name. */
	while (at > path.at && at[-1] != '/' && at[-1] != '.')
		at--;
	for (; at < path.end; at++)
		if (*at == ' ' && profile_begins_like_field((struct text){ at + 1, path.end }))
			return at;
	return NULL;
}

/* Control characters, and those that make a terminal break a line or change direction. */
static bool code_point_is_hidden(uint32_t c)
{
	return c < 0x20 || (c >= 0x7f && c <= 0x9f) || c == 0x61c || c == 0x200e || c == 0x200f ||
	       (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

/* The length of the next character, or 0 if its first byte needs an escape. */
static size_t literal_bytes(struct text rest, const char *ambiguous_space)
{
	const char *end = rest.at;
	int32_t code = utf8_take(&end);

	if (code == ' ' && (rest.at == ambiguous_space || text_bytes(rest) == 1))
		return 0;
	return code < 0 || code_point_is_hidden(code) ? 0 : end - rest.at;
}

/* A backslash is doubled only where it would be misread, so systemd's names stay as they are. */
static bool backslash_is_ambiguous(struct text rest, const char *ambiguous_space)
{
	struct text next = { rest.at + 1, rest.end };

	return profile_take_escape(&rest) >= 0 ||
	       (next.at < next.end && literal_bytes(next, ambiguous_space) == 0);
}

char *path_escape(const char *path)
{
	struct text rest = { path, path + strlen(path) };
	const char *ambiguous_space = profile_find_ambiguous_space(rest);
	char *escaped = malloc(text_bytes(rest) * strlen("\\xHH") + 1), *out = escaped;

	if (!escaped)
		return NULL;
	while (rest.at < rest.end) {
		size_t n_literal = literal_bytes(rest, ambiguous_space);

		if (*rest.at == '\\' && backslash_is_ambiguous(rest, ambiguous_space))
			out = stpcpy(out, "\\\\");
		else if (n_literal > 0)
			out = mempcpy(out, rest.at, n_literal);
		else if (*rest.at == '\t')
			out = stpcpy(out, "\\t");
		else if (*rest.at == '\n')
			out = stpcpy(out, "\\n");
		else
			out += snprintf(out, sizeof("\\xHH"), "\\x%02x", (unsigned char)*rest.at);

		if (rest.at++ == ambiguous_space)
			ambiguous_space = profile_find_ambiguous_space(rest);
		if (n_literal > 1)
			rest.at += n_literal - 1;
	}
	*out = '\0';
	return escaped;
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

		if (code < 0 || code_point_is_hidden(code))
			return format_path(buffer, text);
	}
	return text;
}
