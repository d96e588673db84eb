/* What matching a run's messages and collectives shows: who waited for whom, the critical path, and how long
 * the run would take on another network. It points into the run and its paths. The work is in replay/. */
#ifndef SONDE_ANALYSIS_REPLAY_H
#define SONDE_ANALYSIS_REPLAY_H

#include "analysis/components.h"
#include "analysis/effort.h"
#include "analysis/group.h"
#include "analysis/paths.h"
#include "analysis/replay/cast.h"
#include "analysis/sites.h"
#include "analysis/waiting.h"

typedef VECTOR(struct rank_extreme) rank_shares;

/* One kind of waiting at one call site. Times are summed over the ranks that waited. */
struct wait_row {
    struct group group;
    enum wait_kind kind;
    struct call_place place;
    uint64_t count;
    uint64_t time;
    uint64_t polled; /* Of that, the time in tests and probes that found nothing. */
    /* The rest only where rows are not split. */
    struct rank_extreme most;
    rank_shares causes;      /* The ranks that came late, by falling time waited for them. */
    struct call_place cause; /* The late call that was waited for longest. */
};

/* In the order of their groups, then by falling time. */
typedef VECTOR(struct wait_row) wait_rows;

struct critical_rank {
    int64_t rank;
    uint64_t time;
    uint64_t in_mpi; /* Of that. */
};

/* From samples outside traced calls. What `time` exceeds `mean` by, balancing the function would gain. */
struct critical_function {
    uint32_t function; /* Its position in the code of struct paths. */
    uint64_t time;     /* Its own, on the path. */
    uint64_t mean;     /* Its own, per rank. */
};

/* The samples' time at a node of the paths: on the critical path, and per rank. */
struct critical_node {
    uint64_t time;
    uint64_t mean;
};

struct critical_path {
    uint64_t length; /* 0 if it is not known. */
    uint64_t in_mpi;
    VECTOR(struct critical_rank) ranks; /* By falling time, as are the functions. */
    VECTOR(struct critical_function) functions;
    struct critical_node *nodes; /* Or NULL. */
};

/* A stretch of the critical path. */
struct critical_step {
    const struct recording *recording;
    uint32_t track;
    uint64_t begin;
    uint64_t end;
};

/* Sums over ranks, except for the length, which is the longest. */
struct phase {
    uint64_t length;
    uint64_t useful;
    uint64_t most_useful; /* Of one rank. */
    uint64_t waiting;
    uint64_t waiting_between; /* Of that, for another component, directly or through a rank of its own. */
};

/* The time of a component, or of the whole job. */
struct phases {
    uint64_t ranks;
    struct phase start_up; /* Until a rank has been once through the call that it repeats longest. */
    struct phase steady;
    size_t waits_for; /* The position of the component that it waits for longest, if it waits for any. */
};

struct lost_message {
    struct call_place place;
    int64_t to;
    int32_t tag;
    uint64_t count;
};

enum replay_state {
    REPLAY_NOT_NEEDED,  /* By the totals, no two ranks use MPI. */
    REPLAY_NO_TIMELINE, /* None of the selected time has every rank's events. */
    REPLAY_LEFT,        /* It would take longer than the effort allows. */
    REPLAY_DONE,
};

struct replay {
    enum replay_state state;
    string_vector limits; /* What reduces its claims, in words. */
    uint64_t calls;       /* That were replayed. */
    uint64_t messages;    /* That were matched. */
    uint64_t unexplained; /* The most time that one rank spent in calls whose partners are not known. */
    VECTOR(struct lost_message) unreceived; /* The first few. */

    wait_rows waits;
    wait_rows split_waits; /* If the report is split. */
    uint64_t waiting;      /* Their sum. */
    struct critical_path path;
    struct phases job;
    VECTOR(struct phases) components; /* In the order of the report's. */

    /* Whether the next five are known, for the time that is covered. */
    bool has_lengths;
    uint64_t length;           /* T. */
    uint64_t ideal_length;     /* On a network with no latency and unlimited bandwidth. */
    uint64_t unchained_length; /* The same, if no receive waited for its send. */
    uint64_t predicted_length;
    uint64_t most_useful;
    bool is_whole; /* They are known, and cover all selected time. */
    bool has_prediction;
    struct network network;
};

struct replay_request {
    struct cast *cast;
    const struct selection *selection;
    struct paths *paths;
    const struct components *components;
    enum split split;
    const struct network *network; /* Or NULL. */
    struct effort *effort;
    bool clocks_are_unset; /* Then the waits between hosts would be wrong. */
    /* May be NULL. It gets the critical path's steps in order. */
    void (*take_step)(void *context, const struct critical_step *step);
    void *context;
};

void replay_init(struct replay *replay, const struct replay_request *request);
void replay_deinit(struct replay *replay);
/* A helper's part in one. It ends by receiving the first task that is not of this replay. */
void replay_help(struct run *run, struct crew *crew, struct scanner task, struct buffer *next);

static inline double replay_serialisation(const struct replay *replay)
{
    return replay->ideal_length ? (double)replay->most_useful / (double)replay->ideal_length : 1;
}

static inline double replay_transfer(const struct replay *replay)
{
    return replay->length ? (double)replay->ideal_length / (double)replay->length : 1;
}

#endif
