import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.nio.channels.Selector;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;

/**
 * Threads that wait. "stuck" blocks eight threads for good, "idle N" parks N, and "requests" times its own
 * waits. Prints "ready", then the time in each kind of wait for each line that it reads, until the input ends.
 */
public class Waits {
  interface Task {
    void run() throws Exception;
  }

  static final Object LOCK = new Object();
  static final InetAddress HERE = InetAddress.getLoopbackAddress();
  static final AtomicLongArray SPENT_NS = new AtomicLongArray(3);

  static Thread start(String name, Task task) {
    Thread thread = new Thread(() -> {
      try {
        task.run();
      } catch (Exception failure) {
        throw new IllegalStateException(failure);
      }
    }, name);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  static void inSleep() throws Exception { synchronized (LOCK) { Thread.sleep(1_000_000); } }
  static void inMonitor() { synchronized (LOCK) { LOCK.notify(); } }
  static void inPark() { for (;;) LockSupport.park(); }
  static void inRead(Socket socket) throws IOException { socket.getInputStream().read(); }
  static void inTimedRead(Socket socket) throws IOException { socket.getInputStream().read(); }
  static void inAccept(ServerSocket server) throws IOException { server.accept(); }
  static void inSelect() throws IOException { Selector.open().select(); }
  static void inPipe(Pipe pipe) throws IOException { pipe.source().read(ByteBuffer.allocate(1)); }

  static ServerSocket listener;

  static void getStuck() throws Exception {
    listener = new ServerSocket(0, 5, HERE);
    Socket plain = new Socket(HERE, listener.getLocalPort());
    Socket timed = new Socket(HERE, listener.getLocalPort());
    timed.setSoTimeout(1_000_000);
    Thread sleeper = start("stuck-inSleep", Waits::inSleep);
    while (sleeper.getState() != Thread.State.TIMED_WAITING) Thread.sleep(1);
    Thread[] others = {
      start("stuck-inMonitor", Waits::inMonitor),
      start("stuck-inPark", Waits::inPark),
      start("stuck-inRead", () -> inRead(plain)),
      start("stuck-inTimedRead", () -> inTimedRead(timed)),
      start("stuck-inAccept", () -> inAccept(new ServerSocket(0, 5, HERE))),
      start("stuck-inSelect", Waits::inSelect),
      start("stuck-inPipe", () -> inPipe(Pipe.open())),
    };
    for (long before = -1, now = 0; now != before; Thread.sleep(300)) {
      before = now;
      now = 0;
      for (Thread thread : others) now += ManagementFactory.getThreadMXBean().getThreadCpuTime(thread.getId());
    }
  }

  static void useDatabase() throws Exception { synchronized (LOCK) { Thread.sleep(40); } }
  static void callService(Socket socket) throws IOException {
    socket.getOutputStream().write(1);
    socket.getInputStream().read();
  }
  static void backOff() throws Exception { Thread.sleep(10); }

  static void serveRequests() throws Exception {
    listener = new ServerSocket(0, 5, HERE);
    for (int i = 0; i < 3; i++) {
      Socket client = new Socket(HERE, listener.getLocalPort());
      Socket service = listener.accept();
      start("service-" + i, () -> {
        while (service.getInputStream().read() > 0) {
          Thread.sleep(30);
          service.getOutputStream().write(1);
        }
      });
      Task[] steps = {Waits::useDatabase, () -> callService(client), Waits::backOff};
      start("request-" + i, () -> {
        for (int step = 0; ; step = (step + 1) % steps.length) {
          long begun = System.nanoTime();
          steps[step].run();
          SPENT_NS.addAndGet(step, System.nanoTime() - begun);
        }
      });
    }
  }

  public static void main(String[] args) throws Exception {
    if (args[0].equals("stuck")) getStuck();
    if (args[0].equals("requests")) serveRequests();
    for (int i = 0; args[0].equals("idle") && i < Integer.parseInt(args[1]); i++) start("idle-" + i, Waits::inPark);
    System.out.println("ready");
    while (System.in.read() >= 0) System.out.println(SPENT_NS);
  }
}
