import java.lang.reflect.Method;

/**
 * ManyMethods COMPILED LOADED: loads that many of the classes Many0, Many1 and so on, and compiles
 * the methods of the first ones. Then it spins, and answers each byte of input
 * with the longest time in milliseconds for which it has not run since the last answer.
 */
public class ManyMethods {
  public static void main(String[] args) throws Exception {
    for (int i = 0; i < Integer.parseInt(args[0]); i++) {
      for (Method method : Class.forName("Many" + i).getDeclaredMethods()) {
        method.invoke(null, 1);
      }
    }
    for (int i = 0; i < Integer.parseInt(args[1]); i++) Class.forName("Many" + i);
    System.out.println("ready");
    long longest = 0;
    for (long last = System.nanoTime(); ; ) {
      if (System.in.available() > 0) {
        System.in.read();
        System.out.println(longest / 1e6);
        longest = 0;
        last = System.nanoTime();
      }
      long now = System.nanoTime();
      longest = Math.max(longest, now - last);
      last = now;
    }
  }
}
