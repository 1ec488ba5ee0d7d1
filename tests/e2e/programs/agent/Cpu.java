import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Measures work in CPU time, so that a busy machine yields as many samples as an idle one. */
final class Cpu {
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

  static void burn(long milliseconds, Runnable work) {
    long end = THREADS.getCurrentThreadCpuTime() + milliseconds * 1_000_000;
    while (THREADS.getCurrentThreadCpuTime() < end) {
      work.run();
    }
  }
}
