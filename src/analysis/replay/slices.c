/* A replay that a crew shares: what a helper sends of its slice, and how the leader adds that to its own. */
#include "analysis/replay/cuts.h"
#include "analysis/replay/timing.h"

/* The next slice takes every rank to enter the cut at its real time on every clock. They leave it
 * together on each, so that changes only the time that the cut itself saves, which is put right here. */
bool timing_stop(struct pass *pass)
{
    struct timing *timing = (struct timing *)pass;
    const struct meeting *meeting = pass->players->meeting;
    const struct meeting_group *group = &pass->meetings.groups.items[meeting->group];
    const struct stamp *latest = &meeting->latest;
    for (size_t i = 0; i < pass->cast->actors.count; i++) {
        const struct player *player = &pass->players[i];
        const struct span *span = &player->span;
        if (player->meeting != meeting || player->polling_since || span->shape->flags != EVENT_SERIAL ||
            span->shape->depth || player->clock.time != span->begin || latest->time > span->end ||
            span->begin < timing->accounts[i].from || span->end >= timing->accounts[i].to ||
            player->link_free > latest->predicted)
            return false;
    }
    if (meeting->kind != CALL_ALL_TO_ALL || group->members < group->size)
        return false;
    for (size_t i = 0; i < pass->cast->actors.count; i++) {
        const struct stamp *entry = &pass->players[i].clock;
        uint64_t real = latest->time - entry->time;
        timing->accounts[i].saved += (int64_t)(real - (latest->ideal - entry->ideal));
        timing->accounts[i].unchained_saved += (int64_t)(real - (latest->unchained - entry->unchained));
        timing->accounts[i].predicted_saved += (int64_t)(real - (latest->predicted - entry->predicted));
    }
    return true;
}

static void add_progress(struct progress *sum, const struct progress *more)
{
    sum->in_mpi += more->in_mpi;
    sum->waiting += more->waiting;
}

/* Binaries are numbered as they are met, so a site has another identity here. */
static void merge_sites(struct timing *timing, struct scanner *answer, struct map *identities)
{
    VECTOR(struct site_tally) sites = {0};
    crew_take_vector(answer, &sites);
    vector_for_each (more, &sites) {
        const struct stamp place = {.site = more->site, .actor = more->actor, .function = more->function};
        struct site_tally *site = timing_site(timing, &place);
        *map_at(identities, more->identity, 0) = (uint64_t)(site - timing->sites.items) + 1;
        if (!site->calls) {
            site->first = more->first;
            site->first_end = more->first_end;
            add_progress(&site->first, &timing->accounts[site->actor].sum);
        }
        site->calls += more->calls;
        site->last_end = more->last_end;
        for (int kind = 0; kind < WAIT_KIND_COUNT; kind++) {
            site->waits[kind].count += more->waits[kind].count;
            site->waits[kind].time += more->waits[kind].time;
            site->waits[kind].polled += more->waits[kind].polled;
        }
    }
    vector_deinit(&sites);
}

static void merge(struct pass *pass, size_t member, struct scanner *answer)
{
    struct timing *timing = (struct timing *)pass;
    CLEANUP(map_deinit) struct map identities = {0};
    VECTOR(struct cause_tally) causes = {0};
    VECTOR(struct account) accounts = {0};
    merge_sites(timing, answer, &identities);
    crew_take_vector(answer, &causes);
    vector_for_each (cause, &causes) {
        cause->identity = timing->sites.items[map_get(&identities, cause->identity, 0) - 1].identity;
        timing_add_cause(timing, cause);
    }
    crew_take_vector(answer, &accounts);
    struct slice *slice = vector_add(&timing->slices);
    *slice = (struct slice){member, memory_zeroed(accounts.count, sizeof *slice->in_mpi_before)};
    for (size_t i = 0; i < accounts.count; i++) {
        struct account *account = &timing->accounts[i];
        slice->in_mpi_before[i] = account->sum.in_mpi;
        add_progress(&account->sum, &accounts.items[i].sum);
        account->saved += accounts.items[i].saved;
        account->unchained_saved += accounts.items[i].unchained_saved;
        account->predicted_saved += accounts.items[i].predicted_saved;
        account->unexplained += accounts.items[i].unexplained;
    }
    crew_take_vector(answer, &timing->unreceived);
    vector_deinit(&causes);
    vector_deinit(&accounts);
}

/* Each of these carries something across a cut that a helper cannot know. */
static const char *find_obstacle(const struct replay_request *request)
{
    if (selection_cuts_time(request->selection))
        return "a part of a run's time is not split";
    if (request->components->list.count)
        return "a job of several components is not split";
    vector_for_each (rank, &request->cast->ranks)
        if (rank->process->paused || rank->process->pauses.list.count)
            return "a run with pauses is not split";
    return NULL;
}

bool timing_run(struct timing *timing, const struct replay_request *request, uint64_t until)
{
    struct crew *crew = request->effort->crew;
    timing_init(timing, request, until);
    if (crew && !find_obstacle(request)) {
        CLEANUP(buffer_deinit) struct buffer details = {0};
        buffer_put_varint(&details, until);
        buffer_put(&details, &timing->pass.network, sizeof timing->pass.network);
        cuts_hand_out(&timing->pass, crew, CREW_REPLAY, &details);
        timing_play(timing);
        if (cuts_gather(&timing->pass, crew, merge))
            return true;
        timing_deinit(timing);
        timing_init(timing, request, until);
    }
    crew_note_use(crew, 1, crew ? find_obstacle(request) : NULL);
    return timing_play(timing);
}

static void send_path(struct timing *timing, struct crew *crew, struct scanner *task)
{
    CLEANUP(buffer_deinit) struct buffer answer = {0};
    VECTOR(struct jump) jumps = {0};
    struct path_end end;
    memcpy(&end, task->at, sizeof end);
    for (const struct jump *jump; (jump = jumps_pop(&timing->jumps));)
        if (path_end_follow(&end, jump))
            *vector_add(&jumps) = *jump;
    buffer_put_varint(&answer, (uint64_t)timing->jumps.older.error);
    crew_put_vector(&answer, &jumps);
    crew->send(crew, 0, &answer);
    vector_deinit(&jumps);
}

static void send_slice(struct timing *timing, struct crew *crew)
{
    CLEANUP(buffer_deinit) struct buffer answer = {0};
    cuts_begin_answer(&timing->pass, &answer);
    crew_put_vector(&answer, &timing->sites);
    crew_put_vector(&answer, &timing->causes);
    buffer_put_bytes(&answer, timing->accounts, timing->pass.cast->actors.count * sizeof *timing->accounts);
    crew_put_vector(&answer, &timing->unreceived);
    crew->send(crew, 0, &answer);
}

void replay_help(struct run *run, struct crew *crew, struct scanner task, struct buffer *next)
{
    CLEANUP(cast_deinit) struct cast cast;
    CLEANUP(paths_deinit) struct paths paths = {.run = run};
    struct network network;
    struct pass given = {0};
    cast_init(&cast, run);
    binaries_init(&paths.binaries, run);
    cuts_take_task(&given, crew, &task);
    uint64_t until = scanner_varint(&task);
    memcpy(&network, task.at, sizeof network);
    const struct replay_request request = {.cast = &cast,
                                           .selection = &SELECTION_ALL,
                                           .paths = &paths,
                                           .components = &(struct components){0},
                                           .network = &network,
                                           .effort = &(struct effort){0}};
    CLEANUP(timing_deinit) struct timing timing;
    timing_init(&timing, &request, until);
    timing.pass.cuts = given.cuts;
    timing.pass.next_cut = given.next_cut;
    timing_play(&timing);
    send_slice(&timing, crew);
    crew->receive(crew, 0, next);
    task = scanner_of(next->data, next->size);
    if (scanner_varint(&task) != CREW_FOLLOW_PATH)
        return;
    send_path(&timing, crew, &task);
    crew->receive(crew, 0, next);
}
