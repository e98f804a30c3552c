/* Finds a program's libraries as the dynamic loader would. */
#pragma once

#include "predict/prediction_files.h"

/* Lists a program whose ELF_STEPS are done, and all that the loader maps for it. */
int loader_follow(struct prediction *prediction, struct elf_object *program);
