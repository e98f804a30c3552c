/* Merges profiles, applies the exclude settings, maps the rest, and checks the result. */
#include "fsmap/new_list.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/sink.h"
#include "blocklist/list_format.h"
#include "blocklist/totals.h"
#include "fsmap/exclusions.h"
#include "fsmap/volumes.h"
#include "system/root.h"

#define MAX_NAMED_PATHS 10
#define FOLDER_ADVICE "a folder does not stand for the files in it, so name those, as 'find' does"

/* What the mapper found wrong with the profile. */
struct notes {
	struct new_list *job;
	const char **skip_causes; /* one for each entry; NULL if it is listed */
	size_t n_renamed;
	size_t n_lone_folders; /* named with none of their files, which is probably a mistake */
	const char *first_lone_folder;
};

void new_list_done(struct new_list *job)
{
	profile_done(&job->profile);
	list_done(&job->list);
}

static int merge_profiles(struct new_list *job)
{
	int r = profile_normalize(&job->profile);

	if (r < 0)
		return sink_error(job->sink, r, "cannot merge the profiles: %s",
				  r == -E2BIG ? "they hold too many ranges" : error_text(r));
	return 0;
}

int new_list_add_profile(struct new_list *job, const char *name, const char *text, size_t n_bytes)
{
	/* Profiles from many systems repeat the same paths, so merge before a limit is reached. */
	bool is_large =
		job->profile.n_entries > MAX_FILES / 4 || job->profile.n_ranges > MAX_EXTENTS / 4;
	int r = is_large ? merge_profiles(job) : 0;
	struct fault fault = { "" };
	struct text cause;

	if (r < 0)
		return r;
	r = profile_parse(&job->profile, text, n_bytes, &fault);
	if (r >= 0)
		return 0;
	if (strncmp(text, LIST_MAGIC, strlen(LIST_MAGIC)) == 0)
		return sink_error(job->sink, r,
				  "%s is a block list, not a profile; 'bootwarm export' prints the "
				  "profile in it",
				  ESCAPED(name));
	cause = text_of(*fault.text ? fault.text : error_text(r));
	if (text_skip(&cause, "line "))
		return sink_error(job->sink, r, "%s:%s", ESCAPED(name), cause.at);
	return sink_error(job->sink, r, "%s: %s", ESCAPED(name), cause.at);
}

static const char **skip_cause_of(const struct notes *notes, const char *path)
{
	const struct profile *profile = &notes->job->profile;

	return &notes->skip_causes[profile_find(profile, path) - profile->entries];
}

/* The warning comes later, since the path may yet be found under a new name. */
static void note_skipped(void *context, const char *path, const char *cause)
{
	*skip_cause_of(context, path) = cause;
}

static void note_renamed(void *context, const char *path, const char *successor)
{
	struct notes *notes = context;

	if (TAKE_PTR(*skip_cause_of(notes, path)) && ++notes->n_renamed <= MAX_NAMED_PATHS)
		sink_send(notes->job->sink, "listed %s in the place of %s", ESCAPED(successor),
			  ESCAPED(path));
}

static int compare_prefix(const void *prefix, const void *entry)
{
	return strncmp(prefix, ((const struct profile_entry *)entry)->path, strlen(prefix));
}

static bool has_parent_or_child(const struct profile *profile, const char *folder)
{
	int parent_bytes = strrchr(folder, '/') - folder;

	if (strcmp(folder, "/") == 0)
		return profile->n_entries > 1;
	return profile_find(profile, PATH_OF("%.*s", MAX(parent_bytes, 1), folder)) ||
	       bsearch(PATH_OF("%s/", folder), profile->entries, profile->n_entries,
		       sizeof(*profile->entries), compare_prefix);
}

/* Notes a folder named by mistake: no recording gave it a time, and no neighbour is named. */
static void note_whole_folder(void *context, const struct profile_entry *entry)
{
	struct notes *notes = context;

	if (entry->first_use_ms == TIME_UNKNOWN &&
	    !has_parent_or_child(&notes->job->profile, entry->path) && notes->n_lone_folders++ == 0)
		notes->first_lone_folder = entry->path;
}

static void count_and_log_skipped(struct new_list *job, const struct notes *notes)
{
	for (size_t i = 0; i < job->profile.n_entries; i++)
		if (notes->skip_causes[i] && ++job->n_skipped <= MAX_NAMED_PATHS)
			sink_send(job->sink, "warning: skipped %s: %s",
				  ESCAPED(job->profile.entries[i].path), notes->skip_causes[i]);
	if (job->n_skipped > MAX_NAMED_PATHS)
		sink_send(job->sink, "warning: skipped %zu more", job->n_skipped - MAX_NAMED_PATHS);
	if (notes->n_renamed > MAX_NAMED_PATHS)
		sink_send(job->sink, "listed %zu more under their new names",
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

/* Refuses an empty list, and warns if the list holds less than its user is likely to expect. */
static int check_list(const struct new_list *job, const struct notes *notes)
{
	if (job->n_skipped >= job->profile.n_entries && job->partition_number > 0)
		return sink_error(
			job->sink, -ENODATA,
			"nothing in the profile can be mapped in partition %d of %s, so no "
			"list is written; if the root is another, give --partition",
			job->partition_number, ESCAPED(job->source));
	if (job->n_skipped >= job->profile.n_entries)
		return sink_error(job->sink, -ENODATA,
				  "nothing in the profile can be mapped in %s, so no list is "
				  "written; its paths must be absolute as seen from there",
				  ESCAPED(job->source));
	if (job->list.n_extents == 0)
		return sink_error(job->sink, -ENODATA,
				  "there is nothing to read, so no list is written: %s",
				  why_no_data(&job->list));
	if (totals_of_list(&job->list).n_files == 0)
		sink_send(job->sink, "warning: the list holds only metadata: %s",
			  why_no_data(&job->list));
	else if (notes->n_lone_folders == 1)
		sink_send(job->sink, "warning: %s is a folder; " FOLDER_ADVICE,
			  ESCAPED(notes->first_lone_folder));
	else if (notes->n_lone_folders > 1)
		sink_send(job->sink, "warning: %s and %zu more are folders; " FOLDER_ADVICE,
			  ESCAPED(notes->first_lone_folder), notes->n_lone_folders - 1);
	return 0;
}

static int log_map_error(const struct new_list *job, int error, const struct fault *fault)
{
	return sink_error(job->sink, error, "cannot map %s: %s", ESCAPED(job->source), fault->text);
}

static int leave_out_excluded(struct new_list *job, struct fsmap *map,
			      struct exclusions *exclusions)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	size_t n_before = job->profile.n_entries;
	struct settings settings;
	struct fault fault;
	int r = root_open(job->source, &root, &fault);

	if (r < 0)
		return sink_error(job->sink, r, "%s", fault.text);
	if (root_settings(&root, &settings, &fault) < 0)
		sink_send(job->sink, "warning: %s", fault.text);
	r = exclusions_load(exclusions, &settings, map, &fault);
	if (r >= 0)
		r = exclusions_enforce(exclusions, &job->profile, &fault);
	if (r < 0)
		return log_map_error(job, r, &fault);
	if (job->profile.n_entries == 0)
		return sink_error(job->sink, -ENODATA,
				  "the exclude settings of %s cover all of the profile, so no list "
				  "is written",
				  ESCAPED(job->source));
	job->n_excluded = n_before - job->profile.n_entries;
	if (job->n_excluded > 0)
		sink_send(job->sink, "left out %zu path%s that the exclude settings cover",
			  job->n_excluded, plural(job->n_excluded));
	return 0;
}

static int map_and_check(struct new_list *job, struct fsmap *map)
{
	AUTO_FREE const char **skip_causes = calloc(job->profile.n_entries, sizeof(*skip_causes));
	struct notes notes = { .job = job, .skip_causes = skip_causes };
	const struct fsmap_listener listener = { .skipped = note_skipped,
						 .progress = job->progress,
						 .renamed = note_renamed,
						 .whole_folder = note_whole_folder,
						 .context = &notes };
	struct fault fault;
	int r;

	if (!skip_causes)
		return sink_error(job->sink, -ENOMEM, "out of memory");
	fsmap_protect(map, job->protected);
	r = fsmap_build_list(map, &job->profile, &listener, &job->list, &fault);
	if (r < 0)
		return log_map_error(job, r, &fault);
	if (job->protected->was_reached)
		return ERROR_PROTECTED_FILE;
	job->partition_number = map->partition_number;
	count_and_log_skipped(job, &notes);
	return check_list(job, &notes);
}

int new_list_build(struct new_list *job)
{
	AUTO(exclusions_done) struct exclusions exclusions = { 0 };
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	struct fault fault;
	int r = merge_profiles(job);

	if (r < 0)
		return r;
	if (job->profile.n_entries == 0)
		return sink_error(job->sink, -ENODATA,
				  "the profile is empty; give it one absolute path a line");
	r = job->image.path
		    ? fsmap_open_image(&job->image, &map, &fault)
		    : (job->unbound ? fsmap_open_tree : fsmap_open_root)(job->source, &map, &fault);
	if (r < 0)
		return log_map_error(job, r, &fault);
	/* The exclude settings belong to a root, and do not apply to an image. */
	r = (job->image.path ? 0 : leave_out_excluded(job, map, &exclusions))
		    ?: map_and_check(job, map);
	if (r < 0)
		return r;
	job->is_live = !job->image.path && !(job->list.filesystems->flags & FS_UNBOUND);
	if (job->sorted)
		job->list.filesystems->flags |= FS_SORTED;
	if (job->edit.move_blocks || job->edit.embeds_list)
		r = fsmap_edit_image(map, &job->profile, &job->edit, &job->list, &fault);
	if (r < 0)
		return sink_error(job->sink, r, "cannot %s %s: %s",
				  job->edit.move_blocks ? "gather" : "put the list into",
				  ESCAPED(job->source), fault.text);
	return 0;
}
