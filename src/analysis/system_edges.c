#include "analysis/system_edges.h"

#include "base/frame.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* Each track takes a pass over the tree, so one whose edges have less of the table's time is left alone. */
#define LEAST_SHARE 0.001

struct node_time {
    /* These three include the nodes below. */
    double samples;
    double inside;    /* Between two samples that both pass through the node. */
    double intervals; /* Those that have any such time. */
    double edges;     /* Those that have time, and at which the stacks part here. */
    double claimed;
    double factor; /* For all that is inside. */
};

struct track_totals {
    struct stack_total *first;
    struct stack_total *end;
};

static bool has_metric(const struct stack_table *table, const struct stack_total *total, uint32_t metric)
{
    return total->metric == metric && total->node < table->nodes.count && total->site < table->nodes.count;
}

static bool is_edge(const struct stack_table *table, const struct stack_total *total)
{
    return has_metric(table, total, METRIC_SYSTEM) && total->node && total->site &&
           total->node != total->site &&
           table->nodes.items[total->node].parent == table->nodes.items[total->site].parent;
}

/* The innermost node that both samples pass through, or 0. */
static uint32_t shared_node(const struct stack_table *table, const struct stack_total *total)
{
    if (is_edge(table, total))
        return table->nodes.items[total->node].parent;
    uint32_t outer = MIN(total->node, (uint32_t)total->site);
    uint32_t inner = MAX(total->node, (uint32_t)total->site);
    return inner == outer || table->nodes.items[inner].parent == outer ? outer : 0;
}

static void add_up(const struct stack_table *table, struct track_totals track, struct node_time *times)
{
    for (const struct stack_total *total = track.first; total < track.end; total++) {
        if (has_metric(table, total, METRIC_CPU))
            times[total->node].samples += (double)total->count;
        if (!has_metric(table, total, METRIC_SYSTEM))
            continue;
        struct node_time *shared = &times[shared_node(table, total)];
        shared->inside += (double)total->weight;
        shared->intervals += (double)total->count;
        if (is_edge(table, total)) {
            times[total->node].edges += (double)total->count;
            times[total->site].edges += (double)total->count;
        }
    }
    for (size_t node = table->nodes.count - 1; node; node--) {
        struct node_time *parent = &times[table->nodes.items[node].parent];
        parent->samples += times[node].samples;
        parent->inside += times[node].inside;
        parent->intervals += times[node].intervals;
    }
}

/* A call has two edges, and one interval fewer than samples. Edges without time are not stored, which can
 * only make this too low. */
static double mean_interval(const struct node_time *time)
{
    return time->inside / fmax(fmax(time->samples - time->edges / 2, time->intervals), 1);
}

static uint64_t to_weight(double time)
{
    return (uint64_t)fmin(round(fmax(time, 0)), 0x1p63);
}

static void claim(struct stack_total *edge, struct node_time *earlier, struct node_time *later)
{
    double before = (double)edge->count * mean_interval(earlier);
    double after = (double)edge->count * mean_interval(later);
    double granted = before + after > (double)edge->weight ? (double)edge->weight / (before + after) : 1;
    earlier->claimed += granted * before;
    later->claimed += granted * after;
    edge->weight = to_weight((double)edge->weight - granted * (before + after));
}

/* Stored stacks end where they part, so a call's claim is spread as the time inside it is. */
static void share_track(const struct stack_table *table, struct track_totals track)
{
    struct node_time *times = memory_zeroed(table->nodes.count, sizeof *times);
    add_up(table, track, times);
    for (struct stack_total *total = track.first; total < track.end; total++)
        if (is_edge(table, total))
            claim(total, &times[total->site], &times[total->node]);
    times->factor = 1;
    for (size_t node = 1; node < table->nodes.count; node++)
        times[node].factor = times[table->nodes.items[node].parent].factor *
                             (1 + times[node].claimed / fmax(times[node].inside, 1));
    for (struct stack_total *total = track.first; total < track.end; total++)
        if (has_metric(table, total, METRIC_SYSTEM))
            total->weight = to_weight((double)total->weight * times[shared_node(table, total)].factor);
    free(times);
}

void system_edges_share(struct stack_table *table)
{
    double whole = 0;
    vector_for_each (total, &table->totals)
        if (total->metric == METRIC_CPU || total->metric == METRIC_SYSTEM)
            whole += (double)total->weight;
    for (size_t first = 0, end = 0; first < table->totals.count; first = end) {
        struct stack_total *totals = table->totals.items;
        double in_edges = 0;
        for (; end < table->totals.count && totals[end].track == totals[first].track; end++)
            in_edges += is_edge(table, &totals[end]) ? (double)totals[end].weight : 0;
        if (in_edges > LEAST_SHARE * whole)
            share_track(table, (struct track_totals){totals + first, totals + end});
    }
}
