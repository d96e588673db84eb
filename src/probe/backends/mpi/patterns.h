/* The patterns that api/mpi.table names. Each makes the real call once, by mpi_call_run, and describes
 * what it did. Blocking, nonblocking, persistent and large-count forms share a pattern. */
#ifndef SONDE_PROBE_MPI_PATTERNS_H
#define SONDE_PROBE_MPI_PATTERNS_H

#include "probe/backends/mpi/function.h"

#include <string.h>

/* Where every wrapper goes. */
word mpi_dispatch(unsigned number, word *args, const void *caller);
/* Or first here, if its arguments are those of MPI_Send or MPI_Recv in C. */
word mpi_straight_send(unsigned number, word *args, const void *caller);
word mpi_straight_receive(unsigned number, word *args, const void *caller);
/* Or here, if they are those of MPI_Test or MPI_Testany (retest.h). */
word mpi_retest(unsigned number, word *args, const void *caller);
word mpi_retest_any(unsigned number, word *args, const void *caller);

static inline double mpi_word_to_double(word bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

typedef void mpi_pattern(struct mpi_call *call);

/* dispatch.c */
mpi_pattern mpi_pattern_timed;

/* lifecycle.c */
mpi_pattern mpi_pattern_init, mpi_pattern_finalize, mpi_pattern_abort, mpi_pattern_control;
mpi_pattern mpi_pattern_session_init, mpi_pattern_session_finalize;

/* point_to_point.c */
mpi_pattern mpi_pattern_send, mpi_pattern_receive, mpi_pattern_exchange;
mpi_pattern mpi_pattern_probe, mpi_pattern_receive_matched;
/* What mpi_pattern_receive does after a blocking call that did not succeed. */
void mpi_receive_failed(struct mpi_call *call, const void *status);

/* completion.c */
mpi_pattern mpi_pattern_start, mpi_pattern_complete, mpi_pattern_poll;
mpi_pattern mpi_pattern_cancel, mpi_pattern_request_status, mpi_pattern_request_free;
/* What mpi_pattern_complete does after the call, for one whose only request had this handle. */
void mpi_complete_one(struct mpi_call *call, word request, uint64_t since, bool succeeded);

/* collective.c */
mpi_pattern mpi_pattern_barrier, mpi_pattern_broadcast, mpi_pattern_gather, mpi_pattern_scatter;
mpi_pattern mpi_pattern_allgather, mpi_pattern_alltoall;
mpi_pattern mpi_pattern_reduce, mpi_pattern_allreduce, mpi_pattern_exscan, mpi_pattern_reduce_scatter;
mpi_pattern mpi_pattern_neighbor_allgather, mpi_pattern_neighbor_alltoall;
mpi_pattern mpi_pattern_comm_copy, mpi_pattern_comm_derive, mpi_pattern_comm_form, mpi_pattern_comm_free;

/* access.c */
mpi_pattern mpi_pattern_put, mpi_pattern_get, mpi_pattern_fetch;

/* file.c */
mpi_pattern mpi_pattern_read, mpi_pattern_write, mpi_pattern_file_begin, mpi_pattern_file_open,
    mpi_pattern_file_close;
mpi_pattern mpi_pattern_file_seek, mpi_pattern_file_sync, mpi_pattern_file_change;

/* datatype.c */
mpi_pattern mpi_pattern_type_commit, mpi_pattern_type_free;

#endif
