import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** For each number on its input, spins for that many milliseconds of CPU time and says "done". */
public class Spinner {
    static volatile long sink;

    static long inner(long x) {
        for (int i = 0; i < 20000; i++) x = x * 6364136223846793005L + (x >>> 29);
        return x;
    }

    // Recursion gives compiled frames that no compiler inlines away.
    static long descend(int depth, long x) {
        return (depth == 1 ? inner(x) : descend(depth - 1, x)) + 1;
    }

    static void outer(long milliseconds) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + milliseconds * 1000000;
        while (threads.getCurrentThreadCpuTime() < end) {
            for (int i = 0; i < 20; i++) sink = descend(6, sink + i);
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (String property : arguments) System.out.println(System.getProperty(property));
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            outer(Long.parseLong(line));
            System.out.println("done");
        }
    }
}
