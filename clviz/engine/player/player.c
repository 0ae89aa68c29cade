// Plays a list of OpenCL commands. child/playing/script.py makes the list and says what its fields
// mean, and child/playing/interpreted.py does the same job where there is no compiler.
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

typedef void *Handle;
#define WAITS uint32_t, const Handle *, Handle *

// Users' machines have no OpenCL headers, and the loader is whichever one pyopencl brought.
typedef struct {
    int32_t (*write_buffer)(Handle, Handle, uint32_t, size_t, size_t, const void *, WAITS);
    int32_t (*read_buffer)(Handle, Handle, uint32_t, size_t, size_t, void *, WAITS);
    int32_t (*write_image)(Handle, Handle, uint32_t, const size_t *, const size_t *, size_t, size_t,
                           const void *, WAITS);
    int32_t (*read_image)(Handle, Handle, uint32_t, const size_t *, const size_t *, size_t, size_t,
                          void *, WAITS);
    void *(*map)(Handle, Handle, uint32_t, uint64_t, size_t, size_t, WAITS, int32_t *);
    int32_t (*unmap)(Handle, Handle, void *, WAITS);
    int32_t (*set_arg)(Handle, uint32_t, size_t, const void *);
    int32_t (*launch)(Handle, Handle, uint32_t, const size_t *, const size_t *, const size_t *,
                      WAITS);
    int32_t (*wait)(uint32_t, const Handle *);
    int32_t (*flush)(Handle);
    int32_t (*finish)(Handle);
    Handle (*create_user_event)(Handle, int32_t *);
    int32_t (*set_user_event)(Handle, int32_t);
    int32_t (*release_event)(Handle);
    int32_t (*profiling_info)(Handle, uint32_t, size_t, void *, size_t *);
} Driver;

enum { CL_MAP_READ = 1, CL_MAP_WRITE_INVALIDATE_REGION = 4, CL_PROFILING_COMMAND_QUEUED = 0x1280 };
enum { STAMP_COUNT = 4 };

enum {
    WRITE, KERNEL, READ, MAP_WRITE, UNMAP_WRITE, MAP_READ, UNMAP_READ,
    WAIT, FINISH, LOOK, DRAIN, STORE,
    SET_ARG = 128, RECORD, FLUSH, CLOSE_GATE, OPEN_GATE, STOP_APPARENT, STOP_WALL,
};

typedef struct {
    Handle handle;
    void *data;
    const size_t *shape;
    const size_t *offset;
    size_t size_bytes;
    int32_t round;
    int32_t needs;
    uint16_t target;
    uint16_t number;
    uint8_t op;
    uint8_t queue;
    uint8_t blocking;
    uint8_t gated;
    uint8_t awaited;
    uint8_t may_stop;
} Command;

typedef struct {
    char *start;
    const int64_t *items;
    int64_t rows;
    int64_t rows_each;
    int64_t advance;
    int64_t recorded;
    int64_t stride;
    int64_t element_bytes;
    int64_t every;
    int64_t first_step;
} Record;

typedef struct {
    const Command *commands;
    const Record *records;
    const Handle *queues;
    Handle context;
    const volatile int32_t *stopping;
    Handle *events;
    int64_t (*calls_ns)[2];
    void **mapped;
    Handle gate;
    int64_t profiled;
    int64_t played;
    int64_t start_ns;
    int64_t apparent_ns;
    int64_t wall_ns;
    int64_t blocked_ns;
} PassState;

static const size_t ORIGIN[3];

static int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

// Inlined with a constant size, the copy of an element is one instruction.
static inline void gather(char *to, const char *from, const Record *record, size_t size_bytes)
{
    for (int64_t item = 0; item < record->recorded; item++)
        memcpy(to + item * size_bytes, from + record->items[item] * size_bytes, size_bytes);
}

static void record_round(const Record *record, const char *seen, int64_t round)
{
    int64_t first = round * record->advance;
    size_t row_bytes = record->recorded * record->element_bytes;
    for (int64_t row = 0; row < record->rows_each; row++) {
        int64_t place = (first + row) / record->every;
        if ((first + row) % record->every != record->first_step || place >= record->rows)
            continue;
        char *to = record->start + place * row_bytes;
        const char *from = seen + row * record->stride * record->element_bytes;
        if (!record->items)
            memcpy(to, from, row_bytes);
        else if (record->element_bytes == 4)
            gather(to, from, record, 4);
        else
            gather(to, from, record, record->element_bytes);
    }
}

void release_events(const Driver *cl, PassState *state, int64_t first, int64_t end)
{
    for (int64_t row = first; row < end; row++) {
        if (state->events[row])
            cl->release_event(state->events[row]);
        state->events[row] = NULL;
    }
}

static int32_t wait_for(const Driver *cl, PassState *state, const Command *command)
{
    int64_t first = command->needs + 1 - command->number;
    int32_t status = cl->wait(command->number, &state->events[first]);
    if (!state->profiled)
        release_events(cl, state, first, command->needs + 1);
    return status;
}

static int32_t perform(const Driver *cl, PassState *state, int64_t row)
{
    const Command *c = &state->commands[row];
    Handle queue = state->queues[c->queue];
    Handle *event = state->profiled || c->awaited ? &state->events[row] : NULL;
    const Handle *gate = c->gated ? &state->gate : NULL;
    void **mapped = &state->mapped[c->target];
    int32_t status = 0;
    switch (c->op) {
    case KERNEL:
        return cl->launch(queue, c->handle, c->number, c->offset, c->data, c->shape, c->gated,
                          gate, event);
    case WRITE:
        if (c->shape)
            return cl->write_image(queue, c->handle, c->blocking, ORIGIN, c->shape, 0, 0, c->data,
                                   0, NULL, event);
        return cl->write_buffer(queue, c->handle, c->blocking, 0, c->size_bytes, c->data, 0, NULL,
                                event);
    case READ:
        if (c->shape)
            return cl->read_image(queue, c->handle, c->blocking, ORIGIN, c->shape, 0, 0, c->data,
                                  c->gated, gate, event);
        return cl->read_buffer(queue, c->handle, c->blocking, 0, c->size_bytes, c->data, c->gated,
                               gate, event);
    case MAP_WRITE:
    case MAP_READ: {
        uint64_t access = c->op == MAP_READ ? CL_MAP_READ : CL_MAP_WRITE_INVALIDATE_REGION;
        *mapped = cl->map(queue, c->handle, c->blocking, access, 0, c->size_bytes, c->gated, gate,
                          event, &status);
        return status;
    }
    case UNMAP_WRITE:
    case UNMAP_READ:
        return cl->unmap(queue, c->handle, *mapped, 0, NULL, event);
    case STORE:
        memcpy(*mapped, c->data, c->size_bytes);
        return 0;
    case SET_ARG:
        return cl->set_arg(c->handle, c->number, c->size_bytes, c->data);
    case RECORD:
        if (state->profiled)
            record_round(&state->records[c->target], c->data ? c->data : *mapped, c->round);
        return 0;
    case WAIT:
        return wait_for(cl, state, c);
    case FLUSH:
        return cl->flush(queue);
    case FINISH:
    case DRAIN:
        return cl->finish(queue);
    case CLOSE_GATE:
        state->gate = cl->create_user_event(state->context, &status);
        return status;
    case OPEN_GATE:
        status = cl->set_user_event(state->gate, 0);
        cl->release_event(state->gate);
        return status;
    case STOP_APPARENT:
        state->apparent_ns = state->wall_ns = now_ns() - state->start_ns;
        return 0;
    case STOP_WALL:
        state->wall_ns = now_ns() - state->start_ns;
        return 0;
    }
    return 0;
}

// Plays rows up to `end`, a request to stop, or a failure, whose status it returns.
int32_t play(const Driver *cl, PassState *state, int64_t first, int64_t end)
{
    if (!first)
        state->start_ns = now_ns();
    int64_t called_ns = 0;
    for (int64_t row = first; row < end; row++) {
        const Command *command = &state->commands[row];
        if (command->may_stop && *state->stopping)
            break;
        int timed = state->profiled || command->blocking;
        if (timed && !called_ns)
            called_ns = now_ns();
        int32_t status = perform(cl, state, row);
        if (status)
            return status;
        // These two count as part of the launch or the look that follows.
        if (timed && command->op != SET_ARG && command->op != RECORD) {
            int64_t returned_ns = now_ns();
            if (state->profiled) {
                state->calls_ns[row][0] = called_ns - state->start_ns;
                state->calls_ns[row][1] = returned_ns - state->start_ns;
            }
            if (command->blocking)
                state->blocked_ns += returned_ns - called_ns;
            called_ns = 0;
        }
        // Another thread reads the events and the records of the rows that have been played.
        __atomic_store_n(&state->played, state->played + 1, __ATOMIC_RELEASE);
    }
    return 0;
}

int32_t read_stamps(const Driver *cl, const Handle *events, int64_t count, uint64_t *stamps_ns)
{
    for (int64_t row = 0; row < count; row++) {
        for (int stamp = 0; stamp < STAMP_COUNT; stamp++) {
            int32_t status = cl->profiling_info(events[row], CL_PROFILING_COMMAND_QUEUED + stamp,
                                                sizeof *stamps_ns, stamps_ns, NULL);
            if (status)
                return status;
            stamps_ns++;
        }
    }
    return 0;
}
