// Catches the host in the act of touching memory that a pending transfer still needs.
//
// The processor has four watchpoints of up to 8 bytes for each thread. They go to the thread's
// latest transfers: on the first word of an array, and on another word each time it comes round
// again. Protecting whole pages instead would crash sound programs in their system calls.
#include "layer.h"

#if defined(__x86_64__) && __has_include(<linux/perf_event.h>)
#include <linux/perf_event.h>
#endif
#include <errno.h>

#ifdef PERF_ATTR_SIZE_VER7 // Linux 5.13, which added signals from watchpoints

#include <dlfcn.h>
#include <linux/hw_breakpoint.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    WATCHPOINTS = 4,
    FROM_WATCHPOINT = 6, // TRAP_PERF
    MOST_TOUCHES = 1000,
    FIRST_TURNS = 4, // while an array is this new, it gets the spare watchpoints too
};

typedef struct {
    int file;
    uint32_t row; // of the transfer; 0 while it is free
    Word address;
    Word offset;
    uint64_t age; // 0 for a spare one, which goes first
} Watchpoint;

typedef struct Watcher {
    Watchpoint points[WATCHPOINTS];
    uint64_t clock;
} Watcher;

static struct {
    enum { UNTRIED, WORKING, FORBIDDEN } state;
    struct sigaction programs_action;
    Table turns; // by host address
    int touches;
} the;

static THREAD_LOCAL Watcher *watcher;
static THREAD_LOCAL volatile sig_atomic_t traps;
static pthread_key_t thread_end;

// The C library's string functions read whole vectors, past the end of their own data and into a
// neighbour's. So of its code, only its copying and filling count.
static bool may_have_strayed(Word instruction)
{
    static const char *const inexact[] = {
        "strlen", "strnlen", "strchr", "strchrnul", "strrchr", "strcmp", "strncmp", "strcasecmp",
        "strcpy", "stpcpy", "strncpy", "strcat", "strstr", "strcspn", "strspn", "strpbrk", "memchr",
        "memrchr", "rawmemchr", "wcslen",
    };
    static const char *const exact[] = {"memmove", "memcpy", "memset", "memcmp"};
    enum { LONGEST_FUNCTION = 8192 };
    Word nearest = instruction - LONGEST_FUNCTION;
    bool strayed = false;
    for (size_t index = 0; index < LENGTH(inexact) + LENGTH(exact); index++) {
        bool is_inexact = index < LENGTH(inexact);
        const char *name = is_inexact ? inexact[index] : exact[index - LENGTH(inexact)];
        Word start = (Word)dlsym(RTLD_DEFAULT, name);
        if (nearest < start && start <= instruction) {
            nearest = start;
            strayed = is_inexact;
        }
    }
    return strayed;
}

static void release(Watchpoint *point)
{
    point->row = 0;
    ioctl(point->file, PERF_EVENT_IOC_DISABLE, 0);
}

static void log_touch(Word address, Word instruction)
{
    for (int index = 0; index < WATCHPOINTS; index++) {
        Watchpoint *point = &watcher->points[index];
        uint32_t row = __atomic_load_n(&point->row, __ATOMIC_RELAXED);
        if (!row || point->address != address)
            continue;
        const uint64_t *numbers =
            NUMBERS(row, log_site(instruction), now_ns(), this_thread(), point->offset);
        log_note(NOTE_TOUCHED, numbers, NULL, 0);
        __atomic_add_fetch(&the.touches, 1, __ATOMIC_RELAXED);
        for (int other = 0; other < WATCHPOINTS; other++)
            if (watcher->points[other].row == row)
                release(&watcher->points[other]);
    }
}

static void pass_on(int signal_number, siginfo_t *info, void *context)
{
    const struct sigaction *action = &the.programs_action;
    if (action->sa_flags & SA_SIGINFO) {
        action->sa_sigaction(signal_number, info, context);
    } else if (action->sa_handler == SIG_DFL) {
        sigaction(SIGTRAP, action, NULL);
        raise(SIGTRAP);
    } else if (action->sa_handler != SIG_IGN) {
        action->sa_handler(signal_number);
    }
}

// It interrupts only an access to the program's own array, so no lock of the layer's is held.
static void on_trap(int signal_number, siginfo_t *info, void *context)
{
    if (info->si_code != FROM_WATCHPOINT) {
        pass_on(signal_number, info, context);
        return;
    }
    traps++;
    if (depth_in_layer || !watcher) // the driver, or the layer itself
        return;
    int program_errno = errno;
    depth_in_layer++;
    Word instruction = (Word)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    if (!follows_transfers())
        for (int index = 0; index < WATCHPOINTS; index++)
            release(&watcher->points[index]);
    else if (!may_have_strayed(instruction))
        log_touch((Word)info->si_addr, instruction);
    depth_in_layer--;
    errno = program_errno;
}

// Each time, because a program may have set a handler of its own since.
static void claim_signal(void)
{
    struct sigaction ours = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction before;
    sigaction(SIGTRAP, &ours, &before);
    if (before.sa_sigaction != on_trap)
        the.programs_action = before;
}

static struct perf_event_attr breakpoint(Word address, size_t size_bytes, uint32_t type)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof(struct perf_event_attr),
        .bp_type = type,
        .bp_addr = address,
        .bp_len = size_bytes,
        .sample_period = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .sigtrap = 1,
        .remove_on_exec = 1,
    };
}

static void close_watcher(void *own)
{
    Watcher *ended = own;
    for (int index = 0; index < WATCHPOINTS; index++) {
        int file = ended->points[index].file;
        ended->points[index] = (Watchpoint){.file = -1};
        if (file >= 0)
            close(file);
    }
}

// Each is tried on a word of the layer's own, since a virtual machine may accept and ignore it.
static int open_watcher(void)
{
    static volatile uint64_t bait;
    watcher = allocate(sizeof *watcher);
    for (int index = 0; index < WATCHPOINTS; index++)
        watcher->points[index].file = -1;
    for (int index = 0; index < WATCHPOINTS; index++) {
        struct perf_event_attr wanted = breakpoint((Word)&bait, sizeof bait, HW_BREAKPOINT_RW);
        int file = (int)syscall(SYS_perf_event_open, &wanted, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
        if (file < 0)
            return errno;
        watcher->points[index].file = file;
        traps = 0;
        bait = 1;
        release(&watcher->points[index]);
        if (!traps)
            return ENOTSUP;
    }
    if (the.state == UNTRIED)
        pthread_key_create(&thread_end, close_watcher);
    pthread_setspecific(thread_end, watcher);
    return 0;
}

static bool has_watcher(void)
{
    if (the.state == FORBIDDEN)
        return false;
    claim_signal();
    int failure = watcher ? 0 : open_watcher();
    the.state = failure ? FORBIDDEN : WORKING;
    if (failure) {
        close_watcher(watcher);
        log_note(NOTE_UNWATCHED, NUMBERS((uint64_t)failure), NULL, 0);
    }
    return !failure;
}

static Watchpoint *least_needed(void)
{
    Watchpoint *least = &watcher->points[0];
    for (int index = 0; index < WATCHPOINTS; index++) {
        Watchpoint *point = &watcher->points[index];
        if (!point->row)
            return point;
        if (point->age < least->age)
            least = point;
    }
    return least;
}

// On the widest aligned word at `offset` that lies inside the first row.
static void arm(Watchpoint *point, const Pending *pending, size_t offset, uint64_t age)
{
    const Region *host = &pending->transfer.host;
    Word address = (Word)host->first + offset;
    size_t size_bytes = 8;
    while (address % size_bytes || offset + size_bytes > host->row_bytes)
        size_bytes /= 2;
    uint32_t type = pending->transfer.action == WRITE ? HW_BREAKPOINT_W : HW_BREAKPOINT_RW;
    struct perf_event_attr wanted = breakpoint(address, size_bytes, type);
    *point = (Watchpoint){point->file, pending->row, address, offset, age};
    if (ioctl(point->file, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &wanted) != 0)
        release(point);
}

// The caller holds the lock of pending.c, which also keeps other threads from unwatching.
void watch_memory(Pending *pending)
{
    if (the.touches >= MOST_TOUCHES || !has_watcher())
        return;
    const Region *host = &pending->transfer.host;
    Word turn = table_get(&the.turns, (Word)host->first);
    table_put(&the.turns, (Word)host->first, turn + 1);
    // Words of 4 bytes, from each of which a watchpoint covers as much as its alignment allows.
    size_t words = (host->row_bytes + 3) / 4;
    size_t wandering = (turn / 2 + 1) * 2654435761u % words; // a prime, so it visits them all
    pending->watcher = watcher;
    arm(least_needed(), pending, turn % 2 ? 4 * wandering : 0, ++watcher->clock);

    const size_t spares[] = {words - 1, words / 2, 2};
    for (size_t index = 0; turn < FIRST_TURNS && index < LENGTH(spares); index++) {
        Watchpoint *point = least_needed();
        if (!point->row && spares[index] && spares[index] < words)
            arm(point, pending, 4 * spares[index], 0);
    }
}

void unwatch_memory(Pending *pending)
{
    for (int index = 0; pending->watcher && index < WATCHPOINTS; index++)
        if (pending->watcher->points[index].row == pending->row)
            release(&pending->watcher->points[index]);
}

// The descriptors are the parent's watchpoints, which a child must not move.
void forget_watchpoints(void)
{
    if (watcher)
        close_watcher(watcher);
    watcher = NULL;
    the.turns = (Table){0};
    the.touches = 0;
}

#else

void watch_memory(Pending *pending)
{
    static bool said;
    (void)pending;
    if (!said)
        log_note(NOTE_UNWATCHED, NUMBERS(ENOSYS), NULL, 0);
    said = true;
}

void unwatch_memory(Pending *pending)
{
    (void)pending;
}

void forget_watchpoints(void)
{
}

#endif
