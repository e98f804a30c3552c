/* Parses the layer options of an overlay mount, in their old and new forms. */
#include "system/overlay.h"

static void take_option(struct overlay_reader *reader)
{
	static const struct {
		const char *prefix;
		enum layer_kind kind;
		bool is_list, has_escapes;
	} layer_options[] = {
		{ "lowerdir=", LAYER_LOWER, true, true },
		{ "lowerdir+=", LAYER_LOWER, false, false },
		{ "datadir+=", LAYER_DATA, false, false },
		{ "upperdir=", LAYER_UPPER, false, true },
	};
	struct text option = text_take_until(&reader->options, ",");

	text_skip(&reader->options, ",");
	for (size_t i = 0; i < N_ELEMENTS(layer_options); i++)
		if (text_skip(&option, layer_options[i].prefix)) {
			reader->value = option;
			reader->kind = layer_options[i].kind;
			reader->is_list = layer_options[i].is_list;
			reader->has_escapes = layer_options[i].has_escapes;
			return;
		}
}

static void take_folder(struct overlay_reader *reader, char folder[MAX_PATH_BYTES + 1])
{
	struct text *value = &reader->value;
	size_t length = 0;

	while (value->at < value->end && !(reader->is_list && text_skip(value, ":"))) {
		char c = text_take_mount_char(value);

		if (c == '\\' && reader->has_escapes && value->at < value->end)
			c = text_take_mount_char(value);
		if (length < MAX_PATH_BYTES)
			folder[length++] = c;
	}
	folder[length] = '\0';
}

bool overlay_next_layer(struct overlay_reader *reader, struct overlay_layer *ret)
{
	while (reader->value.at == reader->value.end) {
		if (reader->options.at == reader->options.end)
			return false;
		take_option(reader);
	}
	if (reader->is_list && text_skip(&reader->value, ":"))
		reader->kind = LAYER_DATA;
	ret->kind = reader->kind;
	take_folder(reader, ret->folder);
	return true;
}
