import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.function.LongUnaryOperator;

/** Burns as many milliseconds of CPU time as its argument says, three inlined calls deep. */
public class Nest {
  static long result;

  static long third(long x) {
    for (int i = 0; i < 2000; i++) x = x * 31 + (x >>> 7); // line: third
    return x;
  }

  static long second(long x) {
    return third(x) + 1; // line: second
  }

  static long first(long x) {
    return second(x) ^ 5; // line: first
  }

  static long compiled(long x) {
    return first(x) - 3; // line: compiled
  }

  public static void main(String[] args) {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    LongUnaryOperator step = x -> compiled(x);
    long end = threads.getCurrentThreadCpuTime() + Long.parseLong(args[0]) * 1_000_000;
    while (threads.getCurrentThreadCpuTime() < end) {
      for (int i = 0; i < 1000; i++) result = step.applyAsLong(result);
    }
  }
}
