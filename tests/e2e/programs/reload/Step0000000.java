/** Reload loads this under many names. It takes a few milliseconds in the interpreter. */
public class Step0000000 implements Runnable {
  static long state;

  static long mix(long x) {
    for (int i = 0; i < 100; i++) {
      x = x * 31 + (x >>> 7);
    }
    return x;
  }

  public void run() {
    for (int i = 0; i < 4000; i++) {
      state = mix(state + i);
    }
  }
}
