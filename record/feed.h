/*
 * The interface through which a source of events fills a page log. background is NULL for a
 * command, whose tasks all count alike.
 */
#pragma once

#include "record/background.h"
#include "trace/events.h"

struct source_event {
	enum event_meaning meaning; /* says what start and amount are */
	uint32_t pid;
	uint64_t time_ns;
	struct inode_key inode;
	uint64_t start, amount;
};

/* A task's priority may show only at its exit, so pass a batch of events here before feed_add(). */
void feed_note_task(struct background *background, const struct source_event *event);

/* Events may come in any order. -E2BIG if the log has no room for this one. */
int feed_add(struct page_log *log, struct background *background, const struct source_event *event);

/* Seals the log, and settles which pages count as used. */
int feed_finish(struct page_log *log, struct background *background, bool events_were_lost);
