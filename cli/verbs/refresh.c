/* The verify and refresh verbs, which print the same stale entries. */
#include <unistd.h>

#include "cli/lists.h"
#include "cli/message.h"
#include "upkeep/after_boot.h"
#include "upkeep/changes.h"
#include "upkeep/hook.h"

static const struct {
	const char *name, *clause;
} causes[] = {
	[STALE_GONE] = { "gone", "gone" },
	[STALE_KIND] = { "kind", "now another kind of file" },
	[STALE_ELSEWHERE] = { "elsewhere", "now leads elsewhere" },
	[STALE_SUPERSEDED] = { "superseded", "its link leads to another version" },
	[STALE_REPLACED] = { "replaced", "replaced" },
	[STALE_REUSED] = { "inode-reused", "replaced, under the same inode number" },
	[STALE_CUT_SHORT] = { "cut-short", "cut short" },
	[STALE_REWRITTEN] = { "rewritten", "rewritten in place" },
	[STALE_MOVED] = { "moved", "moved on the disk" },
	[STALE_METADATA] = { "metadata", "needs metadata that is not listed" },
	[STALE_UNMAPPED] = { "unmapped", "not mapped yet" },
	[STALE_NEW_KERNEL] = { "new-kernel", "a new kernel's modules" },
	[STALE_UNBOUND] = { "unbound", "the list has no addresses yet" },
	[STALE_FILESYSTEM] = { "filesystem", "the list was made for another file system" },
	[STALE_EXCLUDED] = { "excluded", "excluded by a setting" },
};

static void fill_stale_entry(json_object *item, const void *context, size_t index)
{
	const struct stale_entry *entry = &((const struct staleness *)context)->entries[index];

	json_add_path(item, "path", entry->path);
	json_add_text(item, "cause", causes[entry->cause].name);
	json_add_number(item, "listed_bytes", entry->listed_bytes);
	json_add_path(item, "successor", entry->successor);
}

static int print_json(const struct refresh *refresh, bool refreshing)
{
	const struct staleness *staleness = &refresh->staleness;
	const struct json_long_array entries = { "stale", staleness->n_entries, fill_stale_entry };
	const struct list_totals old = totals_of_list(&refresh->chosen.list);
	AUTO_JSON json_object *head = json_object_new_object();

	json_add_path(head, "path", refresh->chosen.path);
	if (refreshing)
		json_add_bool(head, "rewritten", refresh->is_saved);
	totals_add_json(head, refresh->is_saved ? &refresh->totals : &old);
	json_add_number(head, "stale_bytes", staleness_bytes(staleness));
	json_add_number(head, "unchecked_entries", staleness->n_unchecked);
	return json_print_with_arrays(head, &entries, 1, staleness);
}

static const char *advice_for(const struct refresh *refresh)
{
	if (staleness_lacks_most(&refresh->staleness))
		return "most of its files are missing, so record or build it again";
	if (chosen_is_vendors(&refresh->chosen))
		return "it is the vendor's, so build it again ('bootwarm refresh' leaves it alone, "
		       "and "
		       "writes this system's own list)";
	return "'bootwarm refresh' updates the list";
}

static void print_stale_entries(const struct refresh *refresh)
{
	const struct staleness *staleness = &refresh->staleness;

	for (size_t i = 0; i < staleness->n_entries; i++) {
		const struct stale_entry *entry = &staleness->entries[i];

		printf("%s\t%s", ESCAPED(entry->path), causes[entry->cause].clause);
		if (entry->successor)
			printf("; now %s", ESCAPED(entry->successor));
		putchar('\n');
	}
	printf("%zu stale %s, with %s of the %s of data in %s; %s.\n", staleness->n_entries,
	       staleness->n_entries == 1 ? "entry" : "entries",
	       SIZE_TEXT(staleness_bytes(staleness)),
	       SIZE_TEXT(totals_of_list(&refresh->chosen.list).data_bytes),
	       ESCAPED(refresh->chosen.path), advice_for(refresh));
}

static void warn_of_unchecked(const struct staleness *staleness)
{
	if (staleness->loses_metadata)
		log_note("warning: metadata is not checked without read access to its device");
	if (staleness->n_unchecked > 0)
		log_note("warning: %zu of the paths cannot be read, and so %s not checked",
			 staleness->n_unchecked, staleness->n_unchecked == 1 ? "is" : "are");
}

int verb_verify(const struct options *options)
{
	AUTO(refresh_done) struct refresh refresh = REFRESH_OF(list_choice_of(options));
	struct fault fault;
	int r = refresh_compare(&refresh, LOAD_UNLOCKED, &fault);

	if (r < 0)
		return log_fault(r, &fault);
	warn_of_unchecked(&refresh.staleness);
	if (options->json)
		r = print_json(&refresh, false);
	else if (refresh.staleness.n_entries > 0)
		print_stale_entries(&refresh);
	else
		printf("Nothing in %s is stale.\n", ESCAPED(refresh.chosen.path));
	return r < 0 ? r : refresh.staleness.n_entries > 0 ? VERB_FOUND_STALE : 0;
}

static void print_refresh(const struct refresh *refresh)
{
	size_t n_stale = refresh->staleness.n_entries;

	if (!refresh->is_saved)
		return;
	printf("Refreshed %s: %zu stale %s updated", ESCAPED(refresh->chosen.path), n_stale,
	       n_stale == 1 ? "entry" : "entries");
	if (refresh->has_learnt)
		printf(", %s added and %s dropped", SIZE_TEXT(refresh->learnt.added_bytes),
		       SIZE_TEXT(refresh->learnt.dropped_bytes));
	fputs("; it holds ", stdout);
	totals_print(&refresh->totals);
	puts(".");
	/* The hook forks for each user, and the children end with _exit(). */
	fflush(stdout);
}

static int refresh_as_service(struct refresh *refresh)
{
	struct fault fault;
	int r = refresh_after_boot(refresh, &fault);

	if (r == AFTER_BOOT_RAN_BEFORE)
		puts("The refresh after boot has run since the kernel started; "
		     "'bootwarm refresh' updates the list at any time.");
	if (r == AFTER_BOOT_ASKED_TO_RECORD)
		puts("Most of the list's files are gone, so the next boot is recorded.");
	print_refresh(refresh);
	if (r == AFTER_BOOT_ASKED_TO_GATHER)
		puts("A gathering would pay, so the next boot makes one.");
	return log_fault(MIN(r, 0), &fault);
}

int verb_refresh(const struct options *options)
{
	AUTO(refresh_done) struct refresh refresh = REFRESH_OF(list_choice_of(options));
	struct fault fault;
	int r;

	if (options->image && options->n_operands == 0)
		return log_error(VERB_BAD_USAGE,
				 "with --image, refresh needs a LIST; to renew the "
				 "one inside, give 'export --image' to 'build --embed'");
	if (options->boot)
		return refresh_as_service(&refresh);
	if (options->hook) {
		hook_refresh(&(struct hook){ options->root, &stderr_sink, print_refresh },
			     STDERR_FILENO);
		return 0;
	}
	r = refresh_if_stale(&refresh, &fault);
	if (r < 0)
		return log_fault(r, &fault);
	warn_of_unchecked(&refresh.staleness);
	if (options->json)
		return print_json(&refresh, true);
	print_refresh(&refresh);
	if (!refresh.is_saved)
		printf("Nothing in %s is stale, so it is left as it is.\n",
		       ESCAPED(refresh.chosen.path));
	return 0;
}
