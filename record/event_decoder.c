#include "record/event_decoder.h"

#include <errno.h>
#include <string.h>

#define KERNEL_MAY_READ 4

int event_decoder_init(struct event_decoder *decoder)
{
	*decoder = (struct event_decoder){ .tep = tep_alloc() };
	if (!decoder->tep)
		return -ENOMEM;
	tep_set_file_bigendian(decoder->tep, tep_is_bigendian());
	return 0;
}

void event_decoder_done(struct event_decoder *decoder)
{
	tep_free(TAKE_PTR(decoder->tep));
}

/* Kernels from before large folios give no order, and only one kind of lookup has a mask. */
static bool may_lack_amount(const struct event_layout *layout)
{
	return layout->meaning == EVENT_PAGES_ADDED || layout->meaning == EVENT_PAGES_REMOVED ||
	       layout->meaning == EVENT_LOOKED_UP;
}

int event_decoder_learn(struct event_decoder *decoder, const struct trace_event *event,
			const char *format)
{
	const char *system = event->system ?: "probes";
	struct tep_event *parsed;
	struct event_layout layout;

	/* This fails on a print format that it cannot follow, yet keeps the fields. */
	tep_parse_event(decoder->tep, format, strlen(format), system);
	parsed = tep_find_event_by_name(decoder->tep, system, event->name);
	if (!parsed || decoder->n_layouts == N_ELEMENTS(decoder->layouts))
		return -EPROTO;

	layout = (struct event_layout){
		.id = parsed->id,
		.meaning = event->meaning,
		.type = tep_find_common_field(parsed, "common_type"),
		.pid = tep_find_common_field(parsed, "common_pid"),
	};
	if (event->start)
		layout.start = tep_find_field(parsed, event->start);
	if (event->device) {
		layout.device = tep_find_field(parsed, event->device);
		layout.inode = tep_find_field(parsed, event->inode);
		layout.amount = tep_find_field(parsed, event->amount);
	}
	if (!layout.type || (event->start && !layout.start) ||
	    (event->device &&
	     (!layout.device || !layout.inode || (!layout.amount && !may_lack_amount(&layout)))))
		return -EPROTO;
	decoder->layouts[decoder->n_layouts++] = layout;
	return 0;
}

bool event_decoder_knows(const struct event_decoder *decoder, enum event_meaning meaning)
{
	for (size_t i = 0; i < decoder->n_layouts; i++)
		if (decoder->layouts[i].meaning == meaning)
			return true;
	return false;
}

static uint64_t field_value(struct tep_format_field *field, const void *record)
{
	unsigned long long value = 0;

	if (field)
		tep_read_number_field(field, record, &value);
	return value;
}

static const struct event_layout *find_layout(const struct event_decoder *decoder,
					      const void *record)
{
	int id = decoder->n_layouts ? (int)field_value(decoder->layouts[0].type, record) : 0;

	for (size_t i = 0; i < decoder->n_layouts; i++)
		if (decoder->layouts[i].id == id)
			return &decoder->layouts[i];
	return NULL;
}

void event_decoder_note_task(const struct event_decoder *decoder, const void *record)
{
	const struct event_layout *layout = find_layout(decoder, record);

	if (layout && layout->meaning == EVENT_TASK_FORKED)
		task_priorities_note_fork(&decoder->background->priorities,
					  field_value(layout->pid, record),
					  field_value(layout->start, record));
	if (layout && layout->meaning == EVENT_TASK_EXITED)
		task_priorities_note_exit(&decoder->background->priorities,
					  field_value(layout->pid, record),
					  field_value(layout->start, record));
}

/* Sets the mark and the pages. False if the event is not about pages. */
static bool decode_pages(const struct event_layout *layout, const void *record, uint32_t page_bytes,
			 struct page_event *event)
{
	uint64_t start = field_value(layout->start, record);
	uint64_t amount = field_value(layout->amount, record);

	switch (layout->meaning) {
	case EVENT_PAGES_ADDED:
	case EVENT_PAGES_REMOVED:
		event->mark = layout->meaning == EVENT_PAGES_ADDED ? PAGE_ADDED : PAGE_REMOVED;
		event->first_page = start;
		event->n_pages = UINT64_C(1) << MIN(amount, 32);
		return true;
	case EVENT_PAGES_USED:
	case EVENT_PAGES_MAPPED:
		event->mark = layout->meaning == EVENT_PAGES_USED ? PAGE_USED : PAGE_MAPPED;
		event->first_page = start;
		event->n_pages = amount - start + 1;
		return true;
	case EVENT_BYTES_USED:
	case EVENT_BYTES_WRITTEN:
		event->mark = layout->meaning == EVENT_BYTES_USED ? PAGE_USED : PAGE_WRITTEN;
		event->first_page = start / page_bytes;
		event->n_pages =
			amount ? (start + amount - 1) / page_bytes - event->first_page + 1 : 0;
		return true;
	default:
		return false;
	}
}

static int mark_pages(const struct event_decoder *decoder, uint32_t pid, struct page_event event,
		      struct page_log *log)
{
	bool by_replayer = log->prefetcher_pid != 0 && pid == log->prefetcher_pid;

	if (by_replayer && (event.mark == PAGE_USED || event.mark == PAGE_MAPPED))
		return 0;
	if (by_replayer && event.mark == PAGE_ADDED)
		event.mark = PAGE_PREFETCHED;
	if (decoder->background)
		return background_sort_mark(decoder->background, log, pid, event);
	return page_log_mark(log, event.inode, event.mark, event.first_page, event.n_pages,
			     event.time_ms);
}

int event_decoder_apply(const struct event_decoder *decoder, const void *record, uint64_t time_ns,
			struct page_log *log)
{
	const struct event_layout *layout = find_layout(decoder, record);
	struct page_event event = { 0 };
	uint32_t pid;

	if (!layout)
		return 0;
	pid = field_value(layout->pid, record);
	event.inode.device = field_value(layout->device, record);
	event.inode.inode = field_value(layout->inode, record);
	event.time_ms = MIN((time_ns - MIN(time_ns, log->start_ns)) / 1000000, TIME_UNKNOWN - 1);
	if (decode_pages(layout, record, log->page_bytes, &event))
		return mark_pages(decoder, pid, event, log);
	if (layout->meaning == EVENT_LOOKED_UP)
		page_log_note_lookup(log, event.inode,
				     field_value(layout->amount, record) & KERNEL_MAY_READ,
				     event.time_ms);
	if (layout->meaning != EVENT_RECLAIM_BEGINS && layout->meaning != EVENT_RECLAIM_ENDS)
		return 0;
	return reclaim_log_add(
		&log->reclaims,
		(struct reclaim_event){ time_ns, pid, layout->meaning == EVENT_RECLAIM_BEGINS });
}
