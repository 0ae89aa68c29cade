#define SIZE (3 * 16)

kernel __attribute__((reqd_work_group_size(SIZE, 1, 1))) void lane(global int *lanes)
{
    lanes[get_global_id(0)] = get_local_id(0);
}
