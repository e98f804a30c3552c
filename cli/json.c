/* Builds JSON objects and prints them, long arrays one item at a time. */
#include "cli/json.h"

#include "base/utf8.h"
#include "cli/message.h"

void json_freep(json_object **object)
{
	json_object_put(*object);
}

void json_add_null(json_object *object, const char *key)
{
	json_object_object_add(object, key, NULL);
}

void json_add_bool(json_object *object, const char *key, bool value)
{
	json_object_object_add(object, key, json_object_new_boolean(value));
}

void json_add_number(json_object *object, const char *key, uint64_t value)
{
	json_object_object_add(object, key, json_object_new_uint64(value));
}

void json_add_number_or_null(json_object *object, const char *key, bool known, uint64_t value)
{
	json_object_object_add(object, key, known ? json_object_new_uint64(value) : NULL);
}

/* Prints three decimals, where json-c would print all 17 digits. */
void json_add_decimal(json_object *object, const char *key, bool known, double value)
{
	char text[32];

	snprintf(text, sizeof(text), "%.3f", value);
	json_object_object_add(object, key, known ? json_object_new_double_s(value, text) : NULL);
}

void json_add_text(json_object *object, const char *key, const char *text)
{
	if (!text)
		json_add_null(object, key);
	else if (utf8_is_valid(text))
		json_object_object_add(object, key, json_object_new_string(text));
	else
		json_object_object_add(object, key, json_object_new_string(ESCAPED(text)));
}

void json_add_path(json_object *object, const char *key, const char *path)
{
	json_add_text(object, key, path);
	if (path && !utf8_is_valid(path))
		json_add_bool(object, "path_escaped", true);
}

json_object *json_add_object(json_object *object, const char *key)
{
	json_object *member = json_object_new_object();

	json_object_object_add(object, key, member);
	return member;
}

json_object *json_add_array(json_object *object, const char *key)
{
	json_object *member = json_object_new_array();

	json_object_object_add(object, key, member);
	return member;
}

static int print_value(FILE *stream, json_object *value, int flags, const char *ending)
{
	const char *text = json_object_to_json_string_ext(
		value, flags | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);

	if (!text)
		return log_out_of_memory();
	fprintf(stream, "%s%s", text, ending);
	return 0;
}

int json_print(json_object *object)
{
	return print_value(stdout, object, JSON_C_TO_STRING_PRETTY, "\n");
}

static int print_items(FILE *stream, const struct json_long_array *array, const void *context)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < array->n_items && !ferror(stream); i++) {
		AUTO_JSON json_object *item = json_object_new_object();

		if (!item)
			return log_out_of_memory();
		array->fill(item, context, i);
		fputs("    ", stream);
		r = print_value(stream, item, 0, i + 1 < array->n_items ? ",\n" : "\n");
	}
	return r;
}

int json_write_with_arrays(FILE *stream, json_object *head, const struct json_long_array *arrays,
			   size_t n_arrays, const void *context)
{
	int r = 0;

	fputs("{\n", stream);
	for (struct lh_entry *member = lh_table_head(json_object_get_object(head));
	     r == 0 && member; member = lh_entry_next(member)) {
		fprintf(stream, "  \"%s\": ", (const char *)lh_entry_k(member));
		r = print_value(stream, lh_entry_v(member), 0, ",\n");
	}
	for (size_t i = 0; r == 0 && i < n_arrays; i++) {
		fprintf(stream, "  \"%s\": [\n", arrays[i].key);
		r = print_items(stream, &arrays[i], context);
		fputs(i + 1 < n_arrays ? "  ],\n" : "  ]\n}\n", stream);
	}
	return r;
}

int json_print_with_arrays(json_object *head, const struct json_long_array *arrays, size_t n_arrays,
			   const void *context)
{
	return json_write_with_arrays(stdout, head, arrays, n_arrays, context);
}
