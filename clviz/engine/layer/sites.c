// Where in the program something happened. clviz turns the frames into files and lines.
//
// A frame is a line of "python<TAB>file<TAB>line" or "native<TAB>library<TAB>offset<TAB>symbol".
#include "layer.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { NATIVE_FRAMES = 16, PYTHON_FRAMES = 8 };

typedef struct {
    char text[8192];
    size_t used;
} Lines;

static Table sites;

// The stable part of Python's C API, where the program is Python.
static struct {
    int (*Py_IsInitialized)(void);
    void *(*PyGILState_GetThisThreadState)(void);
    int (*PyGILState_Ensure)(void);
    void (*PyGILState_Release)(int);
    void *(*PyThreadState_GetFrame)(void *);
    void *(*PyFrame_GetBack)(void *);
    void *(*PyFrame_GetCode)(void *);
    int (*PyFrame_GetLineNumber)(void *);
    void *(*PyObject_GetAttrString)(void *, const char *);
    const char *(*PyUnicode_AsUTF8)(void *);
    void (*PyErr_Fetch)(void **, void **, void **);
    void (*PyErr_Restore)(void *, void *, void *);
    void (*Py_DecRef)(void *);
} py;
static bool is_python;

static void find_python(void)
{
#define FOUND(name) (*(void **)&py.name = dlsym(RTLD_DEFAULT, #name))
    is_python = FOUND(Py_IsInitialized) && FOUND(PyGILState_GetThisThreadState) &&
                FOUND(PyGILState_Ensure) && FOUND(PyGILState_Release) &&
                FOUND(PyThreadState_GetFrame) && FOUND(PyFrame_GetBack) &&
                FOUND(PyFrame_GetCode) && FOUND(PyFrame_GetLineNumber) &&
                FOUND(PyObject_GetAttrString) && FOUND(PyUnicode_AsUTF8) && FOUND(PyErr_Fetch) &&
                FOUND(PyErr_Restore) && FOUND(Py_DecRef);
#undef FOUND
    dlerror(); // or the program's next dlerror() would report the layer's search
    void *frame;
    backtrace(&frame, 1); // its first use loads a library, which a signal handler must not
}

void prepare_sites(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_python);
}

__attribute__((format(printf, 2, 3))) static void add_line(Lines *lines, const char *format, ...)
{
    size_t room = sizeof lines->text - lines->used;
    va_list values;
    va_start(values, format);
    int length = vsnprintf(lines->text + lines->used, room, format, values);
    va_end(values);
    if (length > 0 && (size_t)length < room)
        lines->used += (size_t)length;
}

static void add_python_frames(Lines *lines)
{
    if (!is_python || !py.Py_IsInitialized() || !py.PyGILState_GetThisThreadState())
        return;
    int gil = py.PyGILState_Ensure();
    void *error[3];
    py.PyErr_Fetch(&error[0], &error[1], &error[2]);
    void *frame = py.PyThreadState_GetFrame(py.PyGILState_GetThisThreadState());
    for (int depth = 0; frame && depth < PYTHON_FRAMES; depth++) {
        void *code = py.PyFrame_GetCode(frame);
        void *name = py.PyObject_GetAttrString(code, "co_filename");
        const char *file = name ? py.PyUnicode_AsUTF8(name) : NULL;
        if (file)
            add_line(lines, "python\t%s\t%d\n", file, py.PyFrame_GetLineNumber(frame));
        void *caller = py.PyFrame_GetBack(frame);
        py.Py_DecRef(name);
        py.Py_DecRef(code);
        py.Py_DecRef(frame);
        frame = caller;
    }
    py.Py_DecRef(frame);
    py.PyErr_Restore(error[0], error[1], error[2]);
    py.PyGILState_Release(gil);
}

static void add_native_frame(Lines *lines, void *address)
{
    Dl_info found;
    Dl_info own;
    struct link_map *library = NULL;
    if (!dladdr1(address, &found, (void **)&library, RTLD_DL_LINKMAP))
        return;
    if (dladdr(&sites, &own) && own.dli_fbase == found.dli_fbase)
        return;
    char program[4096] = "";
    if (!*library->l_name && readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return;
    // The address is that of the instruction after the call or the access.
    size_t offset = (size_t)address - 1 - library->l_addr;
    add_line(lines, "native\t%s\t%zu\t%s\n", *program ? program : library->l_name, offset,
             found.dli_sname ? found.dli_sname : "");
}

uint32_t log_site(Word interrupted_at)
{
    prepare_sites();
    void *frames[NATIVE_FRAMES];
    int count = backtrace(frames, NATIVE_FRAMES);
    int first = 0;
    while (interrupted_at && first < count && (Word)frames[first] != interrupted_at)
        first++;
    if (first == count) { // compiled at run time, with nothing to unwind by
        first = count = 0;
        frames[count++] = (void *)interrupted_at;
    }
    Lines lines;
    lines.used = 0;
    add_python_frames(&lines);

    uint64_t key = hash_bytes(frames + first, (size_t)(count - first) * sizeof *frames, 0);
    bool is_new;
    uint32_t site = table_number(&sites, hash_bytes(lines.text, lines.used, key), &is_new);
    if (is_new) {
        for (int index = first; index < count; index++)
            add_native_frame(&lines, frames[index]);
        log_note(NOTE_SITE, NUMBERS(site), lines.text, lines.used);
    }
    return site;
}

void forget_sites(void)
{
    sites = (Table){0};
}
