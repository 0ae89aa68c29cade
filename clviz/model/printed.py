"""What a kernel or a program printed, kept within a limit, with a word on what was left out."""

import threading

KEPT_BYTES = 50_000  # at the start, and as many again at the end


class PrintedText:
    """One thread may add to it while another reads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept = bytearray()
        self._left_out_bytes = 0

    def add(self, block: bytes) -> None:
        with self._lock:
            self._kept += block
            excess = max(0, len(self._kept) - 2 * KEPT_BYTES)
            del self._kept[KEPT_BYTES : KEPT_BYTES + excess]
            self._left_out_bytes += excess

    def text(self, then_forget: bool = False) -> str:
        with self._lock:
            kept = bytes(self._kept)
            left_out_bytes = self._left_out_bytes
            if then_forget:
                self._kept.clear()
                self._left_out_bytes = 0
        if left_out_bytes:
            start = kept[:KEPT_BYTES].rpartition(b"\n")[0] or kept[:KEPT_BYTES]
            end = kept[KEPT_BYTES:].partition(b"\n")[2] or kept[KEPT_BYTES:]
            left_out_bytes += len(kept) - len(start) - len(end)
            gap = f"\n[clviz left out {left_out_bytes:,} bytes of what was printed here]\n"
            kept = start + gap.encode() + end
        return kept.decode(errors="replace")
