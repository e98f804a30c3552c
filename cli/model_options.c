/* Turns --disk and the options for its figures into the parameters of a simulation. */
#include "cli/model_options.h"

#include <stdlib.h>

#include "cli/message.h"
#include "system/block_device.h"

#define MILLION 1e6

/* An option's value. Its limits keep the model's integer arithmetic from overflowing. */
struct figure {
	const char *option, *text;
	const char *unit; /* NULL for a whole number */
	double least, most, scale;
	uint64_t *value;
	bool rotating; /* only for a rotating disk */
};

static int parse_figure(const struct figure *figure)
{
	const char *text = figure->text;
	char *end;
	double number = strtod(text, &end);

	/* strtod() alone would take signs, exponents, hexadecimal and "nan". */
	if (end == text || *end ||
	    text[strspn(text, figure->unit ? "0123456789." : "0123456789")] ||
	    number < figure->least || number > figure->most)
		return log_error(VERB_BAD_USAGE, "--%s takes %s from %g to %g, not '%s'",
				 figure->option, figure->unit ?: "a whole number", figure->least,
				 figure->most, ESCAPED(text));
	*figure->value = (uint64_t)(2 * number * figure->scale + 1) / 2;
	return 0;
}

static int change_figures(const struct model_options *options,
			  struct simulation_parameters *parameters)
{
	struct disk_model *model = &parameters->model;
	uint64_t rpm = model->rpm, n_parallel = model->n_parallel;
	const struct figure figures[] = {
		{ "rpm", options->rpm, NULL, 0, 100000, 1, &rpm, false },
		{ "transfer", options->transfer, "megabytes a second", 0.1, 16000, MILLION,
		  &model->bytes_per_sec, false },
		{ "per-command", options->per_command, "milliseconds", 0, 1000, MILLION,
		  &model->command_nsec, false },
		{ "parallel", options->parallel, NULL, 1, DISK_QUEUE_DEPTH, 1, &n_parallel, false },
		{ "seek", options->seek, "milliseconds", 0, 1000, MILLION, &model->seek_min_nsec,
		  true },
		{ "stroke", options->stroke, "milliseconds", 0, 1000, MILLION,
		  &model->seek_stroke_nsec, true },
		{ "look-ahead", options->look_ahead, NULL, 0, 262144, KIB, &model->look_ahead_bytes,
		  true },
		{ "read-ahead", options->read_ahead, NULL, 0, 262144, KIB,
		  &parameters->read_ahead_bytes, false },
		{ "probes", options->probes, NULL, 0, 1000, 1, &parameters->n_probes, false },
	};

	for (const struct figure *figure = figures; figure < figures + N_ELEMENTS(figures);
	     figure++) {
		if (!figure->text)
			continue;
		if (parse_figure(figure) != 0)
			return VERB_BAD_USAGE;
		if (figure->rotating && rpm == 0)
			return log_error(
				VERB_BAD_USAGE,
				"--%s is for a rotating disk; use --disk hdd or give --rpm",
				figure->option);
	}
	if (rpm > 0 && options->parallel && n_parallel > 1)
		return log_error(VERB_BAD_USAGE,
				 "a rotating disk serves one command at a time; --parallel needs "
				 "--disk emmc, --disk ssd or --rpm 0");
	model->rpm = rpm;
	model->n_parallel = rpm > 0 ? 1 : n_parallel;
	return 0;
}

int model_from_options(const struct model_options *options, struct simulation_parameters *ret)
{
	const char *name = options->disk ?: "hdd";
	/* "flash" is the setting's word for both models. */
	const struct disk_model *named = disk_model_find(strcmp(name, "flash") == 0 ? "ssd" : name);

	if (!named)
		return log_error(VERB_BAD_USAGE, "--disk takes hdd, emmc or ssd, not '%s'",
				 ESCAPED(options->disk));
	/* A flash model that is given --rpm gets the mechanics of hdd. */
	*ret = (struct simulation_parameters){ .model = *disk_model_find("hdd"),
					       .read_ahead_bytes = USUAL_READ_AHEAD_BYTES,
					       .read_ahead_given = options->read_ahead,
					       .n_probes = DEFAULT_PROBES };
	ret->model.name = named->name;
	ret->model.bytes_per_sec = named->bytes_per_sec;
	ret->model.command_nsec = named->command_nsec;
	ret->model.n_parallel = named->n_parallel;
	ret->model.rpm = named->rpm;
	return change_figures(options, ret);
}
