/* The verify and refresh verbs. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "system/paths.h"
#include "upkeep/hook.h"
#include "upkeep/refresh.h"
#include "cli/message.h"
#include "upkeep/after_boot.h"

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

static int print_json(const struct mending *mending, bool refreshing)
{
	const struct staleness *staleness = &mending->staleness;
	const struct json_long_array entries = { "stale", staleness->n_entries, fill_stale_entry };
	const struct list_totals old = totals_of_list(&mending->chosen.list);
	bool rewritten = refreshing && staleness->n_entries > 0;
	AUTO_JSON json_object *head = json_object_new_object();

	json_add_path(head, "path", mending->chosen.path);
	if (refreshing)
		json_add_bool(head, "rewritten", rewritten);
	totals_add_json(head, rewritten ? &mending->totals : &old);
	json_add_number(head, "stale_bytes", staleness_bytes(staleness));
	json_add_number(head, "unchecked_entries", staleness->n_unchecked);
	return json_print_with_arrays(head, &entries, 1, staleness);
}

static const char *advice_for(const struct mending *mending)
{
	if (staleness_lacks_most(&mending->staleness))
		return "most of its files are missing, so record or build it again";
	if (chosen_is_vendors(&mending->chosen))
		return "it is the vendor's, so build it again ('bootwarm refresh' mends only a "
		       "copy for the machine)";
	return "'bootwarm refresh' mends that";
}

static void print_stale_entries(const struct mending *mending)
{
	const struct staleness *staleness = &mending->staleness;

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
	       SIZE_TEXT(totals_of_list(&mending->chosen.list).data_bytes),
	       ESCAPED(mending->chosen.path), advice_for(mending));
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
	AUTO(mending_done) struct mending mending = NO_MENDING;
	int r = mending_begin(&mending, options, LOAD_UNLOCKED);

	if (r < 0)
		return r;
	warn_of_unchecked(&mending.staleness);
	if (options->json)
		r = print_json(&mending, false);
	else if (mending.staleness.n_entries > 0)
		print_stale_entries(&mending);
	else
		printf("Nothing in %s is stale.\n", ESCAPED(mending.chosen.path));
	return r < 0 ? r : mending.staleness.n_entries > 0 ? VERB_FOUND_STALE : 0;
}

/* A soft reboot keeps /run and starts the unit again, with no new boot to learn from. */
static int pass_once(const struct options *options)
{
	AUTO_CLOSE int fd =
		open(AFTER_BOOT_MARK_PATH, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	int r;

	if (fd < 0 && errno == EEXIST && geteuid() == 0) {
		puts("The pass has run since the kernel started; "
		     "'bootwarm refresh' mends the list at any time.");
		return 0;
	}
	r = upkeep_after_boot(options);
	if (r < 0 && fd >= 0)
		unlink(AFTER_BOOT_MARK_PATH);
	return r;
}

int verb_refresh(const struct options *options)
{
	AUTO(mending_done) struct mending mending = NO_MENDING;
	int r;

	if (options->boot)
		return pass_once(options);
	if (options->hook)
		return hook_after_update(options);
	r = mending_begin(&mending, options, LOAD_LOCKED);
	if (r >= 0 && mending.staleness.n_entries > 0)
		r = mending_save(&mending);
	if (r < 0)
		return r;

	warn_of_unchecked(&mending.staleness);
	if (options->json)
		return print_json(&mending, true);
	if (mending.staleness.n_entries > 0)
		upkeep_print_refresh(&mending, NULL);
	else
		printf("Nothing in %s is stale, so it is left as it is.\n",
		       ESCAPED(mending.chosen.path));
	return 0;
}
