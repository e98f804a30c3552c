/* The run verb. */
#include "cli/message.h"
#include "cli/verbs.h"

int verb_run(const struct options *options __attribute__((unused)))
{
	return log_error(-ENOSYS, "run is not written yet");
}
