import java.sql.Statement;
import java.util.Scanner;

/**
 * Keeps a thread called "busy" at work, with Steady's rounds or, given "h2", with those of Queries.
 * For each line of input, prints the rounds so far.
 */
public class Workload {
  static volatile long rounds;

  static void work(boolean withH2) {
    try (Statement statement = withH2 ? Queries.openDatabase() : null) {
      for (; ; rounds++) {
        if (withH2) Queries.round(statement);
        else Steady.round();
      }
    } catch (Exception failure) {
      failure.printStackTrace();
      System.exit(1);
    }
  }

  public static void main(String[] args) {
    new Thread(() -> work(args.length > 0), "busy").start();
    for (Scanner input = new Scanner(System.in); input.hasNextLine(); input.nextLine()) {
      System.out.println(rounds);
    }
    System.exit(0);
  }
}
