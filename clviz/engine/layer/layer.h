// What the files of the layer offer each other.
//
// Two rules hold throughout. No lock is held while the driver is called, because it may be running
// a callback that calls the layer. And nothing that the layer fails to do may fail the program.
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "format.h"
#include "opencl.h"

#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define LENGTH(array) (sizeof(array) / sizeof *(array))

// One call of the program's, on its way through.
typedef struct {
    Function function;
    Word args[MOST_ARGS];
    Word result;
    Record *record; // on the stack once the log has ended
    uint32_t row;   // and then 0
} Call;

// layer.c
extern THREAD_LOCAL int depth_in_layer; // 0 while the thread runs the program's own code
Form form_of(Function function);
int arity_of(Function function);
Word call_driver(Function function, const Word args[MOST_ARGS]);
bool forward(Call *call); // times it, and says whether it succeeded
#define DRIVER_RESULT(function, ...) call_driver(function, (const Word[MOST_ARGS]){__VA_ARGS__})
int32_t status_in(Word result);
#define DRIVER(function, ...) status_in(DRIVER_RESULT(function, __VA_ARGS__))
Word ask_number(Function get_info, Word handle, Word query); // 0 if it fails
char *ask_text(Function get_info, Word handle, Word query);  // the caller frees it; never NULL
void answer(Call *call, int size_at, const void *value, size_t size_bytes);

// settings.c
typedef struct {
    const char *folder;
    bool times;
    bool check;
    const char *watch; // "KERNEL.ARG,..."
    const char *keep;  // "KERNEL:N,...", where ":1" is every first launch, and ":all" every launch
    uint64_t most_calls;
    uint64_t trace_bytes;
    uint64_t keep_bytes;
} Settings;
extern Settings settings;
bool read_settings(void);
int place_in_list(const char *list, const char *entry); // from 1, or 0

// table.c
typedef struct {
    pthread_mutex_t lock;
    struct Slot *slots;
    size_t capacity;
    size_t used;
} Table; // from nonzero words to words. All zeros is an empty one.
Word table_get(Table *table, Word key);
void table_put(Table *table, Word key, Word value);
uint32_t table_number(Table *table, Word key, bool *is_new); // numbers keys from 1 as they come
uint64_t hash_bytes(const void *bytes, size_t size_bytes, uint64_t seed);
void *allocate(size_t size_bytes); // zeroed

// tape.c
typedef struct {
    pthread_mutex_t lock;
    TapeHead *head;
    uint64_t room_bytes;
    uint64_t most_bytes;
    char *path;
} Tape;
bool tape_open(Tape *tape, const char *path, uint64_t most_bytes);
void *tape_take(Tape *tape, size_t size_bytes); // NULL once it has ended
bool may_write(uint64_t size_bytes);

// log.c
uint64_t now_ns(void);
bool log_open(void);
void log_forget(void);
void log_exit(void);
bool log_has_ended(void);
uint32_t this_thread(void);
void log_begin(Call *call, Record *spare);
void log_end(const Call *call);
Total *total_of(const Record *record);
void log_wait(uint32_t row, uint32_t on);
void log_use(Use use);
bool log_note(NoteKind kind, const uint64_t numbers[10], const void *bytes, size_t size_bytes);
#define NUMBERS(...) ((const uint64_t[10]){__VA_ARGS__})

// sites.c
void prepare_sites(void);
uint32_t log_site(Word interrupted_at); // 0 for a call of the layer's
void forget_sites(void);

// queues.c
typedef struct {
    uint32_t id;
    bool in_order;
    bool timed;
    bool hides_profiling; // the layer turned it on
    Word *asked;          // the properties as the program listed them
    size_t asked_bytes;
    uint32_t last_row;    // these two belong to pending.c
    uint32_t barrier_row;
    uint64_t stalled_in;  // and this to times.c
} Queue;
Queue *known_queue(Word handle);
Queue *queue_of(Word handle);
void on_create_queue(Call *call);
void on_queue_info(Call *call);
void on_profiling_info(Call *call);
void forget_queues(void);

// buffers.c
typedef struct Buffer {
    Word handle;
    uint32_t id;
    uint64_t type; // 0 for shared virtual memory, whose handle is its address
    uint64_t size_bytes;
    uint64_t element_bytes; // these two are an image's
    uint64_t sides[3];
    int watch;            // its place in the list, if it has been a watched argument
    uint32_t fingerprint; // of its last upload
    uint32_t uploads_alike;
    struct Buffer *next_shared;
} Buffer;
Buffer *known_buffer(Word handle);
Buffer *buffer_of(Word handle);
Buffer *shared_buffer_at(Word address);
bool is_image(const Buffer *buffer);
void on_create_buffer(Call *call);
void on_svm_alloc(Call *call);
void on_svm_free(Call *call);
void forget_shared_buffer(Word address);
void forget_buffers(void);

// programs.c
uint32_t build_of(Word program);
void on_build(Call *call);
void on_build_info(Call *call);
void forget_programs(void);

// kernels.c
typedef struct {
    bool by_value;
    bool is_sampler;
    int watch;
} Parameter;
typedef struct {
    uint32_t id;
    char *name;
    uint32_t arg_count;
    Parameter *parameters;
    uint64_t *launches; // of all kernels with this name
} Signature;
typedef struct {
    ArgKind kind;
    uint64_t size_bytes;
    Buffer *buffer;
    uint64_t offset; // into shared virtual memory
    void *value;     // only when launches are being kept
} Arg;
typedef struct {
    const Signature *signature;
    Arg *args;
} Kernel;
Kernel *known_kernel(Word handle);
uint32_t shape_of(const Kernel *kernel, const Call *launch);
void on_create_kernel(Call *call);
void on_create_kernels(Call *call);
void on_set_arg(Call *call);
void on_set_svm_arg(Call *call);
void forget_kernels(void);

// transfers.c
typedef struct {
    char *first;
    size_t row_bytes;
    size_t rows;
    size_t row_pitch;
    size_t slices;
    size_t slice_pitch;
} Region; // of the host's memory
typedef struct {
    Action action;
    bool blocking;
    uint64_t size_bytes;
    Buffer *buffer; // the one that it fills, or else the one that it reads
    uint64_t offset;
    bool scattered; // it is not one stretch of the buffer
    Buffer *source; // these two are a copy's
    uint64_t source_offset;
    Region host;
} Transfer;
Transfer transfer_of(const Call *call);
size_t region_span(const Region *region);
uint64_t region_hash(const Region *region);
void forget_transfers(void);

// commands.c
typedef struct {
    uint32_t count;
    const Word *events;
} WaitList;
WaitList wait_list_of(const Call *call);
void on_command(Call *call);

// events.c
extern THREAD_LOCAL bool in_callback;
void remember_event(Word event, uint32_t row);
uint32_t row_of_event(Word event);
bool has_unset_user_event(void);
void on_wait(Call *call);
void on_finish(Call *call);
void on_event_info(Call *call);
void saw_complete(Call *call, Word event);
void on_set_callback(Call *call);
void on_create_user_event(Call *call);
void on_set_user_event(Call *call);
void forget_events(void);

// times.c
void start_timing(void);
void time_later(Word event, Queue *queue, const Call *call);
void collect_times(void);
void collect_first_times(const Call *call);
void forward_without_held(Call *call);
void forget_times(void);

// pending.c
typedef struct Pending {
    uint32_t row;
    Transfer transfer;
    uint64_t hash; // of a write's source
    int watch; // until it has been traced
    struct Watcher *watcher;
} Pending; // a transfer that the host has not yet waited for
bool follows_transfers(void);
void add_command(const Call *call, Queue *queue, const Transfer *transfer);
uint32_t last_row_of(Queue *queue);
void learn(uint32_t row, bool with_all_before, uint32_t at_row);
void before_reading_into(Word address);
void before_unmapping(Word address);
void forget_pending(void);

// watchpoints.c
void watch_memory(Pending *pending);
void unwatch_memory(Pending *pending);
void forget_watchpoints(void);

// keeping.c
typedef struct Keeping Keeping;
Keeping *keep_before(const Call *launch, const Kernel *kernel);
void keep_after(Keeping *keeping, const Call *launch, Word event);
