// Neurons with a race in the host: it looks at each step's voltages before they have arrived.
//
//   cc -g racy_neurons.c -o racy_neurons -lOpenCL
//   clviz capture --check --watch advance.Vout -- ./racy_neurons
//
// To mend it, make the read block, as `--wait` does.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "few_calls.h" // in place of <CL/cl.h>, which many machines lack

enum { NEURONS = 302, STEPS = 2000, BYTES = NEURONS * sizeof(float) };

// One millisecond of Izhikevich's neuron, in two half steps.
static const char *SOURCE =
    "kernel void advance(global float *Vout, global float *recovery, global const float *current)\n"
    "{\n"
    "    size_t i = get_global_id(0);\n"
    "    float v = Vout[i];\n"
    "    float u = recovery[i];\n"
    "    if (v >= 30.0f) {\n"
    "        v = -65.0f;\n"
    "        u += 8.0f;\n"
    "    }\n"
    "    for (int part = 0; part < 2; part++)\n"
    "        v += 0.5f * (0.04f * v * v + 5.0f * v + 140.0f - u + current[i]);\n"
    "    v = fmin(v, 30.0f);\n"
    "    Vout[i] = v;\n"
    "    recovery[i] = u + 0.02f * (0.2f * v - u);\n"
    "}\n";

static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with OpenCL error %d.\n", what, status);
        exit(1);
    }
}

// A GPU if there is one, and never a simulator.
static cl_device_id best_device(void)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    check(clGetPlatformIDs(16, platforms, &count), "Finding a driver");
    const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU};
    for (int type = 0; type < 2; type++) {
        for (cl_uint at = 0; at < count && at < 16; at++) {
            char name[256] = "";
            cl_device_id device;
            clGetPlatformInfo(platforms[at], CL_PLATFORM_NAME, sizeof name, name, NULL);
            if (strcmp(name, "Oclgrind") == 0)
                continue;
            if (clGetDeviceIDs(platforms[at], types[type], 1, &device, NULL) == CL_SUCCESS)
                return device;
        }
    }
    fputs("There is no OpenCL device.\n", stderr);
    exit(1);
}

int main(int argc, char **argv)
{
    cl_bool blocks = argc > 1 && strcmp(argv[1], "--wait") == 0;
    cl_device_id device = best_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "The build");
    cl_kernel advance = clCreateKernel(program, "advance", NULL);

    static float voltages[NEURONS];
    static float recovery[NEURONS];
    static float current[NEURONS];
    for (int i = 0; i < NEURONS; i++) {
        voltages[i] = -65;
        recovery[i] = -13;
        current[i] = 2 + 10.0f * i / (NEURONS - 1);
    }
    float *starts[] = {voltages, recovery, current};
    cl_mem buffers[3];
    for (cl_uint at = 0; at < 3; at++) {
        buffers[at] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, starts[at], NULL);
        check(clSetKernelArg(advance, at, sizeof(cl_mem), &buffers[at]), "Setting an argument");
    }

    size_t items = NEURONS;
    int spikes = 0;
    for (int step = 0; step < STEPS; step++) {
        check(clEnqueueNDRangeKernel(queue, advance, 1, NULL, &items, NULL, 0, NULL, NULL), "Launch");
        check(clEnqueueReadBuffer(queue, buffers[0], blocks, 0, BYTES, voltages, 0, NULL, NULL), "Read");
        for (int i = 0; i < NEURONS; i++)
            spikes += voltages[i] >= 30;
    }
    check(clFinish(queue), "Finishing");
    printf("%d spikes in %d steps\n", spikes, STEPS);
    return 0;
}
