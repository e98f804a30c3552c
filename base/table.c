/* A hash table with open addressing, which misses the CPU's cache less often than chaining. */
#include "base/table.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_SLOTS 16

struct table_row {
	struct table_row *next;
	uint32_t key_bytes, value_bytes;
	_Alignas(max_align_t) char value[]; /* the key follows the value */
};

struct table_slot {
	size_t hash;
	struct table_row *row;
};

/* FNV-1a, folded so that the low bits depend on all the others. */
static size_t hash_of(const uint8_t *key, size_t key_bytes)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < key_bytes; i++)
		hash = (hash ^ key[i]) * UINT64_C(0x100000001b3);
	return hash ^ hash >> 32;
}

static const struct table_row *row_of(const void *value)
{
	return (const void *)((const char *)value - offsetof(struct table_row, value));
}

void *table_find(const struct table *table, const void *key, size_t key_bytes)
{
	size_t hash = hash_of(key, key_bytes), mask = table->n_slots - 1;

	for (size_t i = hash & mask; table->slots && table->slots[i].row; i = (i + 1) & mask) {
		struct table_row *row = table->slots[i].row;

		if (table->slots[i].hash == hash && row->key_bytes == key_bytes &&
		    memcmp(row->value + row->value_bytes, key, key_bytes) == 0)
			return row->value;
	}
	return NULL;
}

static void place(struct table_slot *slots, size_t n_slots, struct table_slot slot)
{
	size_t i = slot.hash & (n_slots - 1);

	while (slots[i].row)
		i = (i + 1) & (n_slots - 1);
	slots[i] = slot;
}

static int grow(struct table *table)
{
	size_t n_slots = 2 * table->n_slots ?: FIRST_SLOTS;
	struct table_slot *slots = calloc(n_slots, sizeof(*slots));

	if (!slots)
		return -ENOMEM;
	for (size_t i = 0; i < table->n_slots; i++)
		if (table->slots[i].row)
			place(slots, n_slots, table->slots[i]);
	free(table->slots);
	table->slots = slots;
	table->n_slots = n_slots;
	return 0;
}

void *table_add(struct table *table, const void *key, size_t key_bytes, size_t value_bytes)
{
	struct table_row *row;

	if (table->n_rows >= table->n_slots / 4 * 3 && grow(table) < 0)
		return NULL;
	row = calloc(1, sizeof(*row) + value_bytes + key_bytes + 1);
	if (!row)
		return NULL;
	row->key_bytes = key_bytes;
	row->value_bytes = value_bytes;
	memcpy(row->value + value_bytes, key, key_bytes);
	place(table->slots, table->n_slots, (struct table_slot){ hash_of(key, key_bytes), row });
	*(table->last ? &table->last->next : &table->first) = row;
	table->last = row;
	table->n_rows++;
	return row->value;
}

int table_add_key(struct table *table, const void *key, size_t key_bytes)
{
	return table_find(table, key, key_bytes) || table_add(table, key, key_bytes, 0) ? 0
											: -ENOMEM;
}

const char *table_key(const void *value)
{
	return (const char *)value + row_of(value)->value_bytes;
}

void *table_next(const struct table *table, const void *value)
{
	struct table_row *row = value ? row_of(value)->next : table->first;

	return row ? row->value : NULL;
}

void table_done(struct table *table)
{
	for (struct table_row *row = table->first, *next; row; row = next) {
		next = row->next;
		free(row);
	}
	free(table->slots);
	*table = (struct table){ 0 };
}
