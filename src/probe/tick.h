/* The kernel's tick, for the price of two loads: a number that changes every few milliseconds.
 *
 * It is CLOCK_MONOTONIC_COARSE, read where the vDSO reads it, since a call of clock_gettime can cost more
 * than the cycle counter. That page has no fixed layout, so the place is found by its value. */
#ifndef SONDE_PROBE_TICK_H
#define SONDE_PROBE_TICK_H

#include "base/compiler.h"

#include <stdint.h>

struct probe_tick {
    uint64_t seconds;
    uint64_t nanoseconds;
};

/* NULL where it is not found, as in a time namespace or without /proc. Only the first call searches. Keeps
 * errno. */
const volatile struct probe_tick *probe_tick_find(void);

static ALWAYS_INLINE uint64_t probe_tick_read(const volatile struct probe_tick *tick)
{
    return tick->seconds << 32 ^ tick->nanoseconds;
}

#endif
