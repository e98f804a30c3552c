/* Reads a profile or a list whole, from a file or a pipe. */
#include "cli/operand.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/message.h"

int operand_read(const char *word, struct operand *operand)
{
	bool is_stdin = strcmp(word, "-") == 0;
	const char *name = operand->name = is_stdin ? "standard input" : word;
	AUTO_CLOSE int fd = is_stdin ? dup(STDIN_FILENO) : open(word, O_RDONLY | O_CLOEXEC);
	int r;

	if (fd < 0 || fstat(fd, &operand->status) < 0)
		return log_errno(-errno, "cannot open %s", ESCAPED(name));
	r = read_whole_fd(fd, MAX_INPUT_BYTES, &operand->bytes, &operand->n_bytes);
	if (r == -EFBIG)
		return log_error(r, "%s is larger than %s, the limit for a profile or a list",
				 ESCAPED(name), SIZE_TEXT(MAX_INPUT_BYTES));
	return r < 0 ? log_errno(r, "cannot read %s", ESCAPED(name)) : 0;
}

void operand_done(struct operand *operand)
{
	free(operand->bytes);
}
