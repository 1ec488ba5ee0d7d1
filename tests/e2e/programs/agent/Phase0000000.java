/** Churn loads this under a new name for each phase. */
public class Phase0000000 implements Runnable {
  long state = 1;

  public void run() {
    long x = state;
    for (int i = 0; i < 5000; i++) {
      x = x * 31 + (x >>> 7);
    }
    state = x;
  }
}
