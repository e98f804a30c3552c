/* Decodes UTF-8, and rejects overlong forms and surrogates. */
#include "base/utf8.h"

int32_t utf8_take(const char **text)
{
	static const int32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	unsigned char lead = *(*text)++;
	int n_bytes = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
	int32_t code = lead & (0x7f >> n_bytes);

	if (lead < 0x80)
		return lead;
	if (lead < 0xc0 || lead >= 0xf8)
		return -1;
	for (int i = 1; i < n_bytes; i++) {
		if ((**text & 0xc0) != 0x80)
			return -1;
		code = code << 6 | (*(*text)++ & 0x3f);
	}
	if (code < least[n_bytes] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return -1;
	return code;
}

bool utf8_is_valid(const char *text)
{
	while (*text)
		if (utf8_take(&text) < 0)
			return false;
	return true;
}
