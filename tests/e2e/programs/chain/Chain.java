import java.util.function.LongUnaryOperator;

/**
 * A known call graph through every kind of frame. The methods do next to nothing, so that most
 * samples fall into prologues, epilogues, adapters and stubs. Compile commands pin each method to
 * the tier in its name, and chain.c tells when the code is warm and ends the process.
 */
public final class Chain {
  interface Shape {
    long area(long x);
  }

  static final class Dot implements Shape {
    public long area(long x) {
      return x;
    }
  }

  static final class Line implements Shape {
    public long area(long x) {
      return x + 1;
    }
  }

  static final class Square implements Shape {
    public long area(long x) {
      return x * x;
    }
  }

  static final Chain LOCK = new Chain();
  static final Shape[] SHAPES = {new Dot(), new Line(), new Square()};
  static final RuntimeException FAILURE = new RuntimeException();
  static final LongUnaryOperator LAMBDA = x -> x % 16 == 0 ? callNative(x) : c2Leaves(x);
  static String text = "a haystack";
  static String word = "stack";
  static int[] from = new int[200];
  static int[] to = new int[200];

  public static void main(String[] args) {
    System.load(args[0]);
    osrLoop();
  }

  static void osrLoop() {
    for (long x = 0; ; x++) {
      c2Top(x);
    }
  }

  static long c2Top(long x) {
    return c1StackArguments(x, 1, 2, 3, 4, 5, 6, 7, 8) + 1;
  }

  static long c1StackArguments(
      long x, long a, long b, long c, long d, long e, long f, long g, long h) {
    return interpretedStackArguments(x, a, b, c, d, e, f, g, h) + h;
  }

  static long interpretedStackArguments(
      long x, long a, long b, long c, long d, long e, long f, long g, long h) {
    return c2StackArguments(x, a, b, c, d, e, f, g, h);
  }

  static long c2StackArguments(
      long x, long a, long b, long c, long d, long e, long f, long g, long h) {
    return interpretedOuter(x) + h;
  }

  static long interpretedOuter(long x) {
    return interpretedLocked(x);
  }

  static synchronized long interpretedLocked(long x) {
    return LOCK.c2Locked(x);
  }

  synchronized long c2Locked(long x) {
    return LAMBDA.applyAsLong(x);
  }

  static native long callNative(long x);

  static long c1Callback(long x) {
    synchronized (SHAPES) {
      return (x & 63) == 0 ? c2Catcher(x) : c2Leaves(x);
    }
  }

  static long c2Leaves(long x) {
    return c2Dispatch(x) + c2Copy() + c2Search();
  }

  static long c2Dispatch(long x) {
    return SHAPES[(int) (x % 3)].area(x);
  }

  static long c2Copy() {
    System.arraycopy(from, 0, to, 0, from.length);
    return 1;
  }

  /** C2's indexOf moves rsp by an amount that depends on the strings. */
  static long c2Search() {
    return text.indexOf(word);
  }

  static long c2Catcher(long x) {
    try {
      return c1Passes(x);
    } catch (RuntimeException expected) {
      return 0;
    }
  }

  static long c1Passes(long x) {
    return interpretedPasses(x) + 1;
  }

  static long interpretedPasses(long x) {
    return c2Thrower(x);
  }

  static long c2Thrower(long x) {
    if (x % 512 == 0) {
      throw FAILURE;
    }
    return x;
  }
}
