// Reads a table through pointers: out[i] = table[index[i]]. The code is the same for any pointers,
// but the time is not. Memory comes in lines of 32 to 128 bytes: neighbouring pointers share a line
// (they coalesce), and a scattered one fetches a whole line to use 4 bytes of it.
//
// Each work-item follows four pointers, so that more loads are in flight while it waits.
// `first` is 0, unless the run is streamed: then the buffers hold only the piece that starts there.
kernel void gather(global const float *table, global const uint *index, global float *out,
                   uint first, uint count)
{
    size_t quad = get_global_id(0);
    if (quad < count / 4) {
        uint4 at = ((global const uint4 *)index)[quad] - first;
        ((global float4 *)out)[quad] = (float4)(table[at.x], table[at.y], table[at.z], table[at.w]);
    } else {
        for (size_t i = 4 * quad; i < count; i++)   // the last one to three
            out[i] = table[index[i] - first];
    }
}
