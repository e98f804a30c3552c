/* Decodes the kernel's binary trace records. */
#pragma once

#include <event-parse.h>

#include "record/feed.h"

struct event_fields {
	int id;
	enum event_meaning meaning;
	struct tep_format_field *type, *pid, *device, *inode, *start, *amount;
};

struct event_decoder {
	struct tep_handle *tep;
	struct event_fields known[N_ELEMENTS(trace_events)];
	size_t n_known;
};

int event_decoder_init(struct event_decoder *decoder);
void event_decoder_done(struct event_decoder *decoder);

/* Learns an event from the text of its format file. -EPROTO if it lacks a field that we need. */
int event_decoder_learn(struct event_decoder *decoder, const struct trace_event *event,
			const char *format);

bool event_decoder_knows(const struct event_decoder *decoder, enum event_meaning meaning);

/* False for an event that was not learnt. */
bool event_decoder_decode(const struct event_decoder *decoder, const void *record, uint64_t time_ns,
			  struct source_event *ret);
