import java.lang.management.ManagementFactory;

/** Reaches one method by a thousand paths, each too rare for a box of its own, and then works plainly. */
public class Routes {
  static volatile long sink;

  static long needleLoop(long x) {
    for (int i = 0; i < 20_000; i++) {
      x = x * 31 + (x >>> 7);
    }
    return x;
  }

  static long steadyLoop(long x) {
    for (int i = 0; i < 20_000; i++) {
      x = x * 37 + (x >>> 5);
    }
    return x;
  }

  /** The path ends when only the highest bit of {@code turns} is left. */
  static long left(int turns) {
    return turns == 1 ? needleLoop(sink) : (turns & 1) == 0 ? left(turns >> 1) : right(turns >> 1);
  }

  static long right(int turns) {
    return turns == 1 ? needleLoop(sink) : (turns & 1) == 0 ? left(turns >> 1) : right(turns >> 1);
  }

  static boolean hasRunLessThan(long milliseconds) {
    return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < milliseconds * 1_000_000;
  }

  static void work() {
    for (int route = 0; hasRunLessThan(300); route++) {
      sink = left(1024 | route & 1023);
    }
    while (hasRunLessThan(500)) {
      sink = steadyLoop(sink);
    }
  }

  public static void main(String[] args) {
    new Thread(Routes::work, "router").start();
  }
}
