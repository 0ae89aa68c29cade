// Puts the logs of a work-group through a model of the hardware, one warp at a time.
//
// Sites are numbered in the order of the source, with a function before its callers, and the end of
// each loop is a site. So a warp that always runs the lowest site that any lane is waiting at will
// part and join again as the hardware's does.
//
// The layout's defines come from clviz/engine/inspecting.py.

#define FINISHED 0xffffffffu
#define DETAIL ((1ul << CLVIZ_SITE_SHIFT) - 1)

typedef struct { uint lanes, sector_shift, banks, bank_shift, cache_sectors, caches_stores; } Model;

// Lanes are nearly always in order already, which is this sort's best case.
void sort(private ulong *values, uint count)
{
    for (uint k = 1; k < count; k++) {
        ulong value = values[k];
        uint at = k;
        for (; at > 0 && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
}

// One request to global memory. Returns its sectors.
uint fetch(private const ulong *sorted, uint count, uint skip, uint size, bool cached, Model model,
           global ulong *cache, global ulong *counts)
{
    ulong next_byte = 0, next_sector = 0;
    uint bytes = 0, sectors = 0, misses = 0;
    for (uint k = 0; k < count; k++) {
        ulong first = sorted[k] + skip, end = first + size;
        bytes += end - (first > next_byte ? first : next_byte);
        next_byte = end;
        if (next_sector < first >> model.sector_shift)
            next_sector = first >> model.sector_shift;
        for (; next_sector <= (end - 1) >> model.sector_shift; next_sector++) {
            ulong hash = next_sector * 0x9e3779b97f4a7c15ul >> 32;
            global ulong *line = cache + (hash & (model.cache_sectors - 1));
            sectors++;
            misses += !cached || *line != next_sector + 1;
            *line = next_sector + 1;
        }
    }
    counts[CLVIZ_SECTORS] += sectors;
    counts[CLVIZ_LEAST_SECTORS] += ((bytes - 1) >> model.sector_shift) + 1;
    counts[CLVIZ_USED_BYTES] += bytes;
    counts[CLVIZ_MISSES] += misses;
    return sectors;
}

// One request to local memory: a bank gives one word in each pass. Returns its passes.
uint serve(private const ulong *sorted, uint count, uint skip, uint size, Model model,
           global ulong *counts)
{
    ushort waiting[CLVIZ_MOST_LANES] = {0};
    ulong next_word = 0;
    uint words = 0, passes = 1;
    for (uint k = 0; k < count && model.banks; k++) {
        ulong first = sorted[k] + skip;
        if (next_word < first >> model.bank_shift)
            next_word = first >> model.bank_shift;
        for (; next_word <= (first + size - 1) >> model.bank_shift; next_word++) {
            uint depth = ++waiting[next_word & (model.banks - 1)];
            passes = depth > passes ? depth : passes;
            words++;
        }
    }
    counts[CLVIZ_PASSES] += passes;
    counts[CLVIZ_LEAST_PASSES] += model.banks ? (words - 1) / model.banks + 1 : 1;
    return passes;
}

// All the requests of one access by one warp. Returns how bad the first is, to choose an example.
uint request(private ulong *addresses, uint count, global const uint *site, Model model,
             global ulong *cache, global ulong *counts)
{
    sort(addresses, count);
    uint distinct = 1;
    for (uint k = 1; k < count; k++)
        distinct += addresses[k] != addresses[k - 1];
    uint space = site[CLVIZ_SITE_SPACE], how = site[CLVIZ_SITE_HOW], piece = site[CLVIZ_SITE_PIECE];
    uint worst = 0;
    for (uint skip = 0; skip < site[CLVIZ_SITE_SIZE]; skip += piece) {
        uint cost = distinct;
        if (space == CLVIZ_GLOBAL) {
            bool cached = how == CLVIZ_LOADS || model.caches_stores;
            cost = fetch(addresses, count, skip, piece, cached, model, cache, counts);
        } else if (space == CLVIZ_LOCAL) {
            cost = serve(addresses, count, skip, piece, model, counts);
        } else {   // constant memory gives one address in each pass
            counts[CLVIZ_PASSES] += distinct;
            counts[CLVIZ_LEAST_PASSES] += 1;
        }
        counts[CLVIZ_REQUESTS] += 1;
        worst = skip ? worst : cost;
    }
    if (how != CLVIZ_ATOMIC)
        return worst;
    counts[CLVIZ_COLLISIONS] += count - distinct;
    return count - distinct + 1;
}

// One work-item for each sampled group. `examples` gets the worst request of each access:
// a score, the warp, and each lane's address plus one.
kernel void replay(global const ulong *log, global const uint *starts, global const uint *lengths,
                   global const uint *sites, global ulong *all_counts, global ulong *all_examples,
                   global ulong *caches, uint members, uint site_count, uint access_count, Model model)
{
    size_t group = get_global_id(0);
    global ulong *cache = caches + group * model.cache_sectors;
    for (uint first = 0; first < members; first += model.lanes) {
        uint present = members - first < model.lanes ? members - first : model.lanes;
        uint at[CLVIZ_MOST_LANES], end[CLVIZ_MOST_LANES], waits_at[CLVIZ_MOST_LANES];
        uint lowest = FINISHED;
        for (uint lane = 0; lane < present; lane++) {
            size_t own = group * members + first + lane;
            at[lane] = starts[own];
            end[lane] = at[lane] + min(lengths[own], starts[own + 1] - at[lane]);
            waits_at[lane] = at[lane] < end[lane] ? log[at[lane]] >> CLVIZ_SITE_SHIFT : FINISHED;
            lowest = min(lowest, waits_at[lane]);
        }
        while (lowest < site_count) {
            uint number = lowest, active = 0;
            ulong addresses[CLVIZ_MOST_LANES], mask = 0;
            lowest = FINISHED;
            for (uint lane = 0; lane < present; lane++) {
                if (waits_at[lane] == number) {
                    addresses[active++] = log[at[lane]++] & DETAIL;
                    mask |= 1ul << lane;
                    waits_at[lane] = at[lane] < end[lane] ? log[at[lane]] >> CLVIZ_SITE_SHIFT : FINISHED;
                }
                lowest = waits_at[lane] < lowest ? waits_at[lane] : lowest;
            }
            global const uint *site = sites + number * CLVIZ_SITE_FIELDS;
            global ulong *counts = all_counts + (group * site_count + number) * CLVIZ_COUNTERS;
            counts[CLVIZ_WARPS] += 1;
            counts[CLVIZ_ACTIVE] += active;
            counts[CLVIZ_PRESENT] += present;
            if (!site[CLVIZ_SITE_SIZE])
                continue;
            ulong score = request(addresses, active, site, model, cache, counts) << 8 | active;
            size_t row = group * access_count + site[CLVIZ_SITE_EXAMPLE];
            global ulong *example = all_examples + row * (model.lanes + 2);
            if (score > example[0]) {
                example[0] = score;
                example[1] = first / model.lanes;
                for (uint lane = 0; lane < model.lanes; lane++)
                    example[2 + lane] = mask >> lane & 1 ? (log[at[lane] - 1] & DETAIL) + 1 : 0;
            }
        }
    }
}
