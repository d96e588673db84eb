/* From a wrapper to its pattern: finds the real function, and decides whether to record the call. */
#include "probe/backends/mpi/call.h"
#include "probe/backends/mpi/comm.h"
#include "probe/backends/mpi/patterns.h"
#include "probe/backends/mpi/retest.h"
#include "probe/loader.h"
#include "probe/pause.h"
#include "probe/pool.h"

/* MPI_ERR_OTHER, or another failure, under any ABI. */
enum {
    MISSING_FUNCTION_ERROR = 16
};

static __attribute__((noinline)) void *resolve(unsigned number, struct probe_module *caller,
                                               struct mpi_library **mpi)
{
    void *function = loader_find_provider(mpi_symbol_names[number], caller);
    if (!function)
        return NULL;
    *mpi = mpi_library_of(function, caller, mpi_symbols[number].binding);
    struct probe_target *targets = probe_module_targets(caller, API_MPI, mpi_symbol_count);
    if (targets) {
        targets[number].context = *mpi;
        targets[number].function = function;
    }
    return function;
}

/* Reached through a weak reference that was used before we could reset it. MPI is not running. */
static __attribute__((noinline)) word answer_for_missing(unsigned number, const word *args)
{
    const struct mpi_function *function = &mpi_functions[mpi_symbols[number].function];
    bool asks_if_running = !strcmp(function->types, "I") &&
                           mpi_call_has(&(struct mpi_call){.function = function}, MPI_SLOT_FLAG);
    int error = asks_if_running ? 0 : MISSING_FUNCTION_ERROR;
    if (asks_if_running && args[0])
        *(int *)args[0] = 0;
    if (mpi_symbols[number].binding != MPI_BINDING_C && function->error_position &&
        args[function->error_position - 1])
        *(int *)args[function->error_position - 1] = error;
    return (word)error;
}

/* A callback that ends in a call returns from it straight to the library, which reached it by a pointer. The
 * library's own calls name their function. */
static bool follows_call_by_pointer(const uint8_t *return_address)
{
#if defined(__x86_64__)
    const uint8_t direct = 0xe8;
    const uint8_t through_table[] = {0xff, 0x15};
    return return_address[-5] != direct &&
           memcmp(return_address - 6, through_table, sizeof through_table) != 0;
#else
    const uint32_t blr = 0xd63f0000;
    return (((const uint32_t *)return_address)[-1] & 0xfffffc1f) == blr;
#endif
}

/* MPICH's Fortran bindings call its C functions, and MPI-IO calls collectives. A callback's calls count. */
static __attribute__((noinline)) bool is_internal(const struct mpi_function *outer,
                                                  const struct mpi_call *call, struct probe_module *caller,
                                                  const void *return_address)
{
    const struct probe_thread *thread = probe_this_thread;
    /* Another tool's Fortran wrapper may call the C function. */
    bool is_same_call = outer == call->function && call->binding == MPI_BINDING_C &&
                        thread->frames[thread->depth - 1].variant != MPI_BINDING_C;
    /* MPI-IO reaches its own drivers by pointers too. */
    return is_same_call || (mpi_library_includes(caller) && (outer->object_kind == MPI_KIND_FILE ||
                                                             !follows_call_by_pointer(return_address)));
}

static __attribute__((noinline)) struct mpi_thread *refresh_local(struct probe_thread *thread,
                                                                  struct mpi_library *mpi)
{
    struct mpi_thread *local = thread->backend_data[API_MPI];
    while (local && local->mpi != mpi)
        local = local->next_of_thread;
    if (!local) {
        local = mpi->abi.family == MPI_FAMILY_UNKNOWN ? NULL : pool_alloc(sizeof *local);
        if (!local)
            return NULL;
        local->mpi = mpi;
        local->next_of_thread = thread->backend_data[API_MPI];
        thread->backend_data[API_MPI] = local;
        probe_lock_take(&mpi->lock);
        local->next_of_library = mpi->threads;
        mpi->threads = local;
        probe_lock_drop(&mpi->lock);
    }
    if (local->generation != mpi->generation) {
        local->generation = mpi->generation;
        memset(&local->cache, 0, sizeof local->cache);
    }
    return local;
}

static ALWAYS_INLINE struct mpi_thread *get_local(struct probe_thread *thread, struct mpi_library *mpi)
{
    struct mpi_thread *local = thread->backend_data[API_MPI];
    uint64_t generation = atomic_load_explicit(&mpi->generation, memory_order_acquire);
    if (LIKELY(local && local->mpi == mpi && local->generation == generation))
        return local;
    return refresh_local(thread, mpi);
}

/* Of a library that we do not understand, only these can do more than be timed. */
static bool works_without_abi(mpi_pattern *pattern)
{
    return pattern == mpi_pattern_init || pattern == mpi_pattern_finalize || pattern == mpi_pattern_abort ||
           pattern == mpi_pattern_control;
}

/* Whether nothing that comes later depends on the call. MPI-IO makes calls of its own. */
static ALWAYS_INLINE bool leaves_no_trace(const struct mpi_function *function)
{
    return (function->pattern == mpi_pattern_timed && function->object_kind != MPI_KIND_FILE) ||
           (function->pattern == mpi_pattern_probe && !function->positions[MPI_SLOT_MESSAGE]);
}

/* The less common calls: from Fortran, into an unknown library, or with all arguments wanted. */
static __attribute__((noinline)) void run_with_care(struct mpi_call *call)
{
    const struct mpi_function *function = call->function;
    word given[14];
    bool full = call->base.thread->full;
    if (full)
        memcpy(given, call->args, call->words * sizeof *given);

    /* mpi_f08 lets ierror be left out. */
    int error = 0;
    word *error_argument = function->error_position ? &call->args[function->error_position - 1] : NULL;
    if (call->binding != MPI_BINDING_C && call->local && error_argument && !*error_argument)
        *error_argument = (word)&error;

    if (call->local || works_without_abi(function->pattern))
        function->pattern(call);
    else
        mpi_pattern_timed(call);
    if (full && call->local && !call->orphaned) {
        atomic_store_explicit(&call->local->in_use[mpi_call_shape(call)->depth], NULL, memory_order_release);
        mpi_call_close_with_arguments(call, given);
        call->orphaned = true;
    }
}

static __attribute__((noinline)) word dispatch(unsigned number, word *args, const void *caller, bool passes)
{
    const struct mpi_symbol symbol = mpi_symbols[number];
    const struct mpi_function *function = &mpi_functions[symbol.function];
    struct probe_module *module = probe_module_of_caller(caller);
    struct probe_target *targets = atomic_load_explicit(&module->targets[API_MPI], memory_order_acquire);
    struct mpi_call call;
    if (LIKELY(targets &&
               (call.target = atomic_load_explicit(&targets[number].function, memory_order_acquire))))
        call.mpi = targets[number].context;
    else if (!(call.target = resolve(number, module, &call.mpi)))
        return answer_for_missing(number, args);

    struct probe_thread *thread = probe_thread_get();
    uint32_t classes = thread && !thread->busy ? thread->classes[API_MPI] : 0;
    bool recorded = function->event_class < classes;
    if (!recorded && (!classes || function->event_class == EVENT_CLASS_QUERY))
        return mpi_forward(call.target, symbol.words, args);
    if (UNLIKELY(passes))
        return mpi_forward(call.target, symbol.words, args);

    call.function = function;
    call.binding = symbol.binding;
    const struct probe_frame *outer = probe_call_outer(thread, &call.base);
    if (UNLIKELY(outer)) {
        bool internal = outer->backend == API_MPI && is_internal(outer->owner, &call, module, caller);
        if (!internal && thread->depth == EVENT_MAX_DEPTH)
            probe_thread_lose(thread, recorded);
        if (internal || thread->depth == EVENT_MAX_DEPTH)
            return mpi_forward(call.target, symbol.words, args);
    }
    /* Bindings that we cannot read are built on the C functions, where the call is seen instead. */
    bool known = call.mpi->abi.family != MPI_FAMILY_UNKNOWN;
    if (symbol.binding != MPI_BINDING_C && known && !call.mpi->fortran.usable)
        return mpi_forward(call.target, symbol.words, args);

    probe_call_open(&call.base, thread, (struct probe_frame){0, function, symbol.binding, API_MPI, false},
                    function->number, (uintptr_t)caller + module->site_bias, recorded);
    call.args = args;
    call.words = symbol.words;
    call.local = get_local(thread, call.mpi);
    call.generation = atomic_load_explicit(&call.mpi->generation, memory_order_relaxed);
    mpi_call_clear_outcome(&call);
    bool is_plain = symbol.binding == MPI_BINDING_C && call.local && !thread->full;
    if (LIKELY(is_plain))
        function->pattern(&call);
    else
        run_with_care(&call);
    if (UNLIKELY(call.orphaned))
        return call.result;
    mpi_call_finish(&call);
    if (call.empty && is_plain && recorded && !outer)
        mpi_retest_offer(&call, number, caller);
    return call.result;
}

static __attribute__((noinline)) word dispatch_paused(unsigned number, word *args, const void *caller)
{
    const struct mpi_symbol symbol = mpi_symbols[number];
    if (!leaves_no_trace(&mpi_functions[symbol.function]))
        return dispatch(number, args, caller, false);
    struct probe_target *targets =
        atomic_load_explicit(&probe_module_of_caller(caller)->targets[API_MPI], memory_order_acquire);
    void *target = targets ? atomic_load_explicit(&targets[number].function, memory_order_acquire) : NULL;
    return LIKELY(target) ? mpi_forward(target, symbol.words, args) : dispatch(number, args, caller, true);
}

word mpi_dispatch(unsigned number, word *args, const void *caller)
{
    return UNLIKELY(probe_is_paused(probe_this_thread)) ? dispatch_paused(number, args, caller)
                                                        : dispatch(number, args, caller, false);
}

void mpi_pattern_timed(struct mpi_call *call)
{
    mpi_call_run(call);
}
