// Addresses with no pattern.
// global=4096 local=64
kernel void hashed_gather(global const float *x, global float *y)
{
    uint i = get_global_id(0);
    y[i] = x[(i * 2654435761u >> 13) % 700];
}
