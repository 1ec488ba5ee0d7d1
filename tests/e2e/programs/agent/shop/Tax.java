package shop;

final class Tax {
  static long costly(long x) {
    for (int i = 0; i < 40; i++) x = x * 31 + (x >>> 7); // costly
    return x;
  }
}
