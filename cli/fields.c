/* Prints fields as labelled lines or as a table, or adds them to JSON. */
#include "cli/fields.h"

#include <inttypes.h>
#include <libsmartcols.h>

#include "cli/message.h"

/* A table is held in memory until it is printed, so a long one goes out in pieces. */
#define ROWS_AT_A_TIME 10000

static bool is_number(const struct field *field)
{
	return field->unit != UNIT_TEXT && field->unit != UNIT_PATH;
}

static void field_add_json(json_object *object, const struct field *field)
{
	if (field->unknown)
		json_add_null(object, field->key);
	else if (field->unit == UNIT_TEXT)
		json_add_text(object, field->key, field->text);
	else if (field->unit == UNIT_PATH)
		json_add_path(object, field->key, field->text);
	else if (field->unit == UNIT_NSEC)
		json_add_decimal(object, field->key, true, (double)field->number / 1e6);
	else if (field->unit == UNIT_SHARE)
		json_add_decimal(object, field->key, true, field->share);
	else
		json_add_number(object, field->key, field->number);
}

const char *field_format(char buffer[ESCAPED_BYTES], const struct field *field)
{
	if (field->unit == UNIT_TEXT)
		return format_printable(buffer, field->text);
	if (field->unit == UNIT_PATH)
		return format_path(buffer, field->text);
	if (field->unit == UNIT_BYTES)
		return format_size(buffer, field->number);
	if (field->unit == UNIT_NSEC)
		sprintf(buffer, "%.3f s", (double)field->number / 1e6 / 1000);
	else if (field->unit == UNIT_LONG_MS || field->unit == UNIT_USEC)
		sprintf(buffer, "%.1f %s", (double)field->number / 1000,
			field->unit == UNIT_USEC ? "ms" : "s");
	else if (field->unit == UNIT_SHARE)
		sprintf(buffer, "%.1f%%", 100 * field->share);
	else
		sprintf(buffer, "%" PRIu64 "%s", field->number,
			field->unit == UNIT_MS ? " ms" : "");
	return buffer;
}

void row_add_json(json_object *object, struct row row)
{
	for (const struct field *field = row.fields; field->unit; field++)
		if (field->key)
			field_add_json(object, field);
}

static int add_columns(struct libscols_table *table, struct row row)
{
	const struct field *in_order[MAX_COLUMNS + 1] = { 0 };

	for (const struct field *field = row.fields; field->unit; field++)
		in_order[field->column] = field;
	for (size_t i = 0; in_order[i]; i++) {
		struct libscols_column *column = scols_table_new_column(
			table, in_order[i]->label, 0, is_number(in_order[i]) ? SCOLS_FL_RIGHT : 0);

		/* Cells are escaped already. With encoding off, libsmartcols 2.38 can hang. */
		if (!column || scols_column_set_safechars(column, "\\") < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Pads the cells, since libsmartcols heeds a width only when it fits a table to a terminal. */
static int add_row(struct libscols_table *table, struct row row)
{
	struct libscols_line *line = scols_table_new_line(table, NULL);
	char buffer[ESCAPED_BYTES], cell[ESCAPED_BYTES];
	int r = line ? 0 : -ENOMEM;

	for (const struct field *field = row.fields; r >= 0 && field->unit; field++) {
		snprintf(cell, sizeof(cell), is_number(field) ? "%*s" : "%-*s", field->min_width,
			 field->unknown ? "-" : field_format(buffer, field));
		r = scols_line_set_data(line, field->column, cell);
	}
	return r;
}

int rows_print(size_t n_rows, struct row (*row_at)(const void *context, size_t index),
	       const void *context)
{
	int r = 0;

	for (size_t first = 0; r >= 0 && first < n_rows && !ferror(stdout);
	     first += ROWS_AT_A_TIME) {
		struct libscols_table *table = scols_new_table();

		if (!table)
			return log_out_of_memory();
		/* A path must never be cut to fit a terminal. */
		scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
		scols_table_enable_noheadings(table, first > 0);
		r = add_columns(table, row_at(context, first));
		for (size_t i = first; r >= 0 && i < MIN(n_rows, first + ROWS_AT_A_TIME); i++)
			r = add_row(table, row_at(context, i));
		if (r >= 0)
			r = scols_print_table(table);
		scols_unref_table(table);
	}
	return r < 0 ? log_out_of_memory() : 0;
}

static struct field read_field(const struct status_file *file, struct field field)
{
	field.text = status_file_text(file, field.key);
	field.unknown = is_number(&field) ? !status_file_number(file, field.key, &field.number)
					  : !field.text;
	return field;
}

void status_file_add_json(json_object *object, const struct status_file *file,
			  const struct field *fields)
{
	for (; fields->unit; fields++) {
		const struct field field = read_field(file, *fields);

		field_add_json(object, &field);
	}
}

void status_file_print(const struct status_file *file, const struct field *fields)
{
	for (; fields->unit; fields++) {
		const struct field field = read_field(file, *fields);
		char buffer[ESCAPED_BYTES];

		if (field.label && !field.unknown)
			printf(LABEL "%s\n", field.label, field_format(buffer, &field));
	}
}
