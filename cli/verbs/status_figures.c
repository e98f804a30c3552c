/* Prints the measured part of status: this boot, recent boots and any backoff. */
#include "cli/verbs/status_figures.h"

#include <inttypes.h>
#include <time.h>

#include "cli/message.h"

#define LABEL "  %-16s"
#define HISTORY_ROW "  %-17s %-10s %8s %11s %11s %11s\n"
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

	member = json_object_new_array();
	for (size_t i = 0; i < measured->history.n_boots; i++)
		json_object_array_add(member, figures_json(&measured->history.boots[i]));
	json_object_object_add(object, "history", member);

	if (!measured->backing_off)
		return json_add_null(object, "backoff");
	member = json_add_object(object, "backoff");
	json_add_text(member, "cause",
		      state[BACKOFF_CAUSE] == BACKOFF_SLOWER ? "slower" : "evicted");
	json_add_number(member, "limit_bytes", measured->limit_bytes);
	json_add_number(member, "boots_left", MAX(state[BACKOFF_BOOTS_LEFT], 1));
	json_add_text(member, "reason", measured->backoff_reason);
}

struct cell {
	char text[SIZE_TEXT_BYTES];
};

static struct cell size_cell(uint64_t n_bytes)
{
	struct cell cell = { "unknown" };

	if (n_bytes != FIGURE_UNKNOWN)
		format_size(cell.text, n_bytes);
	return cell;
}

static struct cell count_cell(uint64_t count)
{
	struct cell cell = { "unknown" };

	if (count != FIGURE_UNKNOWN)
		snprintf(cell.text, sizeof(cell.text), "%" PRIu64, count);
	return cell;
}

static struct cell thousands_cell(uint64_t value, const char *unit)
{
	struct cell cell = { "unknown" };

	if (value != FIGURE_UNKNOWN)
		snprintf(cell.text, sizeof(cell.text), "%.1f %s", (double)value / 1000, unit);
	return cell;
}

static void print_reclaim(const uint64_t *of)
{
	printf(LABEL, "Direct reclaim:");
	if (of[FIGURE_RECLAIMS] == FIGURE_UNKNOWN || of[FIGURE_RECLAIMS] == 0)
		puts(of[FIGURE_RECLAIMS] ? "unknown" : "none");
	else
		printf("%" PRIu64 " time%s, %s in all, %s at most\n", of[FIGURE_RECLAIMS],
		       plural(of[FIGURE_RECLAIMS]),
		       thousands_cell(of[FIGURE_RECLAIM_US], "ms").text,
		       thousands_cell(of[FIGURE_RECLAIM_MAX_US], "ms").text);
}

void measured_print_boot(const struct measured *measured)
{
	const uint64_t *of = measured->boot.of;
	const struct profile *files = &measured->most_missed;

	if (of[FIGURE_RECORDED] != 1) {
		printf(LABEL "%s from the disk, by the kernel's count\n",
		       "Prefetched:", size_cell(of[FIGURE_PREFETCHED_BYTES]).text);
		printf(LABEL "%s\n", "Data used:", size_cell(of[FIGURE_USED_BYTES]).text);
		printf(LABEL "%s\n", "Data wasted:", size_cell(of[FIGURE_WASTED_BYTES]).text);
	}
	printf(LABEL "%s\n", "Missed:", size_cell(of[FIGURE_MISSED_BYTES]).text);
	for (size_t i = 0; i < files->n_entries; i++)
		printf(LABEL "%-10s %s\n", i == 0 ? "Missed most:" : "",
		       SIZE_TEXT(profile_entry_bytes(&files->entries[i])),
		       ESCAPED(files->entries[i].path));
	if (of[FIGURE_BULK_BYTES] != FIGURE_UNKNOWN && of[FIGURE_BULK_BYTES] > 0)
		printf(LABEL "%s, which is not listed\n",
		       "Bulk reading:", SIZE_TEXT(of[FIGURE_BULK_BYTES]));
	printf(LABEL "%s\n", "Working time:", thousands_cell(of[FIGURE_WORKING_MS], "s").text);
	printf(LABEL "%s\n", "Pages added:", count_cell(of[FIGURE_PAGES_ADDED]).text);
	printf(LABEL "%s; prefetched and not yet used: %s\n",
	       "Pages evicted:", count_cell(of[FIGURE_PAGES_EVICTED]).text,
	       count_cell(of[FIGURE_PAGES_EVICTED_UNUSED]).text);
	print_reclaim(of);
	if (of[FIGURE_LOST_EVENTS] != 0)
		printf(LABEL "%s, so these counts are too low\n",
		       "Lost events:", count_cell(of[FIGURE_LOST_EVENTS]).text);
}

void measured_print_history(const struct measured *measured)
{
	const struct history *history = &measured->history;

	if (history->n_boots > 0)
		printf("Recent boots:\n" HISTORY_ROW, "WHEN", "KIND", "TIME", "PREFETCHED",
		       "MISSED", "WASTED");
	for (size_t i = 0; i < history->n_boots; i++) {
		const uint64_t *of = history->boots[i].of;
		char when[SIZE_TEXT_BYTES] = "unknown";
		time_t seconds = of[FIGURE_TIME];
		struct tm local;

		if (i + SHOWN_BOOTS < history->n_boots && of[FIGURE_RECORDED] != 1)
			continue;
		if (of[FIGURE_TIME] != FIGURE_UNKNOWN && localtime_r(&seconds, &local))
			strftime(when, sizeof(when), "%F %R", &local);
		printf(HISTORY_ROW, when, kind_of_boot(&history->boots[i]),
		       thousands_cell(of[FIGURE_BOOT_MS], "s").text,
		       size_cell(of[FIGURE_PREFETCHED_BYTES]).text,
		       size_cell(of[FIGURE_MISSED_BYTES]).text,
		       size_cell(of[FIGURE_WASTED_BYTES]).text);
	}
}
