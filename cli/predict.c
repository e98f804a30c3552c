/* The predict verb. */
#include "cli/message.h"
#include "cli/verbs.h"

int verb_predict(const struct options *options __attribute__((unused)))
{
	return log_error(-ENOSYS, "predict is not written yet");
}
