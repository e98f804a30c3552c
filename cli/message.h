/* Words for people: messages and progress on stderr, and safe spellings of names and sizes. */
#pragma once

#include <errno.h>

#include "blocklist/limits.h"

void log_note(const char *format, ...) PRINTF_LIKE(1);

/* Yields error, so that one statement reports and fails. */
#define log_error(error, ...)                                                                      \
	({                                                                                         \
		int logged_error = (error);                                                        \
		log_note(__VA_ARGS__);                                                             \
		logged_error;                                                                      \
	})
/* The same, with the error's text after a colon. */
#define log_errno(error, format, ...)                                                              \
	log_error(error, format ": %s", __VA_ARGS__, error_text(logged_error))
#define log_out_of_memory() log_error(-ENOMEM, "out of memory")

/* strerror() of a negative errno, with a remedy where there is a usual one. */
const char *error_text(int error);

/* Does nothing unless stderr is a terminal. A message wipes the line, as does progress_end(). */
void progress_show(const char *activity, uint64_t done, uint64_t total);
void progress_end(void);

bool utf8_is_valid(const char *text);

/* The results of these macros last until the end of the enclosing block. */
#define ESCAPED_BYTES (4 * MAX_PATH_BYTES + 1)
#define ESCAPED(path) format_path((char[ESCAPED_BYTES]){ 0 }, path)
const char *format_path(char buffer[ESCAPED_BYTES], const char *path);

/* For a sentence whose names may be escaped already: it changes only if it is unsafe to print. */
#define PRINTABLE(text) format_printable((char[ESCAPED_BYTES]){ 0 }, text)
const char *format_printable(char buffer[ESCAPED_BYTES], const char *text);

static inline const char *plural(uint64_t n)
{
	return n == 1 ? "" : "s";
}
