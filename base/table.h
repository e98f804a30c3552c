/* A hash table from bytes to values that it owns. A value never moves. */
#pragma once

#include <stddef.h>

/* All zeroes is an empty table. */
struct table {
	struct table_slot *slots;
	size_t n_slots, n_rows;
	struct table_row *first, *last;
};

/* NULL if the key is not there. */
void *table_find(const struct table *table, const void *key, size_t key_bytes);

/* The key must be new. Returns a value of zeroes, or NULL when out of memory. */
void *table_add(struct table *table, const void *key, size_t key_bytes, size_t value_bytes);

/* Adds a key with no value, for a table that is a set. The key may be there already. */
int table_add_key(struct table *table, const void *key, size_t key_bytes);

/* The table's copy of a value's key, with a NUL after it. */
const char *table_key(const void *value);

/* Iterates in order of adding. Pass NULL for the first value; returns NULL after the last. */
void *table_next(const struct table *table, const void *value);

void table_done(struct table *table);
