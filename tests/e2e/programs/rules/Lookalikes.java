import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Keeps the collector and the compilers busy, and runs native code on threads with the given names. */
public final class Lookalikes {
  static Object[] kept = new Object[200_000];

  static void readClock() {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    while (threads.getCurrentThreadCpuTime() < 100_000_000) {
      for (int i = 0; i < 10_000; i++) {
        System.nanoTime();
      }
    }
  }

  public static void main(String[] names) throws InterruptedException {
    for (String name : names) {
      Thread thread = new Thread(Lookalikes::readClock, name);
      thread.start();
      thread.join();
    }
    for (int i = 0; i < kept.length; i++) {
      kept[i] = Integer.toHexString(i);
    }
    for (int i = 0; i < 8; i++) {
      System.gc();
    }
  }
}
