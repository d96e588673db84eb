#include "analysis/findings/culprit.h"

#include "analysis/blame.h"
#include "analysis/findings/inquiry.h"
#include "base/memory.h"

/* Shares of the difference that a function must account for: by itself, or with what it calls. */
#define LEAST_OWN 0.4
#define LEAST_TOTAL 0.6

/* The user's innermost function that has most of it. Each of `excess` is moved to the node that is blamed. */
static size_t choose_function(const struct paths *paths, double *excess, double expected, double *found)
{
    size_t count = paths->code.functions.count;
    double *own = memory_zeroed(count + 1, sizeof *own);
    double *total = memory_zeroed(count + 1, sizeof *total);
    size_t *depths = memory_zeroed(count + 1, sizeof *depths);
    uint32_t *counted = memory_zeroed(count + 1, sizeof *counted);
    for (uint32_t node = 1; node < paths->nodes.count; node++) {
        double time = excess[node];
        if (time == 0)
            continue;
        uint32_t blamed = paths_blame(paths, node);
        size_t depth = 0;
        excess[node] = 0;
        excess[blamed] += time;
        own[paths_point(paths, blamed)->function] += time;
        for (uint32_t at = blamed; at; at = paths->nodes.items[at].parent)
            depth++;
        for (uint32_t at = blamed; at; at = paths->nodes.items[at].parent, depth--) {
            uint32_t function = paths_point(paths, at)->function;
            total[function] += counted[function] == node ? 0 : time;
            depths[function] = MAX(depths[function], depth);
            counted[function] = node;
        }
    }
    size_t best = count;
    for (size_t i = 0; i < count; i++)
        best = own[i] >= LEAST_OWN * expected && own[i] > own[best] ? i : best;
    bool is_own = best < count;
    for (size_t i = 0; !is_own && i < count; i++)
        if (total[i] >= LEAST_TOTAL * expected && depths[i] > MAX(depths[best], 1) &&
            !code_is_given(&paths->code.functions.items[i]))
            best = i;
    *found = is_own ? own[best] : total[best];
    free(own);
    free(total);
    free(depths);
    free(counted);
    return best;
}

/* Takes over `excess`, which is by node. */
static struct culprit find(const struct paths *paths, double *excess, uint64_t expected)
{
    double found;
    size_t function = choose_function(paths, excess, (double)MAX(expected, 1), &found);
    struct culprit culprit = {0};
    if (function < paths->code.functions.count) {
        double *lines = memory_zeroed(paths->code.lines.count + 1, sizeof *lines);
        size_t best = paths->code.lines.count;
        for (uint32_t node = (uint32_t)paths->nodes.count; --node;) {
            const struct code_point *point = paths_point(paths, node);
            if (point->function == function)
                lines[point->line] += excess[node];
            else
                excess[paths->nodes.items[node].parent] += excess[node];
        }
        for (size_t i = 0; i < paths->code.lines.count; i++)
            best = lines[i] > lines[best] ? i : best;
        const struct code_line line =
            best < paths->code.lines.count ? paths->code.lines.items[best] : (struct code_line){0};
        culprit = (struct culprit){{paths->code.functions.items[function].name, line.file, line.line},
                                   (uint64_t)found};
        free(lines);
    }
    free(excess);
    return culprit;
}

struct culprit culprit_among_threads(const struct paths *paths, culprit_weigher *weigh, const void *context,
                                     uint64_t expected)
{
    double *excess = memory_zeroed(paths->nodes.count, sizeof *excess);
    vector_for_each (weight, &paths->weights)
        if ((weight->metric == METRIC_CPU || weight->metric == METRIC_SYSTEM) &&
            !paths->nodes.items[weight->node].in_call)
            excess[weight->node] += weigh(context, weight->recording, weight->track) * (double)weight->weight;
    return find(paths, excess, expected);
}

struct culprit culprit_of_weights(const struct paths *paths, culprit_filter *counts, uint64_t expected)
{
    double *excess = memory_zeroed(paths->nodes.count, sizeof *excess);
    vector_for_each (weight, &paths->weights)
        excess[weight->node] += counts(paths, weight) ? (double)weight->weight : 0;
    return find(paths, excess, expected);
}

struct culprit culprit_on_path(const struct paths *paths, const struct critical_path *path,
                               const struct rank_set *ranks, uint64_t expected)
{
    if (!path->nodes)
        return (struct culprit){0};
    double *excess = memory_zeroed(paths->nodes.count, sizeof *excess);
    vector_for_each (weight, &paths->weights) {
        const struct process_record *process = recording_track_process(weight->recording, weight->track);
        const struct critical_node *node = &path->nodes[weight->node];
        if (process->is_rank && rank_set_contains(ranks, process->rank))
            excess[weight->node] = (double)node->time - (double)node->mean;
    }
    uint64_t computing = 0;
    vector_for_each (rank, &path->ranks)
        computing += rank_set_contains(ranks, rank->rank) ? rank->time - rank->in_mpi : 0;
    return find(paths, excess, part_of(expected, computing, path->length - path->in_mpi));
}
