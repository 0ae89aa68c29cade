// A case for tests/checks/test_guesses.py or tests/reader/test_questions.py.
#include "only_for_the_editor.h"
kernel void twice(global float *v) { v[get_global_id(0)] *= 2; }
