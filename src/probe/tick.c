#include "probe/tick.h"

#include "probe/own_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    SMALLEST_PAGE = 4096,
    ATTEMPTS = 3, /* A tick may fall within one. */
};

/* Of /proc/self/maps, which is taken a character at a time. */
struct maps_line {
    uintptr_t start;
    bool has_start;
    uint64_t ending; /* Its last eight characters. */
};

static bool is_vvar(const struct maps_line *line)
{
    uint64_t expected = 0;
    for (const char *letter = "  [vvar]"; *letter; letter++)
        expected = expected << 8 | (uint8_t)*letter;
    return line->ending == expected;
}

static void take(struct maps_line *line, char letter)
{
    line->has_start |= letter == '-';
    if (!line->has_start)
        line->start = line->start * 16 + (uintptr_t)(letter <= '9' ? letter - '0' : letter - 'a' + 10);
    line->ending = line->ending << 8 | (uint8_t)letter;
}

static uintptr_t find_vvar(long maps)
{
    struct maps_line line = {0};
    char text[512];
    for (long count; (count = syscall(SYS_read, maps, text, sizeof text)) > 0;) {
        for (long i = 0; i < count; i++) {
            if (text[i] != '\n')
                take(&line, text[i]);
            else if (is_vvar(&line))
                return line.start;
            else
                line = (struct maps_line){0};
        }
    }
    return 0;
}

static const volatile struct probe_tick *find_in(uintptr_t page)
{
    struct timespec now;
    for (int i = 0; i < ATTEMPTS && !clock_gettime(CLOCK_MONOTONIC_COARSE, &now); i++) {
        for (size_t at = 0; at + sizeof(struct probe_tick) <= SMALLEST_PAGE; at += sizeof(uint64_t)) {
            const volatile struct probe_tick *tick = (const volatile struct probe_tick *)(page + at);
            if (tick->seconds == (uint64_t)now.tv_sec && tick->nanoseconds == (uint64_t)now.tv_nsec)
                return tick;
        }
    }
    return NULL;
}

static const volatile struct probe_tick *search(void)
{
    long maps = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (maps < 0)
        return NULL;
    uintptr_t page = find_vvar(maps);
    syscall(SYS_close, maps);
    return page && own_memory_works() && own_memory_is_readable(page) ? find_in(page) : NULL;
}

const volatile struct probe_tick *probe_tick_find(void)
{
    static const volatile struct probe_tick *_Atomic found;
    static _Atomic bool was_sought;
    if (!atomic_load_explicit(&was_sought, memory_order_relaxed) && !atomic_exchange(&was_sought, true)) {
        int saved = errno;
        found = search();
        errno = saved;
    }
    return atomic_load_explicit(&found, memory_order_relaxed);
}
