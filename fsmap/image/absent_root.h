/* Stands in for the root of an image that holds only /usr. */
#pragma once

#include "fsmap/backend.h"

void absent_root_open(struct volume *volume);
