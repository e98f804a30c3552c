/* The lists verb: the user's named lists, and whether each still fits. */
#include "cli/lists.h"

#include <stdlib.h>
#include <time.h>

#include "cli/fields.h"
#include "cli/message.h"
#include "upkeep/named.h"
#include "upkeep/refresh.h"

struct summary {
	const char *name, *state;
	char path[PATH_MAX], changed[32];
	time_t changed_sec;
	bool is_loaded, is_compared;
	struct list_totals totals;
	size_t n_stale;
	struct fault problem;
};

static const char *state_of(const struct summary *summary, int error)
{
	if (error == -EBADMSG || error == -EFBIG)
		return "damaged";
	if (error < 0)
		return summary->is_loaded ? "unchecked" : "unusable";
	return summary->n_stale > 0 ? "stale" : "current";
}

static void summarize(const char *name, struct summary *ret)
{
	AUTO(refresh_done)
	struct refresh refresh = REFRESH_OF((struct list_choice){ .name = name });
	int r = refresh_compare(&refresh, LOAD_UNLOCKED, &ret->problem);
	struct stat status = { 0 };

	ret->name = name;
	if (store_find_named(name, ret->path))
		stat(ret->path, &status);
	ret->changed_sec = status.st_mtime;
	strftime(ret->changed, sizeof(ret->changed), "%Y-%m-%d %H:%M",
		 localtime(&ret->changed_sec) ?: &(struct tm){ 0 });
	ret->is_loaded = refresh.chosen.list.n_filesystems > 0;
	ret->is_compared = r >= 0;
	ret->totals = totals_of_list(&refresh.chosen.list);
	ret->n_stale = refresh.staleness.n_entries;
	ret->state = state_of(ret, r);
}

static struct row table_row(const void *summaries, size_t index)
{
	const struct summary *list = (const struct summary *)summaries + index;

	return (struct row){ {
		{ NULL, UNIT_PATH, "NAME", 0, .text = list->name },
		{ NULL, UNIT_COUNT, "FILES", 1, .unknown = !list->is_loaded,
		  .number = totals_files_read(list->totals) },
		{ NULL, UNIT_BYTES, "SIZE", 2, .unknown = !list->is_loaded,
		  .number = list->totals.data_bytes + list->totals.metadata_bytes },
		{ NULL, UNIT_TEXT, "CHANGED", 3, .text = list->changed },
		{ NULL, UNIT_TEXT, "STATE", 4, .text = list->state },
	} };
}

static void fill_list(json_object *item, const void *summaries, size_t index)
{
	const struct summary *list = (const struct summary *)summaries + index;

	json_add_text(item, "name", list->name);
	json_add_path(item, "path", list->path);
	totals_add_json(item, list->is_loaded ? &list->totals : NULL);
	json_add_number_or_null(item, "changed", list->changed_sec > 0, list->changed_sec);
	json_add_text(item, "state", list->state);
	json_add_number_or_null(item, "stale_entries", list->is_compared, list->n_stale);
	json_add_text(item, "problem", list->is_compared ? NULL : list->problem.text);
}

static int print_json(const struct summary *summaries, size_t n_lists)
{
	const struct json_long_array lists = { "lists", n_lists, fill_list };
	AUTO_JSON json_object *head = json_object_new_object();

	return json_print_with_arrays(head, &lists, 1, summaries);
}

static int print_text(const struct summary *summaries, size_t n_lists)
{
	int r = rows_print(n_lists, table_row, summaries);

	if (n_lists == 0)
		puts("You have no named lists. 'bootwarm run -- COMMAND' learns one.");
	fflush(stdout);
	for (size_t i = 0; i < n_lists; i++)
		if (!summaries[i].is_compared)
			log_note("%s", summaries[i].problem.text);
	return r;
}

int verb_lists(const struct options *options)
{
	AUTO(list_names_done) struct list_names names = { 0 };
	AUTO_FREE struct summary *summaries = NULL;
	struct fault fault;
	int r = log_fault(named_find_all(&names, &fault), &fault);

	if (r < 0 && names.n_names == 0)
		return r;
	summaries = calloc(names.n_names + 1, sizeof(*summaries));
	if (!summaries)
		return log_out_of_memory();
	for (size_t i = 0; i < names.n_names; i++)
		summarize(names.names[i], &summaries[i]);
	return (options->json ? print_json : print_text)(summaries, names.n_names) ?: r;
}
