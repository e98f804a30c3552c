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
	if (event->device) {
		layout.device = tep_find_field(parsed, event->device);
		layout.inode = tep_find_field(parsed, event->inode);
		layout.start = tep_find_field(parsed, event->start);
		layout.amount = tep_find_field(parsed, event->amount);
	}
	if (!layout.type || (event->device && (!layout.device || !layout.inode || !layout.start ||
					       (!layout.amount && !may_lack_amount(&layout)))))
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

static int apply_layout(const struct event_layout *layout, const void *record, uint64_t time_ns,
			struct page_log *log)
{
	struct inode_key key = { field_value(layout->device, record),
				 field_value(layout->inode, record) };
	uint32_t time_ms = MIN((time_ns - MIN(time_ns, log->start_ns)) / 1000000, TIME_UNKNOWN - 1);
	uint32_t pid = field_value(layout->pid, record);
	uint64_t start = field_value(layout->start, record);
	uint64_t amount = field_value(layout->amount, record);
	uint64_t page = start / log->page_bytes;
	uint64_t n_pages = amount ? (start + amount - 1) / log->page_bytes - page + 1 : 0;
	uint64_t n_folio_pages = UINT64_C(1) << MIN(amount, 32);
	bool own = log->prefetcher_pid != 0 && pid == log->prefetcher_pid;

	switch (layout->meaning) {
	case EVENT_PAGES_ADDED:
		return page_log_mark(log, key, own ? PAGE_PREFETCHED : PAGE_ADDED, start,
				     n_folio_pages, time_ms);
	case EVENT_PAGES_REMOVED:
		return page_log_mark(log, key, PAGE_REMOVED, start, n_folio_pages, time_ms);
	case EVENT_BYTES_WRITTEN:
		return page_log_mark(log, key, PAGE_WRITTEN, page, n_pages, time_ms);
	case EVENT_PAGES_USED:
		return own ? 0
			   : page_log_mark(log, key, PAGE_USED, start, amount - start + 1, time_ms);
	case EVENT_PAGES_MAPPED:
		return own ? 0
			   : page_log_mark(log, key, PAGE_MAPPED, start, amount - start + 1,
					   time_ms);
	case EVENT_BYTES_USED:
		return own ? 0 : page_log_mark(log, key, PAGE_USED, page, n_pages, time_ms);
	case EVENT_LOOKED_UP:
		page_log_note_lookup(log, key, amount & KERNEL_MAY_READ, time_ms);
		return 0;
	default:
		return reclaim_log_add(
			&log->reclaims,
			(struct reclaim_event){ time_ns, pid,
						layout->meaning == EVENT_RECLAIM_BEGINS });
	}
}

int event_decoder_apply(const struct event_decoder *decoder, const void *record, uint64_t time_ns,
			struct page_log *log)
{
	int id = decoder->n_layouts ? (int)field_value(decoder->layouts[0].type, record) : 0;

	for (size_t i = 0; i < decoder->n_layouts; i++)
		if (decoder->layouts[i].id == id)
			return apply_layout(&decoder->layouts[i], record, time_ns, log);
	return 0;
}
