// What a rewritten kernel calls. It stands in front of the user's source, after a few defines:
// the layout that clviz/engine/inspecting.py gives, CLVIZ_OBJECTS, CLVIZ_FOLLOWS and CLVIZ_DOUBLES.
//
// A site is a numbered place in the source. An object is a buffer or an array that pointers lead
// into. An event is 64 bits: the site, then the object and the offset of an access.

// Calls keep the rewritten kernel small, so that it compiles quickly.
#define CLVIZ_CALLED __attribute__((noinline))
#define CLVIZ_INLINE __attribute__((always_inline))
#define CLVIZ_PARAMETERS \
    global const ulong *clviz_setup, global uint *clviz_book, global ulong *clviz_records, \
    global const int *clviz_slots, global const uint *clviz_starts, global uint *clviz_lengths, \
    global ulong *clviz_log, global uint *clviz_shadow, global uchar *clviz_spare, uint clviz_tick

// Each work-item has one.
typedef struct {
    global const ulong *setup;
    global uint *book;       // for each site: how many faults, in which launch first, in which items
    global ulong *records;   // for each site: the operands of its first faults
    global ulong *log;       // this work-item's own stretch
    global uint *length;     // of its log, even beyond the room for it. Null unless it is sampled
    global uint *shadow;     // for each byte of its group's local memory: the store not yet read
    global uchar *spare_global;   // an access outside its object goes here instead
    local uchar *spare_local;
    uint events, room;
    uint tick, item, faults;      // the launch's number, the work-item's, and its faults so far
    uint born;                    // the site that last made a NaN or an infinity, plus one
    ulong born_of[CLVIZ_OPERANDS];
    ulong base[CLVIZ_OBJECTS];
} clviz_state;
#define CLVIZ_STATE private clviz_state *s

CLVIZ_INLINE void clviz_start(CLVIZ_STATE, CLVIZ_PARAMETERS)
{
    size_t group = get_group_id(0) + get_num_groups(0) * (get_group_id(1) + get_num_groups(1) * get_group_id(2));
    size_t member = get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
    size_t members = get_local_size(0) * get_local_size(1) * get_local_size(2);
    size_t x = get_global_id(0) - get_global_offset(0);
    size_t y = get_global_id(1) - get_global_offset(1);
    size_t z = get_global_id(2) - get_global_offset(2);
    s->item = x + get_global_size(0) * (y + get_global_size(1) * z);
    s->setup = clviz_setup;
    s->book = clviz_book;
    s->records = clviz_records;
    s->spare_global = clviz_spare;
    s->tick = clviz_tick;
    s->events = s->faults = s->born = 0;
    s->length = 0;
    if (s->item == 0) {   // where the driver chose the work-group, only the kernel can tell
        clviz_book[0] = get_local_size(0);
        clviz_book[1] = get_local_size(1);
        clviz_book[2] = get_local_size(2);
    }
    if (!clviz_setup[CLVIZ_LOGGING])
        return;
#if CLVIZ_FOLLOWS
    int slot = s->item == clviz_setup[CLVIZ_FOLLOWED] ? 0 : -1;
    size_t own = 0;
#else
    int slot = clviz_slots[group];
    size_t own = slot * members + member;
#endif
    if (slot >= 0) {
        s->log = clviz_log + clviz_starts[own];
        s->room = clviz_starts[own + 1] - clviz_starts[own];
        s->length = clviz_lengths + own;
        s->shadow = clviz_shadow + slot * clviz_setup[CLVIZ_LOCAL_BYTES];
    }
}

CLVIZ_INLINE void clviz_note(CLVIZ_STATE, uint site, ulong detail)
{
    if (s->events < s->room)
        s->log[s->events] = (ulong)site << CLVIZ_SITE_SHIFT | detail;
    *s->length = ++s->events;
}

CLVIZ_CALLED void clviz_marked(CLVIZ_STATE, uint site)
{
    clviz_note(s, site, 0);
}

CLVIZ_INLINE void clviz_mark(CLVIZ_STATE, uint site)
{
    if (__builtin_expect(s->length != 0, 0))
        clviz_marked(s, site);
}

// The value of an assignment, four bytes to an event.
CLVIZ_CALLED void clviz_value(CLVIZ_STATE, uint site, private const uchar *value, uint size)
{
    for (uint first = 0; s->length && first < size; first += 4) {
        ulong word = 0;
        for (uint byte = 0; byte < 4 && first + byte < size; byte++)
            word |= (ulong)value[first + byte] << 8 * byte;
        clviz_note(s, site, word);
    }
}

// Faults

// Work-items run in any order, so each one that is the lowest so far leaves a record.
CLVIZ_CALLED void clviz_fault(CLVIZ_STATE, uint site, private const ulong *operands, uint count)
{
    volatile global uint *entry = s->book + CLVIZ_ENTRY * (site + 1);
    s->faults++;
#if CLVIZ_FOLLOWS
    clviz_mark(s, site + CLVIZ_FAULT_FLAG);
#endif
    if (entry[CLVIZ_COUNT] < CLVIZ_MOST_COUNTED)
        atomic_inc(entry + CLVIZ_COUNT);
    // These hold complements, so that zeroed memory means none yet, and the greatest is the first.
    if (entry[CLVIZ_TICK] > ~s->tick)
        return;
    atomic_max(entry + CLVIZ_TICK, ~s->tick);
    atomic_max(entry + CLVIZ_LAST_ITEM, s->item);
    if (atomic_max(entry + CLVIZ_FIRST_ITEM, ~s->item) >= ~s->item)
        return;
    uint turn = atomic_inc(entry + CLVIZ_RECORDED) % CLVIZ_RECORDS;
    global ulong *record = s->records + (site * CLVIZ_RECORDS + turn) * (CLVIZ_OPERANDS + 2);
    record[0] = (ulong)s->item + 1;
    record[1] = s->faults;
    for (uint k = 0; k < count; k++)
        record[2 + k] = operands[k];
}

CLVIZ_CALLED void clviz_fault_of(CLVIZ_STATE, uint site, ulong first, ulong second)
{
    ulong operands[2] = {first, second};
    clviz_fault(s, site, operands, 2);
}

// Memory

#define CLVIZ_OBJECT(object, field) s->setup[CLVIZ_HEAD + CLVIZ_FIELDS * (object) + (field)]

// For a pointer whose origin the source does not show: the object that it is in, or nearest to.
CLVIZ_CALLED uint clviz_find(CLVIZ_STATE, uint space, ulong address)
{
    uint nearest = 0;
    ulong least = ULONG_MAX;
    for (uint object = 0; object < CLVIZ_OBJECTS; object++) {
        ulong at = address - s->base[object], size = CLVIZ_OBJECT(object, CLVIZ_SIZE);
        ulong distance = address < s->base[object] ? -at : at < size ? 0 : at - size + 1;
        if (CLVIZ_OBJECT(object, CLVIZ_SPACE) == space && distance < least) {
            least = distance;
            nearest = object;
        }
    }
    return nearest;
}

// Logs an access, and says whether it stays inside its object. One that loads and stores has two
// sites in a row.
CLVIZ_INLINE bool clviz_reach(CLVIZ_STATE, uint site, uint object, ulong at, uint size, uint how)
{
    ulong limit = CLVIZ_OBJECT(object, CLVIZ_SIZE);
    if (s->length && !(how & CLVIZ_REPEATED)) {
        ulong detail = (ulong)object << CLVIZ_OBJECT_SHIFT | (at & ((1ul << CLVIZ_OBJECT_SHIFT) - 1));
        clviz_note(s, site, detail);
        if (how == (CLVIZ_LOADS | CLVIZ_STORES))
            clviz_note(s, site + 1, detail);
    }
    if (at < limit && size <= limit - at)
        return true;
    clviz_fault_of(s, site, object, at);
    return false;
}

// `whole` points to a struct or a vector of which `size` bytes from `offset` are wanted.
#define CLVIZ_ACCESS(space) \
    CLVIZ_CALLED space uchar *clviz_##space(CLVIZ_STATE, uint site, uint object, space uchar *whole, \
                                            uint offset, uint size, uint how)
#define CLVIZ_PLACE(space) \
    if (object == CLVIZ_ANY_OBJECT) \
        object = clviz_find(s, space, (size_t)whole + offset); \
    ulong at = (size_t)whole + offset - s->base[object]

CLVIZ_ACCESS(global)
{
    CLVIZ_PLACE(CLVIZ_GLOBAL);
    if (!clviz_reach(s, site, object, at, size, how))
        return s->spare_global;
    if (how & (CLVIZ_STORES | CLVIZ_ATOMIC)) {
        if (CLVIZ_OBJECT(object, CLVIZ_READ_ONLY))   // a store has a site after it for this
            clviz_fault_of(s, site + 1 + (how == (CLVIZ_LOADS | CLVIZ_STORES)), object, at);
#if CLVIZ_FOLLOWS
        if (s->setup[CLVIZ_LOGGING] && CLVIZ_OBJECT(object, CLVIZ_SOUGHT) - 1 - at < size)
            s->book[CLVIZ_WRITER] = s->item + 1;
#endif
    }
    return whole;
}

CLVIZ_ACCESS(local)
{
    CLVIZ_PLACE(CLVIZ_LOCAL);
    if (!clviz_reach(s, site, object, at, size, how))
        return s->spare_local;
    if (s->length) {
        uint unread = how & CLVIZ_STORES ? site + 1 + (how & CLVIZ_LOADS) : 0;
        for (uint byte = 0; byte < size; byte++)
            s->shadow[CLVIZ_OBJECT(object, CLVIZ_SHADOW) + at + byte] = unread;
    }
    return whole;
}

CLVIZ_ACCESS(constant)
{
    CLVIZ_PLACE(CLVIZ_CONSTANT);
    return clviz_reach(s, site, object, at, size, how) ? whole : whole - at;
}

CLVIZ_INLINE long clviz_index(CLVIZ_STATE, uint site, long index, long length)
{
    if (index >= 0 && index < length)
        return index;
    clviz_fault_of(s, site, index, length);
    return 0;
}

// Integers. Each gives what hardware usually does, so that the run can go on.

#define CLVIZ_OPERATION(type, name, result, is_wrong) \
    CLVIZ_INLINE type clviz_##name##_##type(CLVIZ_STATE, uint site, type a, type b) \
    { \
        type r = result; \
        if (__builtin_expect(is_wrong, 0)) \
            clviz_fault_of(s, site, a, b); \
        return r; \
    }
#define CLVIZ_SIGNED(type, product_is_wrong) \
    CLVIZ_OPERATION(type, add, (u##type)a + (u##type)b, ((a ^ r) & (b ^ r)) < 0) \
    CLVIZ_OPERATION(type, subtract, (u##type)a - (u##type)b, ((a ^ b) & (a ^ r)) < 0) \
    CLVIZ_OPERATION(type, multiply, (u##type)a * (u##type)b, product_is_wrong) \
    CLVIZ_OPERATION(type, divide, b == -1 ? (type)-(u##type)a : b ? a / b : 0, !b || (b == -1 && a < 0 && r < 0)) \
    CLVIZ_OPERATION(type, remainder, b && b != -1 ? a % b : 0, !b) \
    CLVIZ_OPERATION(u##type, divide, b ? a / b : 0, !b) \
    CLVIZ_OPERATION(u##type, remainder, b ? a % b : 0, !b)
CLVIZ_SIGNED(int, (long)a * b != r)
CLVIZ_SIGNED(long, mul_hi(a, b) != r >> 63)
CLVIZ_OPERATION(int, mul24, mul24(a, b), ((uint)a + 0x800000 | (uint)b + 0x800000) >> 24)
CLVIZ_OPERATION(uint, mul24, mul24(a, b), (a | b) >> 24)

// Floating point. The tests are on bits, which no build option can take away.

// `values` holds a result and then its operands, each as `lanes` numbers with `stride` between them.
// A NaN is born of operands that hold none, and an infinity of operands that are all finite.
// A birth has a second site, which clviz_keep reports if the work-item stores what came of it.
#define CLVIZ_FLOATING(type, bits, infinity) \
    CLVIZ_CALLED void clviz_born_##type(CLVIZ_STATE, uint site, private const type *values, \
                                        uint count, uint lanes, uint stride) \
    { \
        for (uint lane = 0; lane < lanes; lane++) { \
            bits result = as_##bits(values[lane]) << 1, worst = 0; \
            ulong operands[CLVIZ_OPERANDS]; \
            for (uint k = 0; k <= count; k++) { \
                bits value = as_##bits(values[k * stride + lane]); \
                operands[k] = value; \
                if (k && value << 1 > worst) \
                    worst = value << 1; \
            } \
            if (result < infinity << 1 || worst > infinity << 1 || worst == result) \
                continue; \
            if (worst == infinity << 1 && s->born) \
                continue; \
            s->born = site + 1; \
            for (uint k = 0; k <= count; k++) \
                s->born_of[k] = operands[k]; \
            clviz_fault(s, site, operands, count + 1); \
        } \
    } \
    CLVIZ_CALLED void clviz_keep_##type(CLVIZ_STATE, private const type *values, uint lanes) \
    { \
        for (uint lane = 0; s->born && lane < lanes; lane++) \
            if ((as_##bits(values[lane]) & infinity) == infinity) { \
                clviz_fault(s, s->born, s->born_of, CLVIZ_OPERANDS); \
                s->born = 0; \
            } \
    } \
    CLVIZ_CALLED void clviz_fits_##type(CLVIZ_STATE, uint site, private const type *values, \
                                        uint lanes, type least, type most) \
    { \
        for (uint lane = 0; lane < lanes; lane++) \
            if (!(values[lane] >= least && values[lane] <= most)) \
                clviz_fault_of(s, site, as_##bits(values[lane]), 0); \
    }
CLVIZ_FLOATING(float, uint, 0x7f800000u)
#if CLVIZ_DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
CLVIZ_FLOATING(double, ulong, 0x7ff0000000000000ul)
#endif
