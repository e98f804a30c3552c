/* Messages and progress on standard error. */
#pragma once

#include <errno.h>

#include "base/sink.h"
#include "blocklist/escape.h"

extern const struct message_sink stderr_sink;

#define log_note(...) sink_send(&stderr_sink, __VA_ARGS__)

/* These evaluate to the error, so that one statement logs and fails. */
#define log_error(error, ...) sink_error(&stderr_sink, error, __VA_ARGS__)
#define log_errno(error, ...) sink_errno(&stderr_sink, error, __VA_ARGS__)
#define log_out_of_memory() log_error(-ENOMEM, "out of memory")

/* Logs the fault if the result is negative. Returns the result. */
int log_fault(int result, const struct fault *fault);

/* Does nothing unless stderr is a terminal. A message wipes the line, as does progress_end(). */
void progress_show(const char *activity, uint64_t done, uint64_t total);
void progress_end(void);
