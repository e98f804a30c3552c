/* The sentence that status opens with: what this boot gained, or what is wrong and what to do. */
#pragma once

#include "status/facts.h"

struct verdict {
	bool healthy;
	struct fault sentence;
};

struct verdict status_judge(const struct status *status);
