// Reverses each work-group's items.
kernel void run(global const float *x, global float *y, local float *tile)
{
    size_t width = get_local_size(0);
    event_t copied = async_work_group_copy(tile, x + get_group_id(0) * width, width, 0);
    wait_group_events(1, &copied);
    y[get_global_id(0)] = tile[width - 1 - get_local_id(0)];
}
