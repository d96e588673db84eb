#include "output/timelines/otf2.h"

#ifdef HAVE_OTF2

#include "analysis/devices.h"
#include "base/hash.h"
#include "base/memory.h"
#include "output/labels.h"
#include "output/timelines/otf2_events.h"

#include <errno.h>
#include <fnmatch.h>

enum {
    MOST_UNNAMED_RANKS = 256 /* A location takes two files, so further ones share the last. */
};

struct writer {
    struct walk walk;
    struct export_folder *folder;
    OTF2_Archive *archive;
    OTF2_GlobalDefWriter *definitions;
    otf2_communicators communicators;
    struct map communicator_index;
    VECTOR(uint64_t) counts;         /* By location. */
    VECTOR(uint64_t) rank_locations; /* Plus 1. */
    VECTOR(size_t) absent_ranks;     /* By location past the tracks. */
    OTF2_StringRef strings;
};

bool otf2_owns(const char *path)
{
    return !strcmp(path, "traces.otf2") || !strcmp(path, "traces.def") ||
           !fnmatch("traces/[0-9]*.evt", path, FNM_PATHNAME) ||
           !fnmatch("traces/[0-9]*.def", path, FNM_PATHNAME);
}

/* An archive has one writer, so a helper makes its own, and moves the events over. */
static int help(struct walk *walk, const struct export_part *part, struct buffer *answer)
{
    static const char *const leftovers[] = {"traces.otf2", "traces.def", "traces", ""};
    CLEANUP(string_free) char *own = string_format("%s/part-%zu", part->place, part->number);
    int failure = 0;
    OTF2_Archive *archive = otf2_open(own, walk, &failure);
    if (archive)
        otf2_write_events(archive, walk, part, &failure, answer);
    otf2_close(archive);
    for (size_t track = 0; track < walk->tracks.count; track++) {
        if (walk->tracks.items[track].process < part->first || walk->tracks.items[track].process >= part->end)
            continue;
        CLEANUP(string_free) char *from = string_format("%s/traces/%zu.evt", own, track);
        CLEANUP(string_free) char *to = string_format("%s/traces/%zu.evt", part->place, track);
        failure = rename(from, to) && !failure ? errno : failure;
    }
    for (size_t i = 0; i < COUNT_OF(leftovers); i++) {
        CLEANUP(string_free) char *path = string_format("%s/%s", own, leftovers[i]);
        remove(path);
    }
    return failure;
}

int otf2_write_part(struct walk *walk, const struct export_part *part, struct buffer *answer)
{
    struct writer *writer = part->context;
    if (!writer)
        return help(walk, part, answer);
    otf2_write_events(writer->archive, walk, part, &writer->folder->failure, answer);
    return writer->folder->failure;
}

/* Returns the process's own numbers for them, as a map to the archive's; or NULL if it has none. */
static OTF2_IdMap *take_communicators(struct writer *writer, struct scanner *answer)
{
    uint64_t count = scanner_varint(answer);
    OTF2_IdMap *numbers = count ? OTF2_IdMap_Create(OTF2_ID_MAP_DENSE, count) : NULL;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t id = scanner_varint(answer);
        struct otf2_communicator *communicator =
            map_item(&writer->communicator_index, &writer->communicators, id, 0);
        CLEANUP(rank_set_deinit) struct rank_set members = {0};
        crew_take_vector(answer, &members.ranges);
        communicator->id = id;
        vector_for_each (range, &members.ranges)
            rank_set_add(&communicator->members, range->first, range->last);
        OTF2_IdMap_AddIdPair(numbers, i, (uint64_t)(communicator - writer->communicators.items));
    }
    return numbers;
}

static void define_locally(struct writer *writer, size_t location, const OTF2_IdMap *communicators)
{
    OTF2_DefWriter *out = OTF2_Archive_GetDefWriter(writer->archive, location);
    if (out && communicators)
        OTF2_DefWriter_WriteMappingTable(out, OTF2_MAPPING_COMM, communicators);
    OTF2_Archive_CloseDefWriter(writer->archive, out);
}

static int take_part(const struct export_part *part, struct scanner answer)
{
    struct writer *writer = part->context;
    for (size_t i = part->first; i < part->end; i++) {
        const struct walk_process *process = &writer->walk.processes.items[i];
        int64_t rank = process->record->is_rank ? process->record->rank : -1;
        if (otf2_job_has(process->record, rank)) {
            uint64_t *location = vector_extend(&writer->rank_locations, (size_t)rank + 1, sizeof *location);
            *location = *location ? *location : process->first_track + 1;
        }
        for (size_t track = 0; track < process->track_count; track++)
            *vector_add(&writer->counts) = scanner_varint(&answer);
        OTF2_IdMap *communicators = take_communicators(writer, &answer);
        for (size_t track = 0; track < process->track_count; track++)
            define_locally(writer, process->first_track + track, communicators);
        OTF2_IdMap_Free(communicators);
    }
    return writer->folder->failure;
}

/* Returns its number, plus 1. */
static uint64_t add_empty_location(struct writer *writer, size_t rank)
{
    OTF2_Archive_CloseEvtWriter(writer->archive,
                                OTF2_Archive_GetEvtWriter(writer->archive, writer->counts.count));
    define_locally(writer, writer->counts.count, NULL);
    vector_add(&writer->counts);
    *vector_add(&writer->absent_ranks) = rank;
    return writer->counts.count;
}

/* Past the tracks, locations stand for the ranks that are only named as peers, and for those between them. */
static void add_peers(struct writer *writer)
{
    vector_for_each (communicator, &writer->communicators)
        vector_for_each (range, &communicator->members.ranges)
            for (size_t rank = (size_t)range->first; rank <= (size_t)range->last; rank++) {
                uint64_t *location = vector_extend(&writer->rank_locations, rank + 1, sizeof *location);
                if (!*location && !writer->folder->failure)
                    *location = add_empty_location(writer, rank);
            }
    size_t unnamed = 0;
    for (size_t rank = 0; rank < writer->rank_locations.count; rank++) {
        uint64_t *location = &writer->rank_locations.items[rank];
        if (!*location && !writer->folder->failure)
            *location =
                unnamed++ < MOST_UNNAMED_RANKS ? add_empty_location(writer, rank) : writer->counts.count;
        --*location;
    }
}

static OTF2_StringRef add_string(struct writer *writer, const char *text)
{
    CLEANUP(string_free) char *cut = string_format("%.*s", OTF2_MAX_TEXT, text);
    OTF2_GlobalDefWriter_WriteString(writer->definitions, writer->strings, cut);
    return writer->strings++;
}

static OTF2_StringRef take_string(struct writer *writer, char *text)
{
    OTF2_StringRef reference = add_string(writer, text);
    free(text);
    return reference;
}

static void define_regions(struct writer *writer)
{
    for (size_t i = 0; i < writer->walk.names.count; i++) {
        const struct walk_name *name = &writer->walk.names.items[i];
        bool is_mpi = !strcmp(name->category, "mpi");
        OTF2_StringRef text = take_string(writer, walk_full_name(name));
        OTF2_RegionRole role = name->role == EVENT_ROLE_COLLECTIVE ? OTF2_REGION_ROLE_COLL_OTHER
                               : name->role == EVENT_ROLE_READ || name->role == EVENT_ROLE_WRITE
                                   ? OTF2_REGION_ROLE_FILE_IO
                               : is_mpi && (name->role == EVENT_ROLE_SEND || name->role == EVENT_ROLE_RECEIVE)
                                   ? OTF2_REGION_ROLE_POINT2POINT
                                   : OTF2_REGION_ROLE_FUNCTION;
        OTF2_Paradigm paradigm = is_mpi                                             ? OTF2_PARADIGM_MPI
                                 : !strncmp(name->category, "omp_", strlen("omp_")) ? OTF2_PARADIGM_OPENMP
                                 : !strcmp(name->category, "cuda")                  ? OTF2_PARADIGM_CUDA
                                 : !strcmp(name->category, "cl")                    ? OTF2_PARADIGM_OPENCL
                                                                                    : OTF2_PARADIGM_USER;
        OTF2_GlobalDefWriter_WriteRegion(writer->definitions, (OTF2_RegionRef)i, text, text,
                                         add_string(writer, name->category), role, paradigm,
                                         OTF2_REGION_FLAG_NONE, 0, 0, 0);
    }
}

static void define_locations(struct writer *writer)
{
    const struct walk *walk = &writer->walk;
    OTF2_GlobalDefWriter *out = writer->definitions;
    CLEANUP(map_deinit) struct map hosts = {0};
    OTF2_StringRef node = add_string(writer, "node");
    OTF2_StringRef job = add_string(writer, "job");
    OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, job, job, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t i = 0; i < walk->processes.count; i++) {
        const struct walk_process *process = &walk->processes.items[i];
        const char *host = process->recording->recorder.items->host;
        uint64_t *number = map_at(&hosts, hash_text(0, host), 0);
        if (!*number)
            OTF2_GlobalDefWriter_WriteSystemTreeNode(out, (uint32_t)(*number = hosts.count),
                                                     add_string(writer, host), node, 0);
        OTF2_GlobalDefWriter_WriteLocationGroup(
            out, i, take_string(writer, label_process(host, process->record)),
            OTF2_LOCATION_GROUP_TYPE_PROCESS, (uint32_t)*number, OTF2_UNDEFINED_LOCATION_GROUP);
    }
    uint32_t group = (uint32_t)walk->processes.count;
    CLEANUP(map_deinit) struct map devices = {0};
    for (size_t i = 0; i < walk->tracks.count; i++) {
        const struct walk_track *track = &walk->tracks.items[i];
        const struct recording *recording = walk->processes.items[track->process].recording;
        bool is_queue = track->kind == WALK_OPERATION;
        uint64_t *own = is_queue ? map_at(&devices, track->process, track->record->device) : NULL;
        if (own && !*own)
            OTF2_GlobalDefWriter_WriteLocationGroup(
                out, (uint32_t)(*own = group++),
                take_string(writer, device_title(recording_track_device(recording, track->track))),
                OTF2_LOCATION_GROUP_TYPE_ACCELERATOR,
                (uint32_t)map_get(&hosts, hash_text(0, recording->recorder.items->host), 0), track->process);
        OTF2_GlobalDefWriter_WriteLocation(out, i, take_string(writer, walk_track_name(walk, i)),
                                           is_queue ? OTF2_LOCATION_TYPE_ACCELERATOR_STREAM
                                                    : OTF2_LOCATION_TYPE_CPU_THREAD,
                                           writer->counts.items[i], own ? (uint32_t)*own : track->process);
    }
    for (size_t i = 0; i < writer->absent_ranks.count; i++) {
        OTF2_StringRef name =
            take_string(writer, string_format("rank %zu (not exported)", writer->absent_ranks.items[i]));
        OTF2_GlobalDefWriter_WriteLocationGroup(out, group, name, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                                OTF2_UNDEFINED_LOCATION_GROUP);
        OTF2_GlobalDefWriter_WriteLocation(out, walk->tracks.count + i, name, OTF2_LOCATION_TYPE_CPU_THREAD,
                                           0, group++);
    }
}

/* Peers are ranks of the world, which is what the flag of global members says. */
static void define_communicators(struct writer *writer)
{
    OTF2_GlobalDefWriter_WriteGroup(writer->definitions, 0, 0, OTF2_GROUP_TYPE_COMM_LOCATIONS,
                                    OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE,
                                    (uint32_t)writer->rank_locations.count, writer->rank_locations.items);
    for (uint32_t i = 0; i < writer->communicators.count; i++) {
        struct otf2_communicator *communicator = &writer->communicators.items[i];
        VECTOR(uint64_t) members = {0};
        if (communicator->id == EVENT_COMM_WORLD)
            rank_set_add(&communicator->members, 0, (int64_t)writer->rank_locations.count - 1);
        vector_for_each (range, &communicator->members.ranges)
            for (int64_t rank = range->first; rank <= range->last; rank++)
                *vector_add(&members) = (uint64_t)rank;
        OTF2_StringRef name =
            take_string(writer, communicator->id == EVENT_COMM_WORLD ? string_copy("MPI_COMM_WORLD")
                                                                     : string_format("communicator %u", i));
        OTF2_GlobalDefWriter_WriteGroup(writer->definitions, i + 1, name, OTF2_GROUP_TYPE_COMM_GROUP,
                                        OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_GLOBAL_MEMBERS,
                                        (uint32_t)members.count, members.items);
        OTF2_GlobalDefWriter_WriteComm(writer->definitions, i, name, i + 1, OTF2_UNDEFINED_COMM,
                                       OTF2_COMM_FLAG_NONE);
        vector_deinit(&members);
    }
}

static void write_archive(struct writer *writer, const struct run *run, struct crew *crew)
{
    OTF2_Archive_OpenDefFiles(writer->archive);
    int failure = export_parts_write(&writer->walk, crew, writer->folder->partial,
                                     &(struct part_handlers){otf2_write_part, take_part, writer});
    writer->folder->failure = writer->folder->failure ? writer->folder->failure : failure;
    add_peers(writer);
    OTF2_Archive_CloseDefFiles(writer->archive);
    writer->definitions = writer->folder->failure ? NULL : OTF2_Archive_GetGlobalDefWriter(writer->archive);
    if (!writer->definitions)
        return;
    OTF2_GlobalDefWriter_WriteClockProperties(writer->definitions, 1000000000, 0, run->wall + 1,
                                              run_real_start(run));
    add_string(writer, "");
    define_regions(writer);
    define_locations(writer);
    define_communicators(writer);
}

void otf2_write(struct export_request *request, struct export_folder *folder)
{
    struct writer writer = {.folder = folder};
    walk_init(&writer.walk, request->run, request->selection);
    if ((writer.archive = otf2_open(folder->partial, &writer.walk, &folder->failure)))
        write_archive(&writer, request->run, request->crew);
    otf2_close(writer.archive);
    *vector_add(&request->remarks) = walk_describe(&writer.walk);
    vector_for_each (communicator, &writer.communicators)
        rank_set_deinit(&communicator->members);
    vector_deinit(&writer.communicators);
    vector_deinit(&writer.counts);
    vector_deinit(&writer.rank_locations);
    vector_deinit(&writer.absent_ranks);
    map_deinit(&writer.communicator_index);
    walk_deinit(&writer.walk);
}

#endif
