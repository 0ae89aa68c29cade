// A hash table that any thread may use, and the hash of bytes.
//
// Nothing is ever removed. A driver reuses its handles, and making an object replaces the entry.
#include "layer.h"

#include <stdlib.h>
#include <string.h>

static const uint64_t GOLDEN = 0x9E3779B97F4A7C15;

typedef struct Slot {
    Word key;
    Word value;
} Slot;

// If a few bytes cannot be had, the program is about to fail too.
void *allocate(size_t size_bytes)
{
    void *memory = calloc(1, size_bytes ? size_bytes : 1);
    if (!memory)
        abort();
    return memory;
}

static Slot *slot_for(const Table *table, Word key)
{
    size_t mask = table->capacity - 1;
    size_t index = (key * GOLDEN >> 32) & mask;
    while (table->slots[index].key && table->slots[index].key != key)
        index = (index + 1) & mask;
    return &table->slots[index];
}

static void grow(Table *table)
{
    Slot *old = table->slots;
    size_t old_capacity = table->capacity;
    table->capacity = old_capacity ? 2 * old_capacity : 64;
    table->slots = allocate(table->capacity * sizeof *old);
    for (size_t index = 0; index < old_capacity; index++)
        if (old[index].key)
            *slot_for(table, old[index].key) = old[index];
    free(old);
}

static Slot *claim(Table *table, Word key)
{
    if (2 * table->used >= table->capacity)
        grow(table);
    Slot *slot = slot_for(table, key);
    if (!slot->key)
        table->used++;
    slot->key = key;
    return slot;
}

Word table_get(Table *table, Word key)
{
    pthread_mutex_lock(&table->lock);
    Word value = table->slots ? slot_for(table, key)->value : 0;
    pthread_mutex_unlock(&table->lock);
    return value;
}

void table_put(Table *table, Word key, Word value)
{
    if (!key)
        return;
    pthread_mutex_lock(&table->lock);
    claim(table, key)->value = value;
    pthread_mutex_unlock(&table->lock);
}

uint32_t table_number(Table *table, Word key, bool *is_new)
{
    pthread_mutex_lock(&table->lock);
    Slot *slot = claim(table, key ? key : 1);
    *is_new = !slot->value;
    if (*is_new)
        slot->value = table->used;
    uint32_t number = (uint32_t)slot->value;
    pthread_mutex_unlock(&table->lock);
    return number;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * GOLDEN;
    return hash ^ (hash >> 31);
}

// Four independent lanes keep the multiplier busy.
uint64_t hash_bytes(const void *bytes, size_t size_bytes, uint64_t seed)
{
    uint64_t lanes[4] = {seed, 1, 2, 3};
    uint64_t block[4];
    const char *next = bytes;
    size_t left = size_bytes;
    for (; left >= sizeof block; left -= sizeof block, next += sizeof block) {
        memcpy(block, next, sizeof block);
        for (int lane = 0; lane < 4; lane++)
            lanes[lane] = mix(lanes[lane], block[lane]);
    }
    memset(block, 0, sizeof block);
    if (left)
        memcpy(block, next, left);
    uint64_t hash = size_bytes;
    for (int lane = 0; lane < 4; lane++)
        hash = mix(hash, mix(lanes[lane], block[lane]));
    return hash;
}
