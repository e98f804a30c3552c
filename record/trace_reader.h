/* The source of events for a boot or a command: the buffers of its trace instance. */
#pragma once

#include "record/event_decoder.h"

struct cpu_buffer {
	int cpu;
	struct tracefs_cpu *handle;
};

struct trace_reader {
	struct tracefs_instance *instance;
	struct event_decoder decoder;
	struct background *background; /* NULL for a command */
	struct kbuffer *parser;
	struct cpu_buffer *buffers;
	size_t n_buffers;
	char *blocks; /* read, and not yet decoded */
	size_t n_blocks, max_blocks, block_bytes;
	uint64_t n_events, n_lost_events;
};

/* The reader starts as all zeroes. */
int trace_reader_open(struct trace_reader *reader, const char *instance, struct fault *fault);

/* Takes the events that the buffers hold now, and does not wait for more. */
void trace_reader_drain(struct trace_reader *reader, struct page_log *log);

/* The time by the trace's clock, which may differ from the system's. */
uint64_t trace_reader_now_ms(const struct trace_reader *reader);

/* Decodes all events so far, and returns how long the boot has been quiet; see demand.h. */
uint64_t trace_reader_quiet_ms(struct trace_reader *reader, struct page_log *log);

/* Stops the trace, takes the rest, counts what the kernel had to drop, and seals the log. */
int trace_reader_finish(struct trace_reader *reader, struct page_log *log);

/* Also removes the instance, unless another process holds it open. */
void trace_reader_done(struct trace_reader *reader);
