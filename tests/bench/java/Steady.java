import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/** Prints the rounds of work per second in the median of several slices, after a warm-up. */
public class Steady {
  static long sink;

  static void round() {
    Random random = new Random(1);
    Map<String, Integer> counts = new HashMap<>();
    for (int i = 0; i < 10_000; i++) {
      counts.merge(Integer.toString(random.nextInt(2_000), 36), 1, Integer::sum);
    }
    sink += counts.keySet().stream().sorted().mapToInt(String::hashCode).sum();
  }

  static double roundsPerSecond(long nanoseconds) {
    long start = System.nanoTime();
    int rounds = 0;
    for (; System.nanoTime() - start < nanoseconds; rounds++) {
      round();
    }
    return rounds * 1e9 / (System.nanoTime() - start);
  }

  public static void main(String[] args) {
    roundsPerSecond(1_500_000_000L);
    double[] slices = new double[9];
    java.util.Arrays.setAll(slices, i -> roundsPerSecond(150_000_000L));
    java.util.Arrays.sort(slices);
    System.out.println(slices[slices.length / 2]);
  }
}
