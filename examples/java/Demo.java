import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/** Three kinds of work to look at in a profile. The argument is how many seconds to run. */
public class Demo {
  static boolean isPrime(int n) {
    for (int divisor = 2; divisor * divisor <= n; divisor++) {
      if (n % divisor == 0) {
        return false;
      }
    }
    return true;
  }

  static int countPrimes(int limit) {
    int count = 0;
    for (int n = 2; n < limit; n++) {
      count += isPrime(n) ? 1 : 0;
    }
    return count;
  }

  static int median(Random random) {
    int[] values = random.ints(30_000).toArray();
    Arrays.sort(values);
    return values[values.length / 2];
  }

  static int distinctWords(Random random) {
    Map<String, Integer> counts = new HashMap<>();
    for (int i = 0; i < 30_000; i++) {
      counts.merge(Integer.toString(random.nextInt(5_000), 36), 1, Integer::sum);
    }
    return counts.size();
  }

  public static void main(String[] args) {
    double seconds = args.length > 0 ? Double.parseDouble(args[0]) : 3;
    long deadline = System.nanoTime() + (long) (seconds * 1e9);
    Random random = new Random(1);
    long checksum = 0;
    int rounds = 0;
    for (; System.nanoTime() - deadline < 0; rounds++) {
      checksum += countPrimes(100_000) + median(random) + distinctWords(random);
    }
    System.out.println(rounds + " rounds, checksum " + checksum);
  }
}
