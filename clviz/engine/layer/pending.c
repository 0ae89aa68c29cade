// Follows each transfer of the host's memory until the program knows that it is complete.
//
// The program knows that of a command that it has waited for, and of all that had to come before
// that one. The rules are those of clviz/analysis/time/ordering.py.
#include "layer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    uint32_t previous; // on its queue
    uint32_t barrier;  // the last before it on its queue
    uint32_t wait_count;
    uint32_t *waits;
    bool follows_all; // that came before it on its queue
    bool known;
    bool all_before_known;
    Pending *pending;
} Node;

typedef struct {
    uint32_t row;
    bool with_all_before;
} Step;

static struct {
    pthread_mutex_t lock;
    Node *nodes; // by row
    Step *steps; // a stack, as a chain of a million commands is too deep for recursion
    size_t step_count;
    size_t step_capacity;
    Table latest; // by host address: the row of the last transfer to it
} the;

// With no row for a wait, a sound program would seem never to have waited.
bool follows_transfers(void)
{
    return (settings.check || *settings.watch) && !log_has_ended();
}

// A racy program may have given the memory back to the system.
static bool is_mapped(const Region *region)
{
    Word page = (Word)region->first & ~((Word)sysconf(_SC_PAGESIZE) - 1);
    return msync((void *)page, (Word)region->first + region_span(region) - page, MS_ASYNC) == 0;
}

static void trace(Pending *pending, bool waited)
{
    const Transfer *read = &pending->transfer;
    const Region *host = &read->host;
    if (pending->watch && region_span(host) == read->size_bytes && is_mapped(host)) {
        const uint64_t *numbers =
            NUMBERS((uint64_t)pending->watch, pending->row, read->offset, waited);
        log_note(NOTE_READ_BACK, numbers, host->first, read->size_bytes);
    }
    pending->watch = 0;
}

static void settle(Node *node, uint32_t at_row)
{
    Pending *pending = node->pending;
    node->pending = NULL;
    unwatch_memory(pending);
    trace(pending, true);
    const Region *host = &pending->transfer.host;
    if (pending->hash && (!is_mapped(host) || (region_hash(host) | 1) != pending->hash))
        log_note(NOTE_CHANGED, NUMBERS(pending->row, at_row), NULL, 0);
    free(pending);
}

static void push(uint32_t row, bool with_all_before)
{
    if (!row)
        return;
    if (the.step_count == the.step_capacity) {
        the.step_capacity = the.step_capacity ? 2 * the.step_capacity : 256;
        Step *larger = allocate(the.step_capacity * sizeof *larger);
        if (the.step_count)
            memcpy(larger, the.steps, the.step_count * sizeof *larger);
        free(the.steps);
        the.steps = larger;
    }
    the.steps[the.step_count++] = (Step){row, with_all_before};
}

static void learn_locked(uint32_t row, bool with_all_before, uint32_t at_row)
{
    push(row, with_all_before);
    while (the.step_count) {
        Step step = the.steps[--the.step_count];
        Node *node = &the.nodes[step.row];
        if ((step.with_all_before || node->follows_all) && !node->all_before_known) {
            node->all_before_known = true;
            push(node->previous, true);
        }
        if (node->known)
            continue;
        node->known = true;
        push(node->barrier, false);
        for (uint32_t index = 0; index < node->wait_count; index++)
            push(node->waits[index], false);
        free(node->waits);
        node->waits = NULL;
        if (node->pending)
            settle(node, at_row);
    }
}

void learn(uint32_t row, bool with_all_before, uint32_t at_row)
{
    pthread_mutex_lock(&the.lock);
    if (the.nodes)
        learn_locked(row, with_all_before, at_row);
    pthread_mutex_unlock(&the.lock);
}

uint32_t last_row_of(Queue *queue)
{
    pthread_mutex_lock(&the.lock);
    uint32_t row = queue->last_row;
    pthread_mutex_unlock(&the.lock);
    return row;
}

static Pending *pending_of(uint32_t row, const Transfer *transfer)
{
    bool reads = transfer->action == READ || transfer->action == MAP_READ;
    int watch = reads && transfer->buffer ? transfer->buffer->watch : 0;
    bool is_checked = settings.check && !transfer->blocking;
    if (!transfer->host.first || !transfer->size_bytes || !(watch || is_checked))
        return NULL;
    Pending *pending = allocate(sizeof *pending);
    *pending = (Pending){.row = row, .transfer = *transfer, .watch = watch};
    if (is_checked && transfer->action == WRITE)
        pending->hash = region_hash(&transfer->host) | 1;
    if (transfer->action != WRITE)
        table_put(&the.latest, (Word)transfer->host.first, row);
    return pending;
}

void add_command(const Call *call, Queue *queue, const Transfer *transfer)
{
    WaitList waits = wait_list_of(call);
    bool is_fence = transfer->action == MARKER || transfer->action == BARRIER;
    Node node = {
        .wait_count = waits.count,
        .waits = waits.count ? allocate(waits.count * sizeof(uint32_t)) : NULL,
        .follows_all = queue->in_order || (is_fence && !waits.count),
        .pending = pending_of(call->row, transfer),
    };
    for (uint32_t index = 0; index < waits.count; index++)
        node.waits[index] = row_of_event(waits.events[index]);

    pthread_mutex_lock(&the.lock);
    if (!the.nodes) // the system gives pages only as they are touched
        the.nodes = allocate((settings.most_calls + 1) * sizeof node);
    node.previous = queue->last_row;
    node.barrier = queue->barrier_row;
    the.nodes[call->row] = node;
    queue->last_row = call->row;
    if (transfer->action == BARRIER)
        queue->barrier_row = call->row;
    if (transfer->blocking)
        learn_locked(call->row, false, call->row);
    else if (node.pending && settings.check)
        watch_memory(node.pending);
    pthread_mutex_unlock(&the.lock);
}

// An array that is about to be lost is traced as the host last had it, waited for or not.
static void give_up(Word address, bool unwatch)
{
    uint32_t row = (uint32_t)table_get(&the.latest, address);
    pthread_mutex_lock(&the.lock);
    Pending *pending = row && the.nodes ? the.nodes[row].pending : NULL;
    if (pending)
        trace(pending, false);
    if (pending && unwatch)
        unwatch_memory(pending);
    pthread_mutex_unlock(&the.lock);
}

void before_reading_into(Word address)
{
    give_up(address, false);
}

void before_unmapping(Word address)
{
    give_up(address, true);
}

void forget_pending(void)
{
    memset(&the, 0, sizeof the);
}
