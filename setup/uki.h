/* Inspects a unified kernel image (UKI): a PE file with a kernel and an initramfs as sections. */
#pragma once

#include "base/text.h"

/* Empty if there is no such section, or the bytes are not a PE file. */
struct text uki_section(struct text file, const char *name);

bool is_uki(struct text file);

/* Fails if the new image might not boot as the old one does. The fault begins with "would". */
int uki_check_replacement(struct text old, struct text new, struct fault *fault);
