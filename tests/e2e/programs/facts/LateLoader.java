/** Prints "ready", and first uses Versioned when its input ends. */
public class LateLoader {
  public static void main(String[] args) throws Exception {
    System.out.println("ready");
    System.in.read();
    System.out.println("ran " + Versioned.spin(0));
  }
}
