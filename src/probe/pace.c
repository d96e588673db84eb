#include "probe/pace.h"

#include "wire/clock.h"

/* In nanoseconds. */
enum {
    SLOWEST_PACE = 500,
    FIRST_DOUBT = 200000,
    MOST_DOUBT = 100000000,
    MOST_TRUST = 10000000,
    MOST_OWED = 2000000,
};

enum {
    COST_OF_A_GUESS = 20, /* Times its length. */
    LEAST_UNTIMED = 16,
    UNTIMED_RANGE = 31, /* Odd, as some counters advance in even steps. */
};

static uint64_t ticks_of(const struct probe_thread *thread, uint64_t nanoseconds)
{
    return thread->ticks_per_millisecond * nanoseconds / MILLISECOND;
}

void probe_pace_offer(struct probe_thread *thread, const void *caller)
{
    if (thread->pace.caller != caller)
        thread->pace = (struct probe_pace){.caller = caller,
                                           .period = ticks_of(thread, SLOWEST_PACE),
                                           .trust = -(int64_t)ticks_of(thread, FIRST_DOUBT)};
    thread->pace.tick = 0;
}

void probe_pace_observe(struct probe_thread *thread, uint64_t end, bool timed)
{
    struct probe_pace *pace = &thread->pace;
    uint64_t elapsed = less(end, thread->writer.ring->folds->span.end);
    uint64_t slowest = ticks_of(thread, SLOWEST_PACE);
    uint64_t allowed = slowest + pace->skipped * MIN(2 * pace->period, slowest);
    uint64_t delay = less(elapsed, allowed);
    bool is_placed = (timed && !pace->skipped) || !probe_pace_is_in_tick(pace);
    uint64_t cost = is_placed ? delay : COST_OF_A_GUESS * delay;
    pace->tick = 0;
    if (delay)
        pace->trust = MAX(pace->trust - (int64_t)cost, -(int64_t)ticks_of(thread, MOST_DOUBT));
    else
        pace->trust = MIN(pace->trust + (int64_t)elapsed, (int64_t)ticks_of(thread, MOST_TRUST));
    if (timed && pace->skipped)
        pace->period = (7 * pace->period + MIN(elapsed, allowed) / (pace->skipped + 1)) / 8;
}

void probe_pace_grant(struct probe_thread *thread, uint64_t ready, uint64_t begin, uint64_t end)
{
    struct probe_pace *pace = &thread->pace;
    if (ready) {
        pace->length = less(end - begin, begin - ready);
        /* At random, since an MPI may do more in every eighth poll. */
        pace->left = LEAST_UNTIMED + (uint32_t)(end % UNTIMED_RANGE);
    }
    pace->ticker = probe_tick_find();
    pace->tick = probe_tick_read(pace->ticker);
    thread->writer.ring->open->begin = end;
}

/* Up to the next call; or to now, if something else ends the fold. */
static uint64_t room_after_fold(const struct probe_thread *thread)
{
    const struct wire_ring *ring = thread->writer.ring;
    uint64_t end = ring->folds->span.end;
    return less(
        ring->open->begin > end || thread->depth ? ring->open->begin : wire_clock_read(thread->counter), end);
}

uint64_t probe_pace_settle(struct probe_thread *thread)
{
    struct probe_pace *pace = &thread->pace;
    struct wire_fold *folded = thread->writer.ring->folds;
    uint64_t room = room_after_fold(thread);
    /* A slow sample stands for slow polls all around it, so what does not fit is kept for later ones. */
    uint64_t owed = pace->owed + pace->skipped * pace->length;
    uint64_t paid = MIN(owed, room);
    pace->owed = MIN(owed - paid, ticks_of(thread, MOST_OWED));
    folded->span.end += MIN(room, MAX(paid, pace->skipped * pace->period));
    folded->fold.busy += paid;
    uint64_t mean = folded->fold.busy / folded->fold.count;
    folded->fold.min = MIN(folded->fold.min, mean);
    folded->fold.max = MAX(folded->fold.max, mean + 1);
    pace->skipped = 0;
    return paid;
}

uint64_t probe_pace_guess_begin(const struct probe_thread *thread, uint64_t end)
{
    const struct probe_pace *pace = &thread->pace;
    uint64_t earliest = thread->writer.ring->open->begin;
    return earliest + MIN(pace->skipped * pace->period, less(end, earliest + pace->length));
}
