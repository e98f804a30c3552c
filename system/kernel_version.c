/* Reads the numbers of a kernel's release, as upstream counts them. */
#include "system/kernel_version.h"

#include "base/text.h"

bool kernel_has_fix(const char *release, const char *version, struct kernel_fix fix)
{
	/* Debian 12 calls every kernel 6.1.0, and gives the real release in the version. */
	const char *debian = strstr(version, " Debian ");
	struct text rest = text_of(debian ? debian + strlen(" Debian ") : release);
	uint64_t parts[3] = { 0 };

	/* The epoch of Raspberry Pi OS's packages. */
	text_skip(&rest, "1:");
	for (size_t i = 0; i < N_ELEMENTS(parts); i++)
		if (text_take_number(&rest, UINT32_MAX, &parts[i]) < 0 || !text_skip(&rest, "."))
			break;
	if (parts[0] == 6 && (parts[1] == 1 || parts[1] == 12))
		return parts[2] >= (parts[1] == 1 ? fix.in_6_1 : fix.in_6_12);
	return (COMPARE(parts[0], fix.major) ?: COMPARE(parts[1], fix.minor)) >= 0;
}
