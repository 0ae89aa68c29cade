// Events, and every way in which a program learns that a command is complete.
#include "layer.h"

#include <stdlib.h>
#include <string.h>

static struct {
    Table rows; // by event: the call that made it
    int unset_user_events;
} the;

THREAD_LOCAL bool in_callback;

typedef struct {
    void (*notify)(Word event, int32_t status, void *data);
    void *data;
    uint32_t row;
} Callback;

void remember_event(Word event, uint32_t row)
{
    table_put(&the.rows, event, row);
}

uint32_t row_of_event(Word event)
{
    return (uint32_t)table_get(&the.rows, event);
}

bool has_unset_user_event(void)
{
    return __atomic_load_n(&the.unset_user_events, __ATOMIC_RELAXED) > 0;
}

static void saw_row_complete(Call *call, uint32_t row)
{
    call->record->flags |= SAW_COMPLETE;
    log_wait(call->row, row);
    if (follows_transfers())
        learn(row, false, call->row);
}

void saw_complete(Call *call, Word event)
{
    saw_row_complete(call, row_of_event(event));
}

// Even a wait that reports a failed command has outlasted it.
static bool has_waited(Call *call)
{
    enum { CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST = -14 };
    call->record->flags |= BLOCKING;
    return forward(call) || call->record->status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
}

void on_wait(Call *call)
{
    if (!has_waited(call))
        return;
    const Word *events = (const Word *)call->args[1];
    for (uint32_t index = 0; index < (uint32_t)call->args[0]; index++)
        saw_complete(call, events[index]);
    collect_first_times(call);
}

void on_finish(Call *call)
{
    // It covers what was on the queue when it began, not what other threads add meanwhile.
    Queue *queue = known_queue(call->args[0]);
    uint32_t last_row = queue && follows_transfers() ? last_row_of(queue) : 0;
    if (queue)
        call->record->queue = queue->id;
    if (!has_waited(call))
        return;
    if (last_row)
        learn(last_row, true, call->row);
    collect_first_times(call);
}

void on_event_info(Call *call)
{
    Word event = call->args[0];
    uint32_t query = (uint32_t)call->args[1];
    void *value = (void *)call->args[3];
    if (query == CL_EVENT_REFERENCE_COUNT) {
        forward_without_held(call);
        return;
    }
    bool is_status = query == CL_EVENT_COMMAND_EXECUTION_STATUS;
    if (forward(call) && is_status && value && *(int32_t *)value <= CL_COMPLETE)
        saw_complete(call, event);
}

// On a thread of the driver's. Whatever the program's callback does, it knows of the completion.
static void run_callback(Word event, int32_t status, void *data)
{
    Callback callback = *(Callback *)data;
    free(data);
    if (log_open()) {
        Record spare;
        Call call = {.function = CALLBACK_RAN};
        depth_in_layer++;
        log_begin(&call, &spare);
        call.record->began_ns = call.record->returned_ns = now_ns();
        saw_row_complete(&call, callback.row);
        log_end(&call);
        depth_in_layer--;
    }
    bool was_in_callback = in_callback;
    in_callback = true;
    callback.notify(event, status, callback.data);
    in_callback = was_in_callback;
}

void on_set_callback(Call *call)
{
    if ((int32_t)call->args[1] != CL_COMPLETE || !call->args[2]) {
        forward(call);
        return;
    }
    Callback *callback = allocate(sizeof *callback);
    callback->notify = (void (*)(Word, int32_t, void *))call->args[2];
    callback->data = (void *)call->args[3];
    callback->row = row_of_event(call->args[0]);
    call->args[2] = (Word)run_callback;
    call->args[3] = (Word)callback;
    if (!forward(call))
        free(callback);
}

void on_create_user_event(Call *call)
{
    if (forward(call)) {
        remember_event(call->result, call->row);
        __atomic_add_fetch(&the.unset_user_events, 1, __ATOMIC_RELAXED);
    }
}

void on_set_user_event(Call *call)
{
    uint32_t row = row_of_event(call->args[0]);
    if (forward(call)) {
        log_wait(call->row, row);
        __atomic_sub_fetch(&the.unset_user_events, 1, __ATOMIC_RELAXED);
    }
}

void forget_events(void)
{
    memset(&the, 0, sizeof the);
}
