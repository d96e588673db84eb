/* Spares the clock in a loop that repeats one poll millions of times a second.
 *
 * On some processors a single reading waits for the loop's cache misses, which would otherwise overlap, and
 * so doubles its time. Once polls have come fast for a while, only a sample of about one in 32 is timed, and
 * stands for those that follow it. Their fold is marked as estimated.
 *
 * Two things keep a slow poll, or slow work between polls, from being taken for the other. The kernel's tick,
 * which is read from memory around each poll (probe/tick.h), places whatever lasts longer than that. And once
 * shorter delays among untimed polls come to a twentieth of the time, all are timed until that share has
 * fallen. Without the tick, all are timed. */
#ifndef SONDE_PROBE_PACE_H
#define SONDE_PROBE_PACE_H

#include "probe/thread.h"

enum {
    PROBE_PACE_LEAST_FOLD = 64 /* So many polls of each fold are timed, which keeps short bursts exact. */
};

static ALWAYS_INLINE bool probe_pace_is_in_tick(const struct probe_pace *pace)
{
    return probe_tick_read(pace->ticker) == pace->tick;
}

static ALWAYS_INLINE bool probe_pace_skips(const struct probe_pace *pace)
{
    return pace->left && probe_pace_is_in_tick(pace);
}

/* For the sampler's handler, whose delay is then placed as a tick's is. */
static inline void probe_pace_interrupt(struct probe_pace *pace)
{
    pace->tick = 0;
}

/* The rest need a thread that is busy, with one fold. */
static ALWAYS_INLINE bool probe_pace_is_steady(const struct probe_thread *thread)
{
    return thread->pace.trust > 0 && thread->writer.ring->folds->fold.count >= PROBE_PACE_LEAST_FOLD &&
           probe_tick_find();
}

/* For a poll that the next may repeat. */
void probe_pace_offer(struct probe_thread *thread, const void *caller);
/* For every repeated poll that has an end, before it is folded. */
void probe_pace_observe(struct probe_thread *thread, uint64_t end, bool timed);
/* Lets polls go untimed, after one that was folded at a steady pace. If that was a sample, the clock was read
 * at `ready`, just before `begin`; otherwise `ready` is 0. */
void probe_pace_grant(struct probe_thread *thread, uint64_t ready, uint64_t begin, uint64_t end);
/* Adds the untimed polls' time to their fold, and returns it. */
uint64_t probe_pace_settle(struct probe_thread *thread);
/* When an untimed poll began that found something, or was slow. */
uint64_t probe_pace_guess_begin(const struct probe_thread *thread, uint64_t end);

#endif
