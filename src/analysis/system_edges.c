#include "analysis/system_edges.h"

#include "base/frame.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

struct node_time {
    /* These three include the nodes below. */
    double samples;
    double inside;    /* Between two samples that both pass through the node. */
    double intervals; /* Those that have any such time. */
    double edges;     /* Those that have time, and at which the stacks part here. */
    double claimed;
    double factor; /* For all that is inside. */
    bool is_listed;
};

struct track_totals {
    struct stack_total *first;
    struct stack_total *end;
    VECTOR(uint32_t) nodes; /* Those of its stacks, in order, and without the root. */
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

static void list_path(const struct stack_table *table, struct track_totals *track, struct node_time *times,
                      uint32_t node)
{
    for (; node && !times[node].is_listed; node = table->nodes.items[node].parent) {
        times[node].is_listed = true;
        *vector_add(&track->nodes) = node;
    }
}

static int compare_nodes(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void list_nodes(const struct stack_table *table, struct track_totals *track, struct node_time *times)
{
    for (const struct stack_total *total = track->first; total < track->end; total++) {
        if (has_metric(table, total, METRIC_CPU) || has_metric(table, total, METRIC_SYSTEM))
            list_path(table, track, times, total->node);
        if (has_metric(table, total, METRIC_SYSTEM))
            list_path(table, track, times, (uint32_t)total->site);
    }
    vector_sort(&track->nodes, compare_nodes);
}

static void add_up(const struct stack_table *table, const struct track_totals *track, struct node_time *times)
{
    for (const struct stack_total *total = track->first; total < track->end; total++) {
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
    for (size_t left = track->nodes.count; left; left--) {
        uint32_t node = track->nodes.items[left - 1];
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

/* Stored stacks end where they part, so a call's claim is spread as the time inside it is. `times` is zero
 * before and after. */
static void share_track(const struct stack_table *table, struct track_totals *track, struct node_time *times)
{
    list_nodes(table, track, times);
    add_up(table, track, times);
    for (struct stack_total *total = track->first; total < track->end; total++)
        if (is_edge(table, total))
            claim(total, &times[total->site], &times[total->node]);
    times->factor = 1;
    vector_for_each (node, &track->nodes)
        times[*node].factor = times[table->nodes.items[*node].parent].factor *
                              (1 + times[*node].claimed / fmax(times[*node].inside, 1));
    for (struct stack_total *total = track->first; total < track->end; total++)
        if (has_metric(table, total, METRIC_SYSTEM))
            total->weight = to_weight((double)total->weight * times[shared_node(table, total)].factor);
    *times = (struct node_time){0};
    vector_for_each (node, &track->nodes)
        times[*node] = (struct node_time){0};
    vector_deinit(&track->nodes);
}

void system_edges_share(struct stack_table *table)
{
    struct stack_total *totals = table->totals.items;
    struct node_time *times = NULL;
    for (size_t first = 0, end = 0; first < table->totals.count; first = end) {
        bool has_edges = false;
        for (; end < table->totals.count && totals[end].track == totals[first].track; end++)
            has_edges |= is_edge(table, &totals[end]);
        if (!has_edges)
            continue;
        times = times ? times : memory_zeroed(table->nodes.count, sizeof *times);
        share_track(table, &(struct track_totals){.first = totals + first, .end = totals + end}, times);
    }
    free(times);
}
