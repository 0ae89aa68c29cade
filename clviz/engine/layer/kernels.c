// Kernels, their arguments, and the shapes of their launches.
#include "layer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    Table kernels;
    Table signatures; // by build and name: some programs make a kernel for each launch
    Table launches;   // by name
    Table bindings;
    Table shapes;
    uint32_t count;
} the;

// By name, or by number where the driver gives no names.
static int watch_of(const char *kernel, const char *name, uint32_t index)
{
    char entry[1024];
    snprintf(entry, sizeof entry, "%s.%s", kernel, name);
    int by_name = place_in_list(settings.watch, entry);
    snprintf(entry, sizeof entry, "%s.%u", kernel, index);
    return by_name ? by_name : place_in_list(settings.watch, entry);
}

static Word ask_arg(Word kernel, uint32_t index, Word query)
{
    Word number = 0;
    DRIVER(clGetKernelArgInfo, kernel, index, query, sizeof number, (Word)&number, 0);
    return number;
}

// PoCL puts this before any name that is also a built-in function's, such as `length`.
static void drop_prefix(char *name)
{
    static const char PREFIX[] = "_cl_";
    size_t length = sizeof PREFIX - 1;
    if (strncmp(name, PREFIX, length) == 0)
        memmove(name, name + length, strlen(name) - length + 1);
}

static Parameter describe_parameter(Word kernel, const Signature *signature, uint32_t index)
{
    enum { ROOM = 255 };
    char text[2 * ROOM + 2] = "";
    DRIVER(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_NAME, ROOM, (Word)text, 0);
    drop_prefix(text);
    char *type = text + strlen(text) + 1;
    DRIVER(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_NAME, ROOM, (Word)type, 0);
    Word space = ask_arg(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
    Word access = ask_arg(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER);
    Word qualifiers = ask_arg(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER);
    size_t size_bytes = (size_t)(type - text) + strlen(type);
    log_note(NOTE_ARG, NUMBERS(signature->id, index, space, access, qualifiers), text, size_bytes);
    return (Parameter){
        .by_value = space == CL_KERNEL_ARG_ADDRESS_PRIVATE && strncmp(type, "image", 5) != 0,
        .is_sampler = strcmp(type, "sampler_t") == 0,
        .watch = watch_of(signature->name, text, index),
    };
}

static uint64_t *launches_of(Word name_hash)
{
    uint64_t *launches = (uint64_t *)table_get(&the.launches, name_hash);
    if (!launches) {
        launches = allocate(sizeof *launches);
        table_put(&the.launches, name_hash, (Word)launches);
    }
    return launches;
}

static const Signature *signature_of(Word kernel)
{
    char *name = ask_text(clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
    drop_prefix(name);
    uint32_t build = build_of(ask_number(clGetKernelInfo, kernel, CL_KERNEL_PROGRAM));
    Word key = hash_bytes(name, strlen(name), build);
    Signature *signature = build ? (Signature *)table_get(&the.signatures, key) : NULL;
    if (signature) {
        free(name);
        return signature;
    }
    uint32_t arg_count = (uint32_t)ask_number(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
    signature = allocate(sizeof *signature);
    *signature = (Signature){
        .id = __atomic_add_fetch(&the.count, 1, __ATOMIC_RELAXED),
        .name = name,
        .arg_count = arg_count,
        .parameters = allocate(arg_count * sizeof(Parameter)),
        .launches = launches_of(hash_bytes(name, strlen(name), 0)),
    };
    log_note(NOTE_KERNEL, NUMBERS(signature->id, build, arg_count), name, strlen(name));
    for (uint32_t index = 0; index < arg_count; index++)
        signature->parameters[index] = describe_parameter(kernel, signature, index);
    table_put(&the.signatures, key, (Word)signature);
    return signature;
}

Kernel *known_kernel(Word handle)
{
    return (Kernel *)table_get(&the.kernels, handle);
}

static Kernel *describe(Word handle)
{
    Kernel *kernel = known_kernel(handle);
    if (kernel) { // the driver has used this handle before
        for (uint32_t index = 0; index < kernel->signature->arg_count; index++)
            free(kernel->args[index].value);
        free(kernel->args);
    } else {
        kernel = allocate(sizeof *kernel);
    }
    kernel->signature = signature_of(handle);
    kernel->args = allocate(kernel->signature->arg_count * sizeof(Arg));
    table_put(&the.kernels, handle, (Word)kernel);
    return kernel;
}

static void *copy_of(const void *value, size_t size_bytes)
{
    return value ? memcpy(allocate(size_bytes), value, size_bytes) : NULL;
}

void on_create_kernel(Call *call)
{
    if (!forward(call))
        return;
    Kernel *kernel = describe(call->result);
    const Kernel *original = call->function == clCloneKernel ? known_kernel(call->args[0]) : NULL;
    for (uint32_t index = 0; original && index < kernel->signature->arg_count; index++) {
        Arg *arg = &kernel->args[index];
        *arg = original->args[index];
        arg->value = copy_of(arg->value, arg->size_bytes);
    }
}

void on_create_kernels(Call *call)
{
    const Word *kernels = (const Word *)call->args[2];
    uint32_t own_count = 0;
    uint32_t *count = call->args[3] ? (uint32_t *)call->args[3] : &own_count;
    call->args[3] = (Word)count;
    bool succeeded = forward(call);
    call->args[3] = 0;
    for (uint32_t index = 0; succeeded && kernels && index < *count; index++)
        describe(kernels[index]);
}

// A buffer gets its name from the arguments that it has been.
static void bind(const Kernel *kernel, uint32_t index, Buffer *buffer)
{
    const Signature *signature = kernel->signature;
    const uint64_t *numbers = NUMBERS(signature->id, index, buffer->id);
    bool is_new;
    table_number(&the.bindings, hash_bytes(numbers, 3 * sizeof *numbers, 0), &is_new);
    if (is_new)
        log_note(NOTE_BINDING, numbers, NULL, 0);
    if (signature->parameters[index].watch)
        buffer->watch = signature->parameters[index].watch;
}

// The kernel whose argument the call has set, or NULL if it has set none.
static Kernel *forward_setting(Call *call)
{
    Kernel *kernel = known_kernel(call->args[0]);
    if (kernel)
        call->record->target = kernel->signature->id;
    bool is_set = forward(call) && kernel && (uint32_t)call->args[1] < kernel->signature->arg_count;
    return is_set ? kernel : NULL;
}

static void set_arg(Kernel *kernel, uint32_t index, Arg arg)
{
    free(kernel->args[index].value);
    kernel->args[index] = arg;
    if (arg.buffer)
        bind(kernel, index, arg.buffer);
}

void on_set_arg(Call *call)
{
    Kernel *kernel = forward_setting(call);
    if (!kernel)
        return;
    uint32_t index = (uint32_t)call->args[1];
    const void *value = (const void *)call->args[3];
    const Parameter *parameter = &kernel->signature->parameters[index];
    Arg arg = {.kind = value ? VALUE : LOCAL_OR_NULL, .size_bytes = call->args[2]};
    if (value && arg.size_bytes == sizeof(Word) && !parameter->by_value) {
        Word handle;
        memcpy(&handle, value, sizeof handle);
        arg.buffer = known_buffer(handle);
    }
    if (arg.buffer)
        arg.kind = MEMORY;
    else if (parameter->is_sampler)
        arg.kind = SAMPLER;
    if (*settings.keep && !arg.buffer)
        arg.value = copy_of(value, arg.size_bytes);
    set_arg(kernel, index, arg);
}

void on_set_svm_arg(Call *call)
{
    Kernel *kernel = forward_setting(call);
    if (!kernel)
        return;
    Word address = call->args[2];
    Arg arg = {.kind = UNSET, .buffer = shared_buffer_at(address)};
    if (arg.buffer) {
        arg.kind = MEMORY;
        arg.offset = address - arg.buffer->handle;
    }
    set_arg(kernel, (uint32_t)call->args[1], arg);
}

uint32_t shape_of(const Kernel *kernel, const Call *launch)
{
    uint64_t sizes[3][3] = {{1}, {1}, {0}}; // global, local and offset
    uint32_t dimensions = 1;
    if (launch->function == clEnqueueNDRangeKernel) {
        dimensions = (uint32_t)launch->args[2] <= 3 ? (uint32_t)launch->args[2] : 0;
        const Word given[3] = {launch->args[4], launch->args[5], launch->args[3]};
        memset(sizes, 0, sizeof sizes);
        for (int which = 0; which < 3; which++)
            if (given[which])
                memcpy(sizes[which], (const void *)given[which], dimensions * sizeof(uint64_t));
    }
    uint32_t id = kernel->signature->id;
    bool is_new;
    uint32_t shape = table_number(&the.shapes, hash_bytes(sizes, sizeof sizes, id), &is_new);
    if (is_new)
        log_note(NOTE_SHAPE, NUMBERS(shape, id, dimensions), sizes, sizeof sizes);
    return shape;
}

void forget_kernels(void)
{
    memset(&the, 0, sizeof the);
}
