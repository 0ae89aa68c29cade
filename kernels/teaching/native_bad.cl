// FAULTY ON PURPOSE. A carrier wave, sampled long after it began.
kernel void carrier(global const float *phase, global float *y, int count)
{
    int i = get_global_id(0);
    if (i < count)
        y[i] = native_sin(phase[i]);   // as accurate as each device likes, and worse the larger the angle
}
