/* Prints the figures of this boot and of recent ones, and any backoff, as text or as JSON. */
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

struct cell {
	char text[SIZE_TEXT_BYTES];
};

enum cell_style {
	AS_COUNT,
	AS_SIZE,
	MS_AS_SECONDS,
	US_AS_MS
};

static struct cell cell_of(uint64_t figure, enum cell_style style)
{
	struct cell cell = { "unknown" };

	if (figure == FIGURE_UNKNOWN)
		return cell;
	if (style == AS_SIZE)
		format_size(cell.text, figure);
	else if (style == AS_COUNT)
		snprintf(cell.text, sizeof(cell.text), "%" PRIu64, figure);
	else
		snprintf(cell.text, sizeof(cell.text), "%.1f %s", (double)figure / 1000,
			 style == US_AS_MS ? "ms" : "s");
	return cell;
}

static void print_reclaim(const uint64_t *of)
{
	printf(LABEL, "Direct reclaim:");
	if (of[FIGURE_RECLAIMS] == FIGURE_UNKNOWN || of[FIGURE_RECLAIMS] == 0)
		puts(of[FIGURE_RECLAIMS] ? "unknown" : "none");
	else
		printf("%" PRIu64 " time%s, %s in all, %s at most\n", of[FIGURE_RECLAIMS],
		       plural(of[FIGURE_RECLAIMS]), cell_of(of[FIGURE_RECLAIM_US], US_AS_MS).text,
		       cell_of(of[FIGURE_RECLAIM_MAX_US], US_AS_MS).text);
}

void measured_print_boot(const struct measured *measured)
{
	const uint64_t *of = measured->boot.of;
	const struct profile *files = &measured->most_missed;

	if (of[FIGURE_RECORDED] != 1) {
		printf(LABEL "%s from the disk, by the kernel's count\n",
		       "Prefetched:", cell_of(of[FIGURE_PREFETCHED_BYTES], AS_SIZE).text);
		printf(LABEL "%s\n", "Data used:", cell_of(of[FIGURE_USED_BYTES], AS_SIZE).text);
		printf(LABEL "%s\n",
		       "Data wasted:", cell_of(of[FIGURE_WASTED_BYTES], AS_SIZE).text);
	}
	printf(LABEL "%s\n", "Missed:", cell_of(of[FIGURE_MISSED_BYTES], AS_SIZE).text);
	for (size_t i = 0; i < files->n_entries; i++)
		printf(LABEL "%-10s %s\n", i == 0 ? "Missed most:" : "",
		       SIZE_TEXT(profile_entry_bytes(&files->entries[i])),
		       ESCAPED(files->entries[i].path));
	if (of[FIGURE_BULK_BYTES] != FIGURE_UNKNOWN && of[FIGURE_BULK_BYTES] > 0)
		printf(LABEL "%s, which is not listed\n",
		       "Bulk reading:", SIZE_TEXT(of[FIGURE_BULK_BYTES]));
	printf(LABEL "%s\n", "Working time:", cell_of(of[FIGURE_WORKING_MS], MS_AS_SECONDS).text);
	printf(LABEL "%s\n", "Pages added:", cell_of(of[FIGURE_PAGES_ADDED], AS_COUNT).text);
	printf(LABEL "%s; prefetched and not yet used: %s\n",
	       "Pages evicted:", cell_of(of[FIGURE_PAGES_EVICTED], AS_COUNT).text,
	       cell_of(of[FIGURE_PAGES_EVICTED_UNUSED], AS_COUNT).text);
	print_reclaim(of);
	if (of[FIGURE_LOST_EVENTS] != 0)
		printf(LABEL "%s, so these counts are too low\n",
		       "Lost events:", cell_of(of[FIGURE_LOST_EVENTS], AS_COUNT).text);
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
		       cell_of(of[FIGURE_BOOT_MS], MS_AS_SECONDS).text,
		       cell_of(of[FIGURE_PREFETCHED_BYTES], AS_SIZE).text,
		       cell_of(of[FIGURE_MISSED_BYTES], AS_SIZE).text,
		       cell_of(of[FIGURE_WASTED_BYTES], AS_SIZE).text);
	}
}
