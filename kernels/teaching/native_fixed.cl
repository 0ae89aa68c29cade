// A carrier wave, sampled long after it began.
kernel void carrier(global const float *phase, global float *y, int count)
{
    int i = get_global_id(0);
    if (i < count)
        y[i] = sin(phase[i]);   // within 4 ULPs for any angle, on every device
}
