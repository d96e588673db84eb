/* Takes the steps that its arguments name. With -DPLUGIN=NAME, it is a library whose `work` calls NAME. */
#include "busy.h"

#define KEEP __attribute__((noinline))
#define BURNER(name)                       \
    KEEP static void name(double duration) \
    {                                      \
        BURN_CPU(duration);                \
    }

#ifdef PLUGIN
BURNER(PLUGIN)

void work(double duration)
{
    PLUGIN(duration);
}
#else
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

BURNER(plain)
BURNER(in_thread)
BURNER(in_child)
BURNER(under_big_frame)
BURNER(at_depth)

static atomic_long signals;
static double thread_time;

KEEP static void big_frame(double duration)
{
    volatile char array[1 << 20];
    array[0] = 0;
    under_big_frame(duration);
    array[1] = array[0];
}

KEEP static int descend(int depth, double duration)
{
    volatile int kept = depth;
    if (depth)
        descend(depth - 1, duration);
    else
        at_depth(duration);
    return kept;
}

KEEP static int spin(int count)
{
    volatile int i = 0;
    while (i < count)
        i++;
    return i;
}

KEEP static int brief_big_frame(void)
{
    volatile char array[1 << 17];
    array[0] = (char)spin(20000);
    return array[0];
}

KEEP static int true_caller(void)
{
    return brief_big_frame() + 1;
}

KEEP static int bystander(void)
{
#ifdef IN_A_LIBRARY
    return usleep(300) + 1;
#else
    return spin(100000) + 1;
#endif
}

/* The slot that says who called the big frame soon says something else. */
static void alternate(double duration)
{
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + duration; seconds(CLOCK_THREAD_CPUTIME_ID) < end;) {
        true_caller();
        bystander();
    }
}

static void *run_thread(void *unused)
{
    in_thread(thread_time);
    return unused;
}

static void run_threads(int count, double duration)
{
    pthread_t threads[64];
    thread_time = duration;
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, run_thread, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void run_child(double duration)
{
    if (fork() == 0) {
        in_child(duration);
        _exit(0);
    }
    wait(NULL);
}

static void use_plugin(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    ((void (*)(double))dlsym(library, "work"))(0.3);
    dlclose(library);
}

static void count_signal(int number)
{
    signals += number != 0;
}

/* Until its input ends. Prints how many waits failed, and how many of its signals were lost. */
static void be_fragile(void)
{
    long failures = 0;
    long sent = 0;
    struct epoll_event event = {.events = EPOLLIN};
    int poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    signal(SIGRTMIN, count_signal);
    for (int ready = 0; ready <= 0;) {
        for (int i = 0; i < 20; i++, sent++) {
            /* By the clock, so that on any processor a burst outlasts the scheduler's time slice. */
            for (double end = seconds(CLOCK_MONOTONIC) + 0.0004; seconds(CLOCK_MONOTONIC) < end;)
                spin(10000);
            raise(SIGRTMIN);
        }
        ready = epoll_wait(poller, &event, 1, 1);
        failures += ready < 0;
    }
    printf("%ld %ld\n", failures, sent - signals);
}

/* Prints how many writes were short. */
static void write_much(int count)
{
    static char bytes[1 << 20];
    int short_writes = 0;
    for (int i = 0; i < count; i++) {
        short_writes += write(STDERR_FILENO, bytes, sizeof bytes) != sizeof bytes;
        plain(0.02);
    }
    printf("%d\n", short_writes);
}

static void take_step(const char *name, const char *value)
{
    double number = strtod(value, NULL);
    if (!strcmp(name, "wait") && (puts("waiting") < 0 || getchar() < 0))
        exit(1);
    else if (!strcmp(name, "plain"))
        plain(number);
    else if (!strcmp(name, "big"))
        big_frame(number);
    else if (!strcmp(name, "deep"))
        descend(999, number);
    else if (!strcmp(name, "alternate"))
        alternate(number);
    else if (!strcmp(name, "thread"))
        run_threads(1, number);
    else if (!strcmp(name, "crowd"))
        run_threads(24, number);
    else if (!strcmp(name, "child"))
        run_child(number);
    else if (!strcmp(name, "plugin"))
        use_plugin(value);
    else if (!strcmp(name, "fragile"))
        be_fragile();
    else if (!strcmp(name, "write"))
        write_much((int)number);
    else if (!strcmp(name, "hide"))
        prctl(PR_SET_DUMPABLE, 0);
    else if (!strcmp(name, "exit"))
        exit((int)number);
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    for (int i = 1; i < argc; i++) {
        char name[16];
        const char *equals = strchr(argv[i], '=');
        snprintf(name, sizeof name, "%.*s", (int)strcspn(argv[i], "="), argv[i]);
        if (!strcmp(name, "exec") && i + 1 < argc)
            execv(argv[i + 1], argv + i + 1);
        take_step(name, equals ? equals + 1 : "");
    }
    return 0;
}
#endif
