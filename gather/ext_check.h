/* Checks what moving blocks relies on: no block has two owners, and the bitmap has them all. */
#pragma once

#include "fsmap/ext/ext.h"

/* The bitmaps must have been read. -EUCLEAN if the check fails. */
int ext_check_owners(struct ext *ext);
