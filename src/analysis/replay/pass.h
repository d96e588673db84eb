/* One pass over a run's MPI calls, in the order in which they end, which finds what each one needed.
 *
 * As soon as a thread has left one call, the entry of its next is made known. So by the time that a call's
 * end is reached, every partner that it can have waited for is known, and nothing ever blocks. */
#ifndef SONDE_ANALYSIS_REPLAY_PASS_H
#define SONDE_ANALYSIS_REPLAY_PASS_H

#include "analysis/effort.h"
#include "analysis/replay/channels.h"
#include "analysis/replay/meetings.h"
#include "analysis/waiting.h"

/* What a call that is ending needed. */
struct needs {
    bool communicates;
    bool is_unexplained; /* It needed a partner that is not known. */
    uint64_t end;
    uint64_t ideal; /* When its partners would have let it end. */
    uint64_t unchained;
    uint64_t predicted;
    /* The partner that came last, if it came after `since`. */
    uint64_t since;
    bool has_blocker;
    struct stamp blocker;
    enum wait_kind kind;
    uint64_t waits_until; /* By the definition of its kind, which need not be the blocker's time. */
};

/* A thread, as far as the pass has come. */
struct player {
    const struct actor *actor;
    struct stamp clock; /* At the entry of `span`, until the listener moves it to the end. */
    struct span span;
    struct call_traits traits;
    bool has_entered;
    bool is_done;
    bool is_parked; /* In a cut. */
    uint64_t due;
    uint64_t origin;
    uint64_t polling_since; /* Or 0, unless empty polls came just before `span`. */
    uint64_t link_free;     /* When the predicted network has taken all that it has sent. */
    struct posting *send;   /* Those that `span` both begins and ends. */
    struct posting *post;
    struct meeting *meeting;
    struct cursor cursor;
};

enum {
    REQUEST_SLOTS = 32 /* For each rank. */
};

struct request_slot {
    uint64_t serial;
    struct posting *posting;
};

/* A collective at which a pass is split: see cuts.h. */
struct cut {
    uint64_t comm;
    uint64_t serial;
    uint64_t begin; /* On the first rank. */
};

struct pass;

/* Any may be NULL. Ranks are positions in the cast. */
struct pass_listener {
    const char *task;
    void (*call_ends)(struct pass *pass, struct player *player, const struct needs *needs);
    /* What began on one rank at `begin` must have come before what ended on another at `end`. */
    void (*precedes)(struct pass *pass, uint32_t first, uint64_t begin, uint32_t second, uint64_t end);
    /* All players are in a cut, and nothing else is in flight. Returns whether the pass may stop there. */
    bool (*stops)(struct pass *pass);
};

struct pass {
    const struct cast *cast;
    const struct pass_listener *listener;
    struct network network;
    uint64_t until;
    bool distrusts_clocks; /* Then ranks are ordered by their times since MPI_Init. */
    VECTOR(struct cut) cuts;
    size_t next_cut; /* It starts at the one before this, if any. Afterwards, the one that it stopped at. */

    /* Set by the pass. */
    struct player *players; /* As the cast's actors. */
    struct channels channels;
    struct meetings meetings;
    struct request_slot *slots;
    struct map requests; /* Those that lost their slots. */
    uint64_t calls;
    uint64_t messages;
    bool has_strangers; /* A rank has joined a communicator in a way that a later slice would not learn of. */
    bool has_stopped;   /* At a cut. */
    bool is_astray;     /* Its slice is not what a whole pass would have made of that time. */
};

/* Returns false if the effort ran out. */
bool pass_run(struct pass *pass, struct effort *effort);
void pass_deinit(struct pass *pass);

/* For pass.c: links.c follows a call's links. */
void pass_enter(struct pass *pass, struct player *player);
void pass_leave(struct pass *pass, struct player *player, struct needs *needs);

#endif
