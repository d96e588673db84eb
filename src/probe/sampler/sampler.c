#include "probe/sampler/sampler.h"

#include "probe/pace.h"
#include "probe/pause.h"
#include "probe/pool.h"
#include "probe/sampler/signal_stack.h"
#include "probe/sampler/signals.h"
#include "probe/sampler/walk.h"
#include "wire/clock.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* Each takes five of the 65,530 mappings that a process may have. */
    MAX_SAMPLED_THREADS = 2048,
};

static _Atomic int sampled_threads;
static _Atomic bool refused_thread;

static uint64_t read_clock(const struct probe_thread *thread)
{
    return thread->counter ? wire_clock_read(true) : source_time_now();
}

static void write_usage(struct sampler *sampler, enum wire_usage_point point)
{
    struct rusage usage;
    /* Until its clock is read, the thread's usage lacks the time since the last tick. */
    if (point == WIRE_USAGE_ENDS)
        syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0});
    if (syscall(SYS_getrusage, RUSAGE_THREAD, &usage))
        return;
    stack_writer_usage(&sampler->writer, &(struct wire_usage){.point = point,
                                                              .tid = sampler->source.tid,
                                                              .time = source_time_now(),
                                                              .user = system_time_of(usage.ru_utime),
                                                              .system = system_time_of(usage.ru_stime)});
}

/* Another handler may have used the stack before ours, or the program may have set it behind our back. */
static bool has_stack_room(const ucontext_t *context)
{
    const size_t used_so_far = 256;
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)context->uc_stack.ss_sp >=
           SIGNAL_STACK_FOR_HANDLER - used_so_far;
}

static bool take_signal(const siginfo_t *info, const ucontext_t *context)
{
    if (!source_has_sent(info))
        return false;
    struct probe_thread *thread = probe_this_thread;
    struct sampler *sampler = thread ? thread->sampler : NULL;
    struct wire_stack record = {.metric = METRIC_CPU, .count = 1};
    if (!sampler || !sampler->running || !source_weigh(&sampler->source, info, &record))
        return true;
    probe_pace_interrupt(&thread->pace);
    record.time = read_clock(thread);
    if (sampler->ring->closed) {
        source_stop_timer(&sampler->source);
    } else if (!has_stack_room(context)) {
        sampler->ring->lost++;
    } else if (probe_is_paused(thread)) {
        if (!sampler->busy)
            write_usage(sampler, WIRE_USAGE_GOES_ON);
    } else if (sampler->busy || (record.metric == METRIC_CPU && record.time < sampler->rests_until)) {
        sampler->owed += record.metric == METRIC_CPU ? record.weight : 0;
    } else {
        if (record.metric == METRIC_CPU) {
            record.weight += sampler->owed;
            sampler->owed = 0;
        }
        unwind_registers_from_context(&sampler->unwinder.request.registers, &context->uc_mcontext);
        walk_write_stack(sampler, thread, &record);
        write_usage(sampler, WIRE_USAGE_GOES_ON);
        uint64_t now = read_clock(thread);
        sampler->rests_until = now + MIN(now - record.time, sampler->control->ticks_per_millisecond);
    }
    return true;
}

void sampler_hold(bool held)
{
    struct sampler *sampler = probe_this_thread ? probe_this_thread->sampler : NULL;
    if (!sampler || !sampler->running || sampler->source.held == held)
        return;
    int saved = errno;
    uint64_t mask = signals_change_real_mask(SIG_BLOCK, UINT64_MAX);
    source_hold(&sampler->source, held);
    signals_change_real_mask(SIG_SETMASK, mask);
    errno = saved;
}

static void note_if_held(struct sampler *sampler)
{
    if (sampler->source.held)
        stack_writer_note(&sampler->writer, "some threads were not sampled ",
                          "while they blocked SIGURG, of which the program makes its own use");
}

static void write_note(struct sampler *sampler, const char *text, const char *more)
{
    sampler_set_busy(sampler, true);
    stack_writer_note(&sampler->writer, text, more);
    sampler_set_busy(sampler, false);
}

void sampler_note_unsampled(struct probe_thread *thread, const char *cause)
{
    write_note(thread->sampler, "some threads were not sampled: ", cause);
}

bool sampler_has_room(void)
{
    return sampled_threads < MAX_SAMPLED_THREADS || !atomic_exchange(&refused_thread, true);
}

static struct sampler *create_sampler(struct wire_ring *calls, struct wire_control *control)
{
    struct sampler *sampler = calls->samples_offset ? pool_alloc_unforked(sizeof *sampler) : NULL;
    if (!sampler)
        return NULL;
    sampler->control = control;
    sampler->ring = (struct wire_ring *)((char *)calls + calls->samples_offset);
    stack_writer_init(&sampler->writer, sampler->ring, &control->bell);
    walk_init(sampler);
    return sampler;
}

uint64_t sampler_position(const struct probe_thread *thread)
{
    return thread->sampler ? thread->sampler->ring->head : 0;
}

/* Returns what prevents it, or NULL. */
static const char *start_signals(struct sampler *sampler)
{
    if (sampled_threads >= MAX_SAMPLED_THREADS)
        return "more than 2048 ran at once";
    if (!own_memory_works())
        return "this system does not let their stacks be read safely";
    if (!signal_stack_enter_thread(&sampler->signal_stack))
        return "memory ran out";
    if (!signals_enter_thread(take_signal))
        return "no signal handler could be set";
    if (!source_start(&sampler->source, signals_change_real_mask(SIG_BLOCK, 0) & SAMPLING_BIT))
        return "no timer could be set";
    note_if_held(sampler);
    return NULL;
}

void sampler_start(struct probe_thread *thread, struct wire_control *control)
{
    thread->long_call = UINT64_MAX;
    thread->call_credit = INT64_MAX;
    if (!thread->sampler)
        thread->sampler = create_sampler(thread->writer.ring, control);
    struct sampler *sampler = thread->sampler;
    if (!sampler && thread->writer.ring->samples_offset)
        probe_thread_note(thread, "some threads were not sampled: memory ran out");
    if (!sampler)
        return;
    source_init(&sampler->source, control, sampler->ring);
    sampler->owed = 0;
    walk_enter_thread(sampler);
    write_usage(sampler, WIRE_USAGE_BEGINS);

    const char *obstacle = start_signals(sampler);
    if (obstacle) {
        sampler_note_unsampled(thread, obstacle);
        return;
    }
    sampled_threads++;
    walk_watch_calls(thread);
    sampler->running = true;
    /* Counters must count from the thread's start. */
    if (control->counter_count && !sampler->source.held && !source_start_counters(&sampler->source))
        write_note(sampler, "some threads were not counted from their start: ", "the recorder was late");
}

void sampler_account(struct probe_thread *thread)
{
    struct sampler *sampler = thread->sampler;
    if (!sampler || sampler->busy)
        return;
    sampler_set_busy(sampler, true);
    note_if_held(sampler);
    write_usage(sampler, WIRE_USAGE_GOES_ON);
    sampler_set_busy(sampler, false);
}

void sampler_stop(struct probe_thread *thread)
{
    struct sampler *sampler = thread->sampler;
    if (!sampler)
        return;
    sampled_threads -= sampler->running;
    sampler->running = false;
    source_stop_timer(&sampler->source);
    signal_stack_leave_thread();
    note_if_held(sampler);
    write_usage(sampler, WIRE_USAGE_ENDS);
}

void sampler_after_fork(void)
{
    sampled_threads = 0;
    refused_thread = false;
    own_memory_after_fork();
    signals_after_fork();
}
