/* Finds the ranges of an ELF object that linking touches. */
#pragma once

#include "predict/elf_object.h"

#define ELF_STEPS 3

/*
 * Reads until n_steps are done, and returns the object's error. The last step sets its ranges.
 * Each step starts the reads of the next, so many objects can share one sweep of a cold disk.
 */
int elf_ranges_read(struct elf_object *object, unsigned n_steps);
