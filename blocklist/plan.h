/* Merges a mapper's extents, and puts them into batches and reading order. Does no I/O. */
#pragma once

#include "blocklist/list.h"

/*
 * Leaves each metadata block and each byte of a file in the list once, with its earliest use, and
 * joins neighbours that were first used at the same time. Independent of the order of the input.
 */
int plan_merge(struct list *list);

/*
 * Sorts by batch, kind, file system and physical address; extents with no address come last, by
 * first use, file and offset. Joins neighbours within a batch whose first uses lie close together.
 */
int plan_order(struct list *list);

/* Sets each extent's batch, and moves none. The list must be ordered as one batch. */
int plan_batches(struct list *list);

/* Merges, chooses batches, and orders. */
int plan_list(struct list *list);
