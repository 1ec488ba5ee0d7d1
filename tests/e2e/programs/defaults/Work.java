import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Small workloads that the first argument chooses. Each is measured in CPU time. */
public final class Work {
  static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
  static volatile long state;

  static void spin() {
    long x = state;
    for (int i = 0; i < 20_000; i++) {
      x = x * 31 + (x >>> 7);
    }
    state = x;
  }

  static void repeat(long milliseconds, Runnable work) {
    long end = THREADS.getCurrentThreadCpuTime() + milliseconds * 1_000_000;
    while (THREADS.getCurrentThreadCpuTime() < end) {
      for (int i = 0; i < 100; i++) {
        work.run();
      }
    }
  }

  static void descend(int depth) {
    if (depth > 1) {
      descend(depth - 1);
    } else {
      spin();
    }
  }

  static void interpreted() {
    for (int i = 0; i < 5000; i++) {
      state += i;
    }
  }

  static void onThreads(String[] names) throws InterruptedException {
    for (int i = 1; i < names.length; i++) {
      Thread thread = new Thread(() -> repeat(100, Work::spin), names[i]);
      thread.start();
      thread.join();
    }
  }

  public static void main(String[] args) throws InterruptedException {
    if (args[0].equals("deep")) {
      repeat(400, () -> descend(300));
    } else if (args[0].equals("tiers")) {
      repeat(200, Work::interpreted);
      repeat(400, Work::spin);
    } else {
      onThreads(args);
    }
  }
}
