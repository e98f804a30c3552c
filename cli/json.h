/* JSON output, on top of json-c. */
#pragma once

#include <json-c/json.h>
#include <stdio.h>

#include "base/util.h"

void json_freep(json_object **object);
#define AUTO_JSON AUTO(json_freep)

void json_add_null(json_object *object, const char *key);
void json_add_bool(json_object *object, const char *key, bool value);
void json_add_number(json_object *object, const char *key, uint64_t value);
void json_add_number_or_null(json_object *object, const char *key, bool known, uint64_t value);
void json_add_decimal(json_object *object, const char *key, bool known, double value);

/* NULL gives null. Text that is not valid UTF-8 is escaped. */
void json_add_text(json_object *object, const char *key, const char *text);

/* Like json_add_text(), and adds "path_escaped": true if the path had to be escaped. */
void json_add_path(json_object *object, const char *key, const char *path);

/* These return the new member, which belongs to object. */
json_object *json_add_object(json_object *object, const char *key);
json_object *json_add_array(json_object *object, const char *key);

int json_print(json_object *object);

/* An array that may be too long to hold in memory. */
struct json_long_array {
	const char *key;
	size_t n_items;
	void (*fill)(json_object *item, const void *context, size_t index);
};

/* Prints one object: the members of head, then the arrays with one item on each line. */
int json_print_with_arrays(json_object *head, const struct json_long_array *arrays, size_t n_arrays,
			   const void *context);
int json_write_with_arrays(FILE *stream, json_object *head, const struct json_long_array *arrays,
			   size_t n_arrays, const void *context);
