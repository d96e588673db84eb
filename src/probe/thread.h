/* The probe's state for the process and for each of its threads.
 *
 * Both live in memory that a forked child finds zeroed, so the child starts as a new process. */
#ifndef SONDE_PROBE_THREAD_H
#define SONDE_PROBE_THREAD_H

#include "base/api.h"
#include "probe/team_place.h"
#include "probe/tick.h"
#include "wire/ring.h"
#include "wire/session.h"

/* A call in progress. */
struct probe_frame {
    uintptr_t stack;   /* Where its wrapper's frame is. */
    const void *owner; /* Its backend's description of the function, and of the way it was called. */
    uint16_t variant;
    uint16_t backend;
    bool is_hooked; /* It has no wrapper, and `stack` is in the frame of the runtime's function. */
};

/* What a backend looked up for the poll that is being folded, so that the next need not. It holds until the
 * thread opens another call or the fold ends. */
struct probe_repeat {
    const void *caller; /* Or NULL. */
    void *target;
    void *library;
    void *local;
    uint16_t symbol;
};

/* What is known of the polls from one place (probe/pace.h). Times are in the clock's ticks. */
struct probe_pace {
    const void *caller;
    int64_t trust;   /* Fast polls earn it, and delays spend it. Without any, all polls are timed. */
    uint64_t length; /* Of the last sample, without the clock's own time. */
    uint64_t period; /* From one untimed poll to the next. */
    uint64_t owed;
    const volatile struct probe_tick *ticker; /* Known once any go untimed. */
    uint64_t tick;                            /* Until it passes, polls may go untimed. Or 0. */
    uint32_t left;    /* Untimed polls until the next sample, which may be in a later fold. */
    uint32_t skipped; /* Were counted in the fold, which lacks their time. */
};

struct probe_thread {
    struct wire_writer writer;
    uint32_t classes[API_BACKEND_COUNT]; /* How many of a backend's classes are recorded; 0 if it is off. */
    uint32_t backends;                   /* A bit for each that is on, or was until the recorder went away. */
    struct wire_pause_log *pauses;       /* The process's. */
    uint32_t depth;
    uint32_t fold_count;
    volatile bool busy; /* In the probe's own code, which a signal handler must not enter again. */
    bool counter;
    bool full;
    uint64_t ticks_per_millisecond;
    uint64_t longest_fold; /* In ticks. It bounds the error of a report cut by time. */
    /* A call keeps its stack if it takes this many ticks, uses up the credit, or is the first from its site.
     */
    uint64_t long_call;
    int64_t call_credit;
    struct sampler *sampler; /* NULL if sampling is off. */
    struct probe_repeat repeat;
    struct probe_pace pace;
    const char *kernel_label; /* What the program calls the kernels that it launches now; or NULL. */
    uint64_t tid;
    struct team_place team;
    struct probe_frame frames[EVENT_MAX_DEPTH];
    void *backend_data[API_BACKEND_COUNT]; /* Passes, with the ring, to the next thread. */
    struct probe_thread *next_free;
    bool sites_seen[2048];
};

static ALWAYS_INLINE bool *probe_thread_site_seen(struct probe_thread *thread, uint64_t site)
{
    return &thread->sites_seen[site % COUNT_OF(thread->sites_seen)];
}

#define PROBE_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

extern PROBE_THREAD_LOCAL struct probe_thread *probe_this_thread;

struct probe_thread *probe_thread_attach(void);

/* The calling thread's state, or NULL if the process is not being recorded. Keeps errno. */
static ALWAYS_INLINE struct probe_thread *probe_thread_get(void)
{
    struct probe_thread *thread = probe_this_thread;
    return LIKELY(thread && thread->writer.ring) ? thread : probe_thread_attach();
}

/* What the recorder asks for, or NULL if the process is not being recorded. */
const struct wire_control *probe_control(void);
/* NULL in that case too. */
struct wire_pause_log *probe_pause_log(void);
/* A ring that belongs to no thread, for records other than spans; or NULL. Keeps errno. */
struct probe_thread *probe_thread_create_outlet(void);
/* For a thread of the probe's own. */
void probe_thread_stay_unrecorded(void);

/* Writes a record other than a span. `record` is readable up to its size. */
/* Fails if the ring is closed or stays full. */
bool probe_thread_write(struct probe_thread *thread, const struct wire_header *record);
/* A warning for the report. The thread may be NULL. */
void probe_thread_note(struct probe_thread *thread, const char *text);
void probe_thread_flush_folds(struct probe_thread *thread);
/* Notes that `count` events could not be recorded. */
void probe_thread_lose(struct probe_thread *thread, uint64_t count);
/* Waits briefly until the recorder has stored everything, for a job that is about to be killed. */
void probe_thread_await_flush(struct probe_thread *thread);

/* Only makes the process's end exact: nothing is lost if it does not run. The last call counts. */
void probe_note_exit(void);

#endif
