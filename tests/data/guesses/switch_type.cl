// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
#if defined(NARROW)
#define POINT float2
#elif defined(WIDE)
#define POINT double2
#endif
kernel void mirror(global POINT *p)
{
    int i = get_global_id(0);
    p[i].x = -p[i].x;
}
