// FAULTY ON PURPOSE. The difference between each sample and the one before it.
kernel void difference(global const float *x, global float *y, local float *tile, int count)
{
    int i = get_global_id(0);
    int l = get_local_id(0);

    tile[l] = i < count ? x[i] : 0.0f;
    // Nothing makes the neighbour write its slot before this work-item reads it.

    if (i < count)
        y[i] = tile[l] - (l > 0 ? tile[l - 1] : x[max(i - 1, 0)]);
}
