/** Versions replaces this class with copies whose lines lie further down. */
public class Versioned {
  static long spin(int rounds) {
    long x = 1;
    for (int i = 0; i < rounds; i++) x = x * 31 + (x >>> 7);
    return x;
  }
}
