// Three dimensions, read through a helper with the axes swapped.
// global=16,16,16 local=4,4,4
float voxel(global const float *x, int a, int b, int c) { return x[(c * 16 + b) * 16 + a]; }
kernel void volume(global const float *x, global float *y)
{
    int a = get_global_id(0), b = get_global_id(1), c = get_global_id(2);
    y[(c * 16 + b) * 16 + a] = voxel(x, b, c, a);
}
