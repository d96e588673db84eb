/* The clock that events are stamped with. The recorder chooses it, and ties it to the system's. */
#ifndef SONDE_WIRE_CLOCK_H
#define SONDE_WIRE_CLOCK_H

#include "base/compiler.h"
#include "base/system_time.h"

#include <stdbool.h>

/* `counter` asks for the processor's cycle counter, which reads the same in all of a host's processes. */
static ALWAYS_INLINE uint64_t wire_clock_read(bool counter)
{
    if (UNLIKELY(!counter))
        return system_time_now();
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
#error "sonde runs on x86-64 and aarch64"
#endif
}

/* Waits for all earlier instructions, which a reading need not. */
static ALWAYS_INLINE void wire_clock_fence(void)
{
#if defined(__x86_64__)
    __builtin_ia32_lfence();
#else
    __asm__ volatile("isb");
#endif
}

#endif
