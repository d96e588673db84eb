/* Gives functions the time in the kernel that lies before their first sample and after their last.
 *
 * Time between samples in two different calls is stored for the caller, which leaves a brief function with
 * only that of its middle. Each edge of a call gets up to what a mean interval within it holds. Half of that
 * would be too little, since an edge falls more often in a long interval, and time in the kernel is what
 * makes one long. The rest stays with the caller, since it may be of a call with no sample. */
#ifndef SONDE_ANALYSIS_SYSTEM_EDGES_H
#define SONDE_ANALYSIS_SYSTEM_EDGES_H

#include "store/stack_table.h"

/* Changes the weights of METRIC_SYSTEM, and keeps their sum for each track. */
void system_edges_share(struct stack_table *table);

#endif
