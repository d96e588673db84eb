/* Which function a difference in the samples comes from: between ranks, threads, or a path and the mean. */
#ifndef SONDE_ANALYSIS_FINDINGS_CULPRIT_H
#define SONDE_ANALYSIS_FINDINGS_CULPRIT_H

#include "analysis/replay.h"

struct culprit {
    struct source_place place; /* Its function is NULL if no one function accounts for much. */
    uint64_t excess;
};

/* How a thread's samples count: above 0 on the side that is at fault, and below on the other. */
typedef double culprit_weigher(const void *context, const struct recording *recording, uint32_t track);

/* `expected` is the difference that is to be explained. */
struct culprit culprit_among_threads(const struct paths *paths, culprit_weigher *weigh, const void *context,
                                     uint64_t expected);
/* The same, but only code that those ranks ran can be named, for their share of it. */
struct culprit culprit_on_path(const struct paths *paths, const struct critical_path *path,
                               const struct rank_set *ranks, uint64_t expected);

typedef bool culprit_filter(const struct paths *paths, const struct path_weight *weight);

/* Among the weights that the filter takes, whose sum is `expected`. */
struct culprit culprit_of_weights(const struct paths *paths, culprit_filter *counts, uint64_t expected);

#endif
