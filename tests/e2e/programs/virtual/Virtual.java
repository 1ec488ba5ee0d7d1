import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Runs the same calls on a virtual thread that never parks, and on one that keeps yielding. */
public final class Virtual {
  static volatile long state;

  static void spin() {
    long x = state;
    for (int i = 0; i < 20_000; i++) {
      x = x * 31 + (x >>> 7);
    }
    state = x;
  }

  static void neverYields() {
    spin();
  }

  static void yields() {
    Thread.yield();
    spin();
  }

  static void repeat(int times, Runnable work) {
    for (int i = 0; i < times; i++) {
      work.run();
    }
  }

  public static void main(String[] args) throws Exception {
    int times = args.length > 0 ? Integer.parseInt(args[0]) : 15_000;
    // By reflection, so that the oldest JDK can compile this.
    ExecutorService threads =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    threads.submit(() -> repeat(times, Virtual::neverYields)).get();
    threads.submit(() -> repeat(times, Virtual::yields)).get();
  }
}
