import java.lang.management.ManagementFactory;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;

/** Queries an H2 database in memory for as many seconds of CPU time as its argument says. */
public final class Queries {
  static final String[] QUERIES = {
    "select shop, avg(price), max(item) from sales where item not like '%7' group by shop",
    "select count(*) from sales s join sales t on t.id = s.shop where s.price > t.price + 9",
    "select item, price from sales where price between 20 and 70 order by item desc, id limit 20",
  };

  static Statement openDatabase() throws Exception {
    Connection database = DriverManager.getConnection("jdbc:h2:mem:;OPTIMIZE_REUSE_RESULTS=FALSE");
    Statement statement = database.createStatement();
    statement.execute(
        "create table sales(id int primary key, shop int, item varchar(12), price double) as"
            + " select x, mod(x, 61), 'item' || mod(x * 13, 500), mod(x, 400) / 4.0"
            + " from system_range(1, 15000)");
    return statement;
  }

  static void round(Statement statement) throws Exception {
    for (String query : QUERIES) {
      try (ResultSet rows = statement.executeQuery(query)) {
        while (rows.next()) {
          rows.getString(1);
        }
      }
    }
  }

  public static void main(String[] args) throws Exception {
    Statement statement = openDatabase();
    long end = Long.parseLong(args[0]) * 1_000_000_000;
    while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < end) {
      round(statement);
    }
  }
}
