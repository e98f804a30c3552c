#include "cli/module.h"

#include <dlfcn.h>

#include "cli/message.h"

/* The program's RUNPATH says where. NULL is for a build that has it all in one file. */
#ifndef MODULE_FILE
#define MODULE_FILE "bootwarm-verbs.so"
#endif

void *module_find(const char *name)
{
	void *module = dlopen(MODULE_FILE, RTLD_LAZY);
	void *function = module ? dlsym(module, name) : NULL;

	if (!function)
		log_note("a part of bootwarm is missing; install it again: %s", ESCAPED(dlerror()));
	return function;
}
