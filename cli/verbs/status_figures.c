/* Prints the figures of this boot and of recent ones, and any backoff, as text or as JSON. */
#include "cli/verbs/status_figures.h"

#include <inttypes.h>
#include <time.h>

#include "cli/fields.h"

#define SHOWN_BOOTS 8

static const char *kind_of_boot(const struct figures *boot)
{
	if (boot->of[FIGURE_RECORDED] == 1)
		return "recorded";
	if (boot->of[FIGURE_LIMIT_BYTES] == FIGURE_UNKNOWN)
		return "prefetched";
	return boot->of[FIGURE_LIMIT_BYTES] == 0 ? "paused" : "limited";
}

static json_object *figures_json(const struct figures *boot)
{
	json_object *object = json_object_new_object();

	json_add_text(object, "kind", kind_of_boot(boot));
	for (size_t i = 0; i < N_FIGURES; i++)
		if (i != FIGURE_RECORDED)
			json_add_number_or_null(object, figure_names[i],
						boot->of[i] != FIGURE_UNKNOWN, boot->of[i]);
	return object;
}

static json_object *most_missed_json(const struct profile *files)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < files->n_entries; i++) {
		json_object *item = json_object_new_object();

		json_add_path(item, "path", files->entries[i].path);
		json_add_number(item, "bytes", profile_entry_bytes(&files->entries[i]));
		json_object_array_add(array, item);
	}
	return array;
}

void measured_add_json(json_object *object, const struct measured *measured)
{
	json_object *member = measured->has_boot ? figures_json(&measured->boot) : NULL;
	const uint64_t *state = measured->history.backoff.of;

	if (member)
		json_object_object_add(member, "most_missed",
				       measured->has_most_missed
					       ? most_missed_json(&measured->most_missed)
					       : NULL);
	json_object_object_add(object, "measured", member);

	member = json_add_array(object, "history");
	for (size_t i = 0; i < measured->history.n_boots; i++)
		json_object_array_add(member, figures_json(&measured->history.boots[i]));

	if (!measured->backing_off)
		return json_add_null(object, "backoff");
	member = json_add_object(object, "backoff");
	json_add_text(member, "cause",
		      state[BACKOFF_CAUSE] == BACKOFF_SLOWER ? "slower" : "evicted");
	json_add_number(member, "limit_bytes", measured->limit_bytes);
	json_add_number(member, "boots_left", MAX(state[BACKOFF_BOOTS_LEFT], 1));
	json_add_text(member, "reason", measured->backoff_reason);
}

/* One figure as text, which lasts until the end of the enclosing block. */
#define FIGURE_TEXT(figure, unit) format_figure((char[ESCAPED_BYTES]){ 0 }, figure, unit)

static struct field figure_field(uint64_t figure, enum field_unit unit, const char *label,
				 unsigned column)
{
	return (struct field){ NULL,
			       unit,
			       label,
			       column,
			       .unknown = figure == FIGURE_UNKNOWN,
			       .number = figure,
			       .min_width = 10 };
}

static const char *format_figure(char buffer[ESCAPED_BYTES], uint64_t figure, enum field_unit unit)
{
	const struct field field = figure_field(figure, unit, NULL, 0);

	return field.unknown ? "unknown" : field_format(buffer, &field);
}

static void print_reclaim(const uint64_t *of)
{
	printf(LABEL, "Direct reclaim:");
	if (of[FIGURE_RECLAIMS] == FIGURE_UNKNOWN || of[FIGURE_RECLAIMS] == 0)
		puts(of[FIGURE_RECLAIMS] ? "unknown" : "none");
	else
		printf("%" PRIu64 " time%s, %s in all, %s at most\n", of[FIGURE_RECLAIMS],
		       plural(of[FIGURE_RECLAIMS]), FIGURE_TEXT(of[FIGURE_RECLAIM_US], UNIT_USEC),
		       FIGURE_TEXT(of[FIGURE_RECLAIM_MAX_US], UNIT_USEC));
}

void measured_print_boot(const struct measured *measured)
{
	const uint64_t *of = measured->boot.of;
	const struct profile *files = &measured->most_missed;

	if (of[FIGURE_RECORDED] != 1) {
		printf(LABEL "%s from the disk, by the kernel's count\n",
		       "Prefetched:", FIGURE_TEXT(of[FIGURE_PREFETCHED_BYTES], UNIT_BYTES));
		printf(LABEL "%s\n", "Data used:", FIGURE_TEXT(of[FIGURE_USED_BYTES], UNIT_BYTES));
		printf(LABEL "%s\n",
		       "Data wasted:", FIGURE_TEXT(of[FIGURE_WASTED_BYTES], UNIT_BYTES));
	}
	printf(LABEL "%s\n", "Missed:", FIGURE_TEXT(of[FIGURE_MISSED_BYTES], UNIT_BYTES));
	for (size_t i = 0; i < files->n_entries; i++)
		printf(LABEL "%-10s %s\n", i == 0 ? "Missed most:" : "",
		       SIZE_TEXT(profile_entry_bytes(&files->entries[i])),
		       ESCAPED(files->entries[i].path));
	if (of[FIGURE_BULK_BYTES] != FIGURE_UNKNOWN && of[FIGURE_BULK_BYTES] > 0)
		printf(LABEL "%s, which is not listed\n",
		       "Bulk reading:", SIZE_TEXT(of[FIGURE_BULK_BYTES]));
	printf(LABEL "%s\n", "Working time:", FIGURE_TEXT(of[FIGURE_WORKING_MS], UNIT_LONG_MS));
	printf(LABEL "%s\n", "Pages added:", FIGURE_TEXT(of[FIGURE_PAGES_ADDED], UNIT_COUNT));
	printf(LABEL "%s; prefetched and not yet used: %s\n",
	       "Pages evicted:", FIGURE_TEXT(of[FIGURE_PAGES_EVICTED], UNIT_COUNT),
	       FIGURE_TEXT(of[FIGURE_PAGES_EVICTED_UNUSED], UNIT_COUNT));
	print_reclaim(of);
	if (of[FIGURE_LOST_EVENTS] != 0)
		printf(LABEL "%s, so these counts are too low\n",
		       "Lost events:", FIGURE_TEXT(of[FIGURE_LOST_EVENTS], UNIT_COUNT));
}

struct shown_boots {
	const struct figures *boots[HISTORY_BOOTS];
	char when[HISTORY_BOOTS][SIZE_TEXT_BYTES];
};

static struct row history_row(const void *context, size_t index)
{
	const struct shown_boots *shown = context;
	const uint64_t *of = shown->boots[index]->of;

	return (struct row){ {
		{ NULL, UNIT_TEXT, "  WHEN", 0, .text = shown->when[index] },
		{ NULL, UNIT_TEXT, "KIND", 1, .text = kind_of_boot(shown->boots[index]) },
		figure_field(of[FIGURE_BOOT_MS], UNIT_LONG_MS, "TIME", 2),
		figure_field(of[FIGURE_PREFETCHED_BYTES], UNIT_BYTES, "PREFETCHED", 3),
		figure_field(of[FIGURE_MISSED_BYTES], UNIT_BYTES, "MISSED", 4),
		figure_field(of[FIGURE_WASTED_BYTES], UNIT_BYTES, "WASTED", 5),
	} };
}

void measured_print_history(const struct measured *measured)
{
	const struct history *history = &measured->history;
	struct shown_boots shown;
	size_t n_shown = 0;

	for (size_t i = 0; i < history->n_boots; i++) {
		const uint64_t *of = history->boots[i].of;
		char *when = strcpy(shown.when[n_shown], "  unknown");
		time_t seconds = of[FIGURE_TIME];
		struct tm local;

		if (of[FIGURE_TIME] != FIGURE_UNKNOWN && localtime_r(&seconds, &local))
			strftime(when, SIZE_TEXT_BYTES, "  %F %R", &local);
		if (i + SHOWN_BOOTS >= history->n_boots || of[FIGURE_RECORDED] == 1)
			shown.boots[n_shown++] = &history->boots[i];
	}
	if (n_shown > 0)
		puts("Recent boots:");
	rows_print(n_shown, history_row, &shown);
}
