/* Lines, numbers and paths as people type them, for the parsers. Builds with klibc. */
#pragma once

#include "base/limits.h"

#include <errno.h>
#include <string.h>

/* Part of a buffer, with no NUL at its end. */
struct text {
	const char *at, *end;
};

static inline struct text text_of(const char *string)
{
	return (struct text){ string, string + strlen(string) };
}

static inline size_t text_bytes(struct text text)
{
	return text.end - text.at;
}

static inline bool text_holds(struct text text, char c)
{
	return memchr(text.at, c, text_bytes(text));
}

/* Drops the prefix, if the text begins with it. */
static inline bool text_skip(struct text *text, const char *prefix)
{
	size_t n_bytes = strlen(prefix);

	if (text_bytes(*text) < n_bytes || memcmp(text->at, prefix, n_bytes) != 0)
		return false;
	text->at += n_bytes;
	return true;
}

static inline bool text_is(struct text text, const char *word)
{
	return text_skip(&text, word) && text.at == text.end;
}

/* Takes the text before the first separator, and leaves the separator. */
static inline struct text text_take_until(struct text *text, const char *separators)
{
	const char *start = text->at;

	for (; text->at < text->end; text->at++)
		for (const char *separator = separators; *separator; separator++)
			if (*text->at == *separator)
				return (struct text){ start, text->at };
	return (struct text){ start, text->at };
}

/* Takes the next word that is not empty, or gives an empty one at the end. */
static inline struct text text_take_word(struct text *text, const char *separators)
{
	while (text->at < text->end && *text->at && strchr(separators, *text->at))
		text->at++;
	return text_take_until(text, separators);
}

static inline bool char_is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static inline struct text text_trim(struct text text)
{
	while (text.at < text.end && char_is_blank(text.at[0]))
		text.at++;
	while (text.at < text.end && char_is_blank(text.end[-1]))
		text.end--;
	return text;
}

/* Takes a trimmed line. Drops a byte order mark on any line, since files get concatenated. */
static inline struct text text_take_line(struct text *text)
{
	struct text line = text_take_until(text, "\r\n");

	text_skip(text, "\r");
	text_skip(text, "\n");
	text_skip(&line, "\xef\xbb\xbf");
	return text_trim(line);
}

static inline bool text_is_utf16(struct text text)
{
	return text_skip(&text, "\xff\xfe") || text_skip(&text, "\xfe\xff");
}

/* Takes decimal digits. -EINVAL if there are none, -ERANGE past max. */
static inline int text_take_number(struct text *text, uint64_t max, uint64_t *ret)
{
	const char *start = text->at;
	uint64_t number = 0;

	for (; text->at < text->end && *text->at >= '0' && *text->at <= '9'; text->at++)
		if (__builtin_mul_overflow(number, 10, &number) ||
		    __builtin_add_overflow(number, *text->at - '0', &number) || number > max)
			return -ERANGE;
	if (text->at == start)
		return -EINVAL;
	*ret = number;
	return 0;
}

/* Takes a character of fstab or mountinfo, which write a space as \040. The text is not empty. */
static inline char text_take_mount_char(struct text *text)
{
	const char *at = text->at++;

	if (at[0] != '\\' || text_bytes(*text) < 3 || at[1] < '0' || at[1] > '3' || at[2] < '0' ||
	    at[2] > '7' || at[3] < '0' || at[3] > '7')
		return at[0];
	text->at += 3;
	return (at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0');
}

/* The start of some input, safe to put in a message. */
struct excerpt {
	char text[64];
};

static inline struct excerpt text_excerpt(struct text text)
{
	struct excerpt excerpt = { 0 };

	for (size_t i = 0; i < MIN(text_bytes(text), sizeof(excerpt.text) - 1); i++)
		excerpt.text[i] = text.at[i] >= ' ' && text.at[i] <= '~' ? text.at[i] : '?';
	return excerpt;
}

/* Drops empty and "." components, and a trailing slash, from an absolute path. */
static inline void path_tidy(char *path)
{
	char *out = path;

	for (const char *in = path; *in; in++) {
		bool is_dot = in[0] == '/' && in[1] == '.' && (in[2] == '/' || !in[2]);

		if (is_dot)
			in++;
		else if (in[0] != '/' || (in[1] != '/' && in[1]))
			*out++ = *in;
	}
	if (out == path)
		*out++ = '/';
	*out = '\0';
}

/* True if an absolute path has a ".." component. */
static inline bool path_climbs(const char *path)
{
	for (; *path; path++)
		if (path[0] == '/' && path[1] == '.' && path[2] == '.' &&
		    (path[3] == '/' || !path[3]))
			return true;
	return false;
}
