import java.io.BufferedReader;
import java.io.InputStreamReader;
import shop.Prices;

/** Works for as many milliseconds as its argument says, or as each line of its input does. */
public class Shop {
  static long result;

  static void checkout() {
    for (int i = 0; i < 50; i++) {
      result += Prices.total(result, null, 200);
      result += Prices.größe𝑥(result, null);
    }
  }

  public static void main(String[] args) throws Exception {
    if (args.length > 0) {
      Cpu.burn(Long.parseLong(args[0]), Shop::checkout);
      System.out.println("done");
      return;
    }
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      Cpu.burn(Long.parseLong(line), Shop::checkout);
      System.out.println("done");
    }
  }
}
