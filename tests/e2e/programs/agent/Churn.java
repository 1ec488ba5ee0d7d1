import java.io.DataInputStream;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/**
 * Churn PHASES MILLISECONDS: loads, runs and unloads one class per phase, so that compiled code's
 * addresses are reused. Prints each phase's class, start and end by CLOCK_MONOTONIC.
 */
public class Churn {
  static final String TEMPLATE = "Phase0000000";

  static final class Loader extends ClassLoader {
    Runnable create(String name, String template) throws Exception {
      byte[] bytes = template.replace(TEMPLATE, name).getBytes(StandardCharsets.ISO_8859_1);
      return (Runnable) defineClass(name, bytes, 0, bytes.length).getConstructor().newInstance();
    }
  }

  public static void main(String[] args) throws Exception {
    String template;
    try (InputStream in = Churn.class.getResourceAsStream(TEMPLATE + ".class")) {
      byte[] bytes = new byte[in.available()];
      new DataInputStream(in).readFully(bytes);
      template = new String(bytes, StandardCharsets.ISO_8859_1);
    }
    for (int phase = 1; phase <= Integer.parseInt(args[0]); phase++) {
      String name = String.format("Phase%07d", phase);
      long start = System.nanoTime();
      Cpu.burn(Long.parseLong(args[1]), new Loader().create(name, template));
      System.out.println(name + " " + start + " " + System.nanoTime());
      System.gc();
    }
  }
}
