// A struct that is copied whole moves in pieces of its alignment.
// global=2048 local=256
typedef struct { int a, b, c, d, e; } Row;
kernel void whole_structs(global const Row *x, global Row *y)
{
    int i = get_global_id(0);
    y[i] = x[i];
}
