/* The simulate verb: what a list would gain on a disk model. */
#include <inttypes.h>
#include <libsmartcols.h>
#include <stdio.h>

#include "cli/message.h"
#include "simulate/simulation.h"

#define MILLION 1e6
#define CELL_BYTES 32

static const char *const headings[] = { "SCENARIO", "DISK_TIME", "SEEKS", "READS", "SIZE", "GAIN" };

static int add_row(struct libscols_table *table, const struct simulation *simulation,
		   enum scenario scenario)
{
	const struct playback total = simulation_total(simulation, scenario);
	struct libscols_line *row = scols_table_new_line(table, NULL);
	char time[CELL_BYTES], seeks[CELL_BYTES], reads[CELL_BYTES], gain[CELL_BYTES] = "-";
	const char *cells[N_ELEMENTS(headings)] = {
		scenario_name(scenario), time, seeks, reads, SIZE_TEXT(total.n_bytes), gain,
	};

	snprintf(time, sizeof(time), "%.3f s", (double)total.disk_nsec / MILLION / 1000);
	snprintf(seeks, sizeof(seeks), "%" PRIu64, total.n_seeks);
	snprintf(reads, sizeof(reads), "%zu", total.n_reads);
	if (scenario != SCENARIO_COLD)
		snprintf(gain, sizeof(gain), "%.1f%%", 100 * simulation_gain(simulation, scenario));
	for (size_t i = 0; i < N_ELEMENTS(cells); i++)
		if (!row || scols_line_set_data(row, i, cells[i]) < 0)
			return -ENOMEM;
	return 0;
}

static int print_table(const struct simulation *simulation)
{
	struct libscols_table *table = scols_new_table();
	int r = table ? scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER) : -ENOMEM;

	for (size_t i = 0; r >= 0 && i < N_ELEMENTS(headings); i++)
		if (!scols_table_new_column(table, headings[i], 0, i > 0 ? SCOLS_FL_RIGHT : 0))
			r = -ENOMEM;
	for (enum scenario i = 0; r >= 0 && i < N_SCENARIOS; i++)
		r = add_row(table, simulation, i);
	if (r >= 0)
		r = scols_print_table(table);
	scols_unref_table(table);
	return r;
}

static void print_model(const struct simulation *simulation)
{
	const struct disk_model *model = &simulation->model;

	printf("Simulated disk: %s, %g MB/s, %g ms a command, %" PRIu32 " at a time\n", model->name,
	       (double)model->bytes_per_sec / MILLION, (double)model->command_nsec / MILLION,
	       model->n_parallel);
	if (model->rpm)
		printf("Mechanics:      %" PRIu32 " rpm, a seek %g ms + %g ms across 500 GB, "
		       "%s of look-ahead\n",
		       model->rpm, (double)model->seek_min_nsec / MILLION,
		       (double)model->seek_stroke_nsec / MILLION,
		       SIZE_TEXT(model->look_ahead_bytes));
	printf("Read-ahead:     %s", SIZE_TEXT(simulation->read_ahead_bytes));
	if (simulation->modelled_bytes > 0)
		printf(", modelled for %s of the cold start's reads",
		       SIZE_TEXT(simulation->modelled_bytes));
	putchar('\n');
	if (simulation->is_boot)
		printf("Probes:         %" PRIu64
		       " assumed; with mounting, %.3f s of each scenario\n",
		       simulation->n_probes,
		       (double)simulation->boot_reads[SCENARIO_COLD].disk_nsec / MILLION / 1000);
}

static int print_text(const struct simulation *simulation, const char *path)
{
	const char *notes[MAX_SIMULATION_NOTES];
	size_t n_notes = simulation_notes(simulation, notes);

	printf("List:           %s\n", ESCAPED(path));
	print_model(simulation);
	putchar('\n');
	if (print_table(simulation) < 0)
		return log_out_of_memory();
	puts("\nThese are simulated times for which the disk is busy, not the length of a start.");
	for (size_t i = 0; i < n_notes; i++)
		puts(notes[i]);
	return 0;
}

int verb_simulate(const struct options *options)
{
	AUTO(chosen_list_done) struct chosen_list chosen = NO_CHOSEN_LIST;
	AUTO(simulation_done) struct simulation simulation = { 0 };
	AUTO_JSON json_object *object = NULL;
	int r = chosen_list_load(&chosen, options, LIST_WHOLE, LOAD_UNLOCKED);

	if (r == 0)
		r = simulation_run(&chosen, options, &simulation);
	if (r != 0)
		return r;
	if (!options->json)
		return print_text(&simulation, chosen.path);
	object = json_object_new_object();
	if (!object)
		return log_out_of_memory();
	simulation_add_json(object, &simulation);
	return json_print(object);
}
