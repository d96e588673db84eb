/* Listens to a pass, and keeps each thread's clocks, its waiting by call site, and the waits that the
 * critical path may follow. */
#ifndef SONDE_ANALYSIS_REPLAY_TIMING_H
#define SONDE_ANALYSIS_REPLAY_TIMING_H

#include "analysis/replay.h"
#include "analysis/replay/jumps.h"

/* A thread's selected time so far. */
struct progress {
    uint64_t time;
    uint64_t in_mpi;
    uint64_t waiting;
    uint64_t waiting_between;
};

struct account {
    uint64_t from; /* Its selected time lies between these. */
    uint64_t to;
    bool has_holes;
    struct progress sum; /* Without its `time`. */
    int64_t saved;       /* On the ideal network. */
    int64_t unchained_saved;
    int64_t predicted_saved;
    uint64_t unexplained;
    uint64_t polled; /* Since its last call that was no empty poll. */
    uint64_t polled_until;
};

struct site_waits {
    uint64_t count;
    uint64_t time;
    uint64_t polled;
};

/* One thread's calls from one place that communicate. */
struct site_tally {
    uint32_t actor;
    uint16_t function;
    uint64_t site;
    uint64_t identity; /* The same on every rank. */
    uint64_t calls;
    struct progress first; /* At the end of its first call. */
    uint64_t first_end;
    uint64_t last_end;
    struct site_waits waits[WAIT_KIND_COUNT];
};

struct cause_tally {
    uint64_t identity;
    enum wait_kind kind;
    uint32_t actor;
    uint16_t function;
    uint64_t site;
    uint64_t time;
};

/* The sends on one channel that no receive has taken. */
struct unreceived {
    struct stamp first;
    uint32_t receiver;
    int32_t tag;
    uint64_t count;
};

/* One that a helper has replayed. It keeps the jumps. */
struct slice {
    size_t member;
    uint64_t *in_mpi_before; /* By actor. */
};

struct timing {
    struct pass pass;
    const struct replay_request *request;
    struct account *accounts; /* As the cast's actors. */
    VECTOR(struct site_tally) sites;
    VECTOR(struct cause_tally) causes;
    struct map site_index;
    struct map cause_index;
    struct map between; /* Waiting, by the component that waits and the one that it waits for. */
    struct jumps jumps;
    VECTOR(struct unreceived) unreceived;
    VECTOR(struct slice) slices; /* Those after the leader's own. */
};

/* Replays up to `until`. It needs its deinit, even if the effort runs out and this returns false. */
bool timing_run(struct timing *timing, const struct replay_request *request, uint64_t until);
void timing_deinit(struct timing *timing);
/* How much of that time of the actor's is selected. */
uint64_t timing_selected(const struct timing *timing, uint32_t actor, uint64_t begin, uint64_t end);

/* For slices.c. */
void timing_init(struct timing *timing, const struct replay_request *request, uint64_t until);
bool timing_play(struct timing *timing);
struct site_tally *timing_site(struct timing *timing, const struct stamp *place);
void timing_add_cause(struct timing *timing, const struct cause_tally *cause);

/* From slices.c, waits.c and critical.c. */
bool timing_stop(struct pass *pass);
struct call_place timing_place(const struct timing *timing, uint32_t actor_number, uint16_t function,
                               uint64_t site);
void timing_list_waits(const struct timing *timing, enum split split, wait_rows *rows);
/* Returns false if it could not be stored; `jumps.older.error` then says why. */
bool timing_find_path(struct timing *timing, struct critical_path *path);

#endif
