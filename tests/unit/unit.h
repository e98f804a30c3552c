/* cmocka, and random numbers that are the same on every run and every machine. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka 2 has new names for some assertions, which cmocka 1 lacks. */
#define CMOCKA_DISABLE_DEPRECATION_WARNINGS
#include <cmocka.h>

#define UNUSED __attribute__((unused))

/* For tests that replace these calls, whose parameters differ between glibc and musl. */
#ifdef __GLIBC__
#define IOCTL_REQUEST unsigned long
#define RUSAGE_WHO __rusage_who_t
#else
#define IOCTL_REQUEST int
#define RUSAGE_WHO int
#endif

static inline uint32_t random_below(uint64_t *state, uint32_t limit)
{
	*state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (*state >> 32) * limit >> 32;
}

#define RANDOM_ELEMENT(state, array)                                                               \
	((array)[random_below(state, sizeof(array) / sizeof((array)[0]))])

#define SHUFFLE(state, array, n)                                                                   \
	for (size_t n_left = (n); n_left > 1; n_left--) {                                          \
		size_t chosen = random_below(state, n_left);                                       \
		__typeof__(*(array)) held = (array)[chosen];                                       \
                                                                                                   \
		(array)[chosen] = (array)[n_left - 1];                                             \
		(array)[n_left - 1] = held;                                                        \
	}
