/* A host program with one scene for each thing that a capture must see, accuse or leave alone.
 * Run it as `host SCENE`. A comment in capitals marks a line that a finding must name. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ITEMS = 256, STEPS = 20, BYTES = ITEMS * sizeof(float) };

static const char *SOURCE =
    "kernel void add(global float *total, float amount) {\n"
    "    total[get_global_id(0)] += amount * get_global_id(0);\n"
    "}\n"
    "kernel void copy(global const float *length, global float *to) {\n"
    "    to[get_global_id(0)] = length[get_global_id(0)];\n"
    "}\n"
    "kernel void mirror(read_only image2d_t in, write_only image2d_t out, sampler_t nearest) {\n"
    "    int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
    "    write_imagef(out, (int2)(15 - at.x, at.y), read_imagef(in, nearest, at));\n"
    "}\n"
    "kernel void which(global float *total) {\n"
    "    total[get_global_id(0)] = get_global_id(0) == 7 ? get_local_size(0) + WHICH : 1;\n"
    "}\n";

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel add;
static cl_mem total;
static float *array;
static const char *self;
static long repeats = STEPS;

static void must(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", status);
        exit(9);
    }
}

static cl_program built(void)
{
    cl_program made = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    must(clBuildProgram(made, 1, &device, "-DWHICH=1", NULL, NULL));
    return made;
}

static cl_mem zeros(void)
{
    static float nothing[ITEMS];
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, nothing, NULL);
}

static void aim(cl_kernel kernel, cl_mem buffer)
{
    float amount = 1;
    must(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    must(clSetKernelArg(kernel, 1, sizeof amount, &amount));
}

static void set_up(void)
{
    cl_platform_id platforms[8];
    cl_uint count = 0;
    must(clGetPlatformIDs(8, platforms, &count));
    cl_device_type type = getenv("HOST_ON_GPU") ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
    for (cl_uint i = 0; i < count && !device; i++)
        clGetDeviceIDs(platforms[i], type, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    program = built();
    add = clCreateKernel(program, "add", NULL);
    total = zeros();
    array = calloc(ITEMS, sizeof(float));
    aim(add, total);
}

static void launch_on(cl_command_queue on, cl_kernel kernel, cl_event *after, cl_event *event)
{
    size_t items = ITEMS;
    must(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &items, NULL, after != NULL, after, event));
}

static void launch(void)
{
    launch_on(queue, add, NULL, NULL);
}

static void read_now(cl_command_queue on, cl_mem buffer)
{
    must(clEnqueueReadBuffer(on, buffer, CL_TRUE, 0, BYTES, array, 0, NULL, NULL));
}

static cl_event launch_and_ask(void)
{
    cl_event event;
    launch();
    must(clEnqueueReadBuffer(queue, total, CL_FALSE, 0, BYTES, array, 0, NULL, &event)); /* ASK */
    return event;
}

static double look(void)
{
    double sum = 0;
    for (int i = 0; i < ITEMS; i++)
        sum += array[i]; /* LOOK */
    return sum;
}

static void tell(void)
{
    printf("%.0f\n", look());
}

/* Sound ways to wait. */

static void blocking(void)
{
    for (long step = 0; step < repeats; step++) {
        launch();
        read_now(queue, total);
    }
    tell();
}

static void each_step(void (*wait_for)(cl_event))
{
    for (int step = 0; step < STEPS; step++) {
        cl_event event = launch_and_ask();
        wait_for(event);
        look();
        clReleaseEvent(event);
    }
    must(clFinish(queue));
    tell();
}

static void on_event(cl_event event)
{
    must(clWaitForEvents(1, &event));
}

static void by_finish(cl_event event)
{
    (void)event;
    must(clFinish(queue));
}

static void by_later_call(cl_event event)
{
    (void)event;
    float one;
    must(clEnqueueReadBuffer(queue, total, CL_TRUE, 0, sizeof one, &one, 0, NULL, NULL));
}

static void by_polling(cl_event event)
{
    cl_int status = CL_QUEUED;
    clFlush(queue);
    while (status != CL_COMPLETE)
        must(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
}

static void CL_CALLBACK arrived(cl_event event, cl_int status, void *flag)
{
    (void)event;
    (void)status;
    look();
    atomic_store((atomic_int *)flag, 1);
}

static void by_callback(cl_event event)
{
    atomic_int flag = 0;
    must(clSetEventCallback(event, CL_COMPLETE, arrived, &flag));
    clFlush(queue);
    while (!atomic_load(&flag))
        usleep(50);
}

static void *finisher(void *unused)
{
    must(clFinish(queue));
    return unused;
}

static void by_another_thread(cl_event event)
{
    (void)event;
    pthread_t thread;
    pthread_create(&thread, NULL, finisher, NULL);
    pthread_join(thread, NULL);
}

static void across_queues(cl_event event)
{
    static cl_command_queue other;
    if (!other)
        other = clCreateCommandQueue(context, device, 0, NULL);
    clFlush(queue);
    must(clEnqueueBarrierWithWaitList(other, 1, &event, NULL));
    must(clFinish(other));
}

static void write_then_read(void)
{
    for (int step = 0; step < STEPS; step++) {
        must(clEnqueueWriteBuffer(queue, total, CL_FALSE, 0, BYTES, array, 0, NULL, NULL));
        launch();
        read_now(queue, total);
    }
    tell();
}

/* Hazards, each with a sound twin. */

static void not_at_all(cl_event event)
{
    (void)event;
}

static void look_then_finish(void)
{
    clReleaseEvent(launch_and_ask());
    look();
    must(clFinish(queue));
    tell();
}

static void never_wait(void)
{
    clReleaseEvent(launch_and_ask());
    clFlush(queue);
    usleep(500000);
}

static void refill(cl_bool blocks)
{
    for (int step = 0; step < STEPS; step++) {
        must(clEnqueueWriteBuffer(queue, total, blocks, 0, BYTES, array, 0, NULL, NULL)); /* SEND */
        for (int i = 0; i < ITEMS; i++)
            array[i] = step + 1;
        launch();
        must(clFinish(queue));
    }
}

static void two_queues(int ordered)
{
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    cl_event done;
    launch_on(queue, add, NULL, &done);
    clFlush(queue);
    cl_event *after = ordered ? &done : NULL;
    must(clEnqueueReadBuffer(other, total, CL_TRUE, 0, BYTES, array, ordered, after, NULL)); /* OTHER */
    must(clFinish(queue));
}

static void out_of_order(int ordered)
{
    cl_command_queue loose =
        clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_event first;
    launch_on(loose, add, NULL, &first);
    launch_on(loose, add, ordered ? &first : NULL, NULL);
    must(clEnqueueBarrierWithWaitList(loose, 0, NULL, NULL));
    read_now(loose, total);
    tell();
}

static void halves_on_two_queues(void)
{
    cl_mem whole = clCreateBuffer(context, 0, 8 * BYTES, NULL, NULL);
    cl_command_queue queues[] = {queue, clCreateCommandQueue(context, device, 0, NULL)};
    cl_mem parts[2];
    float zero = 0;
    for (size_t i = 0; i < 2; i++) {
        cl_buffer_region region = {4 * BYTES * i, BYTES};
        parts[i] = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
        must(clEnqueueFillBuffer(queues[i], parts[i], &zero, sizeof zero, 0, BYTES, 0, NULL, NULL));
        aim(add, parts[i]);
        launch_on(queues[i], add, NULL, NULL);
    }
    for (size_t i = 0; i < 2; i++) {
        read_now(queues[i], parts[i]);
        tell();
    }
}

static void ignored_error(void)
{
    size_t items = ITEMS;
    size_t group = 1 << 20;
    clEnqueueNDRangeKernel(queue, add, 1, NULL, &items, &group, 0, NULL, NULL); /* REFUSED */
    read_now(queue, total);
    tell();
}

static void tried_again(void)
{
    size_t items = ITEMS;
    size_t group = 1 << 20;
    while (clEnqueueNDRangeKernel(queue, add, 1, NULL, &items, &group, 0, NULL, NULL))
        group /= 16;
    read_now(queue, total);
    tell();
}

/* Every kind of memory and caller. */

static void maps(void)
{
    float *mapped = clEnqueueMapBuffer(queue, total, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, 0, 0, 0);
    mapped[0] = 5;
    must(clEnqueueUnmapMemObject(queue, total, mapped, 0, NULL, NULL));
    launch();
    cl_mem second = zeros();
    must(clEnqueueCopyBuffer(queue, total, second, 0, 0, BYTES, 0, NULL, NULL));
    mapped = clEnqueueMapBuffer(queue, second, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, 0, 0, 0);
    memcpy(array, mapped, BYTES);
    must(clEnqueueUnmapMemObject(queue, second, mapped, 0, NULL, NULL));
    must(clFinish(queue));
    tell();
}

static void images(void)
{
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
    cl_mem in = clCreateImage(context, CL_MEM_READ_ONLY, &format, &shape, NULL, NULL);
    cl_mem out = clCreateImage(context, CL_MEM_WRITE_ONLY, &format, &shape, NULL, NULL);
    cl_sampler nearest = clCreateSampler(context, 0, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, NULL);
    unsigned char pixels[16 * 16 * 4];
    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = i % 251;
    size_t origin[] = {0, 0, 0};
    size_t sides[] = {16, 16, 1};
    cl_kernel mirror = clCreateKernel(program, "mirror", NULL);
    must(clSetKernelArg(mirror, 0, sizeof in, &in));
    must(clSetKernelArg(mirror, 1, sizeof out, &out));
    must(clSetKernelArg(mirror, 2, sizeof nearest, &nearest));
    must(clEnqueueWriteImage(queue, in, CL_TRUE, origin, sides, 0, 0, pixels, 0, NULL, NULL));
    must(clEnqueueNDRangeKernel(queue, mirror, 2, NULL, sides, NULL, 0, NULL, NULL));
    must(clEnqueueReadImage(queue, out, CL_TRUE, origin, sides, 0, 0, pixels, 0, NULL, NULL));
    printf("%d\n", pixels[0]);
}

static void shared_memory(void)
{
    float *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
    must(clEnqueueSVMMemcpy(queue, CL_TRUE, shared, array, BYTES, 0, NULL, NULL));
    must(clSetKernelArgSVMPointer(add, 0, shared));
    launch();
    must(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, BYTES, 0, NULL, NULL));
    memcpy(array, shared, BYTES);
    must(clEnqueueSVMUnmap(queue, shared, 0, NULL, NULL));
    must(clFinish(queue));
    clSVMFree(context, shared);
    tell();
}

static void offset_launch(void)
{
    size_t offset = 64;
    size_t items = 128;
    size_t group = 32;
    must(clEnqueueNDRangeKernel(queue, add, 1, &offset, &items, &group, 0, NULL, NULL));
    read_now(queue, total);
    tell();
}

static void *worker(void *unused)
{
    cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    aim(kernel, zeros());
    for (int step = 0; step < STEPS; step++)
        launch_on(own, kernel, NULL, NULL);
    must(clFinish(own));
    return unused;
}

static void threads(void)
{
    pthread_t all[3];
    launch();
    must(clFinish(queue));
    for (int i = 0; i < 3; i++)
        pthread_create(&all[i], NULL, worker, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(all[i], NULL);
}

static void child(void)
{
    blocking();
    fflush(stdout);
    if (fork() == 0) {
        execl(self, self, "blocking", (char *)NULL);
        _exit(8);
    }
    wait(NULL);
}

static void two_devices(void)
{
    cl_platform_id platform;
    cl_device_id both[2];
    must(clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    must(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, both, NULL));
    for (int i = 0; i < 2; i++) {
        device = both[i];
        context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
        queue = clCreateCommandQueue(context, device, 0, NULL);
        add = clCreateKernel(built(), "add", NULL);
        total = zeros();
        aim(add, total);
        blocking();
    }
}

static void from_binary(void)
{
    size_t size;
    must(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    static unsigned char *binary;
    binary = malloc(size);
    must(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    const unsigned char *given = binary;
    cl_program loaded = clCreateProgramWithBinary(context, 1, &device, &size, &given, NULL, NULL);
    must(clBuildProgram(loaded, 1, &device, "", NULL, NULL));
    add = clCreateKernel(loaded, "add", NULL);
    aim(add, total);
    blocking();
}

/* Its result depends on the work-group size, which each driver chooses for itself. */
static void depends_on_device(void)
{
    cl_kernel which = clCreateKernel(program, "which", NULL);
    must(clSetKernelArg(which, 0, sizeof total, &total));
    launch();
    launch_on(queue, which, NULL, NULL);
    read_now(queue, total);
}

static void wasteful(void)
{
    total = zeros();
    for (int step = 0; step < STEPS; step++) {
        if (step < 2)
            clReleaseProgram(built());
        cl_mem fresh = clCreateBuffer(context, 0, BYTES, NULL, NULL);
        cl_kernel copy = clCreateKernel(program, "copy", NULL);
        must(clEnqueueWriteBuffer(queue, total, CL_TRUE, 0, BYTES, array, 0, NULL, NULL));
        must(clSetKernelArg(copy, 0, sizeof total, &total));
        must(clSetKernelArg(copy, 1, sizeof fresh, &fresh));
        launch_on(queue, copy, NULL, NULL);
        must(clFinish(queue));
        clReleaseKernel(copy);
        clReleaseMemObject(fresh);
    }
}

static void finishing(void)
{
    for (long step = 0; step < repeats; step++) {
        launch();
        must(clFinish(queue));
    }
}

/* For the benchmark: cheap calls with the time of each in ns, and commands by the million. */
static void cheap_calls(void)
{
    struct timespec before, after;
    clock_gettime(CLOCK_MONOTONIC, &before);
    for (long pair = 0; pair < repeats; pair++)
        aim(add, total);
    clock_gettime(CLOCK_MONOTONIC, &after);
    double ns = (after.tv_sec - before.tv_sec) * 1e9 + (after.tv_nsec - before.tv_nsec);
    printf("%.1f\n", ns / (2 * repeats));
}

static void flood(void)
{
    for (long command = 1; command <= repeats; command++) {
        if (command % 100)
            launch();
        else
            read_now(queue, total);
    }
    must(clFinish(queue));
}

/* All that a program could use to notice a layer. */
static void introspect(void)
{
    cl_queue_properties none[] = {0};
    cl_command_queue queues[] = {
        queue,
        clCreateCommandQueueWithProperties(context, device, NULL, NULL),
        clCreateCommandQueueWithProperties(context, device, none, NULL),
        clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL),
    };
    for (int i = 0; i < 4; i++) {
        cl_event event;
        cl_ulong flags = 0;
        cl_ulong stamp;
        size_t size = 0;
        cl_uint references = 0;
        launch_on(queues[i], add, NULL, &event);
        launch_on(queues[i], add, NULL, NULL); /* a driver may hold on to its last event */
        must(clFinish(queues[i]));
        usleep(20000); /* a driver lets go of its own references a little later */
        clGetCommandQueueInfo(queues[i], CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL);
        clGetCommandQueueInfo(queues[i], CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &size);
        cl_int status = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, &stamp, NULL);
        clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, NULL);
        printf("queue %lu %zu, event %d %u\n", (unsigned long)flags, size, status, references);
        clReleaseEvent(event);
        clGetCommandQueueInfo(queues[i], CL_QUEUE_REFERENCE_COUNT, 4, &references, NULL);
        printf("references %u\n", references);
    }
    char options[200] = "";
    cl_uint references = 0;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof options, options, NULL);
    clGetMemObjectInfo(total, CL_MEM_REFERENCE_COUNT, sizeof references, &references, NULL);
    printf("options '%s', buffer %u, error %d\n", options, references, clSetKernelArg(add, 9, 0, 0));
    int typed = getchar();
    fprintf(stderr, "typed %c\n", typed);
}

static void crash(void)
{
    blocking();
    array = NULL;
    look();
}

static void killed(void)
{
    blocking();
    raise(SIGKILL);
}

static void endless(void)
{
    puts("started");
    fflush(stdout);
    for (;;) {
        launch();
        read_now(queue, total);
        usleep(2000);
    }
}

#define SCENE(name, call)           \
    if (!strcmp(argv[1], name)) {   \
        call;                       \
        return 0;                   \
    }

int main(int argc, char **argv)
{
    self = argv[0];
    if (argc > 2)
        repeats = atol(argv[2]);
    set_up();
    SCENE("blocking", blocking())
    SCENE("event", each_step(on_event))
    SCENE("finish", each_step(by_finish))
    SCENE("later-call", each_step(by_later_call))
    SCENE("polling", each_step(by_polling))
    SCENE("callback", each_step(by_callback))
    SCENE("another-thread", each_step(by_another_thread))
    SCENE("across-queues", each_step(across_queues))
    SCENE("write-then-read", write_then_read())
    SCENE("no-wait", each_step(not_at_all))
    SCENE("look-then-finish", look_then_finish())
    SCENE("never-wait", never_wait())
    SCENE("refill-early", refill(CL_FALSE))
    SCENE("refill", refill(CL_TRUE))
    SCENE("unordered-queues", two_queues(0))
    SCENE("ordered-queues", two_queues(1))
    SCENE("unordered-commands", out_of_order(0))
    SCENE("ordered-commands", out_of_order(1))
    SCENE("halves", halves_on_two_queues())
    SCENE("ignored-error", ignored_error())
    SCENE("tried-again", tried_again())
    SCENE("maps", maps())
    SCENE("images", images())
    SCENE("svm", shared_memory())
    SCENE("offset", offset_launch())
    SCENE("threads", threads())
    SCENE("child", child())
    SCENE("two-devices", two_devices())
    SCENE("binary", from_binary())
    SCENE("depends-on-device", depends_on_device())
    SCENE("wasteful", wasteful())
    SCENE("finishing", finishing())
    SCENE("cheap-calls", cheap_calls())
    SCENE("flood", flood())
    SCENE("introspect", introspect())
    SCENE("crash", crash())
    SCENE("killed", killed())
    SCENE("endless", endless())
    blocking();
    return 7;
}
