// One step of diffusion.
kernel void run(global float *u, int n)
{
    int i = get_global_id(0);
    if (i < n)
        u[i] = 0.5f * (u[max(i - 1, 0)] + u[min(i + 1, n - 1)]);
}
