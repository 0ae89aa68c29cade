// A mapped file that only grows. All of it is mapped at the start, so its entries never move.
#include "layer.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { FIRST_BYTES = 64 << 10, MOST_GROWTH_BYTES = 4 << 20 };

// Passing the limit on a file's size would kill the program with SIGXFSZ.
bool may_write(uint64_t size_bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size_bytes <= limit.rlim_cur;
}

// Blocks are claimed before they are used, or a full disk would kill the program with SIGBUS.
// The file is not held open, because a program may close or count its descriptors.
static bool claim_room(Tape *tape, uint64_t room_bytes)
{
    uint64_t file_bytes = sizeof(TapeHead) + room_bytes;
    int file = open(tape->path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return false;
    bool claimed = may_write(file_bytes) && posix_fallocate(file, 0, (off_t)file_bytes) == 0;
    close(file);
    if (claimed)
        __atomic_store_n(&tape->room_bytes, room_bytes, __ATOMIC_RELEASE);
    return claimed;
}

bool tape_open(Tape *tape, const char *path, uint64_t most_bytes)
{
    *tape = (Tape){.most_bytes = most_bytes, .path = strdup(path)};
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return false;
    size_t mapped_bytes = sizeof(TapeHead) + most_bytes;
    void *memory = mmap(NULL, mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (memory == MAP_FAILED || !tape->path || !claim_room(tape, FIRST_BYTES))
        return false;
    tape->head = memory;
    return true;
}

static bool grow(Tape *tape, uint64_t needed_bytes)
{
    pthread_mutex_lock(&tape->lock);
    uint64_t growth = needed_bytes < MOST_GROWTH_BYTES ? needed_bytes : MOST_GROWTH_BYTES;
    bool has_room = needed_bytes <= tape->room_bytes || claim_room(tape, needed_bytes + growth);
    pthread_mutex_unlock(&tape->lock);
    return has_room;
}

void *tape_take(Tape *tape, size_t size_bytes)
{
    TapeHead *head = tape->head;
    if (!head || __atomic_load_n(&head->ended_by, __ATOMIC_RELAXED))
        return NULL;
    uint64_t end = __atomic_add_fetch(&head->used_bytes, size_bytes, __ATOMIC_RELAXED);
    Ending ending = NOT_ENDED;
    if (end > tape->most_bytes)
        ending = BY_LIMIT;
    else if (end > __atomic_load_n(&tape->room_bytes, __ATOMIC_ACQUIRE) && !grow(tape, end))
        ending = BY_FULL_DISK;
    if (ending == NOT_ENDED)
        return (char *)(head + 1) + (end - size_bytes);
    __atomic_store_n(&head->ended_by, ending, __ATOMIC_RELAXED);
    return NULL;
}
