/* Plays both sides on the disk model, in one form, so that their figures can be compared. */
#include "simulate/diff/side.h"

#include <stdlib.h>

#include "blocklist/kernel_modules.h"
#include "blocklist/list_format.h"
#include "blocklist/totals.h"
#include "simulate/diff/made_up_list.h"

void diff_side_done(struct diff_side *side)
{
	list_done(&side->list);
	profile_done(&side->profile);
	table_done(&side->files);
}

static int refuse(const struct diff_side *side, int error, const struct fault *cause,
		  struct fault *fault)
{
	const char *why = error == -E2BIG || error == -EFBIG ? "it is too large to simulate"
							     : error_text(error);

	return fault_set(fault, error, "cannot compare %s: %s", ESCAPED(side->name),
			 *cause->text ? cause->text : why);
}

int diff_side_parse(struct diff_side *side, const char *name, const char *bytes, size_t n_bytes,
		    struct fault *fault)
{
	struct text text = { bytes, bytes + n_bytes };
	struct fault cause = { "" };
	int r;

	side->name = name;
	side->is_list = text_skip(&text, LIST_MAGIC);
	side->input_bytes = n_bytes;
	if (side->is_list)
		r = list_parse(bytes, n_bytes, LIST_WHOLE, &side->list, &cause);
	else
		r = profile_parse(&side->profile, bytes, n_bytes, &cause)
			    ?: profile_normalize(&side->profile);
	/* A failed step of a pipeline leaves an empty file, which must not pass for no growth. */
	if (r >= 0 && !side->is_list && side->profile.n_entries == 0)
		r = fault_set(&cause, -ENODATA, "it is empty");
	return r < 0 ? refuse(side, r, &cause, fault) : 0;
}

static int add_file(struct diff_side *side, const char *path, struct file_cost cost)
{
	struct file_cost *sum =
		table_find(&side->files, path, strlen(path))
			?: table_add(&side->files, path, strlen(path), sizeof(*sum));

	if (!sum)
		return -ENOMEM;
	sum->data_bytes += cost.is_unsized ? 0 : cost.data_bytes;
	sum->disk_nsec += cost.disk_nsec;
	sum->is_unsized = cost.is_unsized;
	side->data_bytes += cost.is_unsized ? 0 : cost.data_bytes;
	side->n_unsized += cost.is_unsized;
	return 0;
}

static int add_files(struct diff_side *side, const struct list *list, const struct table *unsized,
		     const struct simulation *simulation)
{
	const struct playback *replay = &simulation->playbacks[SCENARIO_REPLAYED];
	AUTO_FREE uint64_t *n_bytes = list_bytes_by_file(list);
	AUTO_FREE uint64_t *nsec = calloc(list->n_files + 1, sizeof(*nsec));
	int r = 0;

	if (!n_bytes || !nsec)
		return -ENOMEM;
	for (size_t i = 0; i < replay->n_reads; i++)
		if (replay->reads[i].kind == EXTENT_DATA)
			nsec[replay->reads[i].file] += replay->reads[i].disk_nsec;
	for (size_t i = 0; r >= 0 && i < list->n_files; i++) {
		const char *path = list_file_path(list, i);
		bool is_unsized = table_find(unsized, path, strlen(path));

		if (n_bytes[i] > 0 && !file_is_another_kernels(list, i, simulation->kernel_release))
			r = add_file(side, path,
				     (struct file_cost){ n_bytes[i], nsec[i], is_unsized });
	}
	return r;
}

static void missing_sizes_done(struct missing_sizes *missing)
{
	table_done(&missing->unsized);
}

/* With hints, the side's profile is played, and not its list. */
static int measure(struct diff_side *side, const struct size_hints *hints,
		   struct simulation_parameters parameters, struct fault *fault)
{
	AUTO(simulation_done) struct simulation simulation = { 0 };
	AUTO(missing_sizes_done) struct missing_sizes missing = { 0 };
	AUTO(list_done) struct list made_up = { 0 };
	const struct list *list = hints ? &made_up : &side->list;
	int r = hints ? made_up_list(&side->profile, hints, &made_up, &missing) : 0;
	struct fault cause = { "" };

	parameters.list_bytes = hints ? PAGE_BYTES : side->input_bytes;
	if (r >= 0)
		r = simulation_run(list, &parameters, &simulation, &cause);
	if (r >= 0)
		r = add_files(side, list, &missing.unsized, &simulation);
	if (r < 0)
		return refuse(side, r, &cause, fault);
	side->n_borrowed = missing.n_borrowed;
	side->metadata_bytes = totals_of_list(list).metadata_bytes;
	side->replayed_nsec = simulation_total(&simulation, SCENARIO_REPLAYED).disk_nsec;
	side->has_addresses = simulation.has_addresses;
	return 0;
}

static void hints_done(struct size_hints *hints)
{
	table_done(&hints->list.by_path);
	table_done(&hints->asked_ends);
}

/* A list's own paths lead through no symlink, so it meets a profile by the paths of its own. */
static int take_as_profile(struct diff_side *side, struct size_hints *ret, struct fault *fault)
{
	struct fault cause = { "" };
	int r = list_index_init(&ret->list, &side->list);

	ret->profile = &side->profile;
	if (r >= 0 && side->is_list)
		r = profile_as_mapped(ret, &side->profile, &cause);
	return r < 0 ? refuse(side, r, &cause, fault) : 0;
}

int diff_sides_measure(struct diff_side *old, struct diff_side *new,
		       const struct simulation_parameters *parameters, struct fault *fault)
{
	AUTO(hints_done) struct size_hints from_old = { .is_old = true }, from_new = { 0 };
	int r;

	if (old->is_list && new->is_list)
		return measure(old, NULL, *parameters, fault)
			       ?: measure(new, NULL, *parameters, fault);
	r = take_as_profile(old, &from_old, fault) ?: take_as_profile(new, &from_new, fault);
	if (r >= 0)
		r = measure(old, &from_new, *parameters, fault);
	return r < 0 ? r : measure(new, &from_old, *parameters, fault);
}
