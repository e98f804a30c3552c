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
static bool may_lack_amount(const struct event_fields *fields)
{
	return fields->meaning == EVENT_PAGES_ADDED || fields->meaning == EVENT_PAGES_REMOVED ||
	       fields->meaning == EVENT_LOOKED_UP;
}

int event_decoder_learn(struct event_decoder *decoder, const struct trace_event *event,
			const char *format)
{
	const char *system = event->system ?: "probes";
	struct tep_event *parsed;
	struct event_fields fields;

	/* The result is ignored: parsing fails on some print formats, but keeps the fields. */
	tep_parse_event(decoder->tep, format, strlen(format), system);
	parsed = tep_find_event_by_name(decoder->tep, system, event->name);
	if (!parsed || decoder->n_known == N_ELEMENTS(decoder->known))
		return -EPROTO;

	fields = (struct event_fields){
		.id = parsed->id,
		.meaning = event->meaning,
		.type = tep_find_common_field(parsed, "common_type"),
		.pid = tep_find_common_field(parsed, "common_pid"),
	};
	if (event->start)
		fields.start = tep_find_field(parsed, event->start);
	if (event->device) {
		fields.device = tep_find_field(parsed, event->device);
		fields.inode = tep_find_field(parsed, event->inode);
		fields.amount = tep_find_field(parsed, event->amount);
	}
	if (!fields.type || (event->start && !fields.start) ||
	    (event->device &&
	     (!fields.device || !fields.inode || (!fields.amount && !may_lack_amount(&fields)))))
		return -EPROTO;
	decoder->known[decoder->n_known++] = fields;
	return 0;
}

bool event_decoder_knows(const struct event_decoder *decoder, enum event_meaning meaning)
{
	for (size_t i = 0; i < decoder->n_known; i++)
		if (decoder->known[i].meaning == meaning)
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
	const struct event_fields *fields = decoder->known, *end = fields + decoder->n_known;
	int id = (int)field_value(fields->type, record);

	while (fields < end && fields->id != id)
		fields++;
	if (fields == end)
		return false;
	*ret = (struct source_event){ .meaning = fields->meaning,
				      .pid = field_value(fields->pid, record),
				      .time_ns = time_ns,
				      .inode.device = field_value(fields->device, record),
				      .inode.inode = field_value(fields->inode, record),
				      .start = field_value(fields->start, record),
				      .amount = field_value(fields->amount, record) };
	return true;
}
