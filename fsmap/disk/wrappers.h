/* Recognises the forms in which images are shipped, and which must be converted first. */
#pragma once

#include "fsmap/disk/region.h"

/* Fails for such a form, with a fault that names it and the command that converts it. */
int wrapper_refuse(struct region file, struct fault *fault);
