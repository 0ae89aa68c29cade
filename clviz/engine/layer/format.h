// What the layer writes, and clviz/captures/tapes.py reads. The two change together.
//
// Each process has a few tapes: files named PID-START.KIND that only grow. They are mapped, so all
// that was logged survives a kill. Times are nanoseconds of CLOCK_MONOTONIC.
#pragma once

#include <stdint.h>

// The start of every tape.
typedef struct {
    uint64_t used_bytes; // after this head; the last entries may not be filled in yet
    uint32_t ended_by;   // an Ending, once an entry has been refused
    uint32_t exited;     // on the tape of calls: the process ended by way of exit()
} TapeHead;

typedef enum { NOT_ENDED, BY_LIMIT, BY_FULL_DISK } Ending;

// The tape "calls". A call's row is its place on the tape, counted from 1.
typedef struct {
    uint64_t began_ns;
    uint64_t returned_ns; // 0 until it has
    uint64_t stamps[4];   // the device's queued, submit, start and end, if it is TIMED
    uint64_t size_bytes;  // of a transfer; for a poll, how many more calls the row stands for
    uint32_t thread;
    uint32_t queue;
    uint32_t target;      // the shape of a launch, or the buffer of a transfer
    uint32_t site;
    uint32_t fingerprint; // of a sample of an upload
    uint32_t digest;      // of all of an upload, where that was taken
    int32_t status;
    uint16_t function;
    uint8_t action;
    uint8_t flags;
} Record;

// What a command does. Any other call has NO_ACTION.
typedef enum {
    NO_ACTION, WRITE, LAUNCH, READ, MAP_WRITE, UNMAP_WRITE, MAP_READ, UNMAP_READ,
    COPY, FILL, MIGRATE, MARKER, BARRIER,
} Action;

enum { BLOCKING = 1, TIMED = 2, SAW_COMPLETE = 4 };

// The tape "waits": the call in `row` named the event of the call in `on`.
typedef struct {
    uint32_t row;
    uint32_t on;
} Wait;

// The tape "uses", when checking: the memory that each command touches.
typedef struct {
    uint64_t first;
    uint64_t size_bytes; // 0 for a part of a buffer that is not one stretch
    uint32_t row;
    uint32_t buffer; // 0 for the host's memory, where `first` is an address
    uint32_t how;
    uint32_t arg; // of a launch
} Use;

typedef enum { READS = 1, WRITES, AS_ARGUMENT } How;

// The tape "totals": the calls that came after the tape of calls had ended.
typedef struct {
    uint64_t count;
    uint64_t size_bytes;
    uint64_t host_ns;
    uint64_t device_ns;
    uint64_t last_returned_ns;
    uint32_t target;
    uint16_t function;
    uint8_t action;
    uint8_t flags;
} Total;

// The tapes "notes" and "traces". Each Note is followed by its bytes, padded to a multiple of 8.
typedef struct {
    uint32_t kind; // written last
    uint32_t size_bytes;
    uint64_t numbers[10];
} Note;

// With their numbers; and their bytes.
typedef enum {
    NOTE_THREAD = 1, // thread; its name
    NOTE_DEVICE,     // device, query; the driver's answer
    NOTE_QUEUE,      // queue, device, properties as the program asked
    NOTE_BUFFER,     // buffer, row, type (0 for SVM), size, flags, parent, offset, host address
    NOTE_IMAGE,      // buffer, channel order, channel type, element size, width, height, depth
    NOTE_SOURCE,     // source; its text
    NOTE_BUILD,      // build, row, source (0 for none), device; options, NUL, working folder
    NOTE_KERNEL,     // kernel, build, number of arguments; its name
    NOTE_ARG,        // kernel, index, address space, access, qualifiers; name, NUL, type
    NOTE_BINDING,    // kernel, index, buffer
    NOTE_SHAPE,      // shape, kernel, dimensions; global, local and offset, 3 uint64 each
    NOTE_SITE,       // site; a line for each frame, innermost first
    NOTE_EXTENSION,  // ; the name of a function that the program can call unseen
    NOTE_TOUCHED,    // row of a pending transfer, site of the host's access, time, thread, offset
    NOTE_CHANGED,    // row of a write whose source changed, row at which that was seen
    NOTE_UNWATCHED,  // errno: this system gives no watchpoints
    NOTE_READ_BACK,  // watch, row, offset, whether it had been waited for; the host's bytes
    NOTE_KEPT,       // row, shape, which launch of its kernel's name
    NOTE_KEPT_ARG,   // row, index, ArgKind, size, buffer, blob, offset; a value
    NOTE_KEPT_AFTER, // row; the blob of each argument afterwards
    NOTE_NOT_KEPT,   // shape, which launch, Refusal
} NoteKind;

typedef enum { UNSET, VALUE, LOCAL_OR_NULL, MEMORY, SAMPLER } ArgKind;

typedef enum { KEPT, OVER_BUDGET, USER_EVENT, UNREADABLE, NO_ROOM } Refusal;
