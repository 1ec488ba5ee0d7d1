import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/**
 * Calls tiny methods through an interface, for as many milliseconds as its argument says. Most of
 * the time goes to the dispatch stub, prologues and epilogues, and all of it is below route().
 */
public final class Dispatch {
  interface Handler {
    int handle(int request);
  }

  static final Handler[] HANDLERS = {r -> r + 7, r -> r << 2, r -> ~r, r -> r % 9};
  static int result;

  static void route() {
    for (int request = 0; request < 50_000; request++) {
      result += HANDLERS[request & 3].handle(request);
    }
  }

  static void serve() {
    route();
  }

  public static void main(String[] args) {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    long end = threads.getCurrentThreadCpuTime() + Long.parseLong(args[0]) * 1_000_000;
    while (threads.getCurrentThreadCpuTime() < end) {
      serve();
    }
  }
}
