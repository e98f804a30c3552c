/* Looks into a unified kernel image: a PE file with the kernel and its initramfs as sections. */
#pragma once

#include "base/text.h"
#include "base/util.h"

/* Empty if there is no such section, or the bytes are not a PE file. */
struct text uki_section(struct text file, const char *name);

bool uki_is_one(struct text file);

/* Fails if the new image may not boot as the old one does, and says why. */
int uki_check_successor(struct text old, struct text new, struct fault *fault);
