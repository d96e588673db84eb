#include "probe/backends/mpi/retest.h"

#include "probe/backends/mpi/patterns.h"
#include "probe/backends/mpi/request.h"

void mpi_retest_offer(const struct mpi_call *call, unsigned symbol, const void *caller)
{
    const struct mpi_function *function = call->function;
    struct probe_thread *thread = call->base.thread;
    if (function->pattern != mpi_pattern_complete || !mpi_call_has(call, MPI_SLOT_FLAG) ||
        mpi_call_is(call, MPI_TRAIT_STATUSES) || thread->fold_count != 1)
        return;
    thread->repeat = (struct probe_repeat){
        .caller = caller,
        .target = call->target,
        .library = call->mpi,
        .local = call->local,
        .symbol = (uint16_t)symbol,
    };
    probe_pace_offer(thread, caller);
}

/* `call` has its end, result, arguments, library and function. */
static NOINLINE word conclude(struct mpi_call *call, word request, uint64_t since, bool timed)
{
    struct probe_thread *thread = call->base.thread;
    if (!thread->writer.ring || thread != probe_this_thread)
        return call->result;
    struct wire_span *open = thread->writer.ring->open;
    if (!timed)
        open->begin = call->base.span.begin = probe_pace_guess_begin(thread, call->base.span.end);
    call->base.span =
        (struct wire_span){open->header, open->shape, 0, call->base.span.begin, call->base.span.end};
    call->base.recorded = true;
    call->function = thread->frames->owner;
    call->mpi = call->local->mpi;
    call->generation = call->local->generation;
    call->binding = MPI_BINDING_C;
    mpi_call_clear_outcome(call);
    thread->repeat.caller = NULL;
    mpi_complete_one(call, request, since, mpi_call_returned(call));
    mpi_call_finish(call);
    return call->result;
}

/* What is needed only if the test finds something. It waits in memory, which spares saving registers. */
struct retest {
    struct mpi_call call;
    word request;
    uint64_t since;
};

static ALWAYS_INLINE void prepare(struct retest *test, struct probe_thread *thread, word *args, bool is_any)
{
    const struct mpi_library *mpi = thread->repeat.library;
    const void *handle = (const void *)args[is_any];
    word *status = &args[is_any ? 4 : 2];
    test->call.local = thread->repeat.local;
    test->request = mpi->abi.handle_mask == UINT32_MAX ? *(const uint32_t *)handle : *(const word *)handle;
    test->since = mpi_requests_now(mpi);
    if (*status == mpi->abi.status_ignore) {
        memset(test->call.status, 0, sizeof test->call.status);
        *status = (word)test->call.status;
    }
}

static ALWAYS_INLINE word forward(const struct probe_thread *thread, const word *args, bool is_any)
{
    void *target = thread->repeat.target;
    return is_any
               ? ((word(*)(word, word, word, word, word))target)(args[0], args[1], args[2], args[3], args[4])
               : ((word(*)(word, word, word))target)(args[0], args[1], args[2]);
}

static ALWAYS_INLINE bool is_empty(word result, const word *args, bool is_any)
{
    return !(int)result && !*(const int *)args[is_any ? 3 : 1];
}

static NOINLINE word end_untimed(struct retest *test, struct probe_thread *thread, word *args, word result,
                                 bool is_alone)
{
    struct mpi_call *call = &test->call;
    call->base.thread = thread;
    call->base.span.end = wire_clock_read(thread->counter);
    call->args = args;
    call->result = result;
    if (is_alone)
        probe_pace_observe(thread, call->base.span.end, false);
    return conclude(call, test->request, test->since, false);
}

static ALWAYS_INLINE word retest_untimed(struct probe_thread *thread, word *args, bool is_any)
{
    struct retest test;
    prepare(&test, thread, args, is_any);
    probe_call_reopen(thread, &test.call.base, false);
    word result = forward(thread, args, is_any);
    bool is_alone = probe_call_reclaim(thread);
    if (UNLIKELY(!is_alone || !is_empty(result, args, is_any) || !probe_pace_is_in_tick(&thread->pace)))
        return end_untimed(&test, thread, args, result, is_alone);
    probe_call_refold_untimed(thread);
    probe_call_release(thread);
    return result;
}

/* A sample is timed between fences. So is an empty stretch before it, which gives the clock's own time. */
static NOINLINE word retest_timed(struct probe_thread *thread, word *args, bool is_any)
{
    struct retest test;
    struct mpi_call *call = &test.call;
    prepare(&test, thread, args, is_any);
    bool is_sample = !thread->pace.left && probe_pace_is_steady(thread);
    uint64_t ready = 0;
    if (is_sample) {
        wire_clock_fence();
        ready = wire_clock_read(thread->counter);
        wire_clock_fence();
    }
    uint64_t begin = probe_call_reopen(thread, &call->base, true);
    word result = forward(thread, args, is_any);
    if (is_sample)
        wire_clock_fence();
    uint64_t end = wire_clock_read(thread->counter);
    bool is_alone = probe_call_reclaim(thread);
    if (is_alone)
        probe_pace_observe(thread, end, true);
    if (LIKELY(is_alone && is_empty(result, args, is_any) && probe_call_refold(thread, begin, end))) {
        if (probe_pace_is_steady(thread))
            probe_pace_grant(thread, ready, begin, end);
        probe_call_release(thread);
        return result;
    }
    call->base.thread = thread;
    call->base.span.begin = begin;
    call->base.span.end = end;
    call->args = args;
    call->result = result;
    return conclude(call, test.request, test.since, true);
}

/* MPI_Testany has a count before its requests, and an index after them. */
static ALWAYS_INLINE word run(unsigned number, word *args, const void *caller, bool is_any)
{
    struct probe_thread *thread = probe_this_thread;
    if (UNLIKELY(!thread || thread->repeat.symbol != number || !args[is_any] ||
                 (is_any && (int)args[0] != 1) || !probe_call_claim_repeat(thread, caller)))
        return mpi_dispatch(number, args, caller);
    return LIKELY(probe_pace_skips(&thread->pace)) ? retest_untimed(thread, args, is_any)
                                                   : retest_timed(thread, args, is_any);
}

word mpi_retest(unsigned number, word *args, const void *caller)
{
    return run(number, args, caller, false);
}

word mpi_retest_any(unsigned number, word *args, const void *caller)
{
    return run(number, args, caller, true);
}
