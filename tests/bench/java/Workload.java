import java.lang.management.ManagementFactory;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;

/**
 * Keeps one thread busy, with Steady's rounds or, given "h2", with queries to that database. For
 * each line of input, prints the rounds so far and the process's CPU seconds.
 */
public class Workload {
  static volatile long rounds;

  static void query() throws Exception {
    try (Connection connection = DriverManager.getConnection("jdbc:h2:mem:;OPTIMIZE_REUSE_RESULTS=0");
        Statement statement = connection.createStatement()) {
      statement.execute(
          "create table sales as select x id, mod(x, 61) shop, 'item' || mod(x, 500) item"
              + " from system_range(1, 5000)");
      for (; ; rounds++) {
        statement.execute("select shop, count(distinct item) from sales group by shop order by 2");
        statement.execute("select item from sales where item like '%7%' order by item limit 5");
      }
    }
  }

  static void answer() {
    com.sun.management.OperatingSystemMXBean system =
        (com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    for (java.util.Scanner input = new java.util.Scanner(System.in); input.hasNextLine(); ) {
      input.nextLine();
      System.out.println(rounds + " " + system.getProcessCpuTime() / 1e9);
    }
    System.exit(0);
  }

  public static void main(String[] args) throws Exception {
    new Thread(Workload::answer).start();
    if (args.length > 0) query();
    for (; ; rounds++) Steady.round();
  }
}
