// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
kernel void fill_one(global int *v) { v[get_global_id(0)] = 1; }
#ifdef WITH_TWO
kernel void fill_two(global int *v) { v[get_global_id(0)] = 2; }
#endif
