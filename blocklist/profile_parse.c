#include "blocklist/profile.h"

#include "blocklist/profile_syntax.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#define LAST_TIME_MS (TIME_UNKNOWN - 1)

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

static bool begins_like_a_field(struct text text)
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
		if (*at == ' ' && begins_like_a_field((struct text){ at + 1, path.end }))
			return at;
	return NULL;
}

static int parse_path(struct text text, char path[MAX_PATH_BYTES + 1], struct fault *fault)
{
	struct text rest = text;
	size_t n_bytes = 0;

	if (*text.at != '/')
		return fault_set(fault, -EBADMSG, "\"%s\" is not an absolute path",
				 text_excerpt(text).text);
	while (rest.at < rest.end) {
		int byte = profile_take_escape(&rest);

		if (byte == 0)
			return fault_set(fault, -EBADMSG, "a path cannot hold a NUL byte");
		if (n_bytes == MAX_PATH_BYTES)
			return fault_set(fault, -E2BIG, "the path is past the limit of %u bytes",
					 MAX_PATH_BYTES);
		path[n_bytes++] = byte < 0 ? *rest.at++ : byte;
	}
	path[n_bytes] = '\0';

	rest.at = profile_find_ambiguous_space(text);
	if (rest.at)
		return fault_set(fault, -EBADMSG,
				 "\"%s\" follows a space: put a tab before fields, or write the "
				 "space as \\x20 if it is part of the name",
				 text_excerpt(text_trim(rest)).text);
	return 0;
}

static bool separates_fields(char c)
{
	return char_is_blank(c) || c == ',';
}

/* False at the end of the line, or at a comment. */
static bool take_field(struct text *fields, struct text *ret)
{
	while (fields->at < fields->end && separates_fields(*fields->at))
		fields->at++;
	*ret = (struct text){ fields->at, fields->at };
	while (ret->end < fields->end && !separates_fields(*ret->end))
		ret->end++;
	fields->at = ret->end;
	return ret->at < ret->end && *ret->at != '#';
}

static bool field_is_range(struct text field)
{
	return isdigit((unsigned char)*field.at);
}

static int refuse_field(struct text field, int error, const char *form, struct fault *fault)
{
	if (error == -ERANGE)
		return fault_set(fault, -EBADMSG, "a number in \"%s\" is too large",
				 text_excerpt(field).text);
	return fault_set(fault, -EBADMSG, "\"%s\" is not of the form %s", text_excerpt(field).text,
			 form);
}

static int parse_time(struct text text, uint32_t *ret_ms)
{
	uint64_t time_ms = TIME_UNKNOWN;
	int r = text_skip(&text, "?") ? 0 : text_take_number(&text, LAST_TIME_MS, &time_ms);

	if (r < 0)
		return r;
	if (text.at < text.end)
		return -EINVAL;
	*ret_ms = time_ms;
	return 0;
}

/* Reads every field but the ranges and reads, which need the entry's time wherever it stands. */
static int parse_words(struct text fields, struct profile_entry *entry, struct fault *fault)
{
	bool has_ranges = false, is_lookup = false;
	struct text field;

	while (take_field(&fields, &field)) {
		struct text value = field;

		if (field_is_range(field)) {
			has_ranges = true;
		} else if (text_is(field, "lookup")) {
			is_lookup = true;
		} else if (text_is(field, "whole")) {
			entry->flags |= USE_WHOLE;
		} else if (text_is(field, "written")) {
			entry->flags |= USE_WRITTEN;
		} else if (text_is(field, "changed")) {
			entry->flags |= USE_CHANGED;
		} else if (text_is(field, "keep")) {
			entry->flags |= USE_KEEP;
		} else if (text_is(field, "used")) {
			entry->flags |= USE_SEEN;
		} else if (text_skip(&value, "size=")) {
			int r = text_take_number(&value, MAX_OFFSET, &entry->size_bytes);

			if (r < 0 || value.at < value.end)
				return refuse_field(field, r, "size=BYTES", fault);
		} else if (text_skip(&value, "at=")) {
			uint32_t time_ms;
			int r = parse_time(value, &time_ms);

			if (r < 0)
				return refuse_field(field, r, "at=MILLISECONDS", fault);
			entry->first_use_ms = MIN(entry->first_use_ms, time_ms);
		} else if (!text_skip(&value, "read=")) {
			return fault_set(fault, -EBADMSG,
					 "unknown field \"%s\": expected OFFSET+LENGTH, at=MS, "
					 "size=BYTES, read=OFFSET+LENGTH, lookup, whole, written, "
					 "changed, keep or used",
					 text_excerpt(field).text);
		}
	}
	if (is_lookup && (entry->flags & USE_WHOLE))
		return fault_set(fault, -EBADMSG, "\"lookup\" contradicts \"whole\"");
	if (!is_lookup && !has_ranges)
		entry->flags |= USE_WHOLE;
	return 0;
}

static int parse_range(struct text text, struct use_range *range)
{
	int r = text_take_number(&text, MAX_OFFSET, &range->offset_bytes);

	if (r < 0)
		return r;
	if (!text_skip(&text, "+"))
		return -EINVAL;
	r = text_take_number(&text, MAX_OFFSET - range->offset_bytes, &range->length_bytes);
	if (r < 0 || text.at == text.end)
		return r;
	return text_skip(&text, "@") ? parse_time(text, &range->first_use_ms) : -EINVAL;
}

static int parse_ranges(struct text fields, struct profile *profile, struct profile_entry *entry,
			struct fault *fault)
{
	struct text field;

	while (take_field(&fields, &field)) {
		struct use_range range = { .first_use_ms = entry->first_use_ms };
		struct text value = field;
		bool is_read = text_skip(&value, "read=");
		int r;

		if (!is_read && !field_is_range(field))
			continue;
		r = parse_range(value, &range);
		if (r < 0)
			return refuse_field(field, r, "OFFSET+LENGTH[@MS], in decimal", fault);
		if (range.length_bytes == 0)
			return fault_set(fault, -EBADMSG, "the range \"%s\" has a length of zero",
					 text_excerpt(field).text);
		r = (is_read ? profile_add_read : profile_add_range)(profile, entry, range);
		if (r == -E2BIG)
			return fault_set(fault, r, "past the limit of %u ranges", MAX_EXTENTS);
		if (r < 0)
			return fault_set(fault, r, "%s", strerror(-r));
	}
	return 0;
}

static int parse_line(struct text line, struct profile *profile, struct fault *fault)
{
	char path[MAX_PATH_BYTES + 1];
	struct profile_entry *entry;
	int r;

	if (text_holds(line, '\0'))
		return fault_set(fault, -EBADMSG,
				 "it holds a NUL byte: a profile is UTF-8 text, one path a line");
	if (line.at == line.end || *line.at == '#')
		return 0;

	r = parse_path(text_trim(text_take_until(&line, "\t")), path, fault);
	if (r < 0)
		return r;
	r = profile_add(profile, path, 0, TIME_UNKNOWN, &entry);
	if (r == -E2BIG)
		return fault_set(fault, r, "past the limit of %u files", MAX_FILES);
	if (r < 0)
		return fault_set(fault, r, "%s", strerror(-r));
	r = parse_words(line, entry, fault);
	return r < 0 ? r : parse_ranges(line, profile, entry, fault);
}

int profile_parse(struct profile *profile, const char *text, size_t n_bytes, struct fault *fault)
{
	struct text rest;

	if (n_bytes == 0)
		return 0;
	if (n_bytes > MAX_INPUT_BYTES)
		return fault_set(fault, -E2BIG, "line 1: the profile is past the limit of %u MiB",
				 (unsigned)(MAX_INPUT_BYTES / MIB));
	rest = (struct text){ text, text + n_bytes };
	if (text_is_utf16(rest))
		return fault_set(fault, -EBADMSG, "line 1: the text is UTF-16: save it as UTF-8");

	for (size_t line = 1; rest.at < rest.end; line++) {
		struct fault cause;
		int r = parse_line(text_take_line(&rest), profile, &cause);

		if (r < 0)
			return fault_set(fault, r, "line %zu: %s", line, cause.text);
	}
	return 0;
}
