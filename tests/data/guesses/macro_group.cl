// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
#define LANES 256
kernel void tally(global const uint *votes, global uint *counts)
{
    local uint bins[8];
    uint lane = get_local_id(0);
    if (lane < 8) bins[lane] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&bins[votes[get_group_id(0) * LANES + lane] & 7]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < 8) counts[get_group_id(0) * 8 + lane] = bins[lane];
}
