import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.concurrent.CountDownLatch;
import java.util.function.LongUnaryOperator;

/**
 * Has every tier compile something, and runs threads with long names. Prints "thread TID NAME" for
 * each, then "ready", and ends when its input does.
 */
public class Facts {
  static long sink;

  static long tiny(long x) {
    return x + 1;
  }

  /** Its line table steps far forwards and backwards. */
  static long winding(long x, String[] words) {
    for (int i = 0;
        i < 3;
        i++) {
      x += words.length + i * 3L + i * 5L + i * 7L + i * 11L + i * 13L + i * 17L + i * 19L + i * 23L
          + i * 29L + i * 31L + i * 37L + i * 41L + i * 43L + i * 47L + i * 53L + i * 59L + i * 61L;
      //
      //
      //
      //
      //
      //
      //
      x ^= tiny(x);
    }
    return x;
  }

  static void announce(String name) {
    try {
      Path tid = Files.readSymbolicLink(Paths.get("/proc/thread-self")).getFileName();
      System.out.println("thread " + tid + " " + name);
    } catch (IOException error) {
      throw new IllegalStateException(error);
    }
  }

  static void startWaiter(String name, String laterName) throws InterruptedException {
    CountDownLatch started = new CountDownLatch(1);
    Thread thread = new Thread(() -> {
      announce(laterName);
      started.countDown();
      while (true) java.util.concurrent.locks.LockSupport.park();
    }, name);
    thread.setDaemon(true);
    thread.start();
    started.await();
    thread.setName(laterName);
  }

  public static void main(String[] args) throws Exception {
    LongUnaryOperator step = x -> winding(x, args);
    for (int i = 0; i < 300000; i++) {
      sink += step.applyAsLong(i) + (i % 100 == 0 ? Runtime.getRuntime().maxMemory() : 0);
    }
    announce("main");
    startWaiter("http-nio-127.0.0.1-8080-exec-1", "http-nio-127.0.0.1-8080-exec-1");
    startWaiter("a worker before its renaming", "a worker that another thread renamed");
    System.out.println("ready");
    new BufferedReader(new InputStreamReader(System.in)).readLine();

    Thread brief = new Thread(() -> announce("a thread that ends before the JVM"), "a thread that ends before the JVM");
    brief.start();
    brief.join();
  }
}
