/* Escapes file names, the same way for profiles, messages and JSON. */
#pragma once

#include "base/text.h"

/*
 * A path as a profile spells it: valid UTF-8 with no control character, and so also safe for a
 * terminal and for JSON. NULL when out of memory.
 */
char *path_escape(const char *path);

/* The results of these macros last until the end of the enclosing block. */
#define ESCAPED_BYTES (4 * MAX_PATH_BYTES + 1)
#define ESCAPED(path) format_path((char[ESCAPED_BYTES]){ 0 }, path)
const char *format_path(char buffer[ESCAPED_BYTES], const char *path);

/* Escapes a sentence only if it is unsafe to print, since its names may be escaped already. */
#define PRINTABLE(text) format_printable((char[ESCAPED_BYTES]){ 0 }, text)
const char *format_printable(char buffer[ESCAPED_BYTES], const char *text);

/* If the text begins with an escape, takes it and returns its byte. Otherwise -EINVAL. */
int profile_take_escape(struct text *text);

/* Finds a space in a path that may be a mistyped tab before fields. NULL if there is none. */
const char *profile_find_ambiguous_space(struct text path);

/* Whether the text begins with a range or with "at=". */
bool profile_begins_like_field(struct text text);
