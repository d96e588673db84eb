/* One stack for a thread, from its machine frames, its Python frames and its traced calls.
 *
 * Python frames replace the interpreter's own, and a traced call replaces the probe's. A walk uses the whole
 * struct, so a thread that may be interrupted in one needs a guard. */
#ifndef SONDE_UNWIND_UNWINDER_H
#define SONDE_UNWIND_UNWINDER_H

#include "unwind/native.h"
#include "unwind/python.h"

enum {
    UNWIND_MAX_PYTHON_DEPTH = 2048,
    UNWIND_CACHED_PLACES = 512,
};

#define UNWIND_UNKNOWN_PYTHON "only native frames are shown, since sonde cannot read those of Python "

struct unwinder;

/* Frames name modules and Python lines by numbers, which the host is told of before they are first used. */
struct unwind_host {
    /* Describes the module that holds the address, and returns its path; or NULL if there is none. */
    const char *(*find_module)(struct unwinder *unwinder, uint64_t address, uint32_t number,
                               struct unwind_module *module);
    void (*define_script)(struct unwinder *unwinder, uint64_t frame, const struct python_place *place);
    void (*note_unknown_python)(struct unwinder *unwinder, const char *version);
};

struct unwind_call {
    uint64_t stack; /* An address in its wrapper's frame, or in the function's own if it is hooked. */
    uint16_t function;
    bool is_hooked;
};

struct unwind_request {
    struct unwind_registers registers;
    struct python_thread thread;
    bool from_wrapper; /* Rather than from an interruption, which may have caught the probe at work. */
    size_t call_count;
    struct unwind_call calls[EVENT_MAX_DEPTH]; /* The outermost first. */
};

struct unwinder {
    const struct unwind_host *host;
    uint64_t own_code;             /* An address in the probe, or 0. */
    struct unwind_request request; /* For the caller to fill before each walk. */
    struct python_runtime python;
    struct address_range cold_evaluator; /* Found only for versions that may give no native_stack. */
    uint32_t own_module;
    uint32_t python_module;
    bool hides_interpreter; /* It is a module by itself, not part of a program that embeds it. */
    struct python_place place;
    struct native_walker native;
    struct {
        uint64_t key;
        uint64_t frame;
    } places[UNWIND_CACHED_PLACES];
    struct python_frame python_frames[UNWIND_MAX_PYTHON_DEPTH];
    uint64_t frames[FRAME_MAX_DEPTH];
};

/* It points into the unwinder. */
struct unwind_stack {
    const uint64_t *frames; /* From the root in. */
    size_t count;
    enum native_end end;
};

/* `unwinder` is zeroed. */
void unwinder_init(struct unwinder *unwinder, const struct unwind_host *host, struct unwind_memory *memory);
/* For when a module may have been unloaded, or the host has lost a definition. */
void unwinder_forget(struct unwinder *unwinder);
/* Whether it must forget before the next walk, having run out of numbers for modules. */
bool unwinder_is_full(const struct unwinder *unwinder);
struct unwind_stack unwinder_walk(struct unwinder *unwinder);

#endif
