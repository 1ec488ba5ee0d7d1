import java.io.DataInputStream;
import java.io.InputStream;

/**
 * Loads, runs and unloads classes and starts threads without a pause, and prints "ready". When
 * its input ends it calls System.exit(7), or with -Dhalt=true Runtime.halt(7).
 */
public class Unloader {
  static final class Loader extends ClassLoader {
    Class<?> define(byte[] bytes) {
      return defineClass("Versioned", bytes, 0, bytes.length);
    }
  }

  static void churn(byte[] bytes) {
    try {
      for (int round = 0; ; round++) {
        java.lang.reflect.Method spin = new Loader().define(bytes).getDeclaredMethod("spin", int.class);
        spin.setAccessible(true);
        spin.invoke(null, 70000);
        new Thread("a thread that ends at once").start();
        if (round % 8 == 7) System.gc();
        if (round == 8) System.out.println("ready");
      }
    } catch (ReflectiveOperationException error) {
      throw new IllegalStateException(error);
    }
  }

  public static void main(String[] args) throws Exception {
    try (InputStream in = Unloader.class.getResourceAsStream("Versioned.class")) {
      byte[] bytes = new byte[in.available()];
      new DataInputStream(in).readFully(bytes);
      new Thread(() -> churn(bytes)).start();
    }
    System.in.read();
    if (Boolean.getBoolean("halt")) Runtime.getRuntime().halt(7);
    System.exit(7);
  }
}
