/* Reads the buffers of a trace instance, and feeds their events to a page log. */
#include "record/trace_reader.h"

#include <kbuffer.h>
#include <stdlib.h>
#include <string.h>
#include <tracefs.h>
#include <unistd.h>

/* Limits each turn, so that a busy CPU's events cannot hide the end of the recording. */
#define MAX_BLOCKS_IN_A_TURN 4096
/* Decoding waits for the end of the boot, or for this many bytes, which few boots reach. */
#define BACKLOG_BYTES (8 * MIB)
#define BACKLOG_SHARE_OF_MEMORY 128

/* Parses only the events that we use: all of the kernel's would take seconds on a slow CPU. */
static int learn_events(struct trace_reader *reader, const char *instance, struct fault *fault)
{
	for (size_t i = 0; i < N_ELEMENTS(trace_events); i++) {
		const struct trace_event *event = &trace_events[i];
		AUTO_FREE char *format = tracefs_event_file_read(
			reader->instance, event->system ?: instance, event->name, "format", NULL);
		int r = format ? event_decoder_learn(&reader->decoder, event, format) : -ENODEV;

		if (r < 0 && i == 0)
			return fault_set(fault, r, "cannot understand the trace event %s",
					 event->name);
	}
	return 0;
}

/* The kernel's word size may differ from this program's. */
static struct kbuffer *make_parser(struct trace_reader *reader)
{
	int n_bytes = 0;
	AUTO_FREE char *header =
		tracefs_instance_file_read(reader->instance, "events/header_page", &n_bytes);
	struct tep_handle *tep = reader->decoder.tep;

	tep_parse_header_page(tep, header, header ? n_bytes : 0, sizeof(long));
	return kbuffer_alloc(tep_get_header_page_size(tep) == 8 ? KBUFFER_LSIZE_8 : KBUFFER_LSIZE_4,
			     tep_is_bigendian() ? KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE);
}

static int open_buffers(struct trace_reader *reader)
{
	uint64_t memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	uint64_t backlog_bytes = MIN(BACKLOG_BYTES, memory_bytes / BACKLOG_SHARE_OF_MEMORY);
	long n_cpus = sysconf(_SC_NPROCESSORS_CONF);

	reader->buffers = calloc(n_cpus, sizeof(*reader->buffers));
	if (!reader->buffers)
		return -ENOMEM;
	for (int cpu = 0; cpu < n_cpus; cpu++) {
		struct tracefs_cpu *handle = tracefs_cpu_open(reader->instance, cpu, true);

		if (handle)
			reader->buffers[reader->n_buffers++] = (struct cpu_buffer){ cpu, handle };
	}
	if (reader->n_buffers == 0)
		return -ENODEV;
	reader->block_bytes = tracefs_cpu_read_size(reader->buffers[0].handle);
	reader->max_blocks = backlog_bytes / reader->block_bytes + 1;
	reader->blocks = calloc(reader->max_blocks, reader->block_bytes);
	reader->parser = make_parser(reader);
	return reader->blocks && reader->parser ? 0 : -ENOMEM;
}

int trace_reader_open(struct trace_reader *reader, const char *instance, struct fault *fault)
{
	int r;

	reader->instance = tracefs_instance_alloc(TRACEFS_PATH, instance);
	if (!reader->instance)
		return fault_set(fault, -ENODEV, "the trace instance is gone from " TRACEFS_PATH);
	r = event_decoder_init(&reader->decoder);
	if (r >= 0)
		r = open_buffers(reader);
	if (r < 0)
		return fault_set(fault, r, "cannot open the trace buffers: %s", strerror(-r));
	return learn_events(reader, instance, fault);
}

/* With no log, this only notes the priorities of tasks. */
static void decode_block(struct trace_reader *reader, size_t block, struct page_log *log)
{
	unsigned long long time_ns;
	struct source_event event;

	if (kbuffer_load_subbuffer(reader->parser, reader->blocks + block * reader->block_bytes) <
	    0)
		return;
	for (void *record = kbuffer_read_event(reader->parser, &time_ns); record;
	     record = kbuffer_next_event(reader->parser, &time_ns)) {
		reader->n_events += log != NULL;
		if (!event_decoder_decode(&reader->decoder, record, time_ns, &event))
			continue;
		if (!log)
			feed_note_task(reader->background, &event);
		else if (feed_add(log, reader->background, &event) < 0)
			reader->n_lost_events++;
	}
}

static void decode_backlog(struct trace_reader *reader, struct page_log *log)
{
	for (size_t i = 0; reader->background && i < reader->n_blocks; i++)
		decode_block(reader, i, NULL);
	for (size_t i = 0; i < reader->n_blocks; i++)
		decode_block(reader, i, log);
	reader->n_blocks = 0;
}

void trace_reader_drain(struct trace_reader *reader, struct page_log *log)
{
	for (size_t i = 0; i < reader->n_buffers; i++)
		for (unsigned n_taken = 0; n_taken < MAX_BLOCKS_IN_A_TURN; n_taken++) {
			char *block = reader->blocks + reader->n_blocks * reader->block_bytes;

			if (tracefs_cpu_read(reader->buffers[i].handle, block, true) <= 0)
				break;
			if (++reader->n_blocks == reader->max_blocks)
				decode_backlog(reader, log);
		}
	/* Decode between turns: during one, a task's exit may still be in another CPU's buffer. */
	if (reader->n_blocks > reader->max_blocks - reader->max_blocks / 8)
		decode_backlog(reader, log);
}

/* 0 if the buffer's statistics lack that line. */
static double buffer_statistic(const struct trace_reader *reader, size_t buffer, const char *label)
{
	AUTO_FREE char *stats = NULL;
	const char *line;
	char path[64];

	snprintf(path, sizeof(path), "per_cpu/cpu%d/stats", reader->buffers[buffer].cpu);
	stats = tracefs_instance_file_read(reader->instance, path, NULL);
	line = stats ? strstr(stats, label) : NULL;
	return line ? strtod(line + strlen(label), NULL) : 0;
}

uint64_t trace_reader_now_ms(const struct trace_reader *reader)
{
	return (uint64_t)(buffer_statistic(reader, 0, "now ts: ") * 1000);
}

uint64_t trace_reader_quiet_ms(struct trace_reader *reader, struct page_log *log)
{
	uint64_t now_ms = trace_reader_now_ms(reader);

	trace_reader_drain(reader, log);
	decode_backlog(reader, log);
	return now_ms - MIN(now_ms, demand_quiet_since_ms(&log->demand));
}

int trace_reader_finish(struct trace_reader *reader, struct page_log *log)
{
	tracefs_instance_file_write(reader->instance, "tracing_on", "0");
	trace_reader_drain(reader, log);
	decode_backlog(reader, log);
	for (size_t i = 0; i < reader->n_buffers; i++)
		reader->n_lost_events += (uint64_t)buffer_statistic(reader, i, "dropped events: ");
	return feed_finish(log, reader->background, reader->n_lost_events > 0);
}

void trace_reader_done(struct trace_reader *reader)
{
	for (size_t i = 0; i < reader->n_buffers; i++)
		tracefs_cpu_close(reader->buffers[i].handle);
	free(reader->buffers);
	free(reader->blocks);
	if (reader->parser)
		kbuffer_free(reader->parser);
	event_decoder_done(&reader->decoder);
	if (reader->instance) {
		/* The guard does this too, but it may have been killed. */
		tracefs_instance_destroy(reader->instance);
		tracefs_instance_free(reader->instance);
	}
	*reader = (struct trace_reader){ 0 };
}
