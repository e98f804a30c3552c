/* Splits KEY=VALUE lines and kernel options. */
#include "base/key_value.h"

struct key_value key_value_split(struct text text)
{
	struct key_value pair = { .whole = text };

	pair.key = text_trim(text_take_until(&text, "="));
	pair.has_value = text_skip(&text, "=");
	pair.value = text_trim(text);
	return pair;
}

struct text key_value_find(const char *lines, const char *key)
{
	struct text rest = text_of(lines ?: ""), value = { rest.end, rest.end };

	while (rest.at < rest.end) {
		struct key_value pair = key_value_split(text_take_line(&rest));

		if (pair.has_value && text_is(pair.key, key))
			value = pair.value;
	}
	return value;
}

static struct text unquote(struct text text)
{
	if (text_skip(&text, "\"") && text.at < text.end && text.end[-1] == '"')
		text.end--;
	return text;
}

bool kernel_option_next(struct text *cmdline, struct key_value *ret)
{
	static const char spaces[] = " \t\r\n";
	struct text option = text_take_word(cmdline, spaces);
	bool quoted = false;

	for (option.end = option.at; option.end < cmdline->end; option.end++) {
		if (!quoted && *option.end && strchr(spaces, *option.end))
			break;
		quoted ^= *option.end == '"';
	}
	cmdline->at = option.end;
	*ret = key_value_split(unquote(option));
	ret->whole = option;
	ret->value = unquote(ret->value);
	return option.at < option.end;
}
