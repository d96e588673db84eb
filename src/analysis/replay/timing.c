#include "analysis/replay/timing.h"

#include "base/hash.h"

void timing_deinit(struct timing *timing)
{
    pass_deinit(&timing->pass);
    free(timing->accounts);
    vector_deinit(&timing->sites);
    vector_deinit(&timing->causes);
    map_deinit(&timing->site_index);
    map_deinit(&timing->cause_index);
    map_deinit(&timing->between);
    jumps_deinit(&timing->jumps);
    vector_deinit(&timing->unreceived);
    vector_for_each (slice, &timing->slices)
        free(slice->in_mpi_before);
    vector_deinit(&timing->slices);
}

static ALWAYS_INLINE uint64_t selected(const struct timing *timing, uint32_t actor, uint64_t begin,
                                       uint64_t end)
{
    const struct account *account = &timing->accounts[actor];
    begin = MAX(begin, account->from);
    end = MIN(end, account->to);
    if (UNLIKELY(account->has_holes))
        return selection_overlap(timing->request->selection,
                                 timing->pass.cast->actors.items[actor].rank->process, begin, end);
    return less(end, begin);
}

uint64_t timing_selected(const struct timing *timing, uint32_t actor, uint64_t begin, uint64_t end)
{
    return selected(timing, actor, begin, end);
}

static uint64_t share_of(uint64_t amount, uint64_t part, uint64_t whole)
{
    return part >= whole ? amount : (uint64_t)((unsigned __int128)amount * part / whole);
}

static ALWAYS_INLINE void pass_time(struct stamp *clock, uint64_t length, uint64_t saved)
{
    clock->time += length;
    clock->ideal += length - saved;
    clock->unchained += length - saved;
    clock->predicted += length - saved;
}

/* Only the polls themselves are MPI's. Sites that are polled in turn share one stretch of time. */
static void end_polls(struct timing *timing, struct player *player)
{
    const struct span *span = &player->span;
    struct stamp *clock = &player->clock;
    struct account *account = &timing->accounts[clock->actor];
    uint64_t length = less(span->end, clock->time);
    uint64_t inside = selected(timing, clock->actor, span->begin, span->end);
    uint64_t busy =
        inside && !span->shape->depth ? share_of(span->fold.busy, inside, span->end - span->begin) : 0;
    busy = MIN(busy, MIN(clock->unchained, clock->predicted) + length);
    pass_time(clock, length, busy);
    clock->in_mpi = account->sum.in_mpi += busy;
    account->saved += (int64_t)busy;
    account->unchained_saved += (int64_t)busy;
    account->predicted_saved += (int64_t)busy;
    account->polled += busy;
    account->polled_until = span->end;
}

static NOINLINE struct site_tally *add_site(struct timing *timing, const struct stamp *place)
{
    const struct actor *actor = &timing->pass.cast->actors.items[place->actor];
    const struct recording *recording = actor->rank->recording;
    uint64_t frame =
        binaries_site_frame(&timing->request->paths->binaries, recording, actor->track, place->site);
    struct site_tally *site = vector_add(&timing->sites);
    *site = (struct site_tally){.actor = place->actor,
                                .function = place->function,
                                .site = place->site,
                                .identity = hash_text(frame ? frame : event_site_offset(place->site),
                                                      recording_function(recording, place->function)->name)};
    return site;
}

struct site_tally *timing_site(struct timing *timing, const struct stamp *place)
{
    uint64_t *known =
        map_at(&timing->site_index, (uint64_t)place->actor << 16 | place->function, place->site);
    if (LIKELY(*known))
        return &timing->sites.items[*known - 1];
    *known = timing->sites.count + 1;
    return add_site(timing, place);
}

/* Of a wait for a rank of its own component, as much is another's doing as that rank has lost to others and
 * this one has not. */
static void blame_component(struct timing *timing, struct player *player, const struct stamp *blocker,
                            uint64_t wait)
{
    uint32_t own = player->actor->rank->component;
    uint32_t other = timing->pass.cast->actors.items[blocker->actor].rank->component;
    struct stamp *clock = &player->clock;
    uint64_t between = own != other ? wait : MIN(wait, less(blocker->foreign, clock->foreign));
    timing->accounts[clock->actor].sum.waiting_between += between;
    clock->foreign = own != other ? clock->foreign + wait : MAX(clock->foreign, blocker->foreign);
    if (own != other)
        *map_at(&timing->between, own, other) += wait;
}

void timing_add_cause(struct timing *timing, const struct cause_tally *cause)
{
    uint64_t *known =
        map_at(&timing->cause_index, cause->identity + ((uint64_t)cause->actor << 3 | cause->kind),
               cause->site + ((uint64_t)cause->function << 48));
    if (LIKELY(*known)) {
        timing->causes.items[*known - 1].time += cause->time;
        return;
    }
    *vector_add(&timing->causes) = *cause;
    *known = timing->causes.count;
}

static void add_wait(struct timing *timing, struct player *player, struct site_tally *site,
                     const struct needs *needs, uint64_t end)
{
    const struct stamp *clock = &player->clock;
    const struct stamp *blocker = &needs->blocker;
    struct account *account = &timing->accounts[clock->actor];
    uint64_t until = MIN(needs->waits_until, end);
    uint64_t polled =
        account->polled && until > needs->since
            ? share_of(account->polled, until - needs->since, account->polled_until - needs->since)
            : 0;
    uint64_t wait = selected(timing, clock->actor, clock->time, until) + polled;
    /* A thread that polls between long stretches of work is not held up. */
    bool was_held = blocker->time > clock->time || account->polled > (clock->time - needs->since) / 4;
    if (was_held && blocker->time <= end) {
        uint64_t after = selected(timing, clock->actor, MAX(blocker->time, clock->time), end);
        jumps_push(&timing->jumps, &timing->pass,
                   (struct jump){clock->actor, blocker->actor, blocker->time, end,
                                 account->sum.in_mpi - after, blocker->in_mpi});
    }
    if (!wait)
        return;
    struct site_waits *waits = &site->waits[needs->kind];
    waits->count++;
    waits->time += wait;
    waits->polled += polled;
    account->sum.waiting += wait;
    timing_add_cause(timing, &(struct cause_tally){site->identity, needs->kind, blocker->actor,
                                                   blocker->function, blocker->site, wait});
    if (UNLIKELY(timing->request->components->list.count))
        blame_component(timing, player, blocker, wait);
}

static ALWAYS_INLINE void tally(struct timing *timing, struct player *player, const struct needs *needs,
                                uint64_t end)
{
    struct site_tally *site = timing_site(timing, &player->clock);
    if (needs->has_blocker)
        add_wait(timing, player, site, needs, end);
    if (UNLIKELY(!site->calls++)) {
        site->first = timing->accounts[site->actor].sum;
        site->first.time = selected(timing, site->actor, 0, end);
        site->first_end = end;
    }
    site->last_end = end;
}

/* What a call would save if it took `instead`, in the selected part of it. */
static ALWAYS_INLINE int64_t saving(uint64_t length, uint64_t instead, uint64_t inside)
{
    int64_t whole = (int64_t)(length - instead);
    return LIKELY(inside == length) ? whole : (int64_t)((__int128)whole * inside / length);
}

static void end_call(struct pass *pass, struct player *player, const struct needs *needs)
{
    struct timing *timing = (struct timing *)pass;
    struct stamp *clock = &player->clock;
    struct account *account = &timing->accounts[clock->actor];
    if (UNLIKELY(player->span.shape->flags & EVENT_FOLDED)) {
        end_polls(timing, player);
        return;
    }
    uint64_t end = needs->end;
    uint64_t length = end - clock->time;
    uint64_t inside = selected(timing, clock->actor, clock->time, end);
    if (UNLIKELY(player->span.shape->depth)) {
        /* Its time is the outer call's. */
        pass_time(clock, length, 0);
    } else if (UNLIKELY(!inside &&
                        (clock->is_hidden || !selected(timing, clock->actor, clock->time, end + 1)))) {
        /* What is selected next starts as it really did. */
        clock->time = clock->ideal = clock->unchained = clock->predicted = player->link_free = end;
        pass->is_astray |= end > account->from && end < account->to;
    } else {
        account->sum.in_mpi += inside;
        if (needs->communicates)
            tally(timing, player, needs, end);
        clock->in_mpi = account->sum.in_mpi;
        if (UNLIKELY(needs->is_unexplained || player->traits.kind == CALL_FILE)) {
            account->unexplained += player->traits.kind == CALL_FILE ? 0 : inside;
            pass_time(clock, length, 0);
        } else {
            account->saved += saving(length, needs->ideal - clock->ideal, inside);
            account->unchained_saved += saving(length, needs->unchained - clock->unchained, inside);
            account->predicted_saved += saving(length, needs->predicted - clock->predicted, inside);
            clock->time = end;
            clock->ideal = needs->ideal;
            clock->unchained = needs->unchained;
            clock->predicted = needs->predicted;
        }
    }
    account->polled = 0;
}

void timing_init(struct timing *timing, const struct replay_request *request, uint64_t until)
{
    static const struct pass_listener listener = {"matching messages", end_call, NULL, timing_stop};
    const struct cast *cast = request->cast;
    const struct selection *selection = request->selection;
    *timing = (struct timing){
        .pass = {.cast = cast, .listener = &listener, .until = until},
        .request = request,
        .accounts = memory_zeroed(cast->actors.count, sizeof *timing->accounts),
    };
    jumps_init(&timing->jumps, cast->actors.count);
    if (request->network)
        timing->pass.network = *request->network;
    for (size_t i = 0; i < cast->actors.count; i++) {
        const struct cast_rank *rank = cast->actors.items[i].rank;
        timing->accounts[i] =
            (struct account){.from = MAX(rank->begin, selection->from),
                             .to = MIN(rank->end, until),
                             .has_holes = selection->region || rank->process->pauses.list.count};
    }
}

bool timing_play(struct timing *timing)
{
    if (!pass_run(&timing->pass, timing->request->effort))
        return false;
    const struct map *index = &timing->pass.channels.index;
    for (size_t i = 0; i < index->size; i++) {
        const struct channel *channel = (const struct channel *)(uintptr_t)index->entries[i].value;
        const struct posting *send = channel ? channels_peek(channel, NULL) : NULL;
        if (!send)
            continue;
        struct unreceived *sends = vector_add(&timing->unreceived);
        *sends = (struct unreceived){send->entry, channel->receiver, channel->tag, 0};
        for (; send; send = send->next)
            sends->count++;
    }
    return true;
}
