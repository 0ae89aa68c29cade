// Work that suits a CPU. Each work-item follows a chain of pointers, and cannot start a load until
// the one before has arrived. With only a few chains, a GPU has nothing to run while it waits,
// so the time is the latency of a cache, and a CPU's caches answer many times sooner.
kernel void pointer_chase(global const int *links, global const int *start, global int *end,
                          int hops, int count)
{
    int i = get_global_id(0);
    if (i >= count)
        return;

    int at = start[i];
    for (int hop = 0; hop < hops; hop++)
        at = links[at];
    end[i] = at;
}
