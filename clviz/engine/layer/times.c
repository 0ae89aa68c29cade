// Collects the devices' timestamps. The layer holds each command's event until it is complete.
//
// A thread of the layer's polls them. NVIDIA's driver takes 6 µs to tell one command's times, of
// which the program then feels 1 or 2, in waiting for the driver's lock.
// Event callbacks would do the same, but NVIDIA's driver runs them late or not at all.
#include "layer.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    PERIOD_NS = 10 * 1000 * 1000,
    FIRST_ROWS = 2000, // up to here the program's waits collect too, so a short crash loses nothing
};

typedef struct {
    Word event;
    Queue *queue;
    Record *record; // one of these two
    Total *total;
} Held;

typedef struct {
    Held *entries;
    size_t count;
    size_t capacity;
} HeldList;

static struct {
    pthread_mutex_t lock; // for `fresh`
    HeldList fresh;
    // One thread collects at a time. This alone is held while the driver is called.
    pthread_mutex_t collecting;
    HeldList waiting;
    uint64_t pass;
    bool started;
    bool exiting;
} the;

static void append(HeldList *list, Held held)
{
    if (list->count == list->capacity) {
        list->capacity = list->capacity ? 2 * list->capacity : 1024;
        Held *larger = allocate(list->capacity * sizeof held);
        if (list->count)
            memcpy(larger, list->entries, list->count * sizeof held);
        free(list->entries);
        list->entries = larger;
    }
    list->entries[list->count++] = held;
}

void time_later(Word event, Queue *queue, const Call *call)
{
    Held held = {event, queue, call->record, NULL};
    if (!call->row)
        held = (Held){event, queue, NULL, total_of(call->record)};
    pthread_mutex_lock(&the.lock);
    append(&the.fresh, held);
    pthread_mutex_unlock(&the.lock);
}

// Whether the command is over, in which case its event has been released.
static bool collect(const Held *held)
{
    int32_t status = CL_COMPLETE;
    DRIVER(clGetEventInfo, held->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
           (Word)&status, 0);
    if (status > CL_COMPLETE)
        return false;
    uint64_t stamps[4] = {0};
    bool timed = status == CL_COMPLETE;
    for (Word which = 0; timed && which < 4; which++)
        timed = DRIVER(clGetEventProfilingInfo, held->event, CL_PROFILING_COMMAND_QUEUED + which,
                       sizeof *stamps, (Word)&stamps[which], 0) == CL_SUCCESS;
    if (timed && held->record) {
        memcpy(held->record->stamps, stamps, sizeof stamps);
        __atomic_or_fetch(&held->record->flags, TIMED, __ATOMIC_RELEASE);
    }
    if (timed && held->total && stamps[2] && stamps[2] < stamps[3])
        held->total->device_ns += stamps[3] - stamps[2];
    DRIVER(clReleaseEvent, held->event);
    return true;
}

static void collect_pass(void)
{
    pthread_mutex_lock(&the.lock);
    for (size_t index = 0; index < the.fresh.count; index++)
        append(&the.waiting, the.fresh.entries[index]);
    the.fresh.count = 0;
    pthread_mutex_unlock(&the.lock);

    the.pass++;
    size_t left = 0;
    for (size_t index = 0; index < the.waiting.count; index++) {
        Held held = the.waiting.entries[index];
        if (held.queue->stalled_in != the.pass && collect(&held))
            continue;
        if (held.queue->in_order)
            held.queue->stalled_in = the.pass; // nothing behind this one can be complete
        the.waiting.entries[left++] = held;
    }
    the.waiting.count = left;
}

// It gives up rather than deadlock with a driver that holds its own lock around a callback.
static bool begin_collecting(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 1;
    return !the.exiting && pthread_mutex_timedlock(&the.collecting, &deadline) == 0;
}

void collect_times(void)
{
    if (!in_callback && begin_collecting()) {
        collect_pass();
        pthread_mutex_unlock(&the.collecting);
    }
}

void collect_first_times(const Call *call)
{
    if (call->row && call->row <= FIRST_ROWS)
        collect_times();
}

// A query of an event's reference count, less the layer's own reference.
void forward_without_held(Call *call)
{
    if (in_callback || !begin_collecting()) {
        forward(call);
        return;
    }
    collect_pass();
    uint32_t *count = (uint32_t *)call->args[3];
    if (forward(call) && count)
        for (size_t index = 0; index < the.waiting.count; index++)
            *count -= the.waiting.entries[index].event == call->args[0];
    pthread_mutex_unlock(&the.collecting);
}

static void *poll_events(void *unused)
{
    pthread_setname_np(pthread_self(), "clviz");
    depth_in_layer++;
    while (!__atomic_load_n(&the.exiting, __ATOMIC_RELAXED)) {
        nanosleep(&(struct timespec){.tv_nsec = PERIOD_NS}, NULL);
        collect_times();
    }
    return unused;
}

// The lock is kept, so that the thread cannot call a driver that is being torn down.
static void at_exit(void)
{
    depth_in_layer++;
    if (the.started && begin_collecting()) {
        collect_pass();
        __atomic_store_n(&the.exiting, true, __ATOMIC_RELAXED);
    }
    log_exit();
    depth_in_layer--;
}

// At the first queue, and so after the driver has set up its own handlers, which then run later.
void start_timing(void)
{
    if (__atomic_exchange_n(&the.started, true, __ATOMIC_RELAXED))
        return;
    atexit(at_exit);
    if (!settings.times)
        return;
    sigset_t all;
    sigset_t programs;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &programs); // the thread must get none of its signals
    pthread_t thread;
    if (pthread_create(&thread, NULL, poll_events, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &programs, NULL);
}

void forget_times(void)
{
    memset(&the, 0, sizeof the);
}
