/* Merges profiles, applies the exclude settings, maps the rest, and checks the result. */
#include "fsmap/new_list.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/sink.h"
#include "blocklist/list_format.h"
#include "blocklist/totals.h"
#include "fsmap/exclusions.h"
#include "fsmap/globs.h"
#include "fsmap/renames/follow.h"
#include "fsmap/volumes.h"
#include "system/root.h"

#define MAX_NAMED_PATHS 10
#define FOLDER_ADVICE "a folder does not stand for the files in it, so name those, as 'find' does"

/* What the mapper found wrong with the profile. */
struct notes {
	struct new_list *job;
	int error;
	size_t n_skipped;
	size_t n_lone_folders; /* named with none of their files, which is probably a mistake */
	const char *first_lone_folder;
};

void new_list_done(struct new_list *job)
{
	profile_done(&job->profile);
	profile_done(&job->patterns);
	profile_done(&job->mapped);
	list_done(&job->list);
	fit_done(&job->fit);
}

static int log_merge_result(const struct new_list *job, int r)
{
	if (r < 0)
		return sink_error(job->sink, r, "cannot merge the profiles: %s",
				  r == -E2BIG ? "they hold too many ranges" : error_text(r));
	return 0;
}

int new_list_add_profile(struct new_list *job, const char *name, const char *text, size_t n_bytes)
{
	/* Profiles from many systems repeat the same paths. */
	int r = log_merge_result(job, profile_merge_if_large(&job->profile));
	struct fault fault = { "" };
	struct text cause;

	if (r < 0)
		return r;
	r = profile_parse_with_patterns(&job->profile, &job->patterns, text, n_bytes, &fault);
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

static void note_skipped(void *context, const char *path, const char *cause)
{
	struct notes *notes = context;

	notes->n_skipped++;
	notes->error = notes->error ?: fit_note_skipped(&notes->job->fit, path, cause);
}

static bool has_parent_or_child(const struct profile *profile, const char *folder)
{
	int parent_bytes = strrchr(folder, '/') - folder;

	return profile_has_child(profile, folder) ||
	       (folder[1] && profile_find(profile, PATH_OF("%.*s", MAX(parent_bytes, 1), folder)));
}

/* Notes a folder named by mistake: no recording gave it a time, and no neighbour is named. */
static void note_whole_folder(void *context, const struct profile_entry *entry)
{
	struct notes *notes = context;

	notes->error = notes->error ?: fit_note_uncounted(&notes->job->fit, entry->path);
	if (entry->first_use_ms == TIME_UNKNOWN &&
	    !has_parent_or_child(&notes->job->mapped, entry->path) && notes->n_lone_folders++ == 0)
		notes->first_lone_folder = entry->path;
}

static void log_followed_and_skipped(const struct new_list *job)
{
	const struct fit *fit = &job->fit;

	for (size_t i = 0; i < MIN(fit->n_followed, MAX_NAMED_PATHS); i++)
		sink_send(job->sink, "listed %s %s %s", ESCAPED(fit->followed[i].successor),
			  profile_find(&job->mapped, fit->followed[i].path) ? "as well as"
									    : "in the place of",
			  ESCAPED(fit->followed[i].path));
	if (fit->n_followed > MAX_NAMED_PATHS)
		sink_send(job->sink, "listed %zu more under their new names",
			  fit->n_followed - MAX_NAMED_PATHS);
	for (size_t i = 0; i < MIN(fit->n_skipped, MAX_NAMED_PATHS); i++)
		sink_send(job->sink, "warning: skipped %s: %s", ESCAPED(fit->skipped[i].path),
			  fit->skipped[i].cause);
	if (fit->n_skipped > MAX_NAMED_PATHS)
		sink_send(job->sink, "warning: skipped %zu more", fit->n_skipped - MAX_NAMED_PATHS);
}

static int check_fit(const struct new_list *job)
{
	if (job->has_min_fit && share_is_below(job->fit.all, job->min_fit_percent))
		return sink_error(
			job->sink, ERROR_POOR_FIT,
			"only %.1f%% of the profile is in %s, and --min-fit asks for %g%%, "
			"so nothing is written",
			share_percent(job->fit.all), ESCAPED(job->source), job->min_fit_percent);
	if (!job->has_min_fit && share_is_below(job->fit.recorded, RECORDED_MIN_FIT_PERCENT))
		return sink_error(
			job->sink, ERROR_POOR_FIT,
			"only %.1f%% of what was recorded is in %s, so nothing is written; "
			"record again, or give a --min-fit below the default of %d",
			share_percent(job->fit.recorded), ESCAPED(job->source),
			RECORDED_MIN_FIT_PERCENT);
	return 0;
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
	bool is_all_skipped = notes->n_skipped >= job->mapped.n_entries;

	if (is_all_skipped && job->partition_number > 0)
		return sink_error(
			job->sink, -ENODATA,
			"nothing in the profile can be mapped in partition %d of %s, so no "
			"list is written; if the root is another, give --partition",
			job->partition_number, ESCAPED(job->source));
	if (is_all_skipped)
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
			      struct exclusions *exclusions, struct profile *matches)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	size_t n_before = job->profile.n_entries + matches->n_entries, n_left;
	struct settings settings;
	struct fault fault;
	int r = root_open(job->source, &root, &fault);

	if (r < 0)
		return sink_error(job->sink, r, "%s", fault.text);
	if (root_settings(&root, &settings, &fault) < 0)
		sink_send(job->sink, "warning: %s", fault.text);
	r = exclusions_load(exclusions, &settings, map, &fault);
	if (r >= 0)
		r = exclusions_enforce(exclusions, &job->profile, &fault)
			    ?: exclusions_enforce(exclusions, matches, &fault);
	if (r < 0)
		return log_map_error(job, r, &fault);
	exclusions_drop(exclusions, &job->patterns);
	n_left = job->profile.n_entries + matches->n_entries;
	if (n_left == 0 && n_before > 0)
		return sink_error(job->sink, -ENODATA,
				  "the exclude settings of %s cover all of the profile, so no list "
				  "is written",
				  ESCAPED(job->source));
	job->n_excluded = n_before - n_left;
	if (job->n_excluded > 0)
		sink_send(job->sink, "left out %zu path%s that the exclude settings cover",
			  job->n_excluded, plural(job->n_excluded));
	return 0;
}

/* The exclusions must last while the map is used. */
static int choose_paths(struct new_list *job, struct fsmap *map, struct exclusions *exclusions)
{
	AUTO(profile_done) struct profile matches = { 0 };
	struct fault fault;
	int r = globs_expand(map, &job->patterns, &job->fit, &matches, &fault);

	if (r < 0)
		return log_map_error(job, r, &fault);
	/* The exclude settings belong to a root, and do not apply to an image. */
	r = job->image.path ? 0 : leave_out_excluded(job, map, exclusions, &matches);
	if (r < 0)
		return r;
	r = follow_renames(map, &job->profile, job->is_live ? LIST_PRIVATE : LIST_SHARED, &job->fit,
			   &job->mapped);
	if (r >= 0 && matches.n_entries > 0)
		r = profile_add_all(&job->mapped, &matches);
	if (r == -E2BIG)
		fault_set(&fault, r, "the list would pass its limit of %u files or %u extents",
			  MAX_FILES, MAX_EXTENTS);
	else if (r < 0)
		fault_from_errno(&fault, r);
	return r < 0 ? log_map_error(job, r, &fault) : 0;
}

static int map_and_check(struct new_list *job, struct fsmap *map)
{
	struct notes notes = { .job = job };
	const struct fsmap_listener listener = { .skipped = note_skipped,
						 .progress = job->progress,
						 .whole_folder = note_whole_folder,
						 .context = &notes };
	struct fault fault;
	int r;

	fsmap_protect(map, job->protected);
	r = fsmap_build_list(map, &job->mapped, &listener, &job->list, &fault);
	if (r >= 0 && notes.error < 0)
		r = fault_from_errno(&fault, notes.error);
	if (r < 0)
		return log_map_error(job, r, &fault);
	if (job->protected->was_reached)
		return ERROR_PROTECTED_FILE;
	job->partition_number = map->volumes->partition_number;
	if (fsmap_is_image(map) && map->n_volumes > 1)
		job->usr_partition_number = map->volumes[1].partition_number;
	r = fit_measure(&job->fit, &job->profile, &job->patterns);
	if (r < 0)
		return log_map_error(job, fault_from_errno(&fault, r), &fault);
	log_followed_and_skipped(job);
	/* If both checks fail, the user needs the advice of one and the status of the other. */
	r = check_list(job, &notes);
	return check_fit(job) ?: r;
}

int new_list_build(struct new_list *job)
{
	AUTO(exclusions_done) struct exclusions exclusions = { 0 };
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	struct fault fault;
	int r = log_merge_result(job, profile_normalize(&job->profile)
					      ?: profile_normalize(&job->patterns));

	if (r < 0)
		return r;
	if (job->profile.n_entries == 0 && job->patterns.n_entries == 0)
		return sink_error(job->sink, -ENODATA,
				  "the profile is empty; give it one absolute path a line");
	r = job->image.path
		    ? fsmap_open_image(&job->image, &map, &fault)
		    : (job->unbound ? fsmap_open_tree : fsmap_open_root)(job->source, &map, &fault);
	if (r < 0)
		return log_map_error(job, r, &fault);
	job->is_live = !job->image.path && !(map->volumes->identity.flags & FS_UNBOUND);
	r = choose_paths(job, map, &exclusions) ?: map_and_check(job, map);
	if (r < 0)
		return r;
	if (job->sorted)
		list_mark_sorted(&job->list);
	if (job->edit.move_blocks || job->edit.embeds_list)
		r = fsmap_edit_image(map, &job->mapped, &job->edit, &job->list, &fault);
	if (r < 0)
		return sink_error(job->sink, r, "cannot %s %s: %s",
				  job->edit.move_blocks ? "gather" : "put the list into",
				  ESCAPED(job->source), fault.text);
	return 0;
}
