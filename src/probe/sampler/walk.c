#include "probe/sampler/walk.h"

#include "base/hash.h"
#include "probe/call.h"
#include "probe/module.h"
#include "probe/pause.h"
#include "probe/sampler/own_module.h"
#include "probe/sampler/team_stack.h"

#include <errno.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    LONG_CALL_MICROSECONDS = 50,
    /* The mean time in shorter calls between two of their stacks. */
    CALL_INTERVAL_MICROSECONDS = 1000,
};

extern void *main_stack_end __asm__("__libc_stack_end");

static PROBE_THREAD_LOCAL struct stack_range own_stack;
static _Atomic uint32_t generation;

static struct sampler *sampler_of(struct unwinder *unwinder)
{
    return (struct sampler *)((char *)unwinder - offsetof(struct sampler, unwinder));
}

static const char *find_module(struct unwinder *unwinder, uint64_t address, uint32_t number,
                               struct unwind_module *module)
{
    struct sampler *sampler = sampler_of(unwinder);
    if (!own_module_find(&sampler->memory.memory, address, module, sampler->name))
        return NULL;
    struct wire_module record = {.number = number,
                                 .build_id_size = module->build_id_size,
                                 .layout = module->layout,
                                 .address = module->start};
    memcpy(record.build_id, module->build_id, sizeof record.build_id);
    probe_module_write_path(sampler->path, sampler->name);
    stack_writer_module(&sampler->writer, &record, sampler->path);
    return sampler->path;
}

static void define_script(struct unwinder *unwinder, uint64_t frame, const struct python_place *place)
{
    const struct wire_script script = {.frame = frame, .line = place->line, .first_line = place->first_line};
    stack_writer_script(&sampler_of(unwinder)->writer, &script, place->name, place->file);
}

static void note_unknown_python(struct unwinder *unwinder, const char *version)
{
    stack_writer_note(&sampler_of(unwinder)->writer, UNWIND_UNKNOWN_PYTHON, version);
}

/* Operations and allocations name their stack by a key, so each stack need be written only once. */
static void write_launch(struct sampler *sampler, struct wire_stack *record, const struct unwind_stack *stack)
{
    record->site =
        hash_combine(hash_bulk(stack->frames, stack->count * sizeof *stack->frames), sampler->epoch) | 1;
    uint64_t *written = &sampler->launches[record->site / 2 % COUNT_OF(sampler->launches)];
    if (*written != record->site && stack_writer_stack(&sampler->writer, record, stack->frames, stack->count))
        *written = record->site;
}

/* The request has its registers. */
static void begin_walk(struct sampler *sampler)
{
    struct unwinder *unwinder = &sampler->unwinder;
    own_memory_begin(&sampler->memory, own_stack, unwinder->request.registers.value[UNWIND_SP]);
    uint32_t now = atomic_load_explicit(&generation, memory_order_acquire);
    if (now != sampler->generation || sampler->writer.lost_definition || unwinder_is_full(unwinder)) {
        sampler->generation = now;
        unwinder_forget(unwinder);
        stack_writer_restart(&sampler->writer);
        sampler->epoch++;
    }
}

void walk_write_stack(struct sampler *sampler, const struct probe_thread *thread, struct wire_stack *record)
{
    struct unwinder *unwinder = &sampler->unwinder;
    struct unwind_request *request = &unwinder->request;
    if (thread->team.activity == TEAM_IDLE && record->metric == METRIC_CPU) {
        stack_writer_stack(&sampler->writer, record, &(uint64_t){frame_make(FRAME_MARK, FRAME_MARK_IDLE)}, 1);
        return;
    }
    begin_walk(sampler);
    request->from_wrapper = !frame_metric_is_sampled(record->metric);
    request->call_count = 0;
    for (uint32_t i = 0; i < thread->depth; i++)
        if (thread->writer.ring->open[i].header.kind == WIRE_SPAN)
            request->calls[request->call_count++] =
                (struct unwind_call){thread->frames[i].stack, thread->writer.ring->open[i].shape.function,
                                     thread->frames[i].is_hooked};
    uint32_t modules = unwinder->native.module_count;
    struct unwind_stack stack = unwinder_walk(unwinder);
    if (thread->team.runtime)
        stack = team_stack_complete(&thread->team, stack, unwinder, &sampler->memory, sampler->joined);
    own_memory_end(&sampler->memory);
    record->guessed = stack.end == NATIVE_GUESSED;
    uint32_t shim = record->metric == METRIC_HEAP ? native_known_module(&unwinder->native, record->site) : 0;
    while (shim && stack.count > 1 && event_site_module(stack.frames[stack.count - 1]) == shim)
        stack.count--;
    if (record->metric == METRIC_DEVICE || record->metric == METRIC_HEAP)
        write_launch(sampler, record, &stack);
    else
        stack_writer_stack(&sampler->writer, record, stack.frames, stack.count);
    /* So that the recorder opens the file while it is still there. */
    if (unwinder->native.module_count != modules)
        wire_bell_ring(&sampler->control->bell);
}

static void write_own_stack(struct sampler *sampler, const struct probe_thread *thread,
                            struct wire_stack *record)
{
    int saved = errno;
    sampler_set_busy(sampler, true);
    unwind_registers_here(&sampler->unwinder.request.registers);
    walk_write_stack(sampler, thread, record);
    sampler_set_busy(sampler, false);
    errno = saved;
}

static int64_t draw_credit(const struct sampler *sampler, uint64_t seed)
{
    uint64_t mean = sampler->control->ticks_per_millisecond * CALL_INTERVAL_MICROSECONDS / 1000;
    return (int64_t)(mean / 2 + hash_combine(seed, sampler->source.tid) % (mean + 1));
}

void sampler_weigh_call(struct probe_call *call)
{
    struct probe_thread *thread = call->thread;
    struct sampler *sampler = thread->sampler;
    uint64_t length = call->span.end - call->span.begin;
    uint64_t site = call->span.shape.site;
    if (probe_is_paused(thread)) {
        if (sampler && thread->call_credit < 0)
            thread->call_credit = draw_credit(sampler, call->span.end);
        return;
    }
    *probe_thread_site_seen(thread, site) = true;
    if (!sampler || !sampler->running || sampler->busy) {
        thread->call_credit = INT64_MAX;
        return;
    }
    struct wire_stack record = {
        .time = call->span.begin, .weight = length, .count = 1, .site = site, .metric = METRIC_CALLS};
    if (length >= thread->long_call) {
        thread->call_credit += (int64_t)length;
    } else if (thread->call_credit < 0) {
        thread->call_credit += draw_credit(sampler, call->span.end);
        record.weight = sampler->control->ticks_per_millisecond * CALL_INTERVAL_MICROSECONDS / 1000;
        record.count = record.weight / MAX(length, 1);
    }
    if (!call->recorded || (int64_t)length < 0)
        return;
    write_own_stack(sampler, thread, &record);
}

static uint64_t note_stack(struct probe_thread *thread, struct wire_stack *record)
{
    struct sampler *sampler = thread->sampler;
    if (!sampler || !sampler->running || sampler->busy)
        return 0;
    write_own_stack(sampler, thread, record);
    return record->site;
}

uint64_t sampler_note_launch(struct probe_thread *thread)
{
    return note_stack(thread, &(struct wire_stack){.metric = METRIC_DEVICE});
}

uint64_t sampler_note_allocation(struct probe_thread *thread, uintptr_t shim)
{
    return note_stack(thread, &(struct wire_stack){.metric = METRIC_HEAP, .site = shim});
}

size_t sampler_find_callers(struct probe_thread *thread, struct sampler_caller *callers, uint32_t most)
{
    struct sampler *sampler = thread->sampler;
    if (!sampler || !sampler->running || sampler->busy)
        return 0;
    struct native_walker *walker = &sampler->unwinder.native;
    int saved = errno;
    sampler_set_busy(sampler, true);
    unwind_registers_here(&sampler->unwinder.request.registers);
    begin_walk(sampler);
    uint32_t modules = walker->module_count;
    walker->limit = most;
    native_walk(walker, &sampler->unwinder.request.registers);
    walker->limit = 0;
    own_memory_end(&sampler->memory);
    size_t count = 0;
    for (uint32_t module; count < walker->count && (module = event_site_module(walker->frames[count].frame));
         count++)
        callers[count] = (struct sampler_caller){event_site_offset(walker->frames[count].frame) +
                                                     walker->modules[module].bias,
                                                 walker->frames[count].top};
    if (walker->module_count != modules)
        wire_bell_ring(&sampler->control->bell);
    sampler_set_busy(sampler, false);
    errno = saved;
    return count;
}

void sampler_note_stack(struct stack_range stack)
{
    own_stack = stack;
}

static struct stack_range find_main_stack(void)
{
    /* Without a limit, the kernel maps nothing anywhere near. */
    const uint64_t most = UINT64_C(64) << 30;
    struct rlimit limit;
    uint64_t high = (uintptr_t)main_stack_end;
    uint64_t here = (uintptr_t)&limit;
    uint64_t size = getrlimit(RLIMIT_STACK, &limit) ? 0 : MIN(limit.rlim_cur, most);
    return here < high && high - here < size ? (struct stack_range){high - size, high} : own_stack;
}

void sampler_begin_unload(void)
{
    own_memory_begin_unload();
    generation++;
}

void sampler_end_unload(void)
{
    generation++;
    own_memory_end_unload();
}

void walk_init(struct sampler *sampler)
{
    static const struct unwind_host host = {find_module, define_script, note_unknown_python};
    unwinder_init(&sampler->unwinder, &host, &sampler->memory.memory);
    sampler->unwinder.own_code = (uintptr_t)walk_init;
}

void walk_enter_thread(struct sampler *sampler)
{
    sampler->epoch = hash_combine(sampler->source.tid, source_time_now());
    sampler->unwinder.request.thread =
        (struct python_thread){.pointer = pthread_self(), .tid = sampler->source.tid};
    if (!own_stack.high && sampler->source.tid == (uint64_t)getpid())
        own_stack = find_main_stack();
}

void walk_watch_calls(struct probe_thread *thread)
{
    const struct sampler *sampler = thread->sampler;
    thread->long_call = sampler->control->ticks_per_millisecond * LONG_CALL_MICROSECONDS / 1000;
    thread->call_credit = draw_credit(sampler, system_time_now());
    memset(thread->sites_seen, 0, sizeof thread->sites_seen);
}
