// Buffers, images and stretches of shared virtual memory.
#include "layer.h"

#include <string.h>

static struct {
    Table buffers;
    uint32_t count;
    pthread_mutex_t lock; // for the list
    Buffer *shared;
} the;

// The entry of a handle that the driver has used before is used again, which bounds the memory.
static Buffer *fresh_buffer(Word handle)
{
    Buffer *buffer = known_buffer(handle);
    if (!buffer) {
        buffer = allocate(sizeof *buffer);
        table_put(&the.buffers, handle, (Word)buffer);
    }
    uint32_t id = __atomic_add_fetch(&the.count, 1, __ATOMIC_RELAXED);
    *buffer = (Buffer){.handle = handle, .id = id};
    return buffer;
}

bool is_image(const Buffer *buffer)
{
    return buffer->type > CL_MEM_OBJECT_BUFFER && buffer->type < CL_MEM_OBJECT_PIPE;
}

static void describe_image(Buffer *image)
{
    Word handle = image->handle;
    uint32_t format[2] = {0};
    DRIVER(clGetImageInfo, handle, CL_IMAGE_FORMAT, sizeof format, (Word)format, 0);
    image->element_bytes = ask_number(clGetImageInfo, handle, CL_IMAGE_ELEMENT_SIZE);
    // The sides that it has, in order. The length of an array of images is its last.
    const Word queries[] = {CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH, CL_IMAGE_ARRAY_SIZE};
    size_t dimensions = 0;
    for (size_t index = 0; index < LENGTH(queries) && dimensions < 3; index++) {
        Word side = ask_number(clGetImageInfo, handle, queries[index]);
        if (side)
            image->sides[dimensions++] = side;
    }
    while (dimensions < 3)
        image->sides[dimensions++] = 1;
    const uint64_t *sides = image->sides;
    image->size_bytes = image->element_bytes * sides[0] * sides[1] * sides[2];
    log_note(NOTE_IMAGE,
             NUMBERS(image->id, format[0], format[1], image->element_bytes, sides[0], sides[1],
                     sides[2]),
             NULL, 0);
}

static Buffer *describe(Word handle, uint32_t row)
{
    Buffer *buffer = fresh_buffer(handle);
    buffer->type = ask_number(clGetMemObjectInfo, handle, CL_MEM_TYPE);
    buffer->size_bytes = ask_number(clGetMemObjectInfo, handle, CL_MEM_SIZE);
    if (is_image(buffer))
        describe_image(buffer);
    Word flags = ask_number(clGetMemObjectInfo, handle, CL_MEM_FLAGS);
    Word host = ask_number(clGetMemObjectInfo, handle, CL_MEM_HOST_PTR);
    Word whole = ask_number(clGetMemObjectInfo, handle, CL_MEM_ASSOCIATED_MEMOBJECT);
    uint32_t parent = whole ? buffer_of(whole)->id : 0;
    Word offset = whole ? ask_number(clGetMemObjectInfo, handle, CL_MEM_OFFSET) : 0;
    const uint64_t *numbers =
        NUMBERS(buffer->id, row, buffer->type, buffer->size_bytes, flags, parent, offset, host);
    log_note(NOTE_BUFFER, numbers, NULL, 0);
    return buffer;
}

Buffer *known_buffer(Word handle)
{
    return (Buffer *)table_get(&the.buffers, handle);
}

// The handle must be one that the driver has accepted. An extension may have made it unseen.
Buffer *buffer_of(Word handle)
{
    Buffer *buffer = known_buffer(handle);
    return buffer ? buffer : describe(handle, 0);
}

void on_create_buffer(Call *call)
{
    if (forward(call))
        call->record->size_bytes = describe(call->result, call->row)->size_bytes;
}

void on_svm_alloc(Call *call)
{
    forward(call);
    Word address = call->result;
    if (!address)
        return;
    Buffer *buffer = allocate(sizeof *buffer);
    buffer->handle = address;
    buffer->id = __atomic_add_fetch(&the.count, 1, __ATOMIC_RELAXED);
    buffer->size_bytes = call->record->size_bytes = call->args[2];
    Word flags = call->args[1];
    const uint64_t *numbers =
        NUMBERS(buffer->id, call->row, 0, buffer->size_bytes, flags, 0, 0, address);
    log_note(NOTE_BUFFER, numbers, NULL, 0);
    pthread_mutex_lock(&the.lock);
    buffer->next_shared = the.shared;
    the.shared = buffer;
    pthread_mutex_unlock(&the.lock);
}

Buffer *shared_buffer_at(Word address)
{
    pthread_mutex_lock(&the.lock);
    Buffer *buffer = the.shared;
    while (buffer && address - buffer->handle >= buffer->size_bytes)
        buffer = buffer->next_shared;
    pthread_mutex_unlock(&the.lock);
    return buffer;
}

// The entry itself stays, because a kernel's arguments may point to it.
void forget_shared_buffer(Word address)
{
    pthread_mutex_lock(&the.lock);
    Buffer **link = &the.shared;
    while (*link && (*link)->handle != address)
        link = &(*link)->next_shared;
    if (*link)
        *link = (*link)->next_shared;
    pthread_mutex_unlock(&the.lock);
}

void on_svm_free(Call *call)
{
    forget_shared_buffer(call->args[1]);
    forward(call);
}

void forget_buffers(void)
{
    memset(&the, 0, sizeof the);
}
