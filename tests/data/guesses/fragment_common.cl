// The host pastes this before fragment.cl.
typedef struct { float gain; float bias; } Trim;
float trimmed(Trim t, float v) { return t.gain * v + t.bias; }
