/* The collectives that some rank has entered and not all have left. The nth on a communicator is one meeting.
 */
#ifndef SONDE_ANALYSIS_REPLAY_MEETINGS_H
#define SONDE_ANALYSIS_REPLAY_MEETINGS_H

#include "analysis/replay/cast.h"
#include "base/recycler.h"

struct passage {
    uint32_t rank;
    uint64_t begin;
    uint64_t end;
};

struct meeting {
    uint64_t key[2];
    uint32_t group;
    uint32_t entered;
    uint32_t left;
    uint8_t kind;
    bool has_root;
    bool has_guest;
    struct stamp latest; /* Its replayed times are the latest of any. */
    struct stamp root;
    struct stamp first_guest;        /* The earliest that is not the root. */
    VECTOR(struct passage) passages; /* For the caller's use. */
};

struct meeting_group {
    uint32_t members; /* Those that were recorded, and have been seen so far. */
    uint32_t size;    /* With the others, if that is known. */
};

/* Zeroed, it is ready. */
struct meetings {
    VECTOR(struct meeting_group) groups;
    struct map group_index;
    struct map memberships;
    struct map open;
    struct recycler recycler;
};

void meetings_deinit(struct meetings *meetings);
/* Notes that a rank, by its position in the cast, is in a communicator. Returns that one's position. */
uint32_t meetings_join(struct meetings *meetings, const struct cast *cast, uint32_t rank, uint64_t comm);
/* The same for a link that makes it a member, which also gives the size. */
void meetings_add_member(struct meetings *meetings, const struct cast *cast, uint32_t rank,
                         const struct event_shape *link);
struct meeting *meetings_enter(struct meetings *meetings, uint32_t group, uint64_t serial,
                               enum call_kind kind, const struct stamp *entry, bool is_root);
/* NULL if nobody was seen to enter it. */
struct meeting *meetings_find(const struct meetings *meetings, uint32_t group, uint64_t serial);
/* The last to leave ends it. */
void meetings_leave(struct meetings *meetings, struct meeting *meeting);

static inline bool meeting_is_last_to_leave(const struct meetings *meetings, const struct meeting *meeting)
{
    return meeting->left + 1 >= meetings->groups.items[meeting->group].members;
}

#endif
