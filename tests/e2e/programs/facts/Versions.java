import java.lang.instrument.ClassDefinition;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.security.ProtectionDomain;

/**
 * Replaces Versioned with each class file of its agent options in turn, by redefinition and by
 * retransformation, and runs it. Prints when each version's run started and ended.
 */
public class Versions implements ClassFileTransformer {
  static Instrumentation instrumentation;
  static String[] files;
  static volatile byte[] replacement;

  public static void premain(String options, Instrumentation given) {
    files = options.split(",");
    instrumentation = given;
    given.addTransformer(new Versions(), true);
  }

  @Override
  public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
    return old == Versioned.class ? replacement : null;
  }

  public static void main(String[] args) throws Exception {
    Versioned.spin(1);
    for (int i = 0; i < files.length; i++) {
      replacement = Files.readAllBytes(Paths.get(files[i]));
      if (i % 2 == 0) {
        instrumentation.redefineClasses(new ClassDefinition(Versioned.class, replacement));
      } else {
        instrumentation.retransformClasses(Versioned.class);
      }
      long start = System.nanoTime();
      Versioned.spin(1000000);
      System.out.println(start + " " + System.nanoTime());
      System.gc(); // frees the old version, so that the next can take its addresses
    }
  }
}
