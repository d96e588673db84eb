/* Time that is lost in communication, beyond what uneven totals of work explain. */
#include "analysis/findings/culprit.h"
#include "analysis/findings/waits.h"

#define POOR_TRANSFER 0.8
#define SEND_EARLIER                                                                                       \
    "Send as soon as the data is ready, or give the receiver work that does not need it: post MPI_Irecv, " \
    "compute, then wait."

enum {
    SMALL_BYTES = 1024,
    MANY_CALLS = 2000,  /* For each rank. */
    SHORT_CALL = 30000, /* Nanoseconds, for a call that hardly waits. */
};

/* Shorter ones are the jitter of the calls themselves. */
static bool is_real(const struct wait_row *wait)
{
    return wait && wait->time >= SHORT_CALL / 3 * wait->count;
}

/* Ends the sentence of a finding whose ranks are known. */
static void explain_serialisation(struct inquiry *inquiry, struct finding *finding,
                                  const struct wait_row *wait)
{
    const struct report *report = inquiry->report;
    const struct replay *replay = &report->replay;
    uint64_t computing = replay->path.length - replay->path.in_mpi;
    struct culprit culprit = culprit_on_path(report->paths, &replay->path, &finding->ranks,
                                             less(computing, report->balance.mean.useful));
    finding->place = culprit.place.function ? culprit.place : inquiry_source(inquiry, &wait->cause);
    if (culprit.place.function)
        finding_say(finding, ", after %s", inquiry_place(inquiry, culprit.place));
    finding_say(finding, ".");
    finding_show(finding,
                 "Serialisation is %.2f: even on a perfect network this would take %s, and no rank computes "
                 "for more than %s.",
                 replay_serialisation(replay), units_time(replay->ideal_length).text,
                 units_time(replay->most_useful).text);
    waits_show(inquiry, finding, wait);
}

static void find_uneven_steps(struct inquiry *inquiry, uint64_t gain)
{
    const struct report *report = inquiry->report;
    /* An exchange of messages just before each collective takes over its waiting. */
    bool shows_in_collectives = waits_sum(report, WAITS_IN_COLLECTIVES) / inquiry->ranks >= gain / 4;
    const struct wait_row *wait =
        waits_longest(report, WAITS_IN_COLLECTIVES | (shows_in_collectives ? 0 : 1 << WAIT_LATE_SENDER));
    if (!is_real(wait))
        return;
    struct finding *finding = inquiry_add_loss(
        inquiry, inquiry_has(inquiry, "load_imbalance") ? "moving_imbalance" : "load_imbalance", gain,
        "Balance each step, and not only their sum; or let ranks run ahead, with fewer or nonblocking "
        "collectives.");
    if (!finding)
        return;
    waits_blame_ranks(finding, wait);
    finding_say(finding, "Some steps are less even than the ranks' totals: %s waits mostly for %s",
                inquiry_call(inquiry, &wait->place), inquiry_ranks(inquiry, &finding->ranks));
    explain_serialisation(inquiry, finding, wait);
}

static void find_late_sender(struct inquiry *inquiry, uint64_t gain)
{
    const struct wait_row *wait = waits_longest(inquiry->report, 1 << WAIT_LATE_SENDER);
    if (!is_real(wait))
        return;
    struct finding *finding = inquiry_add_loss(inquiry, "late_sender", gain, SEND_EARLIER);
    if (!finding)
        return;
    waits_blame_ranks(finding, wait);
    if (rank_set_count(&finding->ranks) > 1)
        finding->advice = SEND_EARLIER " If the ranks have more work in turn, balance each step.";
    finding_say(finding, "%s waits for messages that %s send%s late, from %s",
                inquiry_call(inquiry, &wait->place), inquiry_ranks(inquiry, &finding->ranks),
                verb_ending(&finding->ranks), inquiry_call(inquiry, &wait->cause));
    explain_serialisation(inquiry, finding, wait);
}

/* The work is even in sum, and yet ranks wait for each other. Earlier sends gain only the waiting that would
 * not move on to the next collective. */
static void find_serialisation(struct inquiry *inquiry)
{
    const struct replay *replay = &inquiry->report->replay;
    /* A rank that loses its CPU for a while makes that step uneven. */
    uint64_t even_length = replay->most_useful + inquiry->queued;
    size_t first = inquiry->findings->list.count;
    find_uneven_steps(inquiry, less(replay->unchained_length, even_length));
    find_late_sender(inquiry, less(replay->ideal_length, MAX(replay->unchained_length, even_length)));
    bool has_both = inquiry->findings->list.count == first + 2;
    for (size_t i = 0; has_both && i < 2; i++)
        finding_show(&inquiry->findings->list.items[first + i],
                     "There are both uneven steps and late senders. Each has its own gain, but the calls and "
                     "the function named for one may belong to the other.");
}

static void find_late_receiver(struct inquiry *inquiry)
{
    const struct replay *replay = &inquiry->report->replay;
    const struct wait_row *wait = waits_longest(inquiry->report, 1 << WAIT_LATE_RECEIVER);
    uint64_t waiting = waits_sum(inquiry->report, 1 << WAIT_LATE_RECEIVER);
    struct finding *finding =
        inquiry_add_loss(inquiry, "late_receiver", MIN(waiting, replay->length - replay->ideal_length),
                         "Post the receive early with MPI_Irecv, or send with MPI_Isend and wait later.");
    if (!finding || !wait)
        return;
    waits_blame_ranks(finding, wait);
    finding->place = inquiry_source(inquiry, &wait->cause);
    finding_say(finding, "%s cannot finish, since %s post%s the receive late, with %s.",
                inquiry_call(inquiry, &wait->place), inquiry_ranks(inquiry, &finding->ranks),
                verb_ending(&finding->ranks), inquiry_call(inquiry, &wait->cause));
    waits_show(inquiry, finding, wait);
}

static bool is_mpi(const struct function_record *function, enum event_role role)
{
    return function->role == role && !strcmp(function->backend, "mpi");
}

static bool is_small(const struct site_row *row, enum event_role role)
{
    return is_mpi(row->function, role) &&
           MAX(row->sum.sent, row->sum.received) < SMALL_BYTES * row->sum.count;
}

/* The time in such calls of the rank that spends least in them, and so hardly waits. */
static uint64_t least_time(const struct report *report, bool of_collectives)
{
    CLEANUP(rank_times_deinit) struct rank_times times = {0};
    vector_for_each (recording, &report->run->recordings) {
        vector_for_each (total, &recording->totals.calls) {
            const struct function_record *function = recording_function(recording, total->function);
            const struct process_record *process = recording_track_process(recording, total->track);
            bool counts = of_collectives
                              ? is_mpi(function, EVENT_ROLE_COLLECTIVE)
                              : is_mpi(function, EVENT_ROLE_SEND) || is_mpi(function, EVENT_ROLE_RECEIVE) ||
                                    is_mpi(function, EVENT_ROLE_WAIT);
            if (counts && total->count >= MANY_CALLS / 10 &&
                MAX(total->sent, total->received) < SMALL_BYTES * total->count)
                rank_times_add(&times, 0, process->rank, total->time);
        }
    }
    return spread_find(&times, 0, &report->profile.ranks).least.time;
}

static void find_small_calls(struct inquiry *inquiry, enum event_role role)
{
    const struct report *report = inquiry->report;
    const struct site_row *top = NULL;
    bool of_collectives = role == EVENT_ROLE_COLLECTIVE;
    uint64_t count = 0;
    uint64_t all = 0;
    vector_for_each (row, &report->profile.sites) {
        all += is_mpi(row->function, role) ? row->sum.count : 0;
        if (!is_small(row, role))
            continue;
        count += row->sum.count;
        top = !top || row->sum.count > top->sum.count ? row : top;
    }
    uint64_t messages = 0;
    vector_for_each (row, &report->profile.sizes)
        messages += row->count;
    /* A send to MPI_PROC_NULL is no message, and MPI_Startall may send many. */
    count = of_collectives ? count : MIN(count, messages);
    if (!top || count < MANY_CALLS * inquiry->ranks / 2 || count < all / 2)
        return;
    uint64_t time = least_time(report, of_collectives);
    uint64_t most_useful = report->balance.ranks.items[report->balance.most_useful].useful;
    if (time > SHORT_CALL * count / inquiry->ranks)
        return;
    struct finding *finding = inquiry_add_loss(
        inquiry, of_collectives ? "small_collectives" : "small_messages",
        MIN(time, less(inquiry->length, most_useful)),
        of_collectives ? "Combine the values of several into one call, or make it less often."
                       : "Pack the messages for each neighbour into one buffer, and send that.");
    if (!finding)
        return;
    const struct call_place place = place_of_site(top);
    finding->place = inquiry_source(inquiry, &place);
    vector_for_each (row, &report->profile.messages)
        if (!of_collectives && row->count >= MANY_CALLS / 10 && row->bytes < SMALL_BYTES * row->count)
            finding_add_rank(finding, row->from);
    if (of_collectives)
        finding_add_ranks(finding, &report->profile.ranks);
    finding_say(finding,
                "%s is called %s times, with %s each: the cost is in the calls, and not in their data.",
                inquiry_call(inquiry, &place), units_count(top->sum.count).text,
                units_size(top->sum.sent / top->sum.count).text);
    finding_show(finding, "Even the rank that waits least spends %s on small %s.", units_time(time).text,
                 of_collectives ? "collectives" : "messages");
}

static void find_slow_transfer(struct inquiry *inquiry)
{
    const struct report *report = inquiry->report;
    const struct replay *replay = &report->replay;
    const struct site_row *top = NULL;
    vector_for_each (row, &report->profile.sites)
        if ((is_mpi(row->function, EVENT_ROLE_SEND) || is_mpi(row->function, EVENT_ROLE_COLLECTIVE)) &&
            row->sum.sent > (top ? top->sum.sent : 0))
            top = row;
    if (!top || replay_transfer(replay) >= POOR_TRANSFER || inquiry_has(inquiry, "late_receiver") ||
        inquiry_has(inquiry, "frequent_polls") || inquiry_has(inquiry, "small_messages") ||
        inquiry_has(inquiry, "small_collectives"))
        return;
    struct finding *finding =
        inquiry_add_loss(inquiry, "slow_transfer", replay->length - replay->ideal_length,
                         "Send less, overlap it with work, or use fewer ranks. sonde report --network shows "
                         "what another network would gain.");
    if (!finding)
        return;
    const struct call_place place = place_of_site(top);
    finding->place = inquiry_source(inquiry, &place);
    finding_add_ranks(finding, &report->profile.ranks);
    finding_say(finding, "Moving data takes %u%% of the time. Most is sent by %s: %s in %s calls.",
                percent_of(finding->gain, replay->length), inquiry_call(inquiry, &place),
                units_size(top->sum.sent).text, units_count(top->sum.count).text);
}

/* A helper thread that only listens for messages holds nothing up. */
static bool leaders_work(const struct cast *cast)
{
    vector_for_each (rank, &cast->ranks)
        if (rank->recording->tracks.items[cast->actors.items[rank->main_actor].track].tid !=
            (uint64_t)rank->process->pid)
            return false;
    return true;
}

void inquire_messages(struct inquiry *inquiry)
{
    const struct replay *replay = &inquiry->report->replay;
    if (inquiry->ranks < 2)
        return;
    if (replay->has_lengths && leaders_work(&inquiry->report->cast))
        find_serialisation(inquiry);
    if (inquiry->lacks_cpus) {
        *vector_add(&inquiry->findings->skipped) =
            string_copy("the cost of messages, since ranks wait for their CPUs");
        return;
    }
    find_small_calls(inquiry, EVENT_ROLE_SEND);
    find_small_calls(inquiry, EVENT_ROLE_COLLECTIVE);
    if (replay->has_lengths) {
        find_late_receiver(inquiry);
        find_slow_transfer(inquiry);
    }
}
