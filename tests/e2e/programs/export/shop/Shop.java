package shop;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Two threads with known stacks, each busy for a fixed CPU time. Run it with dontinline for *Loop. */
public class Shop {
  static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
  static volatile long sink;

  static long tax(long x) {
    return (x | 1) % (x >>> 40 | 3) + x * 6364136223846793005L; // tax
  }

  static long price(long x) {
    return tax(x) + 1; // price
  }

  static long checkoutLoop(long x) {
    for (int i = 0; i < 10_000; i++) {
      x = price(x); // checkoutLoop
    }
    return x;
  }

  /** The test writes a hostile name of the same length over this one, in the dump. */
  static long placeholderForANameThatIsAnythingButHarmlessInAPageOrInJsonLoop(long x) {
    for (int i = 0; i < 10_000; i++) {
      x = x * 31 + (x >>> 7);
    }
    return x;
  }

  static void serve() {
    while (THREADS.getCurrentThreadCpuTime() < 900_000_000) {
      sink = checkoutLoop(checkoutLoop(checkoutLoop(sink)));
    }
  }

  static void restock() {
    while (THREADS.getCurrentThreadCpuTime() < 400_000_000) {
      for (int i = 0; i < 10; i++) {
        sink = placeholderForANameThatIsAnythingButHarmlessInAPageOrInJsonLoop(sink);
      }
    }
  }

  public static void main(String[] args) {
    new Thread(Shop::serve, "till").start();
    new Thread(Shop::restock, "<b>\"stock\"</b>").start();
  }
}
