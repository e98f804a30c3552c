/* The sentence that status opens with: what this boot gained, or what is wrong and what to do. */
#pragma once

#include "cli/status_facts.h"

struct verdict {
	bool healthy;
	struct fault sentence;
};

struct verdict status_judge(const struct status *status);
