/* Decodes UTF-8 whatever the locale is. */
#pragma once

#include "base/util.h"

/* Takes one character and returns it, or -1 if the bytes there are not UTF-8. */
int32_t utf8_take(const char **text);
bool utf8_is_valid(const char *text);
