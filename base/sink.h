/* Sends an error message to a sink and yields the error, so that one statement does both. */
#pragma once

#include "base/util.h"

#define sink_error(sink, error, ...)                                                               \
	({                                                                                         \
		int sent_error = (error);                                                          \
		sink_send(sink, __VA_ARGS__);                                                      \
		sent_error;                                                                        \
	})

/* Like sink_error(), and appends the error's text after a colon. */
#define sink_errno(sink, error, format, ...)                                                       \
	sink_error(sink, error, format ": %s", __VA_ARGS__, error_text(sent_error))
