import java.lang.instrument.ClassDefinition;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.security.ProtectionDomain;

/**
 * Versions CLASS_FILE...: replaces Versioned with each file in turn, by redefinition and by
 * retransformation, and runs it. Prints when each version's run started and ended.
 */
public class Versions implements ClassFileTransformer {
  static Instrumentation instrumentation;
  static volatile byte[] replacement;

  public static void premain(String options, Instrumentation given) {
    instrumentation = given;
    given.addTransformer(new Versions(), true);
  }

  @Override
  public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
    return old == Versioned.class ? replacement : null;
  }

  public static void main(String[] args) throws Exception {
    Versioned.spin(1);
    for (int i = 0; i < args.length; i++) {
      replacement = Files.readAllBytes(Paths.get(args[i]));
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
