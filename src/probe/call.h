/* Recording one call. A backend's wrapper does, in this order:
 *
 *     probe_call_open     and describes the call in `span.shape`
 *     probe_call_start    and calls the real function
 *     probe_call_stop     and adds what the results tell, with probe_call_link
 *     probe_call_close    or probe_call_fold, for a poll that found nothing
 *
 * This is the hot path: no lock, system call or allocation unless the ring is filling. */
#ifndef SONDE_PROBE_CALL_H
#define SONDE_PROBE_CALL_H

#include "base/shape_words.h"
#include "probe/pace.h"
#include "probe/pause.h"
#include "probe/sampler/sampler.h"
#include "wire/clock.h"

#include <string.h>

struct probe_call {
    struct wire_span span;
    struct probe_thread *thread;
    bool recorded; /* If not, the backend only follows its handles. */
};

/* Ends the open calls that were left by an exception or a longjmp, as seen from the frame `stack`. */
void probe_call_reap(struct probe_thread *thread, uintptr_t stack);

/* The call that this one is nested in, or NULL. */
static ALWAYS_INLINE const struct probe_frame *probe_call_outer(struct probe_thread *thread,
                                                                const struct probe_call *call)
{
    if (UNLIKELY(thread->depth))
        probe_call_reap(thread, (uintptr_t)call);
    return thread->depth ? &thread->frames[thread->depth - 1] : NULL;
}

/* The thread is not busy, and its depth is below EVENT_MAX_DEPTH. */
static ALWAYS_INLINE void probe_call_open(struct probe_call *call, struct probe_thread *thread,
                                          struct probe_frame frame, uint16_t function, uint64_t site,
                                          bool recorded)
{
    thread->busy = true;
    thread->repeat.caller = NULL;
    call->thread = thread;
    call->recorded = recorded;
    call->span = (struct wire_span){
        .header = {sizeof call->span, recorded ? WIRE_SPAN : WIRE_PADDING},
        .shape = {.site = site, .function = function, .depth = (uint16_t)thread->depth},
    };
    frame.stack = (uintptr_t)call;
    thread->frames[thread->depth] = frame;
}

/* All but the times. A load that is wider than a recent store would stall, so it goes field by field. */
static ALWAYS_INLINE void probe_span_copy(volatile struct wire_span *to, const struct wire_span *from)
{
    to->header = from->header;
    to->shape.site = from->shape.site;
    to->shape.comm = from->shape.comm;
    to->shape.sent = from->shape.sent;
    to->shape.received = from->shape.received;
    to->shape.peer = from->shape.peer;
    to->shape.tag = from->shape.tag;
    to->shape.function = from->shape.function;
    to->shape.link = from->shape.link;
    to->shape.flags = from->shape.flags;
    to->shape.depth = from->shape.depth;
    to->shape.unused = 0;
    to->serial = from->serial;
}

static ALWAYS_INLINE void probe_call_start(struct probe_call *call)
{
    struct probe_thread *thread = call->thread;
    struct wire_ring *ring = thread->writer.ring;
    uint32_t depth = call->span.shape.depth;
    probe_span_copy(&ring->open[depth], &call->span);
    ring->open[depth].begin = call->span.begin = wire_clock_read(thread->counter);
    thread->depth = depth + 1;
    atomic_store_explicit(&ring->open_count, depth + 1, memory_order_release);
    thread->busy = false;
}

/* Starts the call that the ring and the first frame describe, without touching `call`. Returns its begin, if
 * it is `timed`. */
static ALWAYS_INLINE uint64_t probe_call_reopen(struct probe_thread *thread, const struct probe_call *call,
                                                bool timed)
{
    struct wire_ring *ring = thread->writer.ring;
    thread->frames->stack = (uintptr_t)call;
    thread->depth = 1;
    uint64_t begin = timed ? ring->open->begin = wire_clock_read(thread->counter) : 0;
    atomic_store_explicit(&ring->open_count, 1, memory_order_release);
    thread->busy = false;
    return begin;
}

/* Describes a recorded call for probe_call_reopen, on a thread that is busy at depth 0. */
static ALWAYS_INLINE void probe_call_open_in_ring(struct probe_thread *thread, struct probe_frame frame,
                                                  struct event_shape shape)
{
    struct wire_span *open = thread->writer.ring->open;
    thread->repeat.caller = NULL;
    open->header = (struct wire_header){sizeof *open, WIRE_SPAN};
    shape_set(&open->shape, shape);
    open->serial = 0;
    *thread->frames = frame;
}

/* As probe_call_stop, for a call that has its end. */
static ALWAYS_INLINE bool probe_call_stopped(struct probe_call *call)
{
    struct probe_thread *thread = call->thread;
    /* A user-level thread may return on another thread than it called on. */
    if (UNLIKELY(!thread->writer.ring || thread != probe_this_thread))
        return false;
    thread->busy = true;
    if (UNLIKELY(thread->depth > call->span.shape.depth + 1U))
        probe_call_reap(thread, (uintptr_t)call - 1);
    uint64_t length = call->span.end - call->span.begin;
    thread->call_credit -= (int64_t)length;
    if (UNLIKELY(thread->call_credit < 0 || length >= thread->long_call ||
                 !*probe_thread_site_seen(thread, call->span.shape.site)))
        sampler_weigh_call(call);
    return true;
}

/* Returns false in a child that was forked during the call, which must not touch `call` again. */
static ALWAYS_INLINE bool probe_call_stop(struct probe_call *call)
{
    call->span.end = wire_clock_read(call->thread->counter);
    return probe_call_stopped(call);
}

static ALWAYS_INLINE struct wire_span *probe_call_reserve(struct probe_thread *thread, size_t size)
{
    if (UNLIKELY(thread->fold_count))
        probe_thread_flush_folds(thread);
    return wire_writer_reserve(&thread->writer, size);
}

static ALWAYS_INLINE void probe_call_pop(struct probe_call *call)
{
    struct probe_thread *thread = call->thread;
    thread->depth = call->span.shape.depth;
    atomic_store_explicit(&thread->writer.ring->open_count, thread->depth, memory_order_release);
    atomic_store_explicit(&thread->writer.ring->closing_head, 0, memory_order_release);
    thread->busy = false;
}

/* Publishes the record that was reserved for the innermost open call, and closes the call. */
static ALWAYS_INLINE void probe_call_commit(struct probe_call *call, size_t size)
{
    struct wire_writer *writer = &call->thread->writer;
    atomic_store_explicit(&writer->ring->closing_head, writer->head + size, memory_order_relaxed);
    wire_writer_commit(writer, size);
    probe_call_pop(call);
}

static ALWAYS_INLINE void probe_call_close(struct probe_call *call)
{
    struct wire_span *record = call->recorded ? probe_call_reserve(call->thread, sizeof *record) : NULL;
    if (LIKELY(record)) {
        probe_span_copy(record, &call->span);
        record->begin = call->span.begin;
        *(volatile uint64_t *)&record->end = call->span.end;
        probe_call_commit(call, sizeof *record);
        return;
    }
    if (call->recorded)
        probe_thread_lose(call->thread, 1);
    probe_call_pop(call);
}

/* Copies a call that was opened in the ring into a record, which probe_call_publish ends. Returns NULL if it
 * needs probe_call_stopped instead. */
static ALWAYS_INLINE struct wire_span *probe_call_draft(struct probe_thread *thread,
                                                        const struct probe_call *call, uint64_t site,
                                                        uint64_t begin, uint64_t end)
{
    struct wire_writer *writer = &thread->writer;
    uint64_t length = end - begin;
    if (UNLIKELY(thread != probe_this_thread))
        return NULL;
    thread->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(thread->depth != 1 || thread->frames->stack != (uintptr_t)call || thread->fold_count ||
                 length >= thread->long_call || thread->call_credit < (int64_t)length ||
                 (!*probe_thread_site_seen(thread, site) && !probe_is_paused(thread)) ||
                 writer->head + sizeof call->span > writer->limit))
        return NULL;
    thread->call_credit -= (int64_t)length;
    struct wire_span *record = wire_writer_reserve(writer, sizeof *record);
    memcpy(record, writer->ring->open, offsetof(struct wire_span, begin));
    record->begin = begin;
    *(volatile uint64_t *)&record->end = end;
    return record;
}

static ALWAYS_INLINE void probe_call_publish(struct probe_thread *thread)
{
    probe_call_commit(&(struct probe_call){.thread = thread}, sizeof(struct wire_span));
}

/* As probe_call_close, with `size` bytes of arguments: a multiple of 8, up to EVENT_MAX_ARGUMENT_BYTES. */
void probe_call_close_with_arguments(struct probe_call *call, const void *arguments, size_t size);
void probe_call_fold(struct probe_call *call);

static ALWAYS_INLINE void probe_fold_add(struct event_fold *fold, uint64_t length)
{
    if (UNLIKELY(length < fold->min))
        fold->min = length;
    if (UNLIKELY(length > fold->max))
        fold->max = length;
    fold->busy += length;
    fold->count++;
}

/* Whether `thread->repeat` is for this caller. If so, it leaves the thread busy, or a signal handler's call
 * could take its place. */
static ALWAYS_INLINE bool probe_call_claim_repeat(struct probe_thread *thread, const void *caller)
{
    if (thread->depth || thread->busy)
        return false;
    thread->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (LIKELY(thread->repeat.caller == caller))
        return true;
    thread->busy = false;
    return false;
}

/* Whether a call that was reopened has returned on its thread, with no other call in between. */
static ALWAYS_INLINE bool probe_call_reclaim(struct probe_thread *thread)
{
    if (UNLIKELY(!thread->writer.ring || thread != probe_this_thread))
        return false;
    thread->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    return thread->repeat.caller;
}

static ALWAYS_INLINE void probe_call_release(struct probe_thread *thread)
{
    thread->depth = 0;
    atomic_signal_fence(memory_order_seq_cst);
    thread->busy = false;
}

/* Folds a call that was reclaimed. Returns false if it needs probe_call_stopped instead. */
static ALWAYS_INLINE bool probe_call_refold(struct probe_thread *thread, uint64_t begin, uint64_t end)
{
    uint64_t length = end - begin;
    struct wire_ring *ring = thread->writer.ring;
    if (thread->pace.skipped)
        thread->call_credit -= (int64_t)probe_pace_settle(thread);
    if (UNLIKELY(length >= thread->long_call || thread->call_credit < (int64_t)length ||
                 end - ring->folds->span.begin > thread->longest_fold))
        return false;
    thread->call_credit -= (int64_t)length;
    ring->folds->span.end = end;
    probe_fold_add(&ring->folds->fold, length);
    atomic_store_explicit(&ring->open_count, 0, memory_order_release);
    return true;
}

static ALWAYS_INLINE void probe_call_refold_untimed(struct probe_thread *thread)
{
    struct wire_ring *ring = thread->writer.ring;
    atomic_store_explicit(&ring->open_count, 0, memory_order_release);
    ring->folds->span.shape.tag = EVENT_TAG_ESTIMATED;
    ring->folds->fold.count++;
    thread->pace.left--;
    thread->pace.skipped++;
}

/* Adds a link beside the one in the call's own shape. `serial` is 0 if it has none. */
void probe_call_link(struct probe_call *call, const struct event_shape *link, uint64_t serial);

static inline void probe_call_set_serial(struct probe_call *call, uint64_t serial)
{
    call->span.shape.flags |= EVENT_SERIAL;
    call->span.serial = serial;
}

/* A failed call has no effect of its own: its shape keeps only where it was made, and the error. */
static inline void probe_call_set_error(struct probe_call *call, int32_t code)
{
    struct event_shape *shape = &call->span.shape;
    *shape = (struct event_shape){
        .site = shape->site,
        .tag = code,
        .function = shape->function,
        .flags = EVENT_FAILED,
        .depth = shape->depth,
    };
}

#endif
