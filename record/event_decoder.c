/* Finds the fields of trace events by name, with libtraceevent. */
#include "record/event_decoder.h"

#include <string.h>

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

/* Old kernels give no folio order, and only one kind of lookup event has a mask. */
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

	/* The result is ignored: parsing fails on some print formats, but keeps the fields. */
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

bool event_decoder_decode(const struct event_decoder *decoder, const void *record, uint64_t time_ns,
			  struct source_event *ret)
{
	const struct event_layout *layout = decoder->layouts, *end = layout + decoder->n_layouts;
	int id = (int)field_value(layout->type, record);

	while (layout < end && layout->id != id)
		layout++;
	if (layout == end)
		return false;
	*ret = (struct source_event){ .meaning = layout->meaning,
				      .pid = field_value(layout->pid, record),
				      .time_ns = time_ns,
				      .inode.device = field_value(layout->device, record),
				      .inode.inode = field_value(layout->inode, record),
				      .start = field_value(layout->start, record),
				      .amount = field_value(layout->amount, record) };
	return true;
}
