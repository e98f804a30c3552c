#include "blocklist/profile.h"

#include "blocklist/profile_syntax.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define HEADING "# bootwarm profile, version 1: see bootwarm-profile(5)\n"

/* Controls, and what makes a terminal break a line or change its direction. */
static bool code_point_is_hidden(uint32_t c)
{
	return c < 0x20 || (c >= 0x7f && c <= 0x9f) || c == 0x61c || c == 0x200e || c == 0x200f ||
	       (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

/* The length of the character here, or 0 if it is not UTF-8 that is safe to show. */
static size_t visible_bytes(const char *at)
{
	static const uint32_t lowest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	uint32_t c = (unsigned char)*at;
	size_t n_bytes = c >= 0xf0 ? 4 : c >= 0xe0 ? 3 : 2;

	if (c < 0x80)
		return code_point_is_hidden(c) ? 0 : 1;
	if (c < 0xc0 || c >= 0xf8)
		return 0;
	c &= 0x7f >> n_bytes;
	for (size_t i = 1; i < n_bytes; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		c = c << 6 | (at[i] & 0x3f);
	}
	if (c < lowest[n_bytes] || c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff))
		return 0;
	return code_point_is_hidden(c) ? 0 : n_bytes;
}

/* How many bytes may stand as they are; 0 if the first needs an escape. */
static size_t literal_bytes(struct text rest, const char *ambiguous_space)
{
	if (*rest.at == ' ' && (rest.at == ambiguous_space || text_bytes(rest) == 1))
		return 0;
	return visible_bytes(rest.at);
}

/* A backslash is doubled only where it would be misread, so systemd's names stay as they are. */
static bool backslash_is_ambiguous(struct text rest, const char *ambiguous_space)
{
	struct text next = { rest.at + 1, rest.end };

	return profile_take_escape(&rest) >= 0 ||
	       (next.at < next.end && literal_bytes(next, ambiguous_space) == 0);
}

static char *put_hex_escape(char *out, unsigned char byte)
{
	static const char digits[] = "0123456789abcdef";
	const char escape[] = { '\\', 'x', digits[byte >> 4], digits[byte & 15] };

	return mempcpy(out, escape, sizeof(escape));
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
			out = put_hex_escape(out, *rest.at);

		if (rest.at++ == ambiguous_space)
			ambiguous_space = profile_find_ambiguous_space(rest);
		if (n_literal > 1)
			rest.at += n_literal - 1;
	}
	*out = '\0';
	return escaped;
}

static void print_range(FILE *stream, const struct use_range *range, uint32_t entry_ms)
{
	fprintf(stream, "%" PRIu64 "+%" PRIu64, range->offset_bytes, range->length_bytes);
	if (range->first_use_ms == entry_ms)
		return;
	if (range->first_use_ms == TIME_UNKNOWN)
		fputs("@?", stream);
	else
		fprintf(stream, "@%" PRIu32, range->first_use_ms);
}

static int print_entry(FILE *stream, const struct profile_entry *entry)
{
	AUTO_FREE char *path = path_escape(entry->path);
	bool is_whole = entry->flags & USE_WHOLE;

	if (!path)
		return -ENOMEM;
	fputs(path, stream);
	for (size_t i = 0; i < entry->n_ranges; i++) {
		fputc(i == 0 ? '\t' : ',', stream);
		print_range(stream, &entry->ranges[i], entry->first_use_ms);
	}
	if (is_whole && entry->n_ranges > 0)
		fputs("\twhole", stream);
	if (!is_whole && entry->n_ranges == 0)
		fputs("\tlookup", stream);
	if (entry->flags & USE_WRITTEN)
		fputs("\twritten", stream);
	if (entry->flags & USE_CHANGED)
		fputs("\tchanged", stream);
	if (entry->flags & USE_KEEP)
		fputs("\tkeep", stream);
	if (entry->flags & USE_SEEN)
		fputs("\tused", stream);
	if (entry->size_bytes > 0)
		fprintf(stream, "\tsize=%" PRIu64, entry->size_bytes);
	if (entry->first_use_ms != TIME_UNKNOWN)
		fprintf(stream, "\tat=%" PRIu32, entry->first_use_ms);
	for (size_t i = 0; i < entry->n_reads; i++) {
		fputs(i == 0 ? "\tread=" : ",read=", stream);
		print_range(stream, &entry->reads[i], entry->first_use_ms);
	}
	fputc('\n', stream);
	return ferror(stream) ? -ENOMEM : 0;
}

static int compare_indexes_by_use(const void *left, const void *right, void *context)
{
	const struct profile_entry *entries = context;

	return profile_entry_compare_use(&entries[*(const size_t *)left],
					 &entries[*(const size_t *)right]);
}

/* The indexes of the entries that go by the order of their lines, in that order. */
static size_t *sort_ordered_entries(const struct profile *profile)
{
	size_t *indexes = calloc(profile->n_entries + 1, sizeof(*indexes)), n = 0;

	if (!indexes)
		return NULL;
	for (size_t i = 0; i < profile->n_entries; i++)
		if (profile_entry_goes_by_order(&profile->entries[i]))
			indexes[n++] = i;
	qsort_r(indexes, n, sizeof(*indexes), compare_indexes_by_use, profile->entries);
	return indexes;
}

int profile_format(const struct profile *profile, char **ret, size_t *ret_bytes)
{
	AUTO_FREE size_t *ordered = sort_ordered_entries(profile);
	AUTO_FREE char *text = NULL;
	size_t n_bytes = 0, n_ordered = 0;
	FILE *stream = ordered ? open_memstream(&text, &n_bytes) : NULL;
	int r = 0;

	if (!stream)
		return -ENOMEM;
	fputs(HEADING, stream);
	for (size_t i = 0; i < profile->n_entries && r == 0; i++) {
		bool goes_by_order = profile_entry_goes_by_order(&profile->entries[i]);

		/* Those trade places among themselves, and the others stay sorted by path. */
		r = print_entry(stream,
				&profile->entries[goes_by_order ? ordered[n_ordered++] : i]);
		if ((uint64_t)ftello(stream) > MAX_INPUT_BYTES)
			r = -EFBIG;
	}
	if (fclose(stream) != 0 || !text)
		return -ENOMEM;
	if (r < 0)
		return r;
	*ret = TAKE_PTR(text);
	*ret_bytes = n_bytes;
	return 0;
}
