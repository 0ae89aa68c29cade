kernel void mix_types(global const char *c, global const unsigned short *s, global const half *h,
                      constant double *weights, global double *sum, global half *halved, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    sum[i] = weights[0] * c[i] + weights[1] * s[i] + weights[2] * vload_half(i, h);
    vstore_half(0.5f * vload_half(i, h), i, halved);
}
