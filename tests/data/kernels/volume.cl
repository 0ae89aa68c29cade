int cell(int x, int y, int z, int nx, int ny) { return (z * ny + y) * nx + x; }

kernel void label(global int *labels, int nx, int ny, int nz)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x < nx && y < ny && z < nz)
        labels[cell(x, y, z, nx, ny)] = 10000 * z + 100 * y + x;
}
