/* Prints fields as text or adds them to JSON. */
#include "cli/fields.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/message.h"

void status_file_add_json(json_object *object, const struct status_file *report,
			  const struct field *fields)
{
	for (const struct field *field = fields; field->key; field++) {
		uint64_t number;

		if (field->unit == UNIT_TEXT)
			json_add_text(object, field->key, status_file_text(report, field->key));
		else if (field->unit == UNIT_PATH)
			json_add_path(object, field->key, status_file_text(report, field->key));
		else if (status_file_number(report, field->key, &number))
			json_add_number(object, field->key, number);
		else
			json_add_null(object, field->key);
	}
}

void status_file_print(const struct status_file *report, const struct field *fields)
{
	for (const struct field *field = fields; field->key; field++) {
		const char *text = status_file_text(report, field->key);
		bool is_number = field->unit != UNIT_TEXT && field->unit != UNIT_PATH;
		uint64_t number = 0;

		if (!field->label || !text ||
		    (is_number && !status_file_number(report, field->key, &number)))
			continue;
		printf("  %-16s", field->label);
		if (field->unit == UNIT_BYTES)
			puts(SIZE_TEXT(number));
		else if (is_number)
			printf("%" PRIu64 "%s\n", number, field->unit == UNIT_MS ? " ms" : "");
		else
			puts(field->unit == UNIT_PATH ? ESCAPED(text) : PRINTABLE(text));
	}
}
