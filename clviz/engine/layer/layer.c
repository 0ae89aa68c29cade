// The way in. A loader hands every OpenCL call to `intercept`, which logs it and passes it on.
#include "layer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

typedef void (*Entry)(void);
typedef void (*Hook)(Call *call);

THREAD_LOCAL int depth_in_layer;
static Entry driver[FUNCTION_COUNT];

static const struct {
    int arity;
    Form form;
} functions[] = {
#define FUNCTION(name, arity, form) {arity, form},
#include "functions.def"
#undef FUNCTION
};

Form form_of(Function function)
{
    return functions[function].form;
}

int arity_of(Function function)
{
    return functions[function].arity;
}

// A callee ignores the arguments beyond its own.
Word call_driver(Function function, const Word a[MOST_ARGS])
{
    typedef Word (*Widest)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                           Word, Word);
    Widest entry = (Widest)driver[function];
    return entry(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12],
                 a[13]);
}

int32_t status_in(Word result)
{
    return (int32_t)result;
}

bool forward(Call *call)
{
    Form form = form_of(call->function);
    bool has_handle = form == HANDLE || form == MAPPING;
    int32_t own_status = CL_SUCCESS;
    int32_t *status = &own_status;
    Word *last = has_handle ? &call->args[arity_of(call->function) - 1] : NULL;
    if (last && *last)
        status = (int32_t *)*last;
    else if (last)
        *last = (Word)&own_status;

    if (!call->record->began_ns)
        call->record->began_ns = now_ns();
    call->result = call_driver(call->function, call->args);
    call->record->returned_ns = now_ns();

    if (last && status == &own_status)
        *last = 0;
    if (!has_handle && form != PLAIN)
        own_status = status_in(call->result);
    call->record->status = *status;
    return *status == CL_SUCCESS;
}

Word ask_number(Function get_info, Word handle, Word query)
{
    Word number = 0; // a narrower answer fills its low bytes
    DRIVER(get_info, handle, query, sizeof number, (Word)&number, 0);
    return number;
}

char *ask_text(Function get_info, Word handle, Word query)
{
    size_t size_bytes = 0;
    DRIVER(get_info, handle, query, 0, 0, (Word)&size_bytes);
    char *text = allocate(size_bytes + 1);
    if (size_bytes)
        DRIVER(get_info, handle, query, size_bytes, (Word)text, 0);
    return text;
}

// Answers a query in the driver's place. Its last arguments are room, value and size.
void answer(Call *call, int size_at, const void *value, size_t size_bytes)
{
    size_t room_bytes = call->args[size_at];
    void *place = (void *)call->args[size_at + 1];
    size_t *size_place = (size_t *)call->args[size_at + 2];
    int32_t status = place && room_bytes < size_bytes ? CL_INVALID_VALUE : CL_SUCCESS;
    if (status == CL_SUCCESS && place && size_bytes)
        memcpy(place, value, size_bytes);
    if (status == CL_SUCCESS && size_place)
        *size_place = size_bytes;
    call->result = (Word)status;
    call->record->status = status;
    call->record->began_ns = call->record->returned_ns = now_ns();
}

// The events that the layer holds may hold other objects, so it lets go of them first.
static void on_release(Call *call)
{
    collect_times();
    forward(call);
}

static void on_object_info(Call *call)
{
    switch ((uint32_t)call->args[1]) {
    case CL_CONTEXT_REFERENCE_COUNT:
    case CL_MEM_REFERENCE_COUNT:
    case CL_PROGRAM_REFERENCE_COUNT:
    case CL_KERNEL_REFERENCE_COUNT:
        collect_times();
    }
    forward(call);
}

static void on_extension_address(Call *call)
{
    forward(call);
    const char *name = (const char *)call->args[arity_of(call->function) - 1];
    if (call->result && strstr(name, "Enqueue"))
        log_note(NOTE_EXTENSION, NUMBERS(0), name, strlen(name));
}

static const Hook hooks[FUNCTION_COUNT] = {
    [clCreateCommandQueue] = on_create_queue,
    [clCreateCommandQueueWithProperties] = on_create_queue,
    [clGetCommandQueueInfo] = on_queue_info,
    [clReleaseCommandQueue] = on_release,
    [clReleaseContext] = on_release,
    [clGetContextInfo] = on_object_info,
    [clGetMemObjectInfo] = on_object_info,
    [clGetProgramInfo] = on_object_info,
    [clGetKernelInfo] = on_object_info,
    [clCreateBuffer] = on_create_buffer,
    [clCreateBufferWithProperties] = on_create_buffer,
    [clCreateSubBuffer] = on_create_buffer,
    [clCreateImage] = on_create_buffer,
    [clCreateImage2D] = on_create_buffer,
    [clCreateImage3D] = on_create_buffer,
    [clCreateImageWithProperties] = on_create_buffer,
    [clCreatePipe] = on_create_buffer,
    [clCreateFromGLBuffer] = on_create_buffer,
    [clCreateFromGLTexture] = on_create_buffer,
    [clCreateFromGLTexture2D] = on_create_buffer,
    [clCreateFromGLTexture3D] = on_create_buffer,
    [clCreateFromGLRenderbuffer] = on_create_buffer,
    [clCreateFromEGLImageKHR] = on_create_buffer,
    [clSVMAlloc] = on_svm_alloc,
    [clSVMFree] = on_svm_free,
    [clBuildProgram] = on_build,
    [clCompileProgram] = on_build,
    [clLinkProgram] = on_build,
    [clGetProgramBuildInfo] = on_build_info,
    [clCreateKernel] = on_create_kernel,
    [clCloneKernel] = on_create_kernel,
    [clCreateKernelsInProgram] = on_create_kernels,
    [clSetKernelArg] = on_set_arg,
    [clSetKernelArgSVMPointer] = on_set_svm_arg,
    [clWaitForEvents] = on_wait,
    [clFinish] = on_finish,
    [clGetEventInfo] = on_event_info,
    [clGetEventProfilingInfo] = on_profiling_info,
    [clSetEventCallback] = on_set_callback,
    [clCreateUserEvent] = on_create_user_event,
    [clSetUserEventStatus] = on_set_user_event,
    [clGetExtensionFunctionAddress] = on_extension_address,
    [clGetExtensionFunctionAddressForPlatform] = on_extension_address,
};

static Word intercept(Function function, const Word args[MOST_ARGS])
{
    int program_errno = errno;
    if (!log_open())
        return call_driver(function, args);
    Record spare;
    Call call = {.function = function};
    memcpy(call.args, args, sizeof call.args);
    depth_in_layer++;
    log_begin(&call, &spare);
    if (form_of(function) >= COMMAND)
        on_command(&call);
    else if (hooks[function])
        hooks[function](&call);
    else
        forward(&call);
    log_end(&call);
    depth_in_layer--;
    errno = program_errno;
    return call.result;
}

// WORDS_3(Word) is "Word a0, Word a1, Word a2", and WORDS_3() is "a0, a1, a2".
#define WORDS_0(type) WORDS_1(type)
#define WORDS_1(type) type a0
#define WORDS_2(type) WORDS_1(type), type a1
#define WORDS_3(type) WORDS_2(type), type a2
#define WORDS_4(type) WORDS_3(type), type a3
#define WORDS_5(type) WORDS_4(type), type a4
#define WORDS_6(type) WORDS_5(type), type a5
#define WORDS_7(type) WORDS_6(type), type a6
#define WORDS_8(type) WORDS_7(type), type a7
#define WORDS_9(type) WORDS_8(type), type a8
#define WORDS_10(type) WORDS_9(type), type a9
#define WORDS_11(type) WORDS_10(type), type a10
#define WORDS_12(type) WORDS_11(type), type a11
#define WORDS_13(type) WORDS_12(type), type a12
#define WORDS_14(type) WORDS_13(type), type a13

#define FUNCTION(name, arity, form)                                       \
    static Word wrap_##name(WORDS_##arity(Word))                          \
    {                                                                     \
        return intercept(name, (const Word[MOST_ARGS]){WORDS_##arity()}); \
    }
#include "functions.def"
#undef FUNCTION

static const Entry wrappers[] = {
#define FUNCTION(name, arity, form) (Entry)wrap_##name,
#include "functions.def"
#undef FUNCTION
};

// A forked child starts a log of its own. Another thread may have held any lock at the fork.
static void forget_parent(void)
{
    log_forget();
    forget_sites();
    forget_queues();
    forget_buffers();
    forget_programs();
    forget_kernels();
    forget_transfers();
    forget_events();
    forget_times();
    forget_pending();
    forget_watchpoints();
}

// Each loader answers these from its own list of drivers.
static bool depends_on_loader(Function function)
{
    return function <= clCreateContextFromType || function == clUnloadCompiler ||
           function == clUnloadPlatformCompiler || function == clGetGLContextInfoKHR ||
           function == clGetExtensionFunctionAddress ||
           function == clGetExtensionFunctionAddressForPlatform;
}

EXPORT int32_t clGetLayerInfo(uint32_t query, size_t room_bytes, void *place, size_t *size_place)
{
    uint32_t version = CL_LAYER_API_VERSION_100;
    if (query != CL_LAYER_API_VERSION || (place && room_bytes < sizeof version))
        return CL_INVALID_VALUE;
    if (place)
        memcpy(place, &version, sizeof version);
    if (size_place)
        *size_place = sizeof version;
    return CL_SUCCESS;
}

// A process with two loaders, such as pyopencl's and the system's, comes here twice.
EXPORT int32_t clInitLayer(uint32_t count, const Entry *below, uint32_t *count_place,
                           const Entry **table_place)
{
    static bool is_later;
    static bool is_on;
    if (count > FUNCTION_COUNT)
        count = FUNCTION_COUNT;
    if (!is_later) {
        memcpy(driver, below, count * sizeof *below);
        is_on = read_settings();
        pthread_atfork(NULL, NULL, forget_parent);
    }
    Entry *table = allocate(sizeof wrappers);
    for (Function function = 0; function < count; function++) {
        bool is_wrapped = is_on && driver[function] && form_of(function) != ABSENT;
        if (is_later && depends_on_loader(function))
            is_wrapped = false;
        table[function] = is_wrapped ? wrappers[function] : below[function];
    }
    is_later = true;
    *count_place = count;
    *table_place = table;
    return CL_SUCCESS;
}

// Recent loaders silently refuse a layer that lacks these two.
EXPORT int32_t clInitLayerWithProperties(uint32_t count, const Entry *below, uint32_t *count_place,
                                         const Entry **table_place, const void *properties)
{
    (void)properties;
    return clInitLayer(count, below, count_place, table_place);
}

EXPORT int32_t clDeinitLayer(void)
{
    return CL_SUCCESS;
}
