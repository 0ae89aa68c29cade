// Builds. The layer asks for the names of arguments, and hides that from the program.
#include "layer.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char ARG_INFO[] = "-cl-kernel-arg-info";

static struct {
    Table builds; // by program: its latest
    Table added;  // by program: whether the layer added its option
    Table sources;
    uint32_t count;
} the;

uint32_t build_of(Word program)
{
    return (uint32_t)table_get(&the.builds, program);
}

static uint32_t source_id(Word program)
{
    char *text = ask_text(clGetProgramInfo, program, CL_PROGRAM_SOURCE);
    size_t length = strlen(text);
    bool is_new = false;
    uint32_t id = length ? table_number(&the.sources, hash_bytes(text, length, 0), &is_new) : 0;
    if (is_new)
        log_note(NOTE_SOURCE, NUMBERS(id), text, length);
    free(text);
    return id;
}

// The handle of the first that it is built for, or 0.
static Word first_device(const Call *call, Word program)
{
    const Word *named = (const Word *)call->args[2];
    if (named && (uint32_t)call->args[1])
        return named[0];
    Word all[256] = {0};
    if (program)
        DRIVER(clGetProgramInfo, program, CL_PROGRAM_DEVICES, sizeof all, (Word)all, 0);
    return all[0];
}

// With the working folder, which includes are relative to.
static void log_build(const Call *call, Word program, uint32_t source, const char *options)
{
    size_t options_bytes = strlen(options) + 1;
    char *text = allocate(options_bytes + PATH_MAX);
    memcpy(text, options, options_bytes);
    const char *folder = getcwd(text + options_bytes, PATH_MAX);
    uint32_t id = __atomic_add_fetch(&the.count, 1, __ATOMIC_RELAXED);
    size_t size_bytes = options_bytes + (folder ? strlen(folder) : 0);
    Word device = first_device(call, program);
    log_note(NOTE_BUILD, NUMBERS(id, call->row, source, device), text, size_bytes);
    table_put(&the.builds, program, id);
    free(text);
}

void on_build(Call *call)
{
    call->record->flags |= BLOCKING;
    const char *options = call->args[3] ? (const char *)call->args[3] : "";
    if (call->function == clLinkProgram) {
        forward(call);
        log_build(call, call->result, 0, options);
        return;
    }
    Word program = call->args[0];
    uint32_t source = program ? source_id(program) : 0;
    bool adds = source && !strstr(options, ARG_INFO);
    size_t size_bytes = strlen(options) + 1 + sizeof ARG_INFO;
    char *with_names = allocate(size_bytes);
    snprintf(with_names, size_bytes, "%s%s%s", options, *options ? " " : "", ARG_INFO);
    if (adds)
        call->args[3] = (Word)with_names;
    table_put(&the.added, program, adds);
    // First, because a build's callback may make kernels before the call returns.
    log_build(call, program, source, options);
    forward(call);
    free(with_names);
}

void on_build_info(Call *call)
{
    Word program = call->args[0];
    Word device = call->args[1];
    uint32_t query = (uint32_t)call->args[2];
    size_t size_bytes = 0;
    if (query != CL_PROGRAM_BUILD_OPTIONS || !table_get(&the.added, program) ||
        DRIVER(clGetProgramBuildInfo, program, device, query, 0, 0, (Word)&size_bytes)) {
        forward(call);
        return;
    }
    char *options = allocate(size_bytes + 1);
    DRIVER(clGetProgramBuildInfo, program, device, query, size_bytes, (Word)options, 0);
    char *added = strstr(options, ARG_INFO);
    if (added) {
        const char *rest = added + strlen(ARG_INFO);
        if (added > options && added[-1] == ' ')
            added--;
        memmove(added, rest, strlen(rest) + 1);
    }
    answer(call, 3, options, strlen(options) + 1);
    free(options);
}

void forget_programs(void)
{
    memset(&the, 0, sizeof the);
}
