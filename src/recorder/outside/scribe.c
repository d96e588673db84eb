#include "recorder/outside/scribe.h"

#include "base/file.h"
#include "base/memory.h"
#include "recorder/task.h"
#include "unwind/unwinder.h"
#include "wire/clock.h"
#include "wire/stack_writer.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Of a sample whose thread has run on. After this, its memory tells nothing of it. */
#define GREATEST_AGE (50 * MILLISECOND)

struct scribe {
    struct unwind_memory memory;
    struct wire_control *control;
    struct space *space;
    size_t rings_size;
    pid_t tid;
    uint32_t generation;
    uint64_t last_time;
    bool is_fresh;
    struct address_range distrusted; /* Stack that may have changed since the sample. */
    struct wire_writer calls;
    struct stack_writer writer;
    size_t previous_count;
    uint64_t previous[FRAME_MAX_DEPTH]; /* The last walk's machine frames, from the root in. */
    struct unwinder unwinder;
};

static struct scribe *scribe_of(struct unwinder *unwinder)
{
    return (struct scribe *)unwinder->native.memory;
}

static bool read_memory(struct unwind_memory *memory, uint64_t address, void *out, size_t size)
{
    struct scribe *scribe = (struct scribe *)memory;
    struct space *space = scribe->space;
    if (space_read_constant(space, address, out, size))
        return true;
    if (size == sizeof(uint64_t) && address >= scribe->distrusted.begin && address < scribe->distrusted.end)
        return false;
    return scribe->is_fresh && space_read_live(space, address, out, size);
}

/* For what the loader sets once, which holds however old the sample is. */
static bool read_for_module(struct unwind_memory *memory, uint64_t address, void *out, size_t size)
{
    struct space *space = ((struct scribe *)memory)->space;
    return space_read_constant(space, address, out, size) || space_read_live(space, address, out, size) ||
           space_read_initial(space, address, out, size);
}

static const char *find_module(struct unwinder *unwinder, uint64_t address, uint32_t number,
                               struct unwind_module *module)
{
    struct scribe *scribe = scribe_of(unwinder);
    const char *path = space_find_module(scribe->space, &scribe->memory, address, module);
    if (!path)
        return NULL;
    struct wire_module record = {
        .number = number, .build_id_size = module->build_id_size, .layout = module->layout};
    memcpy(record.build_id, module->build_id, sizeof record.build_id);
    stack_writer_module(&scribe->writer, &record, path);
    return path;
}

static void define_script(struct unwinder *unwinder, uint64_t frame, const struct python_place *place)
{
    const struct wire_script script = {.frame = frame, .line = place->line, .first_line = place->first_line};
    stack_writer_script(&scribe_of(unwinder)->writer, &script, place->name, place->file);
}

static void note_unknown_python(struct unwinder *unwinder, const char *version)
{
    struct scribe *scribe = scribe_of(unwinder);
    if (!scribe->space->is_refused)
        stack_writer_note(&scribe->writer, UNWIND_UNKNOWN_PYTHON, version);
}

struct scribe *scribe_create(int rings, struct wire_control *control, struct space *space)
{
    static const struct unwind_host host = {find_module, define_script, note_unknown_python};
    struct stat status;
    struct wire_ring *calls =
        rings < 0 || fstat(rings, &status)
            ? MAP_FAILED
            : mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, rings, 0);
    file_close(&rings);
    if (calls == MAP_FAILED)
        return NULL;
    struct scribe *scribe = memory_zeroed(1, sizeof *scribe);
    scribe->control = control;
    scribe->space = space;
    scribe->rings_size = (size_t)status.st_size;
    wire_writer_init(&scribe->calls, calls, &control->bell);
    stack_writer_init(&scribe->writer, (void *)((char *)calls + calls->samples_offset), &control->bell);
    unwinder_init(&scribe->unwinder, &host, &scribe->memory);
    return scribe;
}

void scribe_destroy(struct scribe *scribe)
{
    munmap(scribe->calls.ring, scribe->rings_size);
    free(scribe);
}

void scribe_begin(struct scribe *scribe, pid_t tid, const char *name)
{
    int64_t own_id = task_status(tid, "NSpid");
    struct wire_thread record = {{sizeof record, WIRE_THREAD}, (uint64_t)tid, "", scribe->writer.writer.head};
    snprintf(record.name, sizeof record.name, "%s", name);
    void *room = wire_writer_reserve(&scribe->calls, sizeof record);
    if (room) {
        memcpy(room, &record, sizeof record);
        wire_writer_commit(&scribe->calls, sizeof record);
    }
    scribe->tid = tid;
    scribe->previous_count = 0;
    scribe->unwinder.request.thread = (struct python_thread){.tid = (uint64_t)(own_id > 0 ? own_id : tid)};
}

void scribe_usage(struct scribe *scribe, const struct wire_usage *usage)
{
    stack_writer_usage(&scribe->writer, usage);
}

void scribe_lose(struct scribe *scribe, uint64_t samples)
{
    scribe->writer.writer.ring->lost += samples;
}

static uint64_t address_of(const struct native_walker *native, size_t position)
{
    uint64_t frame = native->frames[position].frame;
    return native->modules[event_site_module(frame)].bias + event_site_offset(frame);
}

#if defined(__x86_64__)
/* The address that an instruction names relative to its end; or with `through_pointer`, the one stored there.
 */
static uint64_t destination(struct space *space, uint64_t end, bool through_pointer)
{
    int32_t distance;
    if (!space_read_constant(space, end - sizeof distance, &distance, sizeof distance))
        return 0;
    uint64_t address = end + (uint64_t)(int64_t)distance;
    return !through_pointer || space_read_live(space, address, &address, sizeof address) ? address : 0;
}

/* What was called, past a stub that leads to a library; or 0 if the code does not tell. */
static uint64_t callee_before(struct space *space, uint64_t returns_to)
{
    uint8_t code[8];
    if (!space_read_constant(space, returns_to - 6, code, 2))
        return 0;
    if (code[1] != 0xe8)
        return code[0] == 0xff && code[1] == 0x15 ? destination(space, returns_to, true) : 0;
    uint64_t callee = destination(space, returns_to, false);
    if (!space_read_constant(space, callee, code, sizeof code))
        return 0;
    const uint8_t *jump = memmem(code, sizeof code, "\xff\x25", 2);
    return jump ? destination(space, callee + (uint64_t)(jump - code) + 6, true) : callee;
}
#else
static uint64_t callee_before(struct space *space, uint64_t returns_to)
{
    (void)space;
    (void)returns_to;
    return 0;
}
#endif

/* Whether the next frame out is known to have called another function than this frame's. */
static bool caller_called_another(struct scribe *scribe, size_t position)
{
    const struct native_walker *native = &scribe->unwinder.native;
    uint64_t callee = callee_before(scribe->space, address_of(native, position + 1) + 1);
    uint32_t module = native_known_module(native, callee);
    struct frame_entry entry;
    return callee &&
           (module != event_site_module(native->frames[position].frame) ||
            (module && frame_table_find(&scribe->memory, &native->modules[module], callee, &entry) &&
             address_of(native, position) - entry.code.begin >= entry.code.end - entry.code.begin));
}

/* Frames beyond the copy were read after the thread ran on. They count if the walk before, which was made
 * ahead of this sample, found the same. Returns whether the last walk went beyond the copy. */
static bool judge_outer_frames(struct scribe *scribe, const struct snapshot *snapshot)
{
    const struct native_walker *native = &scribe->unwinder.native;
    size_t seam = 0;
    while (seam + 1 < native->count && native->frames[seam].top - native->bottom <= snapshot->copy_size)
        seam++;
    size_t outer = native->count - seam - 1;
    bool holds = outer <= scribe->previous_count;
    for (size_t i = 0; i < native->count; i++) {
        uint64_t frame = native->frames[native->count - 1 - i].frame;
        holds = holds && (i >= outer || scribe->previous[i] == frame);
        scribe->previous[i] = frame;
    }
    scribe->previous_count = native->count;
    if (outer && (!holds || caller_called_another(scribe, seam)))
        scribe->distrusted =
            (struct address_range){native->bottom + snapshot->copy_size, native->frames[seam].top};
    return outer;
}

static void walk_machine_frames(struct scribe *scribe, const struct snapshot *snapshot)
{
    struct unwinder *unwinder = &scribe->unwinder;
    if (scribe->generation != scribe->space->generation || scribe->writer.lost_definition ||
        unwinder_is_full(unwinder)) {
        scribe->generation = scribe->space->generation;
        unwinder_forget(unwinder);
        stack_writer_restart(&scribe->writer);
    }
    uint32_t modules = unwinder->native.module_count;
    unwinder->request.registers = snapshot->registers;
    native_walk(&unwinder->native, &unwinder->request.registers);
    /* So that the recorder opens the file while it is still there. */
    if (unwinder->native.module_count != modules)
        wire_bell_ring(&scribe->control->bell);
}

/* The machine frames are walked by themselves first, which finds the modules, and shows what to trust. */
unsigned scribe_sample(struct scribe *scribe, const struct snapshot *snapshot)
{
    struct unwinder *unwinder = &scribe->unwinder;
    struct space *space = scribe->space;
    uint64_t time = wire_clock_read(scribe->control->counter) -
                    snapshot->age / 1000 * scribe->control->ticks_per_millisecond / 1000;
    scribe->last_time = MAX(scribe->last_time, time);
    scribe->is_fresh = snapshot->age < GREATEST_AGE;
    scribe->distrusted = (struct address_range){0};
    scribe->memory.read = read_for_module;
    unwind_memory_set_stack(&scribe->memory, snapshot->registers.value[UNWIND_SP], snapshot->copy,
                            snapshot->copy_size);
    space_advance(space, scribe->tid);
    if (snapshot->is_stopped)
        space_verify(space);
    walk_machine_frames(scribe, snapshot);
    if (space->is_outdated) {
        space_load(space);
        walk_machine_frames(scribe, snapshot);
    }
    bool went_beyond = !snapshot->is_stopped && judge_outer_frames(scribe, snapshot);

    scribe->memory.read = read_memory;
    unwinder->request.registers = snapshot->registers;
    struct unwind_stack stack = unwinder_walk(unwinder);
    const struct wire_stack record = {.time = scribe->last_time,
                                      .weight = snapshot->weight,
                                      .count = 1,
                                      .metric = METRIC_CPU,
                                      .guessed = stack.end == NATIVE_GUESSED};
    stack_writer_stack(&scribe->writer, &record, stack.frames, stack.count);
    bool is_cut_short = stack.end == NATIVE_CUT && (went_beyond || space->is_refused);
    return (is_cut_short ? SCRIBE_PAST_COPY : 0) |
           (unwinder->python.version[0] && space->is_refused ? SCRIBE_PYTHON : 0);
}
