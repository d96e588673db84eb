#include "analysis/replay.h"

#include "analysis/replay/timing.h"
#include "base/units.h"
#include "store/file_reader.h"

enum {
    MAX_UNRECEIVED = 64,
    LEAST_REPEATS = 4,      /* Of a call that marks the steady state. */
    UNEXPLAINED_SHARE = 20, /* One part in this many, past which the lengths are not claimed. */
};

static void clear_path(struct critical_path *path)
{
    vector_deinit(&path->ranks);
    vector_deinit(&path->functions);
    free(path->nodes);
    *path = (struct critical_path){0};
}

void replay_deinit(struct replay *replay)
{
    vector_for_each (row, &replay->waits)
        vector_deinit(&row->causes);
    vector_deinit(&replay->waits);
    vector_deinit(&replay->split_waits);
    vector_deinit(&replay->unreceived);
    vector_deinit(&replay->components);
    string_vector_deinit(&replay->limits);
    clear_path(&replay->path);
}

static void add_phase(struct phase *phase, struct progress end, struct progress begin)
{
    uint64_t length = end.time - begin.time;
    uint64_t useful = less(length, end.in_mpi - begin.in_mpi);
    phase->length = MAX(phase->length, length);
    phase->useful += useful;
    phase->most_useful = MAX(phase->most_useful, useful);
    phase->waiting += end.waiting - begin.waiting;
    phase->waiting_between += end.waiting_between - begin.waiting_between;
}

static void add_phases(struct phases *phases, struct progress start_up, struct progress whole)
{
    phases->ranks++;
    add_phase(&phases->start_up, start_up, (struct progress){0});
    add_phase(&phases->steady, whole, start_up);
}

static void find_phases(struct replay *replay, const struct timing *timing)
{
    const struct replay_request *request = timing->request;
    const struct cast *cast = request->cast;
    const struct site_tally **anchors = memory_zeroed(cast->actors.count, sizeof(struct site_tally *));
    vector_for_each (site, &timing->sites) {
        const struct site_tally *best = anchors[site->actor];
        if (site->calls >= LEAST_REPEATS &&
            (!best || site->last_end - site->first_end > best->last_end - best->first_end))
            anchors[site->actor] = site;
    }
    size_t count = request->components->list.count;
    if (count)
        vector_extend(&replay->components, count, sizeof(struct phases));
    vector_for_each (rank, &cast->ranks) {
        if (!selection_has_process(request->selection, rank->process))
            continue;
        struct progress whole = timing->accounts[rank->main_actor].sum;
        struct progress start_up =
            anchors[rank->main_actor] ? anchors[rank->main_actor]->first : (struct progress){0};
        whole.time = timing_selected(timing, rank->main_actor, 0, UINT64_MAX);
        add_phases(&replay->job, start_up, whole);
        if (rank->component < count)
            add_phases(&replay->components.items[rank->component], start_up, whole);
    }
    free(anchors);
    for (size_t i = 0; i < count; i++)
        for (size_t other = 0; other < count; other++)
            if (map_get(&timing->between, i, other) >
                map_get(&timing->between, i, replay->components.items[i].waits_for))
                replay->components.items[i].waits_for = other;
}

static uint64_t shortened(uint64_t length, int64_t saved)
{
    return (uint64_t)MAX((int64_t)length - saved, 0);
}

static void find_lengths(struct replay *replay, const struct timing *timing)
{
    vector_for_each (rank, &timing->pass.cast->ranks) {
        const struct account *account = &timing->accounts[rank->main_actor];
        uint64_t length = timing_selected(timing, rank->main_actor, 0, UINT64_MAX);
        replay->length = MAX(replay->length, length);
        replay->most_useful = MAX(replay->most_useful, less(length, account->sum.in_mpi));
        replay->ideal_length = MAX(replay->ideal_length, shortened(length, account->saved));
        replay->unchained_length = MAX(replay->unchained_length, shortened(length, account->unchained_saved));
        replay->predicted_length = MAX(replay->predicted_length, shortened(length, account->predicted_saved));
        replay->unexplained = MAX(replay->unexplained, account->unexplained);
    }
    replay->ideal_length = MIN(MAX(replay->ideal_length, replay->most_useful), replay->length);
    replay->unchained_length = MIN(MAX(replay->unchained_length, replay->most_useful), replay->ideal_length);
    replay->predicted_length = MAX(replay->predicted_length, replay->ideal_length);
}

static int compare_lost(const void *a, const void *b)
{
    const struct lost_message *x = a;
    const struct lost_message *y = b;
    int order = COMPARE(x->place.recording, y->place.recording);
    order = order ? order : COMPARE(x->to, y->to);
    order = order ? order : COMPARE(x->tag, y->tag);
    order = order ? order : COMPARE(x->place.site, y->place.site);
    return order ? order : COMPARE(x->count, y->count);
}

static void list_unreceived(struct replay *replay, const struct timing *timing)
{
    const struct cast *cast = timing->pass.cast;
    vector_for_each (sends, &timing->unreceived) {
        const struct stamp *first = &sends->first;
        *vector_add(&replay->unreceived) =
            (struct lost_message){timing_place(timing, first->actor, first->function, first->site),
                                  cast->ranks.items[sends->receiver].process->rank, sends->tag, sends->count};
    }
    vector_sort(&replay->unreceived, compare_lost);
    replay->unreceived.count = MIN(replay->unreceived.count, (size_t)MAX_UNRECEIVED);
}

/* The time up to which every rank's calls are stored. Sets `end` to the end of the last rank. */
static uint64_t find_horizon(struct cast *cast, uint64_t *end)
{
    uint64_t horizon = UINT64_MAX;
    *end = 0;
    vector_for_each (rank, &cast->ranks) {
        rank->valid_until = MIN(rank->valid_until, rank->recording->intact_to);
        if (rank->valid_until < rank->end || (!rank->process->active_end && !rank->recording->finished))
            horizon = MIN(horizon, rank->valid_until);
        *end = MAX(*end, rank->end);
    }
    return horizon;
}

static bool lacks_ranks(const struct cast *cast)
{
    vector_for_each (job, &cast->jobs)
        if (job->present < job->size)
            return true;
    return false;
}

static void limit(struct replay *replay, char *text)
{
    *vector_add(&replay->limits) = text;
}

static void judge(struct replay *replay, const struct replay_request *request, uint64_t horizon)
{
    const struct cast *cast = request->cast;
    uint64_t end;
    bool was_damaged = find_horizon(request->cast, &end) < horizon;
    bool is_cut = horizon < MIN(end, request->selection->to);
    bool has_threads = false;
    bool has_pauses = false;
    vector_for_each (rank, &cast->ranks) {
        has_pauses |= rank->process->paused != 0;
        has_threads |= rank->actors > 1;
    }
    if (was_damaged)
        limit(replay, string_copy("waiting past a damaged part of the run"));
    else if (is_cut)
        limit(replay,
              string_format("waiting after %s, where a rank's timeline ends", units_time(horizon).text));
    if (has_pauses)
        limit(replay, string_copy("waiting while paused, or for a partner that was"));
    if (lacks_ranks(cast))
        limit(replay, string_copy("waiting for the ranks that were not recorded, and so the critical path"));
    else if (cast->jobs.count > 1)
        limit(replay, string_copy("the critical path, since the run has several MPI jobs"));
    else if (request->selection->ranks.ranges.count)
        limit(replay, string_copy("the critical path, since --ranks leaves some out"));
    else if (replay->unexplained > replay->length / UNEXPLAINED_SHARE)
        limit(replay,
              string_format("the critical path, since a rank spent %s in calls whose partners are not known",
                            units_time(replay->unexplained).text));
    else
        replay->has_lengths = !was_damaged && replay->length;
    if (has_threads && replay->has_lengths)
        limit(replay, string_copy("how the threads of one rank wait for each other"));
    replay->is_whole = replay->has_lengths && !is_cut;
}

static void conclude(struct replay *replay, struct timing *timing, uint64_t horizon)
{
    const struct replay_request *request = timing->request;
    replay->state = REPLAY_DONE;
    replay->calls = timing->pass.calls;
    replay->messages = timing->pass.messages;
    timing_list_waits(timing, SPLIT_NONE, &replay->waits);
    if (request->split != SPLIT_NONE)
        timing_list_waits(timing, request->split, &replay->split_waits);
    vector_for_each (row, &replay->waits)
        replay->waiting += row->time;
    find_phases(replay, timing);
    find_lengths(replay, timing);
    judge(replay, request, horizon);
    if (timing->pass.until == UINT64_MAX)
        list_unreceived(replay, timing);
    replay->has_prediction = request->network && replay->has_lengths;
    replay->network = timing->pass.network;
    if (replay->has_lengths && !timing_find_path(timing, &replay->path)) {
        clear_path(&replay->path);
        limit(replay, string_format("the critical path, which needs room in TMPDIR: %s",
                                    strerror(timing->jumps.older.error)));
    }
}

void replay_init(struct replay *replay, const struct replay_request *request)
{
    struct cast *cast = request->cast;
    uint64_t end;
    *replay = (struct replay){0};
    if (cast->ranks.count < 2 || cast->ranks.count == cast->jobs.count)
        return;
    uint64_t begin = UINT64_MAX;
    vector_for_each (rank, &cast->ranks) {
        rank->component = (uint32_t)components_position(request->components, rank->process->rank);
        begin = MIN(begin, rank->begin);
    }
    if (find_horizon(cast, &end) <= MAX(begin, request->selection->from)) {
        replay->state = REPLAY_NO_TIMELINE;
        limit(replay,
              string_copy("which ranks make the others wait, since that needs every rank's timeline"));
        return;
    }
    replay->state = REPLAY_LEFT;
    if (effort_begin(request->effort, cast->stored_calls, cast->actors.count) && !request->clocks_are_unset) {
        vector_for_each (rank, &cast->ranks)
            file_reader_index(rank->recording, false);
        uint64_t horizon = find_horizon(cast, &end);
        CLEANUP(timing_deinit) struct timing timing;
        if (timing_run(&timing, request, MIN(horizon, request->selection->to)))
            conclude(replay, &timing, horizon);
    }
    effort_end(request->effort);
    if (replay->state == REPLAY_LEFT)
        limit(replay,
              string_copy(
                  "which ranks make the others wait; that takes longer, so it is left to sonde report"));
}
