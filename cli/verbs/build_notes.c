#include "cli/verbs/build_notes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/lists.h"
#include "cli/message.h"

#define MAX_NAMED_PATHS 10
#define FOLDER_ADVICE "a folder does not stand for the files in it, so name those, as 'find' does"

static const char **skip_cause_of(const struct build_notes *notes, const char *path)
{
	return &notes->skip_causes[profile_find(notes->profile, path) - notes->profile->entries];
}

/* The warning waits, since the path may yet turn up under a new name. */
static void note_skipped(void *context, const char *path, const char *cause)
{
	*skip_cause_of(context, path) = cause;
}

static void tell_renamed(void *context, const char *path, const char *successor)
{
	struct build_notes *notes = context;

	if (!*skip_cause_of(notes, path))
		return;
	*skip_cause_of(notes, path) = NULL;
	if (++notes->n_renamed <= MAX_NAMED_PATHS)
		log_note("listed %s in the place of %s", ESCAPED(successor), ESCAPED(path));
}

static void show_progress(void *context, size_t n_done, size_t n_total)
{
	(void)context;
	progress_show("Mapping", n_done, n_total);
}

static bool has_entry_beneath(const struct profile *profile, const char *folder)
{
	char prefix[MAX_PATH_BYTES + 2];
	size_t n_bytes = snprintf(prefix, sizeof(prefix), "%s/", folder[1] ? folder : "");
	size_t low = 0, high = profile->n_entries;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(profile->entries[middle].path, prefix) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < profile->n_entries &&
	       strncmp(profile->entries[low].path, prefix, n_bytes) == 0;
}

static bool has_parent_entry(const struct profile *profile, const char *path)
{
	int n_bytes = strrchr(path, '/') - path;
	char parent[MAX_PATH_BYTES + 1];

	snprintf(parent, sizeof(parent), "%.*s", MAX(n_bytes, 1), path);
	return path[1] && profile_find(profile, parent);
}

/* find and dpkg -L name each folder beside its parent or its files, and a recording times it. */
static void count_lone_folder(void *context, const struct profile_entry *entry)
{
	struct build_notes *notes = context;

	if (entry->first_use_ms != TIME_UNKNOWN || has_parent_entry(notes->profile, entry->path) ||
	    has_entry_beneath(notes->profile, entry->path))
		return;
	if (notes->n_lone_folders++ == 0)
		notes->first_lone_folder = entry->path;
}

int build_notes_listen(struct build_notes *notes, const struct profile *profile,
		       struct fsmap_listener *ret)
{
	notes->profile = profile;
	notes->skip_causes = calloc(profile->n_entries + 1, sizeof(*notes->skip_causes));
	*ret = (struct fsmap_listener){ .skipped = note_skipped,
					.progress = show_progress,
					.renamed = tell_renamed,
					.whole_folder = count_lone_folder,
					.context = notes };
	return notes->skip_causes ? 0 : log_out_of_memory();
}

void build_notes_done(struct build_notes *notes)
{
	free(notes->skip_causes);
}

void build_notes_end(struct build_notes *notes)
{
	for (size_t i = 0; i < notes->profile->n_entries; i++)
		if (notes->skip_causes[i] && ++notes->n_skipped <= MAX_NAMED_PATHS)
			log_note("warning: skipped %s: %s",
				 ESCAPED(notes->profile->entries[i].path), notes->skip_causes[i]);
	if (notes->n_skipped > MAX_NAMED_PATHS)
		log_note("warning: skipped %zu more", notes->n_skipped - MAX_NAMED_PATHS);
	if (notes->n_renamed > MAX_NAMED_PATHS)
		log_note("listed %zu more under their new names",
			 notes->n_renamed - MAX_NAMED_PATHS);
}

static const char *why_no_data(const struct list *list)
{
	bool has_files = false;

	for (size_t i = 0; i < list->n_files; i++) {
		if (list->files[i].type != FILE_REGULAR)
			continue;
		if (list->files[i].size_bytes > 0)
			return "the files that were found are only looked up, or have no data "
			       "blocks in the profile's ranges";
		has_files = true;
	}
	return has_files ? "the files that were found are all empty"
			 : "only folders, links and special files were found; " FOLDER_ADVICE;
}

int build_notes_judge(const struct build_notes *notes, const struct list *list)
{
	if (list->n_extents == 0)
		return log_error(-ENODATA, "there is nothing to read, so no list is written: %s",
				 why_no_data(list));
	if (totals_of_list(list).n_files == 0)
		log_note("warning: the list holds only metadata: %s", why_no_data(list));
	else if (notes->n_lone_folders == 1)
		log_note("warning: %s is a folder; " FOLDER_ADVICE,
			 ESCAPED(notes->first_lone_folder));
	else if (notes->n_lone_folders > 1)
		log_note("warning: %s and %zu more are folders; " FOLDER_ADVICE,
			 ESCAPED(notes->first_lone_folder), notes->n_lone_folders - 1);
	return 0;
}
