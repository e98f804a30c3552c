/* Writes messages and the progress line to standard error. */
#include "cli/message.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static void write_message(void *context, const char *format, va_list arguments)
{
	char text[ESCAPED_BYTES];

	(void)context;
	vsnprintf(text, sizeof(text), format, arguments);
	progress_end();
	fprintf(stderr, "bootwarm: %s\n", PRINTABLE(text));
}

const struct message_sink stderr_sink = { .receive = write_message };

int log_fault(int result, const struct fault *fault)
{
	return result < 0 ? log_error(result, "%s", fault->text) : result;
}
