/* Parses the options that choose a disk model and change its figures. */
#pragma once

#include "cli/options.h"
#include "simulate/simulation.h"

/* Logs a bad value, and returns VERB_BAD_USAGE for it. */
int model_from_options(const struct model_options *options, struct simulation_parameters *ret);
