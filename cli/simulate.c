/* The simulate verb. */
#include "cli/message.h"
#include "cli/verbs.h"

int verb_simulate(const struct options *options __attribute__((unused)))
{
	return log_error(-ENOSYS, "simulate is not written yet");
}
