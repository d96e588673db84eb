/* Who takes part in a replay: each rank, and each of its threads that calls MPI. */
#ifndef SONDE_ANALYSIS_REPLAY_CAST_H
#define SONDE_ANALYSIS_REPLAY_CAST_H

#include "store/call_kind.h"
#include "store/cursor.h"
#include "store/run.h"

/* Where a thread stands on each of a replay's clocks, as it enters or leaves a call. */
struct stamp {
    uint64_t time;
    uint64_t ideal;     /* On a network that takes no time. */
    uint64_t unchained; /* The same, if no receive waited for its send. */
    uint64_t predicted; /* On the network that was asked about. */
    uint64_t in_mpi;    /* So far, as is the next. */
    uint64_t foreign;   /* Waiting that another component caused. */
    uint64_t site;
    uint32_t actor;
    uint16_t function;
    bool is_hidden;
};

struct cast_rank {
    struct recording *recording;
    const struct process_record *process;
    struct call_traits *traits; /* By the position of the function's record. */
    uint32_t job;
    uint32_t actors;
    uint32_t main_actor; /* The one that is in MPI longest. */
    uint32_t component;
    uint64_t begin; /* The return of MPI_Init. */
    uint64_t end;
    uint64_t valid_until; /* Later calls may be missing. */
};

struct actor {
    struct cast_rank *rank;
    uint32_t rank_number;
    uint32_t track;
    uint64_t mpi_time; /* By the totals. */
};

/* One MPI_COMM_WORLD. */
struct cast_job {
    VECTOR(uint32_t) ranks; /* By rank: its position in the cast, plus 1. */
    uint32_t present;
    int64_t size;
};

struct cast {
    VECTOR(struct cast_rank) ranks;
    VECTOR(struct actor) actors;
    VECTOR(struct cast_job) jobs;
    uint64_t calls;        /* By the totals. */
    uint64_t stored_calls; /* At most: polls are folded, and timelines end. */
};

void cast_init(struct cast *cast, struct run *run);
void cast_deinit(struct cast *cast);

/* The position of a rank of the same job, plus 1; or 0 if it was not recorded. */
static inline uint32_t cast_find(const struct cast *cast, const struct cast_rank *from, int64_t peer)
{
    const struct cast_job *job = &cast->jobs.items[from->job];
    return (uint64_t)peer < job->ranks.count ? job->ranks.items[peer] : 0;
}

static inline struct call_traits cast_traits(const struct cast_rank *rank,
                                             const struct function_record *function)
{
    size_t position = ((uintptr_t)function - (uintptr_t)rank->recording->functions.items) / sizeof *function;
    return position < rank->recording->functions.count ? rank->traits[position] : (struct call_traits){0};
}

#endif
