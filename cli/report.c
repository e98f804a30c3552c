/* The report verb. */
#include "cli/message.h"
#include "cli/verbs.h"

int verb_report(const struct options *options __attribute__((unused)))
{
	return log_error(-ENOSYS, "report is not written yet");
}
