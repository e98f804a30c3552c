/* Opens, checks and writes the file that --output names. Each function logs its own failure. */
#pragma once

#include "cli/lists.h"
#include "fsmap/output_file.h"

int output_open(struct output *output, const char *path, const char *root);

/* Each fails if the output is also an input. what completes the sentence "OUTPUT is ...". */
int output_refuse_file(const struct output *output, const struct stat *input, const char *what);
int output_refuse_image(const struct output *output, const char *image);
/* The list, the settings, and the image or else the files that the list names. */
int output_refuse_inputs(const struct output *output, const struct chosen_list *chosen,
			 const char *image);
/* Call this after using a map that was given output->protected. */
int output_refuse_mapped(const struct output *output);

/* Who may read an output that reveals the list's paths. */
enum output_readers output_readers_of(const struct chosen_list *chosen);

int output_write(const struct output *output, const void *bytes, size_t n_bytes,
		 enum output_readers readers);
