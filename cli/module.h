/*
 * All that needs a library besides libc and zlib lies in a module, which is loaded when it is first
 * needed. Loading a dozen libraries would hold up the command of `run` by as many seeks.
 */
#pragma once

/* For what module_find() is asked for. */
#define MODULE_EXPORT __attribute__((visibility("default")))

/* A function of the module's. Reports its own failure, and gives NULL. */
void *module_find(const char *name);

/* Calls one if it is found, with its types checked but without linking to it. */
#define MODULE_CALL(name, ...)                                                                     \
	do {                                                                                       \
		__typeof__(name) *function_ = module_find(#name);                                  \
		if (function_)                                                                     \
			function_(__VA_ARGS__);                                                    \
	} while (0)
