#include "unwind/unwinder.h"

#include "base/hash.h"
#include "base/text.h"
#include "unwind/guess.h"
#include "unwind/python_layout.h"

/* Fills the unwinder's frames from the end backwards. */
struct merge {
    struct unwinder *unwinder;
    uint64_t *first;
    bool overflowed;
    size_t calls_left;
    size_t python_next;
    size_t python_count;
    size_t idle_evaluators; /* The innermost, which have yet to link in their frame or have unlinked it. */
};

static void look_for_python(struct unwinder *unwinder, const struct unwind_module *module, uint32_t number,
                            const char *path)
{
    if (unwinder->python_module || !python_runtime_find(unwinder->native.memory, module, &unwinder->python))
        return;
    if (!unwinder->python.layout) {
        unwinder->host->note_unknown_python(unwinder, unwinder->python.version);
        return;
    }
    const char *name = text_after_last(path, '/');
    const struct python_runtime *python = &unwinder->python;
    const struct address_range evaluator = {python->evaluator, python->evaluator + python->evaluator_size};
    unwinder->cold_evaluator = python->layout->frame_style == PYTHON_FRAME_OBJECTS
                                   ? guess_cold_part(&unwinder->native, module, evaluator)
                                   : evaluator;
    unwinder->python_module = number;
    unwinder->hides_interpreter = text_begins_with(name, "python") || text_begins_with(name, "libpython");
}

static bool add_module(struct native_walker *walker, uint64_t address, uint32_t number,
                       struct unwind_module *module)
{
    struct unwinder *unwinder = (void *)((char *)walker - offsetof(struct unwinder, native));
    const char *path = unwinder->host->find_module(unwinder, address, number, module);
    if (!path)
        return false;
    if (unwinder->own_code >= module->start && unwinder->own_code < module->end)
        unwinder->own_module = number;
    else
        look_for_python(unwinder, module, number, path);
    return true;
}

void unwinder_init(struct unwinder *unwinder, const struct unwind_host *host, struct unwind_memory *memory)
{
    unwinder->host = host;
    unwinder->native.memory = memory;
    unwinder->native.find_module = add_module;
}

void unwinder_forget(struct unwinder *unwinder)
{
    if (unwinder->python_module)
        memset(unwinder->places, 0, sizeof unwinder->places);
    unwinder->own_module = unwinder->python_module = 0;
    native_forget(&unwinder->native);
}

bool unwinder_is_full(const struct unwinder *unwinder)
{
    return unwinder->native.module_count == NATIVE_MAX_MODULES;
}

static ALWAYS_INLINE void put(struct merge *merge, uint64_t frame)
{
    /* One place is kept for the mark of a cut. */
    if (LIKELY(merge->first > merge->unwinder->frames + 1))
        *--merge->first = frame;
    else
        merge->overflowed = true;
}

/* A line's number is a hash of its description, so all threads agree on it without a table. */
static uint64_t number_place(struct unwinder *unwinder, const struct python_frame *frame)
{
    __typeof__(*unwinder->places) *cached = &unwinder->places[frame->key % UNWIND_CACHED_PLACES];
    struct python_place *place = &unwinder->place;
    if (cached->frame && cached->key == frame->key)
        return cached->frame;
    if (!python_describe(unwinder->native.memory, &unwinder->python, frame, place))
        return 0;
    uint64_t hash =
        hash_text(hash_text(hash_combine(place->first_line, place->line), place->name), place->file);
    cached->key = frame->key;
    cached->frame = frame_make(FRAME_SCRIPT, hash);
    unwinder->host->define_script(unwinder, cached->frame, place);
    return cached->frame;
}

static void put_python(struct merge *merge, size_t end)
{
    for (; merge->python_next < end; merge->python_next++) {
        uint64_t frame = number_place(merge->unwinder, &merge->unwinder->python_frames[merge->python_next]);
        if (frame)
            put(merge, frame);
    }
}

static bool is_evaluator(const struct unwinder *unwinder, uint64_t frame)
{
    uint64_t address = event_site_offset(frame) + unwinder->native.modules[unwinder->python_module].bias;
    return event_site_module(frame) == unwinder->python_module &&
           (address - unwinder->python.evaluator < unwinder->python.evaluator_size ||
            (address >= unwinder->cold_evaluator.begin && address < unwinder->cold_evaluator.end));
}

/* Python frames that do not tell their place are paired with the evaluator's calls, from the root in. */
static size_t count_idle_evaluators(const struct unwinder *unwinder, size_t python_count)
{
    size_t entries = 0;
    size_t evaluators = 0;
    for (size_t i = 0; i < python_count; i++) {
        if (unwinder->python_frames[i].native_stack)
            return 0;
        entries += unwinder->python_frames[i].is_entry;
    }
    for (size_t i = 0; entries && i < unwinder->native.count; i++)
        evaluators += is_evaluator(unwinder, unwinder->native.frames[i].frame);
    return evaluators > entries && python_count < UNWIND_MAX_PYTHON_DEPTH ? evaluators - entries : 0;
}

/* Puts the next Python frames if this machine frame is the one that runs them. */
static bool put_python_run_by(struct merge *merge, uint64_t frame, uint64_t bottom, uint64_t top)
{
    const struct unwinder *unwinder = merge->unwinder;
    size_t entry = merge->python_next;
    while (entry < merge->python_count && !unwinder->python_frames[entry].is_entry)
        entry++;
    if (entry == merge->python_count)
        return false;
    uint64_t stack = unwinder->python_frames[entry].native_stack;
    if (stack ? stack < bottom || stack >= top : !is_evaluator(unwinder, frame))
        return false;
    if (merge->idle_evaluators)
        merge->idle_evaluators--;
    else
        put_python(merge, entry + 1);
    return true;
}

static void put_calls(struct merge *merge, uint64_t bottom, uint64_t top)
{
    const struct unwind_call *calls = merge->unwinder->request.calls;
    /* One below this frame was left by a longjmp. */
    for (; merge->calls_left && calls[merge->calls_left - 1].stack < top; merge->calls_left--)
        if (calls[merge->calls_left - 1].stack >= bottom)
            put(merge, frame_make(FRAME_CALL, calls[merge->calls_left - 1].function));
}

/* Where the frame of the next call's function is, if that call is hooked; or else past every frame. */
static uint64_t next_hook(const struct merge *merge)
{
    const struct unwind_call *calls = merge->unwinder->request.calls;
    size_t left = merge->calls_left;
    return left && calls[left - 1].is_hooked ? calls[left - 1].stack : UINT64_MAX;
}

/* A stack that is taken for a call ends with that call, and not with the way to its callback. */
static void put_hooked_call(struct merge *merge, uint64_t bottom, uint64_t top)
{
    const struct unwind_request *request = &merge->unwinder->request;
    if (request->from_wrapper && merge->calls_left == request->call_count)
        merge->first = merge->unwinder->frames + FRAME_MAX_DEPTH;
    put_calls(merge, bottom, top);
}

/* How many machine frames there are, up to and with the outermost that is the interpreter's. */
static size_t interpreter_depth(const struct unwinder *unwinder)
{
    size_t depth = unwinder->python_module ? unwinder->native.count : 0;
    while (depth && event_site_module(unwinder->native.frames[depth - 1].frame) != unwinder->python_module)
        depth--;
    return depth;
}

struct unwind_stack unwinder_walk(struct unwinder *unwinder)
{
    struct unwind_request *request = &unwinder->request;
    const struct native_walker *native = &unwinder->native;
    enum native_end end = native_walk(&unwinder->native, &request->registers);
    struct merge merge = {
        .unwinder = unwinder, .first = unwinder->frames + FRAME_MAX_DEPTH, .calls_left = request->call_count};
    size_t python_depth = interpreter_depth(unwinder);
    if (python_depth || (unwinder->python_module && end == NATIVE_CUT))
        merge.python_count = python_walk(native->memory, &unwinder->python, &request->thread,
                                         unwinder->python_frames, UNWIND_MAX_PYTHON_DEPTH);
    merge.idle_evaluators = count_idle_evaluators(unwinder, merge.python_count);
    const uint32_t own = unwinder->own_module ? unwinder->own_module : UINT32_MAX;
    const uint32_t interpreter = merge.python_count ? unwinder->python_module : UINT32_MAX;
    uint64_t hook = next_hook(&merge);

    for (size_t i = 0; i < native->count; i++) {
        uint64_t frame = native->frames[i].frame;
        uint32_t module = event_site_module(frame);
        if (LIKELY(module != own && module != interpreter && native->frames[i].top <= hook)) {
            put(&merge, frame);
            continue;
        }
        uint64_t bottom = i ? native->frames[i - 1].top : native->bottom;
        if (module != own && native->frames[i].top > hook) {
            put(&merge, frame);
            put_hooked_call(&merge, bottom, native->frames[i].top);
            hook = next_hook(&merge);
            continue;
        }
        if (module == own) {
            if (!i && !request->from_wrapper)
                put(&merge, frame_make(FRAME_MARK, FRAME_MARK_OVERHEAD));
            put_calls(&merge, bottom, native->frames[i].top);
            hook = next_hook(&merge);
            continue;
        }
        if (!put_python_run_by(&merge, frame, bottom, native->frames[i].top) && !unwinder->hides_interpreter)
            put(&merge, frame);
        if (i + 1 == python_depth)
            put_python(&merge, merge.python_count);
    }
    if (end == NATIVE_CUT) {
        put_calls(&merge, 0, UINT64_MAX);
        put_python(&merge, merge.python_count);
    }
    if (end == NATIVE_CUT || merge.overflowed || merge.python_count == UNWIND_MAX_PYTHON_DEPTH) {
        *--merge.first = frame_make(FRAME_MARK, FRAME_MARK_CUT);
        end = NATIVE_CUT;
    }
    return (struct unwind_stack){merge.first, (size_t)(unwinder->frames + FRAME_MAX_DEPTH - merge.first),
                                 end};
}
