/** Spends known shares of its time, by count of steps: Orders ROUNDS PACKING_STEPS. */
public class Orders {
  static long state = 1;

  /** Runs only inlined, once it is hot. */
  static long step(long x) {
    return (x ^ (x >>> 29)) * 0x9e3779b97f4a7c15L;
  }

  static void price(int steps) {
    long x = state;
    for (int i = 0; i < steps; i++) {
      x = step(x);
    }
    state = x;
  }

  static void pack(int steps) {
    long x = state;
    for (int i = 0; i < steps; i++) {
      x = (x ^ (x >>> 31)) * 0xbf58476d1ce4e5b9L;
    }
    state = x;
  }

  static void retail() {
    price(45_000);
  }

  static void wholesale() {
    price(15_000);
  }

  public static void main(String[] args) {
    int packing = Integer.parseInt(args[1]);
    for (int round = Integer.parseInt(args[0]); round > 0; round--) {
      retail();
      wholesale();
      pack(packing);
    }
    System.out.println(state);
  }
}
