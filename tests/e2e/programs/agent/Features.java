import java.util.function.LongUnaryOperator;

/** Spends time in each kind of code that a JVM compiles. */
public class Features {
  static volatile long sink;

  interface Shape {
    long area(long x);
  }

  static final class Square implements Shape {
    public long area(long x) {
      return x * x + 1;
    }
  }

  static final class Circle implements Shape {
    public long area(long x) {
      return 3 * x * x + 1;
    }
  }

  /** Called once, so only on-stack replacement can compile it. */
  static void longLoop() {
    long x = 1;
    for (int i = 0; i < 60_000_000; i++) {
      x = x * 31 + (x >>> 7);
    }
    sink = x;
  }

  /** Compiled for Square alone, and deoptimised by the first Circle. */
  static void measure(Shape shape) {
    long x = sink;
    for (int i = 0; i < 1000; i++) {
      x = shape.area(x);
    }
    sink = x;
  }

  static void onVirtualThread() {
    long x = sink;
    for (int i = 0; i < 10_000; i++) {
      x = x * 33 + (x >>> 5);
    }
    sink = x;
  }

  static void runVirtualThread() throws Exception {
    Runnable work = () -> {
      for (int i = 0; i < 6000; i++) {
        onVirtualThread();
        Thread.yield();
      }
    };
    try {
      ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work)).join();
    } catch (NoSuchMethodException beforeJdk21) {
      work.run();
    }
  }

  public static void main(String[] args) throws Exception {
    longLoop();
    Cpu.burn(80, () -> measure(new Square()));
    Cpu.burn(80, () -> measure(new Circle()));
    LongUnaryOperator lambda = x -> {
      for (int i = 0; i < 10_000; i++) {
        x = x * 35 + (x >>> 3);
      }
      return x;
    };
    Cpu.burn(80, () -> sink = lambda.applyAsLong(sink));
    Cpu.burn(80, () -> {
      for (int i = 0; i < 1000; i++) {
        sink = Runtime.getRuntime().maxMemory();
      }
    });
    System.gc();
    runVirtualThread();
    System.out.println("done");
  }
}
