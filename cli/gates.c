/* Parses the values of --min-fit and --max-growth. */
#include "cli/gates.h"

#include <stdlib.h>

#include "cli/message.h"
#include "system/settings.h"

/* Returns what follows the number, or NULL. strtod() alone would take signs and "nan". */
static const char *take_decimal(const char *text, double *ret)
{
	char *end;

	*ret = strtod(text, &end);
	if (end == text || end != text + strspn(text, "0123456789."))
		return NULL;
	return end + strspn(end, " ");
}

int parse_min_fit(const char *text, double *ret_percent)
{
	const char *unit = take_decimal(text, ret_percent);

	if (!unit || (*unit && strcmp(unit, "%") != 0) || *ret_percent > 100)
		return log_error(VERB_BAD_USAGE,
				 "--min-fit takes a percentage from 0 to 100, not '%s'",
				 ESCAPED(text));
	/* The JSON gives the fit from 0 to 1, which invites this mistake. */
	if (!*unit && *ret_percent > 0 && *ret_percent < 1)
		log_note("warning: --min-fit %s means %s%%, which nearly any build passes", text,
			 text);
	return 0;
}

int parse_max_growth(const char *text, uint64_t *ret_bytes)
{
	double number;
	const char *unit = take_decimal(text, &number);
	int shift = unit ? settings_size_unit_shift(text_of(unit)) : -EINVAL;

	if (shift < 0 || number > (double)(MAX_OFFSET >> shift))
		return log_error(
			VERB_BAD_USAGE,
			"--max-growth takes a number of bytes with an optional K, M or G, not '%s'",
			ESCAPED(text));
	*ret_bytes = (uint64_t)(number * (double)(UINT64_C(1) << shift));
	return 0;
}
