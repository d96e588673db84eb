#include "analysis/replay/pass.h"

#include "analysis/replay/cuts.h"
#include "base/memory.h"

enum {
    CALLS_BETWEEN_CHECKS = 1 << 18,
    MAX_AHEAD = 64, /* Calls that wait for nobody, which a thread makes out of its turn. */
};

struct turn {
    uint64_t due;
    struct player *player;
};

void pass_deinit(struct pass *pass)
{
    for (size_t i = 0; pass->players && i < pass->cast->actors.count; i++)
        cursor_deinit(&pass->players[i].cursor);
    free(pass->players);
    free(pass->slots);
    channels_deinit(&pass->channels);
    meetings_deinit(&pass->meetings);
    map_deinit(&pass->requests);
    vector_deinit(&pass->cuts);
}

static ALWAYS_INLINE bool read_call(const struct pass *pass, struct player *player)
{
    const struct cast_rank *rank = player->actor->rank;
    do {
        if (!cursor_next(&player->cursor, &player->span))
            return false;
        player->traits = cast_traits(rank, player->span.function);
    } while (player->traits.kind == CALL_OUTSIDE);
    player->has_entered = false;
    return player->span.begin < MIN(MIN(pass->until, rank->valid_until), rank->recording->intact_to);
}

/* The time since its last call was computing, which takes as long on any network. */
static ALWAYS_INLINE void enter(struct pass *pass, struct player *player)
{
    struct stamp *clock = &player->clock;
    uint64_t gap = less(player->span.begin, clock->time);
    clock->time += gap;
    clock->ideal += gap;
    clock->unchained += gap;
    clock->predicted += gap;
    clock->site = player->span.shape->site;
    clock->function = player->span.shape->function;
    clock->is_hidden = span_is_hidden(&player->span);
    player->has_entered = true;
    pass_enter(pass, player);
}

static ALWAYS_INLINE void leave(struct pass *pass, struct player *player)
{
    struct needs needs;
    bool is_fold = player->span.shape->flags & EVENT_FOLDED;
    needs.communicates = needs.has_blocker = false;
    needs.end = MAX(player->span.end, player->clock.time);
    needs.ideal = player->clock.ideal;
    needs.unchained = player->clock.unchained;
    needs.predicted = player->clock.predicted;
    needs.since = player->polling_since ? player->polling_since : player->clock.time;
    pass_leave(pass, player, &needs);
    if (pass->listener->call_ends)
        pass->listener->call_ends(pass, player, &needs);
    player->polling_since = is_fold ? MAX(needs.since, 1) : 0;
    pass->calls++;
}

static ALWAYS_INLINE bool may_wait(const struct player *player)
{
    return !player->traits.begins_request &&
           (player->span.part_count || player->span.shape->link != EVENT_LINK_NONE);
}

/* Goes on to the next point at which the others must catch up. Returns false at the thread's end. */
static ALWAYS_INLINE bool play(struct pass *pass, struct player *player)
{
    /* The threads of a rank share its channels, so they enter their calls in order too. */
    bool is_alone = player->actor->rank->actors == 1;
    for (int ahead = 0;; ahead++) {
        if (player->has_entered) {
            leave(pass, player);
            if (!read_call(pass, player))
                return false;
            player->due = player->span.begin;
            if (!is_alone)
                return true;
        }
        enter(pass, player);
        player->due = player->span.end;
        if (may_wait(player) || ahead == MAX_AHEAD)
            return true;
    }
}

/* Ties are broken, so that the order is the same wherever the pass began. */
static ALWAYS_INLINE bool comes_before(struct turn a, struct turn b)
{
    return ((unsigned __int128)a.due << 64 | (uintptr_t)a.player) <
           ((unsigned __int128)b.due << 64 | (uintptr_t)b.player);
}

static ALWAYS_INLINE void sink_first(struct turn *heap, size_t count, struct turn moved)
{
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

/* At one time, entries come first and the ends of collectives last. */
static ALWAYS_INLINE struct turn turn_of(struct player *player)
{
    uint64_t order = player->has_entered ? 1 + (player->traits.kind >= CALL_ALL_TO_ALL) : 0;
    return (struct turn){less(player->due, player->origin) << 2 | order, player};
}

static int compare_turns(const void *a, const void *b)
{
    const struct turn *x = a;
    const struct turn *y = b;
    return x->due != y->due ? COMPARE(x->due, y->due) : COMPARE(x->player, y->player);
}

static bool read_first_call(struct pass *pass, struct player *player)
{
    const struct actor *actor = player->actor;
    if (pass->next_cut)
        cuts_approach(pass, player);
    else
        cursor_init(&player->cursor, actor->rank->recording, actor->track, 0, pass->until);
    player->cursor.shows_hidden = true;
    while (read_call(pass, player))
        if (!pass->next_cut || cut_is_span(&pass->cuts.items[pass->next_cut - 1], &player->span))
            return true;
    pass->is_astray = pass->next_cut;
    return false;
}

static size_t seat_players(struct pass *pass, struct turn *heap, uint64_t *last)
{
    size_t count = 0;
    for (uint32_t i = 0; i < pass->cast->actors.count; i++) {
        struct player *player = &pass->players[i];
        const struct actor *actor = player->actor = &pass->cast->actors.items[i];
        const struct cast_rank *rank = actor->rank;
        player->clock = (struct stamp){rank->begin, rank->begin, rank->begin, rank->begin, .actor = i};
        player->origin = pass->distrusts_clocks ? rank->process->active_begin : 0;
        *last = MAX(*last, MIN(rank->end, pass->until) - MIN(player->origin, pass->until));
        player->is_done = pass->is_astray || !read_first_call(pass, player);
        if (player->is_done)
            continue;
        if (pass->next_cut)
            enter(pass, player);
        player->due = pass->next_cut ? player->span.end : player->span.begin;
        heap[count++] = turn_of(player);
    }
    qsort(heap, count, sizeof *heap, compare_turns);
    return pass->is_astray ? 0 : count;
}

static bool is_in_cut(const struct pass *pass, const struct player *player)
{
    return pass->next_cut < pass->cuts.count && player->has_entered && player->meeting &&
           !player->span.part_count && cut_is_span(&pass->cuts.items[pass->next_cut], &player->span);
}

static bool stops(struct pass *pass)
{
    for (size_t i = 0; i < pass->cast->actors.count; i++)
        if (!is_in_cut(pass, &pass->players[i]))
            return false;
    pass->has_stopped = cuts_is_clean(pass) && (!pass->listener->stops || pass->listener->stops(pass));
    return pass->has_stopped;
}

/* The first player has reached the cut's end. If the clocks are right, all others have entered it by now. If
 * not, it waits for them. Returns how many are left to play. */
static size_t reach_cut(struct pass *pass, struct turn *heap, size_t count)
{
    if (!pass->distrusts_clocks) {
        pass->next_cut += !stops(pass);
        return pass->has_stopped ? 0 : count;
    }
    heap->player->is_parked = true;
    sink_first(heap, count - 1, heap[count - 1]);
    return count - 1;
}

/* Once none is left to play. Returns how many go on. */
static size_t release_parked(struct pass *pass, struct turn *heap)
{
    size_t count = 0;
    for (struct player *player = pass->players; player < pass->players + pass->cast->actors.count; player++) {
        if (player->is_parked)
            heap[count++] = turn_of(player);
        player->is_parked = false;
    }
    if (!count || stops(pass))
        return 0;
    pass->next_cut++;
    qsort(heap, count, sizeof *heap, compare_turns);
    return count;
}

bool pass_run(struct pass *pass, struct effort *effort)
{
    struct turn *heap = memory_zeroed(pass->cast->actors.count + 1, sizeof *heap);
    uint64_t last = 1;
    uint64_t next_check = CALLS_BETWEEN_CHECKS;
    pass->players = memory_zeroed(pass->cast->actors.count + 1, sizeof *pass->players);
    pass->slots = memory_zeroed(pass->cast->ranks.count * REQUEST_SLOTS + 1, sizeof *pass->slots);
    size_t count = seat_players(pass, heap, &last);
    while (count || (count = release_parked(pass, heap))) {
        struct player *player = heap->player;
        if (UNLIKELY(is_in_cut(pass, player))) {
            count = reach_cut(pass, heap, count);
        } else if (play(pass, player)) {
            sink_first(heap, count, turn_of(player));
        } else {
            player->has_entered = false;
            player->is_done = true;
            count--;
            sink_first(heap, count, heap[count]);
        }
        if (UNLIKELY(pass->calls >= next_check)) {
            next_check = pass->calls + CALLS_BETWEEN_CHECKS;
            if (!effort_go_on(effort, pass->listener->task, MIN((double)(heap->due >> 2) / (double)last, 1)))
                break;
        }
    }
    if (!pass->has_stopped)
        pass->next_cut = pass->cuts.count;
    free(heap);
    return !count;
}
