/* What a call's links begin as it is entered, and what they needed as it is left. */
#include "analysis/replay/pass.h"

static ALWAYS_INLINE uint64_t serial_of(const struct event_shape *link, uint64_t serial)
{
    return link->flags & EVENT_SERIAL ? serial : 0;
}

static ALWAYS_INLINE uint64_t transfer_time(const struct pass *pass, uint64_t bytes)
{
    return (uint64_t)((double)bytes * pass->network.byte_time);
}

/* NULL if the peer is no rank, or was not recorded. */
static ALWAYS_INLINE struct channel *channel_of(struct pass *pass, const struct player *player,
                                                const struct event_shape *link, bool is_send)
{
    uint32_t own = player->actor->rank_number;
    uint32_t peer = cast_find(pass->cast, player->actor->rank, link->peer);
    if (!peer-- || !link->comm || link->tag == EVENT_TAG_ANY)
        return NULL;
    return channels_find(&pass->channels, link, is_send ? own : peer, is_send ? peer : own);
}

/* Serials count up, so the few that are open seldom share a slot. */
static ALWAYS_INLINE struct request_slot *slot_of(const struct pass *pass, const struct player *player,
                                                  uint64_t serial)
{
    return &pass->slots[(size_t)player->actor->rank_number * REQUEST_SLOTS + serial % REQUEST_SLOTS];
}

static ALWAYS_INLINE void hold(struct pass *pass, const struct player *player, uint64_t serial,
                               struct posting *posting)
{
    struct request_slot *slot = slot_of(pass, player, serial);
    if (UNLIKELY(slot->serial))
        *map_at(&pass->requests, player->actor->rank_number, slot->serial) = (uintptr_t)slot->posting;
    *slot = (struct request_slot){serial, posting};
}

static ALWAYS_INLINE struct posting *take_held(struct pass *pass, const struct player *player,
                                               uint64_t serial)
{
    struct request_slot *slot = slot_of(pass, player, serial);
    if (UNLIKELY(slot->serial != serial || !serial))
        return (struct posting *)(uintptr_t)map_take(&pass->requests, player->actor->rank_number, serial);
    slot->serial = 0;
    return slot->posting;
}

static ALWAYS_INLINE void note_message(struct pass *pass, const struct stamp *send, const struct stamp *post,
                                       uint64_t end)
{
    const struct actor *actors = pass->cast->actors.items;
    pass->messages++;
    if (UNLIKELY(pass->listener->precedes) && !send->is_hidden && !post->is_hidden)
        pass->listener->precedes(pass, actors[send->actor].rank_number, send->time,
                                 actors[post->actor].rank_number, end);
}

static void begin_send(struct pass *pass, struct player *player, const struct event_shape *link,
                       uint64_t serial)
{
    struct channel *channel = channel_of(pass, player, link, true);
    if (!channel)
        return;
    struct posting *send = channels_create(&pass->channels, &player->clock, true);
    send->done = player->link_free =
        MAX(player->link_free, player->clock.predicted) +
        (channel->receiver == player->actor->rank_number ? 0 : transfer_time(pass, link->sent));
    send->is_local = channel->receiver == player->actor->rank_number;
    channels_add_send(&pass->channels, channel, send);
    if (UNLIKELY(send->partner))
        note_message(pass, &send->entry, &send->partner->entry, send->partner->done);
    if (serial)
        hold(pass, player, serial, send);
    else if (player->traits.begins_request || player->send)
        channels_release(&pass->channels, send, false);
    else
        player->send = send;
}

static void begin_receive(struct pass *pass, struct player *player, const struct event_shape *link,
                          uint64_t serial)
{
    struct channel *channel = channel_of(pass, player, link, false);
    if (!serial && (!channel || player->post))
        return;
    struct posting *post = channels_create(&pass->channels, &player->clock, false);
    if (channel)
        channels_add_post(channel, post);
    if (serial)
        hold(pass, player, serial, post);
    else
        player->post = post;
}

static bool is_root(const struct player *player, const struct event_shape *link)
{
    return link->peer == player->actor->rank->process->rank;
}

static void begin_collective(struct pass *pass, struct player *player, const struct event_shape *link,
                             uint64_t serial)
{
    /* MPI_Start does not say which collective it starts. */
    enum call_kind kind = player->traits.kind >= CALL_ALL_TO_ALL ? player->traits.kind : CALL_SOME_TO_SOME;
    if (!serial || kind == CALL_COLLECTIVE_ALONE)
        return;
    size_t known = pass->meetings.memberships.count;
    uint32_t group = meetings_join(&pass->meetings, pass->cast, player->actor->rank_number, link->comm);
    pass->has_strangers |= pass->meetings.memberships.count != known && link->comm != EVENT_COMM_WORLD &&
                           pass->meetings.groups.items[group].members > 1;
    struct meeting *meeting =
        meetings_enter(&pass->meetings, group, serial, kind, &player->clock, is_root(player, link));
    if (!player->traits.begins_request && !player->meeting)
        player->meeting = meeting;
}

static ALWAYS_INLINE void enter_link(struct pass *pass, struct player *player, const struct event_shape *link,
                                     uint64_t serial)
{
    if (link->link == EVENT_LINK_SEND) {
        begin_send(pass, player, link, serial);
    } else if (link->link == EVENT_LINK_POST ? serial : link->link == EVENT_LINK_RECEIVE && !serial) {
        begin_receive(pass, player, link, serial);
    } else if (link->link == EVENT_LINK_COLLECTIVE) {
        begin_collective(pass, player, link, serial);
    } else if (UNLIKELY(link->link == EVENT_LINK_MEMBER)) {
        meetings_add_member(&pass->meetings, pass->cast, player->actor->rank_number, link);
        pass->has_strangers |= !player->traits.makes_communicator || player->clock.is_hidden;
    }
}

void pass_enter(struct pass *pass, struct player *player)
{
    const struct span *span = &player->span;
    if (UNLIKELY(span->shape->flags & EVENT_UNFINISHED))
        return;
    enter_link(pass, player, span->shape, serial_of(span->shape, span->serial));
    for (size_t i = 0; i < span->part_count; i++)
        enter_link(pass, player, &span->parts[i].shape,
                   serial_of(&span->parts[i].shape, span->parts[i].serial));
}

/* Of several waits in one call, the longest counts. */
static ALWAYS_INLINE void wait_for(struct needs *needs, const struct stamp *partner, enum wait_kind kind,
                                   uint64_t until)
{
    if (partner->is_hidden || partner->time <= (needs->has_blocker ? needs->blocker.time : needs->since))
        return;
    needs->has_blocker = true;
    needs->blocker = *partner;
    needs->kind = kind;
    needs->waits_until = until;
}

static ALWAYS_INLINE void need(struct needs *needs, const struct stamp *partner, uint64_t predicted)
{
    if (partner->is_hidden)
        return;
    /* A call cannot have needed what came after its end. */
    uint64_t too_late = less(partner->time, needs->end);
    needs->ideal = MAX(needs->ideal, less(partner->ideal, too_late));
    needs->predicted = MAX(needs->predicted, predicted);
}

static void need_member(struct needs *needs, const struct stamp *member, uint64_t cost)
{
    need(needs, member, member->predicted + cost);
    if (!member->is_hidden)
        needs->unchained = MAX(needs->unchained, less(member->unchained, less(member->time, needs->end)));
}

static ALWAYS_INLINE void need_send(const struct pass *pass, struct needs *needs, const struct posting *send)
{
    need(needs, &send->entry, send->done + (send->is_local ? 0 : pass->network.latency));
    wait_for(needs, &send->entry, WAIT_LATE_SENDER, send->entry.time);
}

static void end_receive(struct pass *pass, struct player *player, const struct event_shape *link,
                        struct posting *post, struct needs *needs)
{
    struct channel *channel = !post           ? NULL
                              : post->channel ? post->channel
                                              : channel_of(pass, player, link, false);
    needs->communicates = true;
    if (UNLIKELY(!channel)) {
        needs->is_unexplained |= link->peer != EVENT_PEER_NONE;
        if (post)
            channels_release(&pass->channels, post, false);
        return;
    }
    if (!post->channel)
        channels_add_post(channel, post);
    const struct stamp posted = {.actor = post->entry.actor, .is_hidden = player->clock.is_hidden};
    struct posting send;
    post->entry.is_hidden |= posted.is_hidden;
    if (LIKELY(channels_receive(&pass->channels, post, player->span.end, &send))) {
        note_message(pass, &send.entry, &posted, player->span.end);
        need_send(pass, needs, &send);
    } else {
        needs->is_unexplained = true;
    }
}

static void end_send(struct pass *pass, const struct player *player, struct posting *send,
                     struct needs *needs)
{
    const struct posting *post = channels_late_post(send, player->clock.time);
    needs->communicates = true;
    needs->predicted = MAX(needs->predicted, send->done);
    if (post && post->entry.time < player->span.end)
        wait_for(needs, &post->entry, WAIT_LATE_RECEIVER, post->entry.time);
    channels_release(&pass->channels, send, false);
}

static void end_probe(struct pass *pass, const struct player *player, const struct event_shape *link,
                      uint64_t serial, struct needs *needs)
{
    const struct channel *channel = channel_of(pass, player, link, false);
    struct posting *post = take_held(pass, player, serial);
    if (post)
        hold(pass, player, serial, post);
    const struct posting *send =
        channel && (!post || post->channel == channel) ? channels_peek(channel, post) : NULL;
    needs->communicates = true;
    needs->is_unexplained |= !send && link->peer != EVENT_PEER_NONE;
    if (send)
        need_send(pass, needs, send);
}

/* Every rank is compared with the lowest, so that the pairs of hosts stay few. */
static void note_passage(struct pass *pass, const struct player *player, struct meeting *meeting)
{
    const struct span *span = &player->span;
    bool needs_all = span->shape->received || !strcmp(span->function->name, "MPI_Barrier");
    if (meeting->kind == CALL_ALL_TO_ALL && needs_all && !strpbrk(span->function->name, "vw") &&
        !span_is_hidden(span))
        *vector_add(&meeting->passages) =
            (struct passage){player->actor->rank_number, span->begin, span->end};
    if (!meeting_is_last_to_leave(&pass->meetings, meeting))
        return;
    const struct passage *hub = meeting->passages.items;
    vector_for_each (passage, &meeting->passages)
        hub = passage->rank < hub->rank ? passage : hub;
    vector_for_each (passage, &meeting->passages) {
        pass->listener->precedes(pass, hub->rank, hub->begin, passage->rank, passage->end);
        pass->listener->precedes(pass, passage->rank, passage->begin, hub->rank, hub->end);
    }
}

static void end_collective(struct pass *pass, struct player *player, const struct event_shape *link,
                           struct meeting *meeting, struct needs *needs)
{
    const struct meeting_group *group = &pass->meetings.groups.items[meeting->group];
    uint32_t size = MAX(group->members, group->size);
    uint64_t rounds = size > 1 ? 32 - (uint64_t)__builtin_clz(size - 1) : 0;
    uint64_t cost = rounds * pass->network.latency + transfer_time(pass, MAX(link->sent, link->received));
    const struct stamp *latest = &meeting->latest;
    bool is_own_root = is_root(player, link);
    needs->communicates = true;
    if (meeting->kind == CALL_FROM_ROOT && !is_own_root) {
        needs->is_unexplained |= !meeting->has_root;
        if (meeting->has_root) {
            need_member(needs, &meeting->root, cost);
            wait_for(needs, &meeting->root, WAIT_LATE_BROADCAST, meeting->root.time);
        }
    } else if (meeting->kind == CALL_TO_ROOT && is_own_root) {
        need_member(needs, latest, cost);
        wait_for(needs, latest, WAIT_EARLY_REDUCE, meeting->has_guest ? meeting->first_guest.time : 0);
    } else if (meeting->kind == CALL_ALL_TO_ALL ||
               (meeting->kind == CALL_SOME_TO_SOME && latest->time <= player->span.end)) {
        need_member(needs, latest, cost);
        wait_for(needs, latest, WAIT_AT_COLLECTIVE, latest->time);
    } else {
        needs->predicted = MAX(needs->predicted, player->clock.predicted + transfer_time(pass, link->sent));
    }
    needs->is_unexplained |= group->members < group->size;
    if (UNLIKELY(pass->listener->precedes))
        note_passage(pass, player, meeting);
    meetings_leave(&pass->meetings, meeting);
}

static ALWAYS_INLINE void leave_link(struct pass *pass, struct player *player, const struct event_shape *link,
                                     uint64_t serial, struct needs *needs)
{
    struct posting *held;
    struct meeting *meeting;
    switch (link->link) {
    case EVENT_LINK_SEND:
        needs->is_unexplained |=
            !player->send && !player->traits.begins_request && link->peer != EVENT_PEER_NONE;
        break;
    case EVENT_LINK_RECEIVE:
        held = serial ? take_held(pass, player, serial) : player->post;
        player->post = serial ? player->post : NULL;
        end_receive(pass, player, link, held && !held->is_send ? held : NULL, needs);
        break;
    case EVENT_LINK_POST:
    case EVENT_LINK_PROBE:
        if (player->traits.kind == CALL_PROBE)
            end_probe(pass, player, link, serial, needs);
        break;
    case EVENT_LINK_DONE:
        held = take_held(pass, player, serial);
        needs->is_unexplained |= !held;
        if (held && held->is_send)
            end_send(pass, player, held, needs);
        break;
    case EVENT_LINK_CANCELLED:
        if ((held = take_held(pass, player, serial)))
            channels_release(&pass->channels, held, true);
        break;
    case EVENT_LINK_COLLECTIVE_DONE:
        meeting = meetings_find(
            &pass->meetings,
            meetings_join(&pass->meetings, pass->cast, player->actor->rank_number, link->comm), serial);
        if (meeting)
            end_collective(pass, player, link, meeting, needs);
        break;
    case EVENT_LINK_ACCESS:
        needs->is_unexplained = true;
        break;
    default:
        break;
    }
}

void pass_leave(struct pass *pass, struct player *player, struct needs *needs)
{
    const struct span *span = &player->span;
    needs->is_unexplained = span->shape->flags & EVENT_UNFINISHED || player->traits.kind == CALL_ONE_SIDED;
    if (UNLIKELY(span->shape->flags & EVENT_UNFINISHED))
        return;
    leave_link(pass, player, span->shape, serial_of(span->shape, span->serial), needs);
    for (size_t i = 0; i < span->part_count; i++)
        leave_link(pass, player, &span->parts[i].shape,
                   serial_of(&span->parts[i].shape, span->parts[i].serial), needs);
    bool is_collective =
        player->traits.kind >= CALL_ALL_TO_ALL && player->traits.kind != CALL_COLLECTIVE_ALONE;
    bool is_bare = !span->shape->link && !span->part_count &&
                   !(span->shape->flags & (EVENT_FOLDED | EVENT_FAILED)) &&
                   span->function->role != EVENT_ROLE_OTHER && player->traits.kind == CALL_PLAIN;
    needs->is_unexplained |= !player->traits.begins_request && (is_collective ? !player->meeting : is_bare);
    if (player->send)
        end_send(pass, player, player->send, needs);
    if (player->meeting)
        end_collective(pass, player, span->shape, player->meeting, needs);
    player->send = NULL;
    player->meeting = NULL;
}
