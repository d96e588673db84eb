/* A test of one request that is repeated from one place, as in a loop that computes while it waits.
 *
 * Such a loop often relies on the processor overlapping its cache misses, which every instruction in between
 * hinders. So the call that found nothing leaves its description where it is, and the next writes only times,
 * or only the count (probe/pace.h). */
#ifndef SONDE_PROBE_MPI_RETEST_H
#define SONDE_PROBE_MPI_RETEST_H

#include "probe/backends/mpi/call.h"

/* After an outermost call from C that was folded. */
void mpi_retest_offer(const struct mpi_call *call, unsigned symbol, const void *caller);

#endif
