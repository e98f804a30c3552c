#include "simulate/simulation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "simulate/boot_reads.h"
#include "simulate/cold_start.h"
#include "cli/message.h"
#include "cli/model_options.h"
#include "system/disk_queue.h"
#include "replay/schedule.h"
#include "replay/lookup_workers.h"
#include "replay/window.h"

#define NSEC_PER_MS 1e6

void simulation_done(struct simulation *simulation)
{
	profile_done(&simulation->profile);
	free(simulation->kernel_release);
	free(simulation->kernel_note);
	for (size_t i = 0; i < N_SCENARIOS; i++) {
		free(simulation->playbacks[i].reads);
		free(simulation->boot_reads[i].reads);
	}
	*simulation = (struct simulation){ 0 };
}

static void use_replayers_window(struct player *player, uint64_t read_ahead_bytes)
{
	player->max_reads = player->model->rpm ? ROTATING_WINDOW_REQUESTS : FLASH_WINDOW_REQUESTS;
	player->max_bytes =
		player->model->rpm ? rotating_window_bytes(read_ahead_bytes) : FLASH_WINDOW_BYTES;
}

/* Metadata that is not listed is left to the scouts, who each wait for one read. */
static bool is_scouted(const struct disk_placement *layout, const struct list_extent *read)
{
	return read->kind == EXTENT_METADATA &&
	       layout->made_up_metadata[list_extent_filesystem(&layout->list, read)];
}

static int play_schedule(const struct disk_placement *layout, const struct schedule *schedule,
			 uint64_t read_ahead_bytes, struct player *player)
{
	for (size_t i = 0; i < schedule->n_reads; i++) {
		const struct list_extent *read = &schedule->reads[i];
		int r;

		if (i > 0 && read->batch != read[-1].batch)
			player_drain(player);
		/* A sweep begins only when the scouts are back. */
		if (i > 0 && player->model->rpm && is_scouted(layout, read - 1) &&
		    !is_scouted(layout, read))
			player_drain(player);
		use_replayers_window(player, read_ahead_bytes);
		if (is_scouted(layout, read))
			player->max_reads = N_SCOUTS;
		r = player_submit(player, read);
		if (r < 0)
			return r;
	}
	player_drain(player);
	return 0;
}

static int play_replay(const struct disk_placement *layout, uint64_t read_ahead_bytes,
		       struct player *player)
{
	const struct list *list = &layout->list;
	struct schedule_rules rules = { .disk = player->model->rpm ? DISK_HDD : DISK_FLASH,
					.mode = MODE_AUTO,
					.budget_bytes = UINT64_MAX,
					.read_ahead_bytes = read_ahead_bytes };
	AUTO_FREE uint64_t *places = calloc(list->n_extents + 1, sizeof(*places));
	struct schedule schedule;
	int r;

	if (!places)
		return -ENOMEM;
	/* On a rotating disk the scouts find out the addresses that the list lacks. */
	for (size_t i = 0; i < list->n_extents; i++)
		places[i] = list->extents[i].physical_bytes;
	rules.places = rules.disk == DISK_HDD ? places : NULL;
	r = schedule_make(list, &rules, &schedule);
	if (r < 0)
		return r;
	r = play_schedule(layout, &schedule, read_ahead_bytes, player);
	free(schedule.reads);
	return r;
}

/* In requests of the largest size, each put down to the extent with which it begins. */
static int play_contiguous(const struct list *list, struct player *player)
{
	uint64_t total_bytes = 0, at_bytes = 0, end_bytes = 0;
	int r = 0;

	for (size_t i = 0; i < list->n_extents; i++)
		total_bytes += list->extents[i].length_bytes;
	/* Given a choice, a rotating disk would begin in the middle and have to come back. */
	player->max_reads = player->model->rpm ? 1 : FLASH_WINDOW_REQUESTS;
	/* One such request would fill the window on flash, and no commands would overlap. */
	player->max_bytes = UINT64_MAX;
	for (size_t i = 0; r >= 0 && i < list->n_extents; i++) {
		const struct list_extent *extent = &list->extents[i];
		uint64_t start_bytes = end_bytes;

		end_bytes += extent->length_bytes;
		for (; r >= 0 && at_bytes < end_bytes; at_bytes += PLAYED_READ_BYTES) {
			struct list_extent read = *extent;

			read.physical_bytes = at_bytes;
			read.offset_bytes += read.kind == EXTENT_DATA ? at_bytes - start_bytes : 0;
			read.length_bytes = MIN(total_bytes - at_bytes, PLAYED_READ_BYTES);
			r = player_submit(player, &read);
		}
	}
	player_drain(player);
	return r;
}

static void note_guesses(struct simulation *simulation, const struct disk_placement *layout,
			 struct cold_sources sources)
{
	const struct list *list = &layout->list;

	simulation->n_filesystems = list->n_filesystems;
	simulation->modelled_bytes = sources.modelled_bytes;
	simulation->has_reads = sources.recorded_bytes > 0;
	simulation->has_addresses = !layout->made_up_addresses;
	simulation->has_metadata = true;
	for (size_t i = 0; i < list->n_filesystems; i++)
		simulation->has_metadata &= !layout->made_up_metadata[i];
	for (size_t i = 0; i < list->n_extents; i++)
		simulation->has_times |= list->extents[i].first_use_ms != TIME_UNKNOWN;
}

static int play_boot_reads(const struct disk_placement *layout, uint64_t list_bytes,
			   struct simulation *simulation)
{
	int r = 0;

	for (enum scenario i = 0; r >= 0 && i < N_SCENARIOS; i++) {
		struct player player = { .model = &simulation->model,
					 .playback = &simulation->boot_reads[i] };

		r = boot_reads_play(layout, simulation->n_probes,
				    i == SCENARIO_COLD ? 0 : list_bytes, &player);
	}
	return r;
}

static int play_all(const struct chosen_list *chosen, struct simulation *simulation)
{
	AUTO(disk_placement_done) struct disk_placement layout = { 0 };
	struct player players[N_SCENARIOS];
	struct cold_sources sources;
	int r;

	for (size_t i = 0; i < N_SCENARIOS; i++)
		players[i] = (struct player){ .model = &simulation->model,
					      .playback = &simulation->playbacks[i] };
	r = disk_placement_make(&chosen->list, simulation->kernel_release, &layout);
	if (r >= 0 && simulation->is_boot)
		r = play_boot_reads(&layout, chosen->status.st_size, simulation);
	if (r >= 0)
		r = cold_start_play(&layout, &simulation->profile, simulation->read_ahead_bytes,
				    &players[SCENARIO_COLD], &sources);
	if (r < 0)
		return r;
	note_guesses(simulation, &layout, sources);
	r = play_replay(&layout, simulation->read_ahead_bytes, &players[SCENARIO_REPLAYED]);
	return r < 0 ? r : play_contiguous(&layout.list, &players[SCENARIO_CONTIGUOUS]);
}

static bool is_running_systems(const struct chosen_list *chosen, const struct options *options)
{
	char located[LOCATED_PATH_BYTES];
	AUTO_CLOSE int fd = -1;
	struct stat status;

	if (!chosen->root.running || options->image)
		return false;
	fd = locate_list(chosen->root.fd, &chosen->settings, located);
	return fd >= 0 && fstat(fd, &status) == 0 && path_is_file(chosen->path, &status);
}

/* For this machine's own lists, unless the model is of another kind of disk. */
static void adopt_real_read_ahead(const struct chosen_list *chosen, const struct options *options,
				  struct simulation *simulation)
{
	AUTO(kernel_fds_close) struct kernel_fds machine = kernel_fds_open();
	int root_fd = chosen->root.fd;
	bool rotates =
		chosen->settings.disk == DISK_DETECT
			? block_device_rotates(&machine, block_device_of_mount(&machine, root_fd))
			: chosen->settings.disk == DISK_HDD;

	if (!options->model.read_ahead && rotates == (simulation->model.rpm > 0) &&
	    (options->name ? chosen->root.running : is_running_systems(chosen, options)))
		simulation->read_ahead_bytes = disk_read_ahead_bytes(&machine, root_fd);
}

/* A boot reads the modules of one kernel, while a named list is replayed whole. */
static int choose_kernel(const struct chosen_list *chosen, const struct options *options,
			 struct simulation *simulation)
{
	char release[KERNEL_RELEASE_BYTES], *note;
	struct utsname kernel;
	bool running;

	if (options->name)
		return 0;
	running = is_running_systems(chosen, options) && uname(&kernel) == 0;
	list_choose_kernel(&chosen->list, running ? kernel.release : NULL, release);
	if (!release[0])
		return 0;
	if (asprintf(&note,
		     "The list holds the modules of several kernels, and only those of %s are "
		     "played.",
		     ESCAPED(release)) < 0)
		return -ENOMEM;
	simulation->kernel_note = note;
	simulation->kernel_release = strdup(release);
	return simulation->kernel_release ? 0 : -ENOMEM;
}

int simulation_run(const struct chosen_list *chosen, const struct options *options,
		   struct simulation *ret)
{
	AUTO(simulation_done) struct simulation simulation = { 0 };
	const struct list *list = &chosen->list;
	struct fault fault;
	int r;

	r = model_from_options(&options->model, &simulation.model, &simulation.read_ahead_bytes,
			       &simulation.n_probes);
	if (r != 0)
		return r;
	adopt_real_read_ahead(chosen, options, &simulation);
	simulation.is_boot = !options->name && list_is_of_boot(list);
	if (options->model.probes && !simulation.is_boot)
		log_note("--probes is ignored, since %s",
			 options->name ? "a named list is not a boot's"
				       : "the list holds neither init nor udev");
	r = profile_parse(&simulation.profile, list->profile ?: "", list->profile_bytes, &fault);
	if (r < 0 && r != -ENOMEM)
		return log_error(r, "cannot use the profile in %s: %s", ESCAPED(chosen->path),
				 fault.text);
	if (r >= 0)
		r = profile_normalize(&simulation.profile);
	if (r >= 0)
		r = choose_kernel(chosen, options, &simulation);
	if (r >= 0)
		r = play_all(chosen, &simulation);
	if (r == -E2BIG)
		return log_error(r, "cannot simulate %s: it takes more than %zu reads",
				 ESCAPED(chosen->path), MAX_PLAYED_READS);
	if (r < 0)
		return log_out_of_memory();
	*ret = TAKE_STRUCT(simulation);
	return 0;
}

struct playback simulation_total(const struct simulation *simulation, enum scenario scenario)
{
	const struct playback *files = &simulation->playbacks[scenario];
	const struct playback *boot = &simulation->boot_reads[scenario];

	return (struct playback){ .n_reads = files->n_reads + boot->n_reads,
				  .disk_nsec = files->disk_nsec + boot->disk_nsec,
				  .n_seeks = files->n_seeks + boot->n_seeks,
				  .n_bytes = files->n_bytes + boot->n_bytes };
}

double simulation_gain(const struct simulation *simulation, enum scenario scenario)
{
	uint64_t cold_nsec = simulation_total(simulation, SCENARIO_COLD).disk_nsec;
	uint64_t nsec = simulation_total(simulation, scenario).disk_nsec;

	return cold_nsec ? 1 - (double)nsec / (double)cold_nsec : 0;
}

size_t simulation_notes(const struct simulation *simulation, const char *ret[MAX_SIMULATION_NOTES])
{
	size_t n = 0;

	if (simulation->playbacks[SCENARIO_COLD].n_reads == 0) {
		ret[n++] = "The list names nothing to read.";
		return n;
	}
	if (!simulation->has_times)
		ret[n++] = "The list has no times, so files are taken to be needed in its order.";
	if (!simulation->has_addresses)
		ret[n++] = "The list lacks addresses, so places on the disk are made up.";
	if (!simulation->has_metadata)
		ret[n++] = "The list lacks metadata, so one block for each folder is made up.";
	if (simulation->modelled_bytes > 0)
		ret[n++] =
			simulation->has_reads
				? "Some data has no recorded read, so its read-ahead is modelled."
				: "The list has no recorded reads, so read-ahead is modelled.";
	if (simulation->n_filesystems > 1)
		ret[n++] = "The file systems are taken to follow one another on one disk.";
	if (simulation->kernel_note)
		ret[n++] = simulation->kernel_note;
	if (simulation->is_boot)
		ret[n++] =
			"The list is a boot's, so probing the disk and mounting are modelled too.";
	return n;
}

/* json-c would print all 17 digits. */
static void add_decimal(json_object *object, const char *key, bool known, double value)
{
	char text[32];

	snprintf(text, sizeof(text), "%.3f", value);
	json_object_object_add(object, key, known ? json_object_new_double_s(value, text) : NULL);
}

static void add_model(json_object *object, const struct simulation *simulation)
{
	const struct disk_model *model = &simulation->model;

	json_add_text(object, "name", model->name);
	json_add_number(object, "bytes_per_second", model->bytes_per_sec);
	add_decimal(object, "per_command_ms", true, (double)model->command_nsec / NSEC_PER_MS);
	json_add_number(object, "parallel", model->n_parallel);
	json_add_number(object, "rpm", model->rpm);
	add_decimal(object, "seek_ms", model->rpm, (double)model->seek_min_nsec / NSEC_PER_MS);
	add_decimal(object, "stroke_ms", model->rpm, (double)model->seek_stroke_nsec / NSEC_PER_MS);
	json_add_number_or_null(object, "look_ahead_bytes", model->rpm, model->look_ahead_bytes);
	json_add_number(object, "read_ahead_bytes", simulation->read_ahead_bytes);
	json_add_number_or_null(object, "probes", simulation->is_boot, simulation->n_probes);
}

static void add_playback(json_object *object, const struct playback *playback)
{
	add_decimal(object, "disk_ms", true, (double)playback->disk_nsec / NSEC_PER_MS);
	json_add_number(object, "seeks", playback->n_seeks);
	json_add_number(object, "reads", playback->n_reads);
	json_add_number(object, "bytes", playback->n_bytes);
}

const char *scenario_name(enum scenario scenario)
{
	static const char *const names[N_SCENARIOS] = { "cold", "replayed", "contiguous" };

	return names[scenario];
}

void simulation_add_json(json_object *object, const struct simulation *simulation)
{
	const char *notes[MAX_SIMULATION_NOTES];
	size_t n_notes = simulation_notes(simulation, notes);
	json_object *array = json_object_new_array();

	json_add_bool(object, "simulated", true);
	add_model(json_add_object(object, "model"), simulation);
	for (enum scenario i = 0; i < N_SCENARIOS; i++) {
		const struct playback total = simulation_total(simulation, i);
		json_object *member = json_add_object(object, scenario_name(i));

		add_playback(member, &total);
		add_decimal(member, "gain", true, simulation_gain(simulation, i));
		add_playback(json_add_object(member, "boot"), &simulation->boot_reads[i]);
	}
	json_add_text(object, "kernel_release",
		      simulation->kernel_release ? ESCAPED(simulation->kernel_release) : NULL);
	json_add_bool(object, "has_times", simulation->has_times);
	json_add_bool(object, "has_addresses", simulation->has_addresses);
	json_add_bool(object, "has_metadata", simulation->has_metadata);
	json_add_bool(object, "has_reads", simulation->has_reads);
	json_add_number(object, "modelled_bytes", simulation->modelled_bytes);
	for (size_t i = 0; array && i < n_notes; i++)
		json_object_array_add(array, json_object_new_string(notes[i]));
	json_object_object_add(object, "notes", array);
}
