#include "fsmap/table.h"

#include <errno.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct table_row {
	UT_hash_handle hh;
	_Alignas(max_align_t) char value[]; /* and then the key */
};

static const struct table_row *row_of(const void *value)
{
	return (const void *)((const char *)value - offsetof(struct table_row, value));
}

void *table_find(const struct table *table, const void *key, size_t key_bytes)
{
	struct table_row *row;

	HASH_FIND(hh, table->rows, key, key_bytes, row);
	return row ? row->value : NULL;
}

void *table_add(struct table *table, const void *key, size_t key_bytes, size_t value_bytes)
{
	struct table_row *row = calloc(1, sizeof(*row) + value_bytes + key_bytes + 1);

	if (!row)
		return NULL;
	memcpy(row->value + value_bytes, key, key_bytes);
	HASH_ADD_KEYPTR(hh, table->rows, row->value + value_bytes, key_bytes, row);
	if (!row->hh.tbl) {
		free(row);
		return NULL;
	}
	return row->value;
}

int table_add_key(struct table *table, const void *key, size_t key_bytes)
{
	return table_find(table, key, key_bytes) || table_add(table, key, key_bytes, 0) ? 0
											: -ENOMEM;
}

const char *table_key(const void *value)
{
	return row_of(value)->hh.key;
}

void *table_next(const struct table *table, const void *value)
{
	struct table_row *row = value ? row_of(value)->hh.next : table->rows;

	return row ? row->value : NULL;
}

void table_done(struct table *table)
{
	struct table_row *row = table->rows;

	HASH_CLEAR(hh, table->rows);
	while (row) {
		struct table_row *next = row->hh.next;

		free(row);
		row = next;
	}
}
