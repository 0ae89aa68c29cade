// Every call that puts a command on a queue.
#include "layer.h"

#include <string.h>

// An upload is fingerprinted by a few words. It is hashed whole only while it seems to repeat
// itself, and then only now and then.
enum { SAMPLED_WORDS = 16, FIRST_DIGESTS = 4, DIGEST_PERIOD = 64 };

// Where the call's event goes among its arguments, or -1.
static int event_place(Function function)
{
    if (form_of(function) == OLD_COMMAND)
        return function == clEnqueueMarker ? 1 : -1;
    return arity_of(function) - (form_of(function) == MAPPING ? 2 : 1);
}

WaitList wait_list_of(const Call *call)
{
    int at = event_place(call->function) - 2;
    if (form_of(call->function) == OLD_COMMAND)
        at = call->function == clEnqueueWaitForEvents ? 1 : -1;
    if (at < 0 || !call->args[at + 1])
        return (WaitList){0};
    return (WaitList){(uint32_t)call->args[at], (const Word *)call->args[at + 1]};
}

static void fingerprint_upload(Record *record, const Transfer *upload)
{
    const Region *host = &upload->host;
    uint64_t sample[SAMPLED_WORDS] = {0};
    if (host->rows > 1 || host->slices > 1)
        return;
    if (host->row_bytes <= sizeof sample) {
        memcpy(sample, host->first, host->row_bytes);
    } else {
        size_t step = (host->row_bytes - sizeof *sample) / (SAMPLED_WORDS - 1);
        for (size_t index = 0; index < SAMPLED_WORDS; index++)
            memcpy(&sample[index], host->first + index * step, sizeof *sample);
    }
    Buffer *buffer = upload->buffer;
    uint64_t place = upload->offset * 31 + upload->size_bytes;
    record->fingerprint = (uint32_t)hash_bytes(sample, sizeof sample, place) | 1;
    uint32_t alike = record->fingerprint == buffer->fingerprint ? buffer->uploads_alike + 1 : 0;
    buffer->uploads_alike = alike;
    buffer->fingerprint = record->fingerprint;
    if (alike && (alike <= FIRST_DIGESTS || alike % DIGEST_PERIOD == 0))
        record->digest = (uint32_t)region_hash(host) | 1;
}

static void log_buffer_use(uint32_t row, const Transfer *transfer, const Buffer *buffer,
                           uint64_t offset, How how)
{
    uint64_t size_bytes = transfer->scattered ? 0 : transfer->size_bytes;
    if (buffer)
        log_use((Use){offset, size_bytes, row, buffer->id, how, 0});
}

static void log_transfer_uses(uint32_t row, const Transfer *transfer)
{
    Action action = transfer->action;
    if (action == MIGRATE || action == UNMAP_READ)
        return;
    bool reads = action == READ || action == MAP_READ;
    log_buffer_use(row, transfer, transfer->buffer, transfer->offset, reads ? READS : WRITES);
    log_buffer_use(row, transfer, transfer->source, transfer->source_offset, READS);
    const Region *host = &transfer->host;
    if (host->first)
        log_use((Use){(Word)host->first, region_span(host), row, 0, reads ? WRITES : READS, 0});
}

static void log_launch_uses(uint32_t row, const Kernel *kernel)
{
    for (uint32_t index = 0; index < kernel->signature->arg_count; index++) {
        const Arg *arg = &kernel->args[index];
        if (arg->buffer) {
            uint64_t size_bytes = arg->offset ? 0 : arg->buffer->size_bytes;
            log_use((Use){0, size_bytes, row, arg->buffer->id, AS_ARGUMENT, index});
        }
    }
}

static void log_command(const Call *call, Queue *queue, const Kernel *kernel)
{
    Record *record = call->record;
    Transfer transfer = transfer_of(call);
    record->queue = queue->id;
    record->action = (uint8_t)transfer.action;
    record->size_bytes = transfer.size_bytes;
    if (transfer.blocking)
        record->flags |= BLOCKING;
    if (transfer.buffer)
        record->target = transfer.buffer->id;
    if (!call->row)
        return;
    if (transfer.action == WRITE && transfer.size_bytes)
        fingerprint_upload(record, &transfer);
    WaitList waits = wait_list_of(call);
    for (uint32_t index = 0; index < waits.count; index++)
        log_wait(call->row, row_of_event(waits.events[index]));
    if (settings.check) {
        record->site = log_site(0);
        if (kernel)
            log_launch_uses(call->row, kernel);
        else
            log_transfer_uses(call->row, &transfer);
    }
    if (follows_transfers())
        add_command(call, queue, &transfer);
}

static const Kernel *prepare(Call *call)
{
    Function function = call->function;
    if (function == clEnqueueNDRangeKernel || function == clEnqueueTask) {
        const Kernel *kernel = known_kernel(call->args[1]);
        if (kernel)
            call->record->target = shape_of(kernel, call);
        return kernel;
    }
    if (function == clEnqueueReadBuffer || function == clEnqueueWriteBuffer) {
        const Buffer *buffer = known_buffer(call->args[1]); // in case the call fails
        call->record->target = buffer ? buffer->id : 0;
    }
    if (follows_transfers() && function == clEnqueueReadBuffer)
        before_reading_into(call->args[5]);
    if (follows_transfers() && function == clEnqueueUnmapMemObject)
        before_unmapping(call->args[2]);
    if (follows_transfers() && function == clEnqueueSVMUnmap)
        before_unmapping(call->args[1]);
    return NULL;
}

void on_command(Call *call)
{
    const Kernel *kernel = prepare(call);
    Keeping *keeping = kernel && *settings.keep ? keep_before(call, kernel) : NULL;
    int at = event_place(call->function);
    Word *programs_event = at < 0 ? NULL : (Word *)call->args[at];
    Word event = 0;
    bool wants_event = (settings.times || keeping) && form_of(call->function) != OLD_COMMAND;
    if (wants_event && !programs_event)
        call->args[at] = (Word)&event;

    bool succeeded = forward(call);
    if (succeeded && kernel)
        __atomic_add_fetch(kernel->signature->launches, 1, __ATOMIC_RELAXED);
    if (succeeded) {
        Queue *queue = queue_of(call->args[0]);
        log_command(call, queue, kernel);
        if (programs_event) {
            remember_event(*programs_event, call->row);
            if (queue->timed || keeping) {
                event = *programs_event;
                DRIVER(clRetainEvent, event);
            }
        }
        if (keeping)
            keep_after(keeping, call, event);
        if (event && queue->timed)
            time_later(event, queue, call);
        else if (event)
            DRIVER(clReleaseEvent, event);
    } else if (keeping) {
        keep_after(keeping, call, 0);
    }
    if (wants_event)
        call->args[at] = (Word)programs_event;
    if (call->record->flags & BLOCKING)
        collect_first_times(call);
}
