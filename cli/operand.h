/* Reads the file that an operand names. "-" is standard input. */
#pragma once

#include <stddef.h>
#include <sys/stat.h>

/* All zeroes is an empty one. */
struct operand {
	const char *name; /* for messages */
	struct stat status;
	char *bytes; /* with a NUL after them */
	size_t n_bytes;
};

/* Logs its own failure. */
int operand_read(const char *word, struct operand *operand);
void operand_done(struct operand *operand);
