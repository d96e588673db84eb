/* The recordings' trees are first merged by address, so that each address is looked up once. A frame that is
 * not FRAME_NATIVE needs no looking up, and stands in that tree as KNOWN_POINT above its point. */
#include "analysis/paths.h"

#include "analysis/regions.h"
#include "analysis/system_edges.h"
#include "base/hash.h"
#include "base/memory.h"
#include "store/samples.h"
#include "store/stack_table.h"

#include <strings.h>

#define KNOWN_POINT FRAME_MARK

enum {
    HURRIED_SHARE = 50, /* In a hurry, a binary is read if it has one sample in this many. */
    NEARBY_PERIODS = 4,
};

struct builder {
    struct paths *paths;
    const struct selection *selection;
    bool is_hurried;
    VECTOR(struct stack_node) merged;
    struct map merged_index;
    struct map node_index;
    node_vector earlier_nodes; /* Merged ones, for each weight of METRIC_SYSTEM. */
    /* For the recording at hand. */
    struct recording *recording;
    struct stack_table table;
    node_vector *nodes;
    /* For a part of the run's time: the samples at or below each node, by track and node. */
    struct map sampled;
    struct map sampled_nearby; /* Just before and after it. */
};

void paths_deinit(struct paths *paths)
{
    binaries_deinit(&paths->binaries);
    code_deinit(&paths->code);
    vector_deinit(&paths->nodes);
    vector_deinit(&paths->weights);
    vector_for_each (nodes, &paths->stored_nodes)
        vector_deinit(nodes);
    vector_deinit(&paths->stored_nodes);
    vector_deinit(&paths->counters);
}

static uint32_t merge_node(struct builder *builder, uint32_t parent, uint64_t frame)
{
    if (frame_kind(frame) != FRAME_NATIVE)
        frame = frame_make(KNOWN_POINT, code_add_frame(&builder->paths->code, builder->recording, frame));
    struct stack_node *node = map_item(&builder->merged_index, &builder->merged, parent, frame);
    *node = (struct stack_node){frame, parent};
    return (uint32_t)(node - builder->merged.items);
}

static void merge_tree(struct builder *builder)
{
    uint32_t *numbers = binaries_add_recording(&builder->paths->binaries, builder->recording);
    vector_extend(builder->nodes, builder->table.nodes.count, sizeof(uint32_t));
    for (size_t i = 1; i < builder->table.nodes.count; i++) {
        struct stack_node node = builder->table.nodes.items[i];
        if (frame_kind(node.frame) == FRAME_NATIVE)
            node.frame = frame_native(numbers[event_site_module(node.frame)], node.frame);
        builder->nodes->items[i] = merge_node(builder, builder->nodes->items[node.parent], node.frame);
    }
    free(numbers);
}

static bool is_selected(const struct builder *builder, uint64_t track)
{
    return selection_has_process(builder->selection, recording_track_process(builder->recording, track));
}

static void add_weight(struct builder *builder, const struct stack_total *total, uint32_t merged_node)
{
    uint32_t metric = total->metric;
    if (metric >= METRIC_FIRST_COUNTER) {
        const struct counter_record *counter =
            recording_counter(builder->recording, metric - METRIC_FIRST_COUNTER);
        if (!counter)
            return;
        metric = metric_of_counter(&builder->paths->counters, counter->name);
    }
    if (metric == METRIC_SYSTEM)
        *vector_add(&builder->earlier_nodes) =
            total->site < builder->nodes->count ? builder->nodes->items[total->site] : 0;
    uint64_t times = MAX(builder->recording->stands_for, 1);
    *vector_add(&builder->paths->weights) =
        (struct path_weight){builder->recording,
                             total->track,
                             metric,
                             merged_node,
                             total->count * (metric == METRIC_CPU ? 1 : times),
                             total->weight * times};
}

static void count_upwards(const struct builder *builder, struct map *counts, uint32_t track, uint32_t node,
                          uint64_t count)
{
    for (uint32_t at = node < builder->table.nodes.count ? node : 0; at;
         at = builder->table.nodes.items[at].parent)
        *map_at(counts, track, at) += count;
}

static void add_samples(struct builder *builder)
{
    const struct selection *selection = builder->selection;
    stack_totals timed = {0};
    if (selection_cuts_time(builder->selection)) {
        CLEANUP(map_deinit) struct map index = {0};
        CLEANUP(sample_cursor_deinit) struct sample_cursor cursor;
        uint64_t margin = NEARBY_PERIODS * builder->recording->recorder.items->period;
        sample_cursor_init(&cursor, builder->recording, less(selection->from, margin),
                           selection->to + MIN(UINT64_MAX - selection->to, margin));
        for (const struct sample *sample; (sample = sample_cursor_next(&cursor));) {
            if (sample->time < selection->from || sample->time >= selection->to)
                count_upwards(builder, &builder->sampled_nearby, sample->track, sample->node, 1);
            if (!selection_has_time(selection, recording_track_process(builder->recording, sample->track),
                                    sample->time))
                continue;
            struct stack_total *total =
                map_item(&index, &timed, (uint64_t)sample->track << 32 | sample->node, sample->metric);
            *total = (struct stack_total){sample->track,    sample->metric,
                                          sample->node,     0,
                                          total->count + 1, total->weight + sample->weight};
        }
    }
    vector_for_each (total, &timed)
        count_upwards(builder, &builder->sampled, total->track, total->node, total->count);
    const stack_totals *totals = selection_cuts_time(builder->selection) ? &timed : &builder->table.totals;
    vector_for_each (total, totals)
        if (total->metric != METRIC_CALLS && total->node && total->node < builder->nodes->count &&
            is_selected(builder, total->track))
            add_weight(builder, total, builder->nodes->items[total->node]);
    vector_deinit(&timed);
}

static uint64_t share_of(uint64_t amount, uint64_t part, uint64_t whole)
{
    return (uint64_t)((unsigned __int128)amount * part / MAX(whole, 1));
}

/* The stack's innermost node that a sample passes through, or 0. */
static uint32_t sampled_part(const struct builder *builder, const struct map *sampled,
                             const struct stack_total *stack)
{
    uint32_t at = stack->node;
    while (at && !map_get(sampled, stack->track, at))
        at = builder->table.nodes.items[at].parent;
    return at;
}

/* Drops each stack that the samples leave for another's way. False if they pass through none. */
static bool follow_samples(const struct builder *builder, const struct map *sampled, stack_totals *stacks)
{
    CLEANUP(map_deinit) struct map passed = {0};
    vector_for_each (stack, stacks)
        for (uint32_t at = sampled_part(builder, sampled, stack); at;) {
            at = builder->table.nodes.items[at].parent;
            *map_at(&passed, at, 0) = 1;
        }
    size_t kept = 0;
    vector_for_each (stack, stacks)
        if (!map_get(&passed, sampled_part(builder, sampled, stack), 0))
            stacks->items[kept++] = *stack;
    stacks->count = kept;
    return passed.count;
}

/* `first` is the first of the site's stacks, or NULL. Their weights are of the whole run, so for a part of it
 * the samples tell which of several callers ran: those in the call, or else those around it. */
static void find_callers(const struct builder *builder, const struct stack_total *first, uint64_t frame,
                         stack_totals *stacks)
{
    const struct stack_table *table = &builder->table;
    for (const struct stack_total *stack = first;
         stack && stack < table->totals.items + table->totals.count && stack->track == first->track &&
         stack->metric == METRIC_CALLS && stack->site == first->site;
         stack++)
        if (table->nodes.items[stack->node].frame == frame && stack->weight)
            *vector_add(stacks) = *stack;
    if (stacks->count < 2 || !selection_cuts_time(builder->selection))
        return;
    size_t kept = 0;
    vector_for_each (stack, stacks) {
        uint64_t samples = map_get(&builder->sampled, stack->track, stack->node);
        if (!samples)
            continue;
        stack->count = stack->weight = samples;
        stacks->items[kept++] = *stack;
    }
    if (kept)
        stacks->count = kept;
    else if (!follow_samples(builder, &builder->sampled, stacks))
        follow_samples(builder, &builder->sampled_nearby, stacks);
}

static void add_call(struct builder *builder, const struct call_total *call, const struct stack_total *first)
{
    const uint64_t frame = frame_make(FRAME_CALL, call->function);
    stack_totals stacks = {0};
    struct stack_total seen = {0};
    find_callers(builder, first, frame, &stacks);
    vector_for_each (stack, &stacks) {
        seen.count += stack->count;
        seen.weight += stack->weight;
    }
    struct stack_total left = {(uint32_t)call->track, METRIC_CALLS, 0, 0, call->count, call->time};
    vector_for_each (stack, &stacks) {
        struct stack_total share = left;
        share.count = share_of(left.count, stack->count, seen.count);
        share.weight = share_of(left.weight, stack->weight, seen.weight);
        add_weight(builder, &share, builder->nodes->items[stack->node]);
        left.count -= share.count;
        left.weight -= share.weight;
        seen.count -= stack->count;
        seen.weight -= stack->weight;
    }
    uint64_t site =
        binaries_site_frame(&builder->paths->binaries, builder->recording, call->track, call->site);
    /* Findings name these, and their callers are the program's own code. */
    if (!builder->is_hurried ||
        !strcmp(recording_function(builder->recording, call->function)->backend, "mpi"))
        binaries_ask(&builder->paths->binaries, site);
    if (!stacks.count && !call->nested) {
        uint32_t root = merge_node(builder, 0, frame_make(FRAME_MARK, FRAME_MARK_CUT));
        add_weight(builder, &left, merge_node(builder, merge_node(builder, root, site), frame));
    }
    vector_deinit(&stacks);
}

static void add_calls(struct builder *builder)
{
    CLEANUP(map_deinit) struct map firsts = {0};
    const stack_totals *stacks = &builder->table.totals;
    for (size_t i = stacks->count; i-- > 0;)
        if (stacks->items[i].metric == METRIC_CALLS)
            *map_at(&firsts, stacks->items[i].track, stacks->items[i].site) = i + 1;
    CLEANUP(totals_deinit) struct totals sites = {0};
    vector_for_each (row, &builder->recording->totals.calls) {
        struct call_total *sum =
            map_item(&sites.index, &sites.calls, hash_combine(row->track, row->function << 1 | row->nested),
                     row->site);
        struct call_total earlier = *sum;
        *sum = *row;
        call_total_merge(sum, &earlier);
    }
    vector_for_each (call, &sites.calls) {
        /* The time of a nested call is part of the outer one's. */
        uint64_t first = call->nested ? 0 : map_get(&firsts, call->track, call->site);
        if (is_selected(builder, call->track))
            add_call(builder, call, first ? &stacks->items[first - 1] : NULL);
    }
}

/* The timeline does not say which stack launched an operation, so for a part of the run that is known only
 * if a process always launched it from the same one. */
static void add_timed_operations(struct builder *builder)
{
    const struct recording *recording = builder->recording;
    CLEANUP(map_deinit) struct map only_stacks = {0}; /* By process and frame; UINT64_MAX for several. */
    vector_for_each (stack, &builder->table.totals) {
        if (stack->metric != METRIC_DEVICE)
            continue;
        uint64_t *only = map_at(&only_stacks, recording->tracks.items[stack->track].process,
                                builder->table.nodes.items[stack->node].frame);
        *only = *only && *only != stack->node ? UINT64_MAX : stack->node;
    }
    vector_for_each (total, &recording->totals.operations) {
        uint64_t frame = frame_make(FRAME_OPERATION, total->operation);
        uint64_t only = map_get(&only_stacks, recording->tracks.items[total->track].process, frame);
        uint32_t node =
            only && only != UINT64_MAX
                ? builder->nodes->items[only]
                : merge_node(builder, merge_node(builder, 0, frame_make(FRAME_MARK, FRAME_MARK_CUT)), frame);
        if (is_selected(builder, total->track))
            add_weight(
                builder,
                &(struct stack_total){(uint32_t)total->track, METRIC_DEVICE, 0, 0, total->count, total->time},
                node);
    }
}

static bool has_selected_track(const struct builder *builder)
{
    for (size_t track = 0; track < builder->recording->tracks.count; track++)
        if (is_selected(builder, track))
            return true;
    return false;
}

/* A library's own function for a traced call adds nothing to the call's frame. */
static bool repeats_call(const struct code_function *parent, const struct code_function *function)
{
    return parent->kind == CODE_CALL && (!strcasecmp(function->name, parent->name) ||
                                         ((function->name[0] == 'P' || function->name[0] == 'p') &&
                                          !strcasecmp(function->name + 1, parent->name)));
}

static uint32_t add_node(struct builder *builder, uint32_t parent, uint32_t point)
{
    struct paths *paths = builder->paths;
    const struct code_function *function =
        &paths->code.functions.items[paths->code.points.items[point].function];
    if (parent && repeats_call(paths_function(paths, parent), function))
        return parent;
    bool in_call = function->kind == CODE_CALL || code_is_mark(function, FRAME_MARK_WAIT) ||
                   code_is_mark(function, FRAME_MARK_IDLE) || paths->nodes.items[parent].in_call;
    struct path_node *node = map_item(&builder->node_index, &paths->nodes, parent, point);
    *node = (struct path_node){parent, point, in_call};
    return (uint32_t)(node - paths->nodes.items);
}

/* Returns the node for each merged one, for the caller to free. */
static uint32_t *expand(struct builder *builder)
{
    struct paths *paths = builder->paths;
    CLEANUP(map_deinit) struct map expansions = {0}; /* Where a frame's points are, above how many. */
    point_vector points = {0};
    uint32_t *nodes = memory_zeroed(builder->merged.count, sizeof *nodes);
    for (size_t i = 1; i < builder->merged.count; i++) {
        uint64_t frame = builder->merged.items[i].frame;
        uint64_t *known = map_at(&expansions, frame, 0);
        if (!*known) {
            size_t first = points.count;
            if (frame_kind(frame) == KNOWN_POINT)
                *vector_add(&points) = (uint32_t)frame_value(frame);
            else
                code_add_native(&paths->code, &paths->binaries, frame, &points);
            *known = (uint64_t)first << 32 | (points.count - first);
        }
        nodes[i] = nodes[builder->merged.items[i].parent];
        for (size_t at = *known >> 32, end = at + (uint32_t)*known; at < end && points.items; at++)
            nodes[i] = add_node(builder, nodes[i], points.items[at]);
    }
    vector_deinit(&points);
    return nodes;
}

/* The innermost function that a thread was in at both nodes, as the later one has it; or 0. */
static uint32_t shared_function(const struct paths *paths, uint32_t earlier, uint32_t later)
{
    uint32_t forks[2] = {earlier, later};
    while (earlier != later) {
        bool is_later = later > earlier;
        uint32_t *node = is_later ? &later : &earlier;
        forks[is_later] = *node;
        *node = paths->nodes.items[*node].parent;
    }
    bool part_in_one_function =
        forks[0] != later && forks[1] != later &&
        paths_point(paths, forks[0])->function == paths_point(paths, forks[1])->function;
    return part_in_one_function ? forks[1] : later;
}

/* Such time lies between two samples. `nodes` has the node for each merged one. */
static void place_system_time(struct builder *builder, const uint32_t *nodes)
{
    struct paths *paths = builder->paths;
    size_t next = 0;
    vector_for_each (weight, &paths->weights) {
        if (weight->metric != METRIC_SYSTEM || next == builder->earlier_nodes.count)
            continue;
        uint32_t shared = shared_function(paths, nodes[builder->earlier_nodes.items[next++]], weight->node);
        weight->node = add_node(
            builder, shared,
            code_add_frame(&paths->code, weight->recording, frame_make(FRAME_MARK, FRAME_MARK_SYSTEM)));
    }
}

/* A binary that little time is spent in, as the C library often is, may still be slow to read. */
static void ask_for_frames(struct builder *builder)
{
    CLEANUP(map_deinit) struct map samples = {0}; /* By metric and binary. */
    CLEANUP(map_deinit) struct map all = {0};     /* By metric. */
    CLEANUP(map_deinit) struct map wanted = {0};
    for (int pass = 0; builder->is_hurried && pass < 2; pass++) {
        vector_for_each (weight, &builder->paths->weights) {
            uint64_t frame = builder->merged.items[weight->node].frame;
            if (!frame_metric_is_sampled(weight->metric) || frame_kind(frame) != FRAME_NATIVE)
                continue;
            uint64_t *own = map_at(&samples, weight->metric, event_site_module(frame));
            uint64_t *whole = map_at(&all, weight->metric, 0);
            *own += pass ? 0 : weight->count;
            *whole += pass ? 0 : weight->count;
            if (pass && *own > *whole / HURRIED_SHARE)
                *map_at(&wanted, event_site_module(frame), 0) = 1;
        }
    }
    for (size_t i = 1; i < builder->merged.count; i++) {
        uint64_t frame = builder->merged.items[i].frame;
        if (frame_kind(frame) == FRAME_NATIVE &&
            (!builder->is_hurried || map_get(&wanted, event_site_module(frame), 0)))
            binaries_ask(&builder->paths->binaries, frame);
    }
}

static bool has_several_ranks(const struct run *run)
{
    const struct process_record *first = NULL;
    vector_for_each (recording, &run->recordings) {
        vector_for_each (process, &recording->processes) {
            if (process->is_rank && first && process->rank != first->rank)
                return true;
            first = process->is_rank ? process : first;
        }
    }
    return false;
}

void paths_init(struct paths *paths, struct run *run, const struct selection *selection, uint64_t patience)
{
    struct builder builder = {.paths = paths, .selection = selection, .is_hurried = patience != 0};
    *paths = (struct paths){.run = run, .has_several_ranks = has_several_ranks(run)};
    binaries_init(&paths->binaries, run);
    metric_list_counters(run, &paths->counters);
    vector_add(&paths->nodes);
    vector_add(&builder.merged);
    vector_for_each (recording, &run->recordings) {
        builder.recording = recording;
        builder.nodes = vector_add(&paths->stored_nodes);
        if (recording->is_outline || !has_selected_track(&builder))
            continue;
        stack_table_load(&builder.table, recording);
        system_edges_share(&builder.table);
        merge_tree(&builder);
        add_samples(&builder);
        add_calls(&builder);
        regions_ask(&paths->binaries, recording);
        if (selection_cuts_time(selection))
            add_timed_operations(&builder);
        stack_table_deinit(&builder.table);
        map_deinit(&builder.sampled);
        map_deinit(&builder.sampled_nearby);
    }
    ask_for_frames(&builder);
    binaries_resolve(&paths->binaries, patience);

    uint32_t *nodes = expand(&builder);
    vector_for_each (weight, &paths->weights)
        weight->node = nodes[weight->node];
    place_system_time(&builder, nodes);
    vector_for_each (stored, &paths->stored_nodes)
        vector_for_each (node, stored)
            *node = nodes[*node];
    free(nodes);
    vector_deinit(&builder.merged);
    vector_deinit(&builder.earlier_nodes);
    map_deinit(&builder.merged_index);
    map_deinit(&builder.node_index);
}

uint32_t paths_node(const struct paths *paths, const struct recording *recording, uint32_t stored)
{
    const node_vector *nodes = &paths->stored_nodes.items[recording - paths->run->recordings.items];
    return stored < nodes->count ? nodes->items[stored] : 0;
}

void paths_chain(const struct paths *paths, uint32_t node, node_vector *chain)
{
    size_t depth = 0;
    for (uint32_t at = node; at; at = paths->nodes.items[at].parent)
        depth++;
    if (depth)
        vector_extend(chain, depth, sizeof *chain->items);
    chain->count = depth;
    for (; node; node = paths->nodes.items[node].parent)
        chain->items[--depth] = node;
}

uint32_t *paths_first_alike(const struct paths *paths, bool by_name)
{
    CLEANUP(map_deinit) struct map known = {0};
    uint64_t *keys = memory_zeroed(paths->code.functions.count + 1, sizeof *keys);
    for (size_t i = 0; i < paths->code.functions.count; i++)
        keys[i] = by_name ? hash_text(0, paths->code.functions.items[i].name) : i;
    uint32_t *firsts = memory_zeroed(paths->nodes.count, sizeof *firsts);
    for (uint32_t node = 1; node < paths->nodes.count; node++) {
        uint64_t *first =
            map_at(&known, firsts[paths->nodes.items[node].parent], keys[paths_point(paths, node)->function]);
        *first = *first ? *first : node;
        firsts[node] = (uint32_t)*first;
    }
    free(keys);
    return firsts;
}
