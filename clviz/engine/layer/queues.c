// Queues and their devices. The layer turns profiling on, and hides that from the program.
#include "layer.h"

#include <stdlib.h>
#include <string.h>

static struct {
    Table queues;
    Table devices;
    uint32_t count;
} the;

static void log_answer(uint32_t id, Word device, Word query)
{
    char value[16384];
    size_t size_bytes = 0;
    if (!DRIVER(clGetDeviceInfo, device, query, sizeof value, (Word)value, (Word)&size_bytes))
        log_note(NOTE_DEVICE, NUMBERS(id, query), value, size_bytes);
}

static uint32_t device_id(Word device)
{
    bool is_new;
    uint32_t id = table_number(&the.devices, device, &is_new);
    if (!is_new)
        return id;
    for (Word query = CL_DEVICE_TYPE; query <= CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT; query++)
        log_answer(id, device, query);
    char *extensions = ask_text(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS);
    if (strstr(extensions, "cl_amd_device_attribute_query"))
        log_answer(id, device, CL_DEVICE_BOARD_NAME_AMD);
    free(extensions);
    Word platform = ask_number(clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
    char *name = ask_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME);
    log_note(NOTE_DEVICE, NUMBERS(id, CL_PLATFORM_NAME), name, strlen(name));
    free(name);
    return id;
}

static Queue *describe(Word handle, bool hides_profiling)
{
    Word properties = ask_number(clGetCommandQueueInfo, handle, CL_QUEUE_PROPERTIES);
    Queue *queue = allocate(sizeof *queue);
    queue->id = __atomic_add_fetch(&the.count, 1, __ATOMIC_RELAXED);
    queue->in_order = !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    queue->timed = settings.times && (properties & CL_QUEUE_PROFILING_ENABLE);
    queue->hides_profiling = hides_profiling;
    if (hides_profiling)
        properties &= ~(Word)CL_QUEUE_PROFILING_ENABLE;
    uint32_t device = device_id(ask_number(clGetCommandQueueInfo, handle, CL_QUEUE_DEVICE));
    log_note(NOTE_QUEUE, NUMBERS(queue->id, device, properties), NULL, 0);
    table_put(&the.queues, handle, (Word)queue);
    start_timing();
    return queue;
}

Queue *known_queue(Word handle)
{
    return (Queue *)table_get(&the.queues, handle);
}

// The handle must be one that the driver has accepted. An extension may have made it unseen.
Queue *queue_of(Word handle)
{
    Queue *queue = known_queue(handle);
    return queue ? queue : describe(handle, false);
}

static size_t list_length(const Word *list)
{
    if (!list)
        return 0;
    size_t length = 0;
    while (list[length])
        length += 2;
    return length + 1;
}

// A copy of a list of properties, and the place of its bits, which are added if it had none.
static Word *with_bits(const Word *list, Word **bits)
{
    size_t length = list_length(list);
    Word *copy = allocate((length + 3) * sizeof *copy);
    size_t index = 0;
    if (list)
        memcpy(copy, list, length * sizeof *copy);
    while (copy[index] && copy[index] != CL_QUEUE_PROPERTIES)
        index += 2;
    copy[index] = CL_QUEUE_PROPERTIES;
    *bits = &copy[index + 1];
    return copy;
}

void on_create_queue(Call *call)
{
    Word asked = call->args[2];
    bool is_list = call->function == clCreateCommandQueueWithProperties;
    Word *bits = &call->args[2];
    Word *list = is_list ? with_bits((const Word *)asked, &bits) : NULL;
    bool hides = settings.times && !(*bits & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
    if (hides) {
        *bits |= CL_QUEUE_PROFILING_ENABLE;
        if (is_list)
            call->args[2] = (Word)list;
        hides = forward(call);
        call->args[2] = asked;
    }
    free(list);
    // If that failed, the program gets whatever its own request gives.
    if (!hides && !forward(call))
        return;
    Queue *queue = describe(call->result, hides);
    if (is_list && asked) {
        queue->asked_bytes = list_length((const Word *)asked) * sizeof(Word);
        queue->asked = memcpy(allocate(queue->asked_bytes), (void *)asked, queue->asked_bytes);
    }
}

void on_queue_info(Call *call)
{
    const Queue *queue = known_queue(call->args[0]);
    bool hides = queue && queue->hides_profiling;
    uint32_t query = (uint32_t)call->args[1];
    if (query == CL_QUEUE_REFERENCE_COUNT)
        collect_times();
    size_t size_bytes;
    if (hides && query == CL_QUEUE_PROPERTIES_ARRAY &&
        !DRIVER(clGetCommandQueueInfo, call->args[0], query, 0, 0, (Word)&size_bytes)) {
        answer(call, 2, queue->asked, queue->asked_bytes);
        return;
    }
    if (forward(call) && hides && query == CL_QUEUE_PROPERTIES && call->args[3])
        *(uint64_t *)call->args[3] &= ~(uint64_t)CL_QUEUE_PROFILING_ENABLE;
}

void on_profiling_info(Call *call)
{
    Word event = call->args[0];
    Word handle = event ? ask_number(clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE) : 0;
    const Queue *queue = known_queue(handle);
    if (queue && queue->hides_profiling) {
        call->record->began_ns = call->record->returned_ns = now_ns();
        call->record->status = CL_PROFILING_INFO_NOT_AVAILABLE;
        call->result = (Word)CL_PROFILING_INFO_NOT_AVAILABLE;
    } else if (forward(call)) {
        saw_complete(call, event); // only a command that is complete has times
    }
}

void forget_queues(void)
{
    memset(&the, 0, sizeof the);
}
