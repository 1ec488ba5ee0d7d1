package shop;

/** Tests find lines by the comments at their ends. */
public final class Prices {
  public static long total(long seed, String[] labels, int count) {
    long sum = seed;
    for (int i = 0; i < count; i++) {
      sum = before(sum); // call before
      sum = Tax.costly(sum); // call costly
      sum = after(sum); // call after
    }
    return sum;
  }

  static long before(long x) {
    return x + 12345; // cheap before
  }

  static long after(long x) {
    return x ^ 0x5555; // cheap after
  }

  public static long größe𝑥(long x, int[][] unused) {
    for (int i = 0; i < 2000; i++) {
      x = x * 31 + (x >>> 7);
    }
    return x;
  }
}
