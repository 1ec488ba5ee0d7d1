import java.lang.management.ManagementFactory;

/** Spins for half a second of CPU time below 300 frames of its own. */
public class Deep {
    static volatile long sink;

    static void bottom() {
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < 500000000L) {
            for (int i = 0; i < 100000; i++) sink += i;
        }
    }

    static long down(int depth, long a, long b, long c) {
        long x = a + b, y = b + c, z = c + a;
        if (depth == 1) bottom();
        return depth == 1 ? x : down(depth - 1, x, y, z) + y + z;
    }

    public static void main(String[] arguments) {
        sink = down(300, 1, 2, 3);
    }
}
