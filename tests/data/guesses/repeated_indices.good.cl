// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
kernel void relax(global const int *from, global const int *to, global const int *cost,
                  global const int *dist, global int *next, int n)
{
    int e = get_global_id(0);
    if (e >= n) return;
    int offer = dist[from[e]] + cost[e];
    atomic_min(&next[to[e]], offer);
}
