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

  /** The work is counted, not timed, so that a slow warm-up takes no samples from the paths. */
  static void work() {
    for (int call = 0; call < 12 * 1024; call++) {
      sink = left(1024 + call / 12);
    }
    for (int call = 0; call < 8 * 1024; call++) {
      sink = steadyLoop(sink);
    }
  }

  public static void main(String[] args) {
    new Thread(Routes::work, "router").start();
  }
}
