/* Reads the vendor list out of an image. */
#pragma once

#include <sys/stat.h>

#include "fsmap/fsmap.h"

/*
 * The status is the image's, but with the list's size, and readable only by those who may read
 * both. The fault is a clause such as "it holds no list".
 */
int embedded_list_read(struct fsmap *image, char **ret, struct stat *ret_status,
		       struct fault *fault);
