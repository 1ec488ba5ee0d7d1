package shop;

final class Tax {
  static long costly(long x) {
    return (((x | 1L << 62) / (x & 255 | 3) / (x & 63 | 5) / (x & 15 | 7)) << 9) - x; // costly
  }
}
