// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
#define PAGE 16384u
kernel void wipe(global uint *cells, uint pages)
{
    for (uint c = get_global_id(0); c < pages * PAGE / 4; c += get_global_size(0)) ((global ushort *)cells)[4 * c] = 0;
}
