// What each command other than a launch moves, read from its arguments once it has succeeded.
#include "layer.h"

// By host address, for the unmap: the Transfer of each mapping.
static Table mappings;

static Region stretch(Word address, size_t size_bytes)
{
    return (Region){(char *)address, size_bytes, 1, size_bytes, 1, size_bytes};
}

// A pitch of 0 means that the rows, or the slices, lie end to end.
static Region box(Word address, const size_t sides[3], size_t element_bytes, size_t row_pitch,
                  size_t slice_pitch)
{
    Region region = {(char *)address, sides[0] * element_bytes, sides[1], row_pitch, sides[2], 0};
    if (!region.row_pitch)
        region.row_pitch = region.row_bytes;
    region.slice_pitch = slice_pitch ? slice_pitch : region.row_pitch * region.rows;
    return region;
}

size_t region_span(const Region *region)
{
    size_t last_row = (region->slices - 1) * region->slice_pitch;
    last_row += (region->rows - 1) * region->row_pitch;
    return last_row + region->row_bytes;
}

uint64_t region_hash(const Region *region)
{
    uint64_t hash = 0;
    for (size_t slice = 0; slice < region->slices; slice++) {
        const char *first = region->first + slice * region->slice_pitch;
        for (size_t row = 0; row < region->rows; row++)
            hash = hash_bytes(first + row * region->row_pitch, region->row_bytes, hash);
    }
    return hash;
}

static Transfer linear(Action action, Buffer *buffer, uint64_t offset, uint64_t size_bytes)
{
    Transfer transfer = {.action = action, .buffer = buffer, .offset = offset};
    transfer.size_bytes = size_bytes;
    return transfer;
}

// `region` points to three sides, in bytes or in an image's elements.
static Transfer boxed(Action action, Buffer *buffer, Word region, const Buffer *measured_in)
{
    const size_t *sides = (const size_t *)region;
    size_t element_bytes = is_image(measured_in) ? measured_in->element_bytes : 1;
    Transfer transfer = linear(action, buffer, 0, sides[0] * sides[1] * sides[2] * element_bytes);
    transfer.scattered = transfer.size_bytes != buffer->size_bytes;
    return transfer;
}

static Transfer shared(Action action, Word address, uint64_t size_bytes)
{
    Buffer *buffer = shared_buffer_at(address);
    return linear(action, buffer, buffer ? address - buffer->handle : 0, size_bytes);
}

static Transfer to_host(Transfer transfer, Word blocking, Region host)
{
    transfer.blocking = (uint32_t)blocking;
    transfer.host = host;
    return transfer;
}

static Transfer copied(Transfer transfer, Buffer *source, uint64_t source_offset)
{
    transfer.source = source;
    transfer.source_offset = source_offset;
    return transfer;
}

static Transfer buffer_io(Action action, const Word *a)
{
    return to_host(linear(action, buffer_of(a[1]), a[3], a[4]), a[2], stretch(a[5], a[4]));
}

static Transfer rectangle_io(Action action, const Word *a)
{
    Buffer *buffer = buffer_of(a[1]);
    const size_t *origin = (const size_t *)a[4];
    Region host = box(a[10], (const size_t *)a[5], 1, a[8], a[9]);
    host.first += origin[0] + origin[1] * host.row_pitch + origin[2] * host.slice_pitch;
    return to_host(boxed(action, buffer, a[5], buffer), a[2], host);
}

static Region image_box(const Buffer *image, Word address, Word region, size_t row_pitch,
                        size_t slice_pitch)
{
    if (image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY && slice_pitch)
        row_pitch = slice_pitch; // each of its rows is a slice
    return box(address, (const size_t *)region, image->element_bytes, row_pitch, slice_pitch);
}

static Transfer image_io(Action action, const Word *a)
{
    Buffer *image = buffer_of(a[1]);
    Region host = image_box(image, a[7], a[4], a[5], a[6]);
    return to_host(boxed(action, image, a[4], image), a[2], host);
}

static Transfer shared_copy(const Word *a)
{
    Transfer to = shared(COPY, a[2], a[4]);
    Transfer from = shared(READ, a[3], a[4]);
    if (!to.buffer)
        return to_host(from, a[1], stretch(a[2], a[4]));
    if (!from.buffer) {
        to.action = WRITE;
        return to_host(to, a[1], stretch(a[3], a[4]));
    }
    to.blocking = (uint32_t)a[1];
    return copied(to, from.buffer, from.offset);
}

// A mapping for both reading and writing moves its data twice.
static Transfer mapped(Transfer transfer, Word flags, Word blocking, Region host)
{
    Transfer *undoing = (Transfer *)table_get(&mappings, (Word)host.first);
    if (!undoing) {
        undoing = allocate(sizeof *undoing);
        table_put(&mappings, (Word)host.first, (Word)undoing);
    }
    bool reads = flags & CL_MAP_READ;
    bool writes = flags & ~(Word)CL_MAP_READ;
    *undoing = transfer;
    undoing->action = writes ? UNMAP_WRITE : UNMAP_READ;
    undoing->scattered = true;
    if (!reads || !writes)
        undoing->size_bytes = 0;
    transfer.action = reads ? MAP_READ : MAP_WRITE;
    return to_host(transfer, blocking, host);
}

static Transfer mapped_image(const Word *a, Word address)
{
    Buffer *image = buffer_of(a[1]);
    size_t slice_pitch = a[7] ? *(const size_t *)a[7] : 0;
    Region host = image_box(image, address, a[5], *(const size_t *)a[6], slice_pitch);
    return mapped(boxed(NO_ACTION, image, a[5], image), a[3], a[2], host);
}

static Transfer unmapped(Word address, Buffer *buffer)
{
    const Transfer *undoing = (const Transfer *)table_get(&mappings, address);
    Transfer transfer = undoing ? *undoing : linear(UNMAP_READ, NULL, 0, 0);
    transfer.buffer = buffer;
    return transfer;
}

static Transfer migrated(const Word *a)
{
    const Word *handles = (const Word *)a[2];
    Transfer transfer = linear(MIGRATE, buffer_of(handles[0]), 0, 0);
    for (uint32_t index = 0; index < (uint32_t)a[1]; index++)
        transfer.size_bytes += buffer_of(handles[index])->size_bytes;
    return transfer;
}

Transfer transfer_of(const Call *call)
{
    const Word *a = call->args;
    switch (call->function) {
    case clEnqueueReadBuffer:
        return buffer_io(READ, a);
    case clEnqueueWriteBuffer:
        return buffer_io(WRITE, a);
    case clEnqueueReadBufferRect:
        return rectangle_io(READ, a);
    case clEnqueueWriteBufferRect:
        return rectangle_io(WRITE, a);
    case clEnqueueReadImage:
        return image_io(READ, a);
    case clEnqueueWriteImage:
        return image_io(WRITE, a);
    case clEnqueueSVMMemcpy:
        return shared_copy(a);

    case clEnqueueCopyBuffer:
        return copied(linear(COPY, buffer_of(a[2]), a[4], a[5]), buffer_of(a[1]), a[3]);
    case clEnqueueCopyBufferRect:
    case clEnqueueCopyImage:
    case clEnqueueCopyBufferToImage:
        return copied(boxed(COPY, buffer_of(a[2]), a[5], buffer_of(a[2])), buffer_of(a[1]), 0);
    case clEnqueueCopyImageToBuffer:
        return copied(boxed(COPY, buffer_of(a[2]), a[4], buffer_of(a[1])), buffer_of(a[1]), 0);

    case clEnqueueFillBuffer:
        return linear(FILL, buffer_of(a[1]), a[4], a[5]);
    case clEnqueueFillImage:
        return boxed(FILL, buffer_of(a[1]), a[4], buffer_of(a[1]));
    case clEnqueueSVMMemFill:
        return shared(FILL, a[1], a[4]);

    case clEnqueueMapBuffer:
        return mapped(linear(NO_ACTION, buffer_of(a[1]), a[4], a[5]), a[3], a[2],
                      stretch(call->result, a[5]));
    case clEnqueueMapImage:
        return mapped_image(a, call->result);
    case clEnqueueSVMMap:
        return mapped(shared(NO_ACTION, a[3], a[4]), a[2], a[1], stretch(a[3], a[4]));
    case clEnqueueUnmapMemObject:
        return unmapped(a[2], buffer_of(a[1]));
    case clEnqueueSVMUnmap:
        return unmapped(a[1], shared_buffer_at(a[1]));

    case clEnqueueMigrateMemObjects:
    case clEnqueueAcquireGLObjects:
    case clEnqueueReleaseGLObjects:
    case clEnqueueAcquireEGLObjectsKHR:
    case clEnqueueReleaseEGLObjectsKHR:
        return (uint32_t)a[1] ? migrated(a) : linear(MIGRATE, NULL, 0, 0);
    case clEnqueueSVMMigrateMem:
        return shared(MIGRATE, *(const Word *)a[2], 0);
    case clEnqueueSVMFree:
        for (uint32_t index = 0; index < (uint32_t)a[1]; index++)
            forget_shared_buffer(((const Word *)a[2])[index]);
        return linear(MIGRATE, NULL, 0, 0);

    case clEnqueueMarker:
    case clEnqueueMarkerWithWaitList:
        return linear(MARKER, NULL, 0, 0);
    case clEnqueueBarrier:
    case clEnqueueBarrierWithWaitList:
    case clEnqueueWaitForEvents:
        return linear(BARRIER, NULL, 0, 0);
    default:
        return linear(LAUNCH, NULL, 0, 0);
    }
}

void forget_transfers(void)
{
    mappings = (Table){0};
}
