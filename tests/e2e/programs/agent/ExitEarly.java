/** ExitEarly exit|halt MILLISECONDS: ends with status 7 while other threads keep compilers busy. */
public class ExitEarly {
  public static void main(String[] args) throws Exception {
    for (int t = 0; t < 2; t++) {
      new Thread(() -> {
        for (int i = 0; ; i++) {
          String.format("%d %s %tc", i, new java.math.BigDecimal(i).pow(3), new java.util.Date())
              .replaceAll("[0-9]+", "#");
        }
      }).start();
    }
    Thread.sleep(Long.parseLong(args[1]));
    if (args[0].equals("halt")) {
      Runtime.getRuntime().halt(7);
    }
    System.exit(7);
  }
}
