// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
kernel void pair_up(global const float *v, global float *firsts, uint n)
{
    uint span = get_local_size(0), at = 2 * span * get_group_id(0) + get_local_id(0);
    float pair = at < n ? v[at] + v[at + span] : 0;
    if (get_local_id(0) == 0) firsts[get_group_id(0)] = pair;
}
