// Single bytes, read backwards from an odd place.
// global=4096 local=128
kernel void reversed_bytes(global const uchar *x, global uchar *y)
{
    int i = get_global_id(0);
    y[i] = x[5003 - i];
}
