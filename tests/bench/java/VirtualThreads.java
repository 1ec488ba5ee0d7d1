import java.util.concurrent.Executors;

/** Prints the seconds that it takes to start a million virtual threads, each of which yields once. */
public class VirtualThreads {
  public static void main(String[] args) {
    long start = System.nanoTime();
    try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int i = 0; i < 1_000_000; i++) {
        executor.execute(Thread::yield);
      }
    }
    System.out.println((System.nanoTime() - start) / 1e9);
  }
}
