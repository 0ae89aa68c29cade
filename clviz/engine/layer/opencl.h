// The little of OpenCL that the layer uses. Users' machines have a compiler, but no headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Every argument and result of OpenCL is an integer or a pointer, and travels in one register or
// stack slot. So the layer passes them all as words, and one wrapper serves each arity.
typedef uintptr_t Word;
_Static_assert(sizeof(Word) == 8, "Capture needs a 64-bit system");
enum { MOST_ARGS = 14 };

typedef enum {
#define FUNCTION(name, arity, form) name,
#include "functions.def"
#undef FUNCTION
    FUNCTION_COUNT,
    // Rows of the log that are no call of the program's.
    CALLBACK_RAN = FUNCTION_COUNT,
    KEEPING,
    WAITING_TO_KEEP,
} Function;

typedef enum {
    ABSENT,      // Windows only
    PLAIN,       // it reports no error
    STATUS,      // it returns a status
    HANDLE,      // it gives its status through its last argument
    COMMAND,     // a STATUS that starts with a queue, and ends with a wait list and an event
    MAPPING,     // the same, as a HANDLE
    OLD_COMMAND, // a marker or barrier of OpenCL 1.1
} Form;

enum {
    CL_SUCCESS = 0,
    CL_COMPLETE = 0,
    CL_PROFILING_INFO_NOT_AVAILABLE = -7,
    CL_INVALID_VALUE = -30,

    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1 << 0,
    CL_QUEUE_PROFILING_ENABLE = 1 << 1,
    CL_QUEUE_ON_DEVICE = 1 << 2,
    CL_MEM_READ_WRITE = 1 << 0,
    CL_MAP_READ = 1 << 0,

    CL_PLATFORM_NAME = 0x0902,
    CL_DEVICE_TYPE = 0x1000,
    CL_DEVICE_EXTENSIONS = 0x1030,
    CL_DEVICE_PLATFORM = 0x1031,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT = 0x103A,
    CL_DEVICE_BOARD_NAME_AMD = 0x4038,
    CL_CONTEXT_REFERENCE_COUNT = 0x1080,
    CL_QUEUE_CONTEXT = 0x1090,
    CL_QUEUE_DEVICE = 0x1091,
    CL_QUEUE_REFERENCE_COUNT = 0x1092,
    CL_QUEUE_PROPERTIES = 0x1093,
    CL_QUEUE_PROPERTIES_ARRAY = 0x1098,
    CL_MEM_OBJECT_BUFFER = 0x10F0,
    CL_MEM_OBJECT_IMAGE1D_ARRAY = 0x10F5,
    CL_MEM_OBJECT_PIPE = 0x10F7,
    CL_MEM_TYPE = 0x1100,
    CL_MEM_FLAGS = 0x1101,
    CL_MEM_SIZE = 0x1102,
    CL_MEM_HOST_PTR = 0x1103,
    CL_MEM_REFERENCE_COUNT = 0x1105,
    CL_MEM_ASSOCIATED_MEMOBJECT = 0x1107,
    CL_MEM_OFFSET = 0x1108,
    CL_IMAGE_FORMAT = 0x1110,
    CL_IMAGE_ELEMENT_SIZE = 0x1111,
    CL_IMAGE_WIDTH = 0x1114,
    CL_IMAGE_HEIGHT = 0x1115,
    CL_IMAGE_DEPTH = 0x1116,
    CL_IMAGE_ARRAY_SIZE = 0x1117,
    CL_SAMPLER_NORMALIZED_COORDS = 0x1152,
    CL_SAMPLER_ADDRESSING_MODE = 0x1153,
    CL_SAMPLER_FILTER_MODE = 0x1154,
    CL_PROGRAM_REFERENCE_COUNT = 0x1160,
    CL_PROGRAM_DEVICES = 0x1163,
    CL_PROGRAM_SOURCE = 0x1164,
    CL_PROGRAM_BUILD_OPTIONS = 0x1182,
    CL_KERNEL_FUNCTION_NAME = 0x1190,
    CL_KERNEL_NUM_ARGS = 0x1191,
    CL_KERNEL_REFERENCE_COUNT = 0x1192,
    CL_KERNEL_PROGRAM = 0x1194,
    CL_KERNEL_ARG_ADDRESS_QUALIFIER = 0x1196,
    CL_KERNEL_ARG_ACCESS_QUALIFIER = 0x1197,
    CL_KERNEL_ARG_TYPE_NAME = 0x1198,
    CL_KERNEL_ARG_TYPE_QUALIFIER = 0x1199,
    CL_KERNEL_ARG_NAME = 0x119A,
    CL_KERNEL_ARG_ADDRESS_PRIVATE = 0x119E,
    CL_KERNEL_ARG_ACCESS_NONE = 0x11A3,
    CL_EVENT_COMMAND_QUEUE = 0x11D0,
    CL_EVENT_REFERENCE_COUNT = 0x11D2,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
    CL_PROFILING_COMMAND_QUEUED = 0x1280,
    CL_LAYER_API_VERSION = 0x4240,
    CL_LAYER_API_VERSION_100 = 100,
};
