/* Limits prefetch after boots in which it was evicted or slower than a cold boot. */
#include "upkeep/backoff.h"

#define EVICTING_BOOTS 2
#define EVICTED_PERCENT 20
#define EVICTED_AT_LEAST_BYTES MIB
/* A smaller prefetch is not worth delaying the root switch for. */
#define SMALLEST_LIMIT_BYTES (4 * MIB)

/* Boot times are noisy, so it takes more slow boots in a row, and a margin. */
#define SLOW_BOOTS 3
#define SLOWER_PERCENT 103

#define FIRST_WAIT_BOOTS 4
#define MAX_RELAPSES 4
#define GOOD_BOOTS_TO_RESET 8

const char *const backoff_names[N_BACKOFF_FIELDS] = {
	[BACKOFF_CAUSE] = "cause",
	[BACKOFF_LIMIT_BYTES] = "limit_bytes",
	[BACKOFF_BOOTS_LEFT] = "boots_left",
	[BACKOFF_RELAPSES] = "relapses",
	[BACKOFF_EVICTING_BOOTS] = "evicting_boots",
	[BACKOFF_SLOW_BOOTS] = "slow_boots",
	[BACKOFF_GOOD_BOOTS] = "good_boots",
	[BACKOFF_COLD_MS] = "cold_ms",
	[BACKOFF_COLD_WORKING_MS] = "cold_working_ms",
	[BACKOFF_WARM_MS] = "warm_ms",
};

static void set_limit(uint64_t *state, enum backoff_cause cause, uint64_t limit_bytes)
{
	uint64_t n_relapses = MIN(state[BACKOFF_RELAPSES], MAX_RELAPSES);

	state[BACKOFF_CAUSE] = cause;
	state[BACKOFF_LIMIT_BYTES] = limit_bytes < SMALLEST_LIMIT_BYTES ? 0 : limit_bytes;
	state[BACKOFF_BOOTS_LEFT] = cause == BACKOFF_NONE ? 0 : FIRST_WAIT_BOOTS << n_relapses;
	state[BACKOFF_RELAPSES] = n_relapses + (cause != BACKOFF_NONE);
	state[BACKOFF_EVICTING_BOOTS] = state[BACKOFF_SLOW_BOOTS] = state[BACKOFF_GOOD_BOOTS] = 0;
}

/* If use is not traced, every prefetched page that was evicted counts. */
static uint64_t bytes_lost_to_eviction(const uint64_t *boot)
{
	uint64_t n_bytes = MIN(boot[FIGURE_EVICTED_UNUSED_BYTES], boot[FIGURE_EVICTED_BYTES]);

	if (n_bytes == FIGURE_UNKNOWN || boot[FIGURE_PREFETCHED_BYTES] == FIGURE_UNKNOWN ||
	    n_bytes < EVICTED_AT_LEAST_BYTES ||
	    n_bytes * 100 < boot[FIGURE_PREFETCHED_BYTES] * EVICTED_PERCENT)
		return 0;
	return MIN(n_bytes, boot[FIGURE_PREFETCHED_BYTES]);
}

static bool is_slower(uint64_t time_ms, uint64_t other_ms)
{
	return time_ms != FIGURE_UNKNOWN && other_ms > 0 &&
	       time_ms * 100 > other_ms * SLOWER_PERCENT;
}

/*
 * Boot time and working time must both be longer. A passphrase adds to the first, and a replay that
 * goes on while the boot waits for the network adds to the second.
 */
static bool is_slower_than_cold(const uint64_t *state, const uint64_t *boot)
{
	return is_slower(boot[FIGURE_BOOT_MS], state[BACKOFF_COLD_MS]) &&
	       is_slower(boot[FIGURE_WORKING_MS],
			 state[BACKOFF_COLD_WORKING_MS] ?: state[BACKOFF_COLD_MS]);
}

static void count_streak(uint64_t *n_boots, bool continues)
{
	*n_boots = continues ? *n_boots + 1 : 0;
}

/* Returns whether it has set a new limit. */
static bool judge_prefetched_boot(uint64_t *state, const uint64_t *boot)
{
	uint64_t lost_bytes = bytes_lost_to_eviction(boot), boot_ms = boot[FIGURE_BOOT_MS];
	bool slow = is_slower_than_cold(state, boot);

	if (slow && (state[BACKOFF_SLOW_BOOTS] == 0 || boot_ms < state[BACKOFF_WARM_MS]))
		state[BACKOFF_WARM_MS] = boot_ms;
	count_streak(&state[BACKOFF_EVICTING_BOOTS], lost_bytes > 0);
	count_streak(&state[BACKOFF_SLOW_BOOTS], slow);
	count_streak(&state[BACKOFF_GOOD_BOOTS],
		     !slow && lost_bytes == 0 && state[BACKOFF_CAUSE] == BACKOFF_NONE);
	if (state[BACKOFF_GOOD_BOOTS] >= GOOD_BOOTS_TO_RESET)
		state[BACKOFF_RELAPSES] = 0;

	if (state[BACKOFF_EVICTING_BOOTS] >= EVICTING_BOOTS)
		set_limit(state, BACKOFF_EVICTED, boot[FIGURE_PREFETCHED_BYTES] - lost_bytes);
	else if (state[BACKOFF_SLOW_BOOTS] >= SLOW_BOOTS)
		set_limit(state, BACKOFF_SLOWER, 0);
	else
		return false;
	return true;
}

void backoff_update(struct backoff *backoff, const struct figures *figures)
{
	const uint64_t *boot = figures->of;
	uint64_t *state = backoff->of;
	bool cold = boot[FIGURE_RECORDED] == 1 || boot[FIGURE_LIMIT_BYTES] == 0;

	if (boot[FIGURE_RECORDED] == 1)
		*backoff = (struct backoff){ 0 };
	if (cold && boot[FIGURE_BOOT_MS] != FIGURE_UNKNOWN)
		state[BACKOFF_COLD_MS] = boot[FIGURE_BOOT_MS];
	if (cold && boot[FIGURE_WORKING_MS] != FIGURE_UNKNOWN)
		state[BACKOFF_COLD_WORKING_MS] = boot[FIGURE_WORKING_MS];
	if (!cold && judge_prefetched_boot(state, boot))
		return;

	/* If a boot with no prefetch is slower still, the system itself has slowed down. */
	if (state[BACKOFF_CAUSE] == BACKOFF_SLOWER && cold &&
	    is_slower(boot[FIGURE_BOOT_MS], state[BACKOFF_WARM_MS]))
		state[BACKOFF_BOOTS_LEFT] = state[BACKOFF_RELAPSES] = 0;
	if (state[BACKOFF_BOOTS_LEFT] > 1)
		state[BACKOFF_BOOTS_LEFT]--;
	else if (state[BACKOFF_CAUSE] != BACKOFF_NONE)
		set_limit(state, BACKOFF_NONE, 0);
}
