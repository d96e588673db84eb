/* Starting and ending MPI, by the world model or by sessions. */
#include "probe/backends/mpi/comm.h"
#include "probe/backends/mpi/patterns.h"
#include "probe/pause.h"

static void announce_phase(struct mpi_call *call, bool begins, int rank, int size)
{
    struct probe_thread *thread = call->base.thread;
    uint64_t time = begins ? call->base.span.end : wire_clock_read(thread->counter);
    struct wire_phase record = {{sizeof record, WIRE_PHASE}, time, begins, rank, size};
    probe_thread_write(thread, &record.header);
}

static bool has_world_model(const struct mpi_library *mpi)
{
    int initialized = 0;
    int finalized = 0;
    return mpi->ask.initialized(&initialized) == 0 && initialized && mpi->ask.finalized(&finalized) == 0 &&
           !finalized;
}

static word any_session(struct mpi_library *mpi)
{
    word session = 0;
    probe_lock_take(&mpi->lock);
    for (int i = 0; i < MPI_MAX_SESSIONS && !session; i++)
        session = mpi->sessions[i];
    probe_lock_drop(&mpi->lock);
    return session;
}

void mpi_world_find(struct mpi_call *call)
{
    struct mpi_library *mpi = call->mpi;
    if (mpi->world_group)
        return;
    word group = 0;
    word session = 0;
    if (has_world_model(mpi))
        mpi->ask.comm_group(mpi->abi.constants[MPI_CONSTANT_COMM_WORLD], &group);
    else if (mpi->group_from_session_pset && (session = any_session(mpi)))
        mpi->group_from_session_pset(session, "mpi://WORLD", &group);
    if (!group || mpi->ask.group_rank(group, &mpi->world_rank) ||
        mpi->ask.group_size(group, &mpi->world_size))
        return;

    word none = 0;
    if (atomic_compare_exchange_strong(&mpi->world_group, &none, group)) {
        mpi->world_session = session;
        announce_phase(call, true, mpi->world_rank, mpi->world_size);
    } else {
        mpi->ask.group_free(&group);
    }
}

void mpi_pattern_init(struct mpi_call *call)
{
    if (!mpi_call_run(call))
        return;
    if (call->local)
        mpi_comm_adopt(call, MPI_KIND_COMM, call->mpi->abi.constants[MPI_CONSTANT_COMM_WORLD]);
    else
        announce_phase(call, true, -1, -1);
}

void mpi_pattern_finalize(struct mpi_call *call)
{
    announce_phase(call, false, -1, -1);
    mpi_call_run(call);
}

/* The launcher may kill the recorder along with everything else. */
void mpi_pattern_abort(struct mpi_call *call)
{
    probe_call_start(&call->base);
    probe_thread_await_flush(call->base.thread);
    call->base.thread->busy = true;
    mpi_call_run(call);
}

/* Levels past 1 mean other things, to other tools. */
void mpi_pattern_control(struct mpi_call *call)
{
    int level = call->binding == MPI_BINDING_C ? (int)call->args[0] : *(const int *)call->args[0];
    /* The thread is busy with this call, so probe_pause would leave its folds open. */
    if (call->base.thread->fold_count)
        probe_thread_flush_folds(call->base.thread);
    if (level == 1)
        probe_pause(false);
    if (mpi_call_run(call) && level == 0)
        probe_pause(true);
}

static void replace_session(struct mpi_library *mpi, word old, word new)
{
    probe_lock_take(&mpi->lock);
    for (int i = 0; i < MPI_MAX_SESSIONS; i++) {
        if (mpi->sessions[i] == old) {
            mpi->sessions[i] = new;
            break;
        }
    }
    probe_lock_drop(&mpi->lock);
}

void mpi_pattern_session_init(struct mpi_call *call)
{
    if (!mpi_call_run(call))
        return;
    replace_session(call->mpi, 0, mpi_call_handle_behind(call, MPI_SLOT_SESSION, MPI_KIND_SESSION));
    mpi_world_find(call);
}

void mpi_pattern_session_finalize(struct mpi_call *call)
{
    struct mpi_library *mpi = call->mpi;
    word session = mpi_call_handle_behind(call, MPI_SLOT_SESSION, MPI_KIND_SESSION);
    replace_session(mpi, session, 0);
    /* A session cannot end while a group that came from it is held. */
    word group = session && session == mpi->world_session ? atomic_exchange(&mpi->world_group, 0) : 0;
    if (group) {
        mpi->ask.group_free(&group);
        mpi->world_session = 0;
        mpi_world_find(call);
    }
    if (!mpi->world_group)
        announce_phase(call, false, -1, -1);
    mpi_call_run(call);
}
