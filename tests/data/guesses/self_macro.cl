// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
#define PLANE(base, k) base[(k) * 4096 + get_global_id(0)]
#define coef(k) PLANE(coef, k)
#define RATIO(top, bottom) ((top) / (1.0f + (bottom)))
kernel void ratio(global const float *coef, global float *out) { out[get_global_id(0)] = RATIO(coef(1), coef(2)); }
