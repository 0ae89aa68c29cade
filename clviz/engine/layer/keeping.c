// Keeps a launch: its arguments, and its buffers before and after.
//
// The contents go in files named by their hash, so a buffer that does not change is kept once.
#include "layer.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// With "all", launches after a kernel's first share half of the budget, and so many places.
enum { MOST_LATER_LAUNCHES = 1000 };

struct Keeping {
    const Kernel *kernel;
    uint64_t *blobs; // one for each argument
};

static uint64_t kept_bytes;
static uint64_t later_launches;

static uint64_t memory_bytes(const Kernel *kernel)
{
    uint64_t size_bytes = 0;
    for (uint32_t index = 0; index < kernel->signature->arg_count; index++)
        if (kernel->args[index].buffer)
            size_bytes += kernel->args[index].buffer->size_bytes;
    return size_bytes;
}

static int32_t read_buffer(const Buffer *buffer, Word queue, void *data)
{
    Word size_bytes = buffer->size_bytes;
    if (DRIVER(clEnqueueReadBuffer, queue, buffer->handle, true, 0, size_bytes, (Word)data) == 0)
        return CL_SUCCESS;
    // The host may have been denied access to it, but not to a copy.
    Word context = ask_number(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
    Word copy = DRIVER_RESULT(clCreateBuffer, context, CL_MEM_READ_WRITE, size_bytes);
    if (!copy)
        return CL_INVALID_VALUE;
    int32_t status = DRIVER(clEnqueueCopyBuffer, queue, buffer->handle, copy, 0, 0, size_bytes);
    if (status == CL_SUCCESS)
        status = DRIVER(clFinish, queue);
    if (status == CL_SUCCESS)
        status = DRIVER(clEnqueueReadBuffer, queue, copy, true, 0, size_bytes, (Word)data);
    DRIVER(clReleaseMemObject, copy);
    return status;
}

static int32_t read_memory(const Buffer *buffer, Word queue, void *data)
{
    const size_t origin[3] = {0};
    if (is_image(buffer))
        return DRIVER(clEnqueueReadImage, queue, buffer->handle, true, (Word)origin,
                      (Word)buffer->sides, 0, 0, (Word)data);
    if (!buffer->type)
        return DRIVER(clEnqueueSVMMemcpy, queue, true, (Word)data, buffer->handle,
                      buffer->size_bytes);
    return read_buffer(buffer, queue, data);
}

static bool write_blob(uint64_t blob, const char *data, size_t size_bytes)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%016llx.blob", settings.folder, (unsigned long long)blob);
    if (access(path, F_OK) == 0)
        return true;
    int file = may_write(size_bytes) ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (file < 0)
        return false;
    size_t written = 0;
    ssize_t more = 1;
    while (written < size_bytes && (more = write(file, data + written, size_bytes - written)) > 0)
        written += (size_t)more;
    close(file);
    if (written < size_bytes) {
        unlink(path);
        return false;
    }
    __atomic_add_fetch(&kept_bytes, size_bytes, __ATOMIC_RELAXED);
    return true;
}

static Refusal keep_memory(const Buffer *buffer, Word queue, uint64_t *blob)
{
    char *data = malloc(buffer->size_bytes);
    Refusal refusal = UNREADABLE;
    if (data && read_memory(buffer, queue, data) == CL_SUCCESS) {
        *blob = hash_bytes(data, buffer->size_bytes, 0);
        refusal = write_blob(*blob, data, buffer->size_bytes) ? KEPT : NO_ROOM;
    }
    free(data);
    return refusal;
}

// The time that this takes has a row of its own, so that clviz can set it apart.
static Refusal keep_buffers(const Kernel *kernel, Word queue, uint64_t *blobs)
{
    Record spare;
    Call call = {.function = KEEPING};
    log_begin(&call, &spare);
    call.record->began_ns = now_ns();
    Refusal refusal = KEPT;
    for (uint32_t index = 0; refusal == KEPT && index < kernel->signature->arg_count; index++)
        if (kernel->args[index].buffer)
            refusal = keep_memory(kernel->args[index].buffer, queue, &blobs[index]);
    call.record->returned_ns = now_ns();
    log_end(&call);
    return refusal;
}

// The device may be at the program's work meanwhile, so this time is not set apart.
static bool wait_to_keep(Word queue, WaitList waits)
{
    Record spare;
    Call call = {.function = WAITING_TO_KEEP};
    log_begin(&call, &spare);
    call.record->flags |= BLOCKING;
    call.record->began_ns = now_ns();
    int32_t status = queue ? DRIVER(clFinish, queue) : CL_SUCCESS;
    if (status == CL_SUCCESS && waits.count)
        status = DRIVER(clWaitForEvents, waits.count, (Word)waits.events);
    call.record->returned_ns = now_ns();
    log_end(&call);
    return status == CL_SUCCESS;
}

static void log_arg(uint32_t row, uint32_t index, const Arg *arg, uint64_t before)
{
    const void *value = arg->value;
    size_t value_bytes = value ? arg->size_bytes : 0;
    uint64_t sampler[3];
    if (arg->kind == SAMPLER && value_bytes == sizeof(Word)) {
        for (Word which = 0; which < 3; which++)
            sampler[which] = ask_number(clGetSamplerInfo, *(const Word *)arg->value,
                                        CL_SAMPLER_NORMALIZED_COORDS + which);
        value = sampler;
        value_bytes = sizeof sampler;
    }
    uint32_t buffer = arg->buffer ? arg->buffer->id : 0;
    log_note(NOTE_KEPT_ARG,
             NUMBERS(row, index, arg->kind, arg->size_bytes, buffer, before, arg->offset), value,
             value_bytes);
}

static void free_keeping(Keeping *keeping)
{
    free(keeping->blobs);
    free(keeping);
}

Keeping *keep_before(const Call *launch, const Kernel *kernel)
{
    const Signature *signature = kernel->signature;
    uint64_t ordinal = *signature->launches + 1;
    char entry[1024];
    snprintf(entry, sizeof entry, "%s:%llu", signature->name, (unsigned long long)ordinal);
    bool is_named = place_in_list(settings.keep, entry);
    if (ordinal == 1 && place_in_list(settings.keep, ":1"))
        is_named = true;
    if (!launch->row || !launch->args[0] || !(is_named || place_in_list(settings.keep, ":all")))
        return NULL;
    bool is_later = !is_named && ordinal > 1;
    uint64_t budget_bytes = is_later ? settings.keep_bytes / 2 : settings.keep_bytes;
    bool fits = kept_bytes + 2 * memory_bytes(kernel) <= budget_bytes;
    if (is_later && (!fits || later_launches >= MOST_LATER_LAUNCHES))
        return NULL;

    Keeping *keeping = allocate(sizeof *keeping);
    *keeping = (Keeping){kernel, allocate(signature->arg_count * sizeof(uint64_t))};
    Refusal refusal = UNREADABLE;
    if (!fits)
        refusal = OVER_BUDGET;
    else if (has_unset_user_event() || in_callback) // waiting might never end
        refusal = USER_EVENT;
    else if (wait_to_keep(launch->args[0], wait_list_of(launch))) // until the launch could start
        refusal = keep_buffers(kernel, launch->args[0], keeping->blobs);
    if (refusal == KEPT) {
        __atomic_add_fetch(&later_launches, is_later, __ATOMIC_RELAXED);
        // Now, so that a launch which crashes the program is still kept.
        log_note(NOTE_KEPT, NUMBERS(launch->row, launch->record->target, ordinal), NULL, 0);
        for (uint32_t index = 0; index < signature->arg_count; index++)
            log_arg(launch->row, index, &kernel->args[index], keeping->blobs[index]);
        return keeping;
    }
    log_note(NOTE_NOT_KEPT, NUMBERS(launch->record->target, ordinal, refusal), NULL, 0);
    free_keeping(keeping);
    return NULL;
}

// `event` is 0 if the driver refused the launch.
void keep_after(Keeping *keeping, const Call *launch, Word event)
{
    const Kernel *kernel = keeping->kernel;
    uint64_t *blobs = keeping->blobs;
    bool has_ended = event && wait_to_keep(0, (WaitList){1, &event});
    if (has_ended && keep_buffers(kernel, launch->args[0], blobs) == KEPT) {
        size_t size_bytes = kernel->signature->arg_count * sizeof *blobs;
        log_note(NOTE_KEPT_AFTER, NUMBERS(launch->row), blobs, size_bytes);
    }
    free_keeping(keeping);
}
