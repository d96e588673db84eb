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
static __attribute__((noinline)) word conclude(struct mpi_call *call, word request, uint64_t since,
                                               bool timed)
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

/* A sample is timed between fences. So is an empty stretch before it, which gives the clock's own time. */
static ALWAYS_INLINE word retest(struct probe_thread *thread, word *args, bool is_any, bool timed)
{
    const struct probe_repeat *repeat = &thread->repeat;
    const struct mpi_library *mpi = repeat->library;
    struct mpi_call call;
    call.local = repeat->local;
    const void *handle = (const void *)args[is_any];
    word request = mpi->abi.handle_mask == UINT32_MAX ? *(const uint32_t *)handle : *(const word *)handle;
    uint64_t since = mpi_requests_now(mpi);
    word *status = &args[is_any ? 4 : 2];
    if (*status == mpi->abi.status_ignore) {
        memset(call.status, 0, sizeof call.status);
        *status = (word)call.status;
    }
    bool is_sample = timed && !thread->pace.left && probe_pace_is_steady(thread);
    uint64_t ready = 0;
    if (is_sample) {
        wire_clock_fence();
        ready = wire_clock_read(thread->counter);
        wire_clock_fence();
    }
    uint64_t begin = probe_call_reopen(thread, &call.base, timed);
    word result = is_any ? ((word(*)(word, word, word, word, word))repeat->target)(args[0], args[1], args[2],
                                                                                   args[3], args[4])
                         : ((word(*)(word, word, word))repeat->target)(args[0], args[1], args[2]);
    if (is_sample)
        wire_clock_fence();
    uint64_t end = timed ? wire_clock_read(thread->counter) : 0;
    bool is_alone = probe_call_reclaim(thread);
    bool is_empty = !(int)result && !*(const int *)args[is_any ? 3 : 1];
    if (LIKELY(!timed && is_alone && is_empty && probe_pace_is_in_tick(&thread->pace))) {
        probe_call_refold_untimed(thread);
        probe_call_release(thread);
        return result;
    }
    end = timed ? end : wire_clock_read(thread->counter);
    if (is_alone)
        probe_pace_observe(thread, end, timed);
    if (LIKELY(timed && is_alone && is_empty && probe_call_refold(thread, begin, end))) {
        if (probe_pace_is_steady(thread))
            probe_pace_grant(thread, ready, begin, end);
        probe_call_release(thread);
        return result;
    }
    call.base.thread = thread;
    call.base.span.begin = begin;
    call.base.span.end = end;
    call.args = args;
    call.result = result;
    return conclude(&call, request, since, timed);
}

static NOINLINE word retest_timed(struct probe_thread *thread, word *args, bool is_any)
{
    return retest(thread, args, is_any, true);
}

/* MPI_Testany has a count before its requests, and an index after them. */
static ALWAYS_INLINE word run(unsigned number, word *args, const void *caller, bool is_any)
{
    struct probe_thread *thread = probe_this_thread;
    if (UNLIKELY(!thread || thread->repeat.symbol != number || !args[is_any] ||
                 (is_any && (int)args[0] != 1) || !probe_call_claim_repeat(thread, caller)))
        return mpi_dispatch(number, args, caller);
    return LIKELY(probe_pace_skips(&thread->pace)) ? retest(thread, args, is_any, false)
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
