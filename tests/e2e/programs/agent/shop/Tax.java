package shop;

final class Tax {
  static long costly(long x) {
    return ((x * x + 1) * x * x + 3) * x * x * x * x * x * x; // costly
  }
}
