// This process's tapes, and what is written on them.
#include "layer.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    NOTES_BYTES = 256 << 20,
    TOTALS_BYTES = 16 << 20,
    WAITS_PER_CALL = 8,
    USES_PER_CALL = 8,
    SITES_PER_ERROR = 3,
};

static struct {
    pthread_mutex_t lock;
    enum { CLOSED, OPEN, FAILED } state;
    Tape calls, waits, uses, totals, notes, traces;
    Table totals_by_kind;
    Table errors;
} the;

static THREAD_LOCAL uint32_t thread;
// A thread that spins on an event would fill the tape in a second, so its polls share a row.
static THREAD_LOCAL Call last_poll;

uint64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

// With the time, because a process keeps its number when it starts another program.
static bool open_tapes(void)
{
    const struct {
        Tape *tape;
        const char *kind;
        uint64_t most_bytes;
    } tapes[] = {
        {&the.totals, "totals", TOTALS_BYTES},
        {&the.notes, "notes", NOTES_BYTES},
        {&the.traces, "traces", settings.trace_bytes},
        {&the.waits, "waits", settings.most_calls * WAITS_PER_CALL * sizeof(Wait)},
        {&the.uses, "uses", settings.check ? settings.most_calls * USES_PER_CALL * sizeof(Use) : 0},
        {&the.calls, "calls", settings.most_calls * sizeof(Record)},
    };
    unsigned long long start_ns = now_ns();
    for (size_t index = 0; index < LENGTH(tapes); index++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%d-%llu.%s", settings.folder, getpid(), start_ns,
                 tapes[index].kind);
        if (!tape_open(tapes[index].tape, path, tapes[index].most_bytes))
            return false;
    }
    return true;
}

bool log_open(void)
{
    if (__atomic_load_n(&the.state, __ATOMIC_ACQUIRE) == CLOSED) {
        pthread_mutex_lock(&the.lock);
        if (the.state == CLOSED)
            __atomic_store_n(&the.state, open_tapes() ? OPEN : FAILED, __ATOMIC_RELEASE);
        pthread_mutex_unlock(&the.lock);
    }
    return the.state == OPEN;
}

void log_forget(void)
{
    memset(&the, 0, sizeof the);
    thread = 0;
    last_poll.row = 0;
}

void log_exit(void)
{
    if (the.state == OPEN)
        the.calls.head->exited = true;
}

bool log_has_ended(void)
{
    return __atomic_load_n(&the.calls.head->ended_by, __ATOMIC_RELAXED);
}

// Calls mean little without their waits, uses and notes, so the end of those ends the detail.
static void *take_detail(Tape *tape, size_t size_bytes)
{
    void *entry = tape_take(tape, size_bytes);
    if (!entry && !log_has_ended())
        __atomic_store_n(&the.calls.head->ended_by, tape->head->ended_by, __ATOMIC_RELAXED);
    return entry;
}

uint32_t this_thread(void)
{
    if (!thread) {
        thread = (uint32_t)syscall(SYS_gettid);
        char name[16] = "";
        prctl(PR_GET_NAME, name);
        log_note(NOTE_THREAD, NUMBERS(thread), name, strlen(name));
    }
    return thread;
}

static bool continues_poll(const Call *call)
{
    return call->function == clGetEventInfo && last_poll.row && last_poll.args[0] == call->args[0];
}

void log_begin(Call *call, Record *spare)
{
    if (continues_poll(call)) {
        call->record = last_poll.record;
        call->row = last_poll.row;
        call->record->size_bytes++;
        return;
    }
    call->record = tape_take(&the.calls, sizeof(Record));
    if (call->record) {
        call->row = (uint32_t)(call->record - (Record *)(the.calls.head + 1)) + 1;
    } else {
        *spare = (Record){0};
        call->record = spare;
    }
    call->record->function = (uint16_t)call->function;
    call->record->thread = this_thread();
}

// A site costs microseconds, so only the first few failures of each kind get one.
static void log_failure(Record *record)
{
    Word kind = (Word)record->function << 32 | (uint32_t)record->status;
    Word seen = table_get(&the.errors, kind);
    if (seen < SITES_PER_ERROR) {
        table_put(&the.errors, kind, seen + 1);
        record->site = log_site(0);
    }
}

void log_end(const Call *call)
{
    Record *record = call->record;
    last_poll.row = 0;
    if (call->row && record->status != CL_SUCCESS)
        log_failure(record);
    else if (call->row && call->function == clGetEventInfo && !(record->flags & SAW_COMPLETE))
        last_poll = *call;

    Total *total = call->row ? NULL : total_of(record);
    if (total) {
        uint64_t took_ns = record->returned_ns - record->began_ns;
        __atomic_add_fetch(&total->count, 1, __ATOMIC_RELAXED);
        __atomic_add_fetch(&total->size_bytes, record->size_bytes, __ATOMIC_RELAXED);
        __atomic_add_fetch(&total->host_ns, took_ns, __ATOMIC_RELAXED);
        __atomic_store_n(&total->last_returned_ns, record->returned_ns, __ATOMIC_RELAXED);
    }
}

Total *total_of(const Record *record)
{
    Total kind = {
        .target = record->target,
        .function = record->function,
        .action = record->action,
        .flags = record->flags & BLOCKING,
    };
    Word key = hash_bytes(&kind, sizeof kind, 0);
    Total *total = (Total *)table_get(&the.totals_by_kind, key);
    if (!total && (total = tape_take(&the.totals, sizeof kind))) {
        *total = kind;
        table_put(&the.totals_by_kind, key, (Word)total);
    }
    return total;
}

void log_wait(uint32_t row, uint32_t on)
{
    Wait *wait = row && on ? take_detail(&the.waits, sizeof *wait) : NULL;
    if (wait)
        *wait = (Wait){row, on};
}

void log_use(Use use)
{
    Use *place = use.row ? take_detail(&the.uses, sizeof use) : NULL;
    if (place)
        *place = use;
}

bool log_note(NoteKind kind, const uint64_t numbers[10], const void *bytes, size_t size_bytes)
{
    if (size_bytes > UINT32_MAX)
        return false;
    size_t padded_bytes = sizeof(Note) + (size_bytes + 7) / 8 * 8;
    Note *note = kind == NOTE_READ_BACK ? tape_take(&the.traces, padded_bytes)
                                        : take_detail(&the.notes, padded_bytes);
    if (!note)
        return false;
    note->size_bytes = (uint32_t)size_bytes;
    memcpy(note->numbers, numbers, sizeof note->numbers);
    if (size_bytes)
        memcpy(note + 1, bytes, size_bytes);
    __atomic_store_n(&note->kind, kind, __ATOMIC_RELEASE);
    return true;
}
