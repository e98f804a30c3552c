/* Turns events into marks in a page log, whatever their source. */
#include "record/feed.h"

#include <sys/utsname.h>

#include "record/folios.h"

#define KERNEL_MAY_READ 4

void feed_note_task(struct background *background, const struct source_event *event)
{
	if (event->meaning == EVENT_TASK_FORKED)
		task_priorities_note_fork(&background->priorities, event->pid, event->start);
	if (event->meaning == EVENT_TASK_EXITED)
		task_priorities_note_exit(&background->priorities, event->pid, event->start);
}

static int mark_pages(struct page_log *log, struct background *background, uint32_t pid,
		      struct page_event pages)
{
	bool by_replayer = log->replayer_pid != 0 && pid == log->replayer_pid;

	if (by_replayer && (pages.mark == PAGE_USED || pages.mark == PAGE_MAPPED))
		return 0;
	if (by_replayer && pages.mark == PAGE_ADDED)
		pages.mark = PAGE_PREFETCHED;
	return background ? background_mark(background, log, pid, pages)
			  : page_log_mark(log, pages);
}

int feed_add(struct page_log *log, struct background *background, const struct source_event *event)
{
	uint64_t start = event->start, amount = event->amount;
	uint64_t time_ms = (event->time_ns - MIN(event->time_ns, log->start_ns)) / 1000000;
	struct page_event pages = { .inode = event->inode,
				    .first_page = start,
				    .time_ms = MIN(time_ms, TIME_UNKNOWN - 1) };

	switch (event->meaning) {
	case EVENT_PAGES_ADDED:
	case EVENT_PAGES_REMOVED:
		pages.mark = event->meaning == EVENT_PAGES_ADDED ? PAGE_ADDED : PAGE_REMOVED;
		pages.n_pages = UINT64_C(1) << MIN(amount, 32);
		break;
	case EVENT_PAGES_USED:
	case EVENT_PAGES_MAPPED:
		pages.mark = event->meaning == EVENT_PAGES_USED ? PAGE_USED : PAGE_MAPPED;
		pages.n_pages = amount - start + 1;
		break;
	case EVENT_BYTES_USED:
	case EVENT_BYTES_WRITTEN:
		pages.mark = event->meaning == EVENT_BYTES_USED ? PAGE_USED : PAGE_WRITTEN;
		pages.first_page = start / log->page_bytes;
		pages.n_pages =
			amount ? (start + amount - 1) / log->page_bytes - pages.first_page + 1 : 0;
		break;
	case EVENT_LOOKED_UP:
		page_log_note_lookup(log, event->inode, amount & KERNEL_MAY_READ, pages.time_ms);
		return 0;
	case EVENT_RECLAIM_BEGINS:
	case EVENT_RECLAIM_ENDS:
		return reclaim_log_add(&log->reclaims, event->pid, event->time_ns,
				       event->meaning == EVENT_RECLAIM_BEGINS);
	default:
		return 0;
	}
	return mark_pages(log, background, event->pid, pages);
}

int feed_finish(struct page_log *log, struct background *background, bool events_were_lost)
{
	struct utsname kernel;

	if ((background && background_settle(background, log) < 0) || page_log_seal(log) < 0)
		return -ENOMEM;
	/* The use of a page may be among the lost events, so no page can be called unused. */
	log->use_known &= !events_were_lost;
	for (size_t i = 0; i < log->n_inodes; i++)
		log->inodes[i].use_seen &= log->use_known;
	log->maps_whole_folios = uname(&kernel) < 0 || folios_are_mapped_whole(kernel.release);
	folios_spread_use(log);
	return 0;
}
