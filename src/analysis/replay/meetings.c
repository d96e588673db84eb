#include "analysis/replay/meetings.h"

void meetings_deinit(struct meetings *meetings)
{
    for (size_t i = 0; i < meetings->open.size; i++)
        if (meetings->open.entries[i].value)
            free(((struct meeting *)(uintptr_t)meetings->open.entries[i].value)->passages.items);
    vector_deinit(&meetings->groups);
    map_deinit(&meetings->group_index);
    map_deinit(&meetings->memberships);
    map_deinit(&meetings->open);
    recycler_deinit(&meetings->recycler);
}

uint32_t meetings_join(struct meetings *meetings, const struct cast *cast, uint32_t rank, uint64_t comm)
{
    uint64_t *known = map_at(&meetings->memberships, comm, rank);
    if (UNLIKELY(!*known)) {
        uint32_t job = cast->ranks.items[rank].job;
        struct meeting_group *group = map_item(&meetings->group_index, &meetings->groups, comm, job);
        if (comm == EVENT_COMM_WORLD)
            *group = (struct meeting_group){cast->jobs.items[job].present,
                                            (uint32_t)MAX(cast->jobs.items[job].size, 0)};
        else
            group->members++;
        *known = (uint64_t)(group - meetings->groups.items) + 1;
    }
    return (uint32_t)*known - 1;
}

void meetings_add_member(struct meetings *meetings, const struct cast *cast, uint32_t rank,
                         const struct event_shape *link)
{
    uint32_t group = meetings_join(meetings, cast, rank, link->comm);
    meetings->groups.items[group].size = (uint32_t)MAX(link->tag, 0);
}

struct meeting *meetings_enter(struct meetings *meetings, uint32_t group, uint64_t serial,
                               enum call_kind kind, const struct stamp *entry, bool is_root)
{
    uint64_t *known = map_at(&meetings->open, group, serial);
    struct meeting *meeting = (struct meeting *)(uintptr_t)*known;
    if (!meeting) {
        meeting = recycler_take(&meetings->recycler, sizeof *meeting);
        meeting->key[0] = meeting->group = group;
        meeting->key[1] = serial;
        meeting->entered = meeting->left = 0;
        meeting->kind = kind;
        meeting->has_root = meeting->has_guest = false;
        meeting->latest = *entry;
        memset(&meeting->passages, 0, sizeof meeting->passages);
        *known = (uintptr_t)meeting;
    }
    struct stamp *latest = &meeting->latest;
    uint64_t ideal = MAX(latest->ideal, entry->ideal);
    uint64_t unchained = MAX(latest->unchained, entry->unchained);
    uint64_t predicted = MAX(latest->predicted, entry->predicted);
    if (entry->time > latest->time || (entry->time == latest->time && entry->actor < latest->actor))
        *latest = *entry;
    latest->ideal = ideal;
    latest->unchained = unchained;
    latest->predicted = predicted;
    meeting->entered++;
    if (is_root) {
        meeting->root = *entry;
        meeting->has_root = true;
    } else if (kind == CALL_TO_ROOT && (!meeting->has_guest || entry->time < meeting->first_guest.time)) {
        meeting->first_guest = *entry;
        meeting->has_guest = true;
    }
    return meeting;
}

struct meeting *meetings_find(const struct meetings *meetings, uint32_t group, uint64_t serial)
{
    return (struct meeting *)(uintptr_t)map_get(&meetings->open, group, serial);
}

void meetings_leave(struct meetings *meetings, struct meeting *meeting)
{
    bool is_last = meeting_is_last_to_leave(meetings, meeting);
    if (++meeting->left < meeting->entered || !is_last)
        return;
    map_take(&meetings->open, meeting->key[0], meeting->key[1]);
    free(meeting->passages.items);
    recycler_give(&meetings->recycler, meeting);
}
