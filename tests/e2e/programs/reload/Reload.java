import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Random;

/**
 * Reload ROUNDS FIRST SECOND: FIRST and SECOND are class files of Step0000000 that differ only in
 * their lines. Each round loads one under a new name, and then either redefines it as the other or
 * loads a second class. All are then unloaded, so methods of one size keep taking each other's place.
 * For each run it prints the class, the version (0 or 1), whether it was redefined, and the start
 * and end by CLOCK_MONOTONIC.
 */
public final class Reload {
  static final String TEMPLATE = "Step0000000";
  static final String[] VERSIONS = new String[2];
  static Instrumentation instrumentation;
  static int classCount;

  static final class Loader extends ClassLoader {
    Class<?> define(int version) {
      String name = "Step" + Integer.toString(10_000_000 + ++classCount).substring(1);
      byte[] bytes = bytesOf(name, version);
      return defineClass(name, bytes, 0, bytes.length);
    }
  }

  public static void premain(String options, Instrumentation given) {
    instrumentation = given;
  }

  static byte[] bytesOf(String name, int version) {
    return VERSIONS[version].replace(TEMPLATE, name).getBytes(StandardCharsets.ISO_8859_1);
  }

  static void run(Class<?> step, int version, boolean redefined) throws Exception {
    long start = System.nanoTime();
    ((Runnable) step.getConstructor().newInstance()).run();
    long end = System.nanoTime();
    System.out.println(step.getName() + " " + version + " " + redefined + " " + start + " " + end);
  }

  static void round(int version, boolean redefine) throws Exception {
    Loader loader = new Loader();
    Class<?> step = loader.define(version);
    run(step, version, false);
    if (redefine) {
      instrumentation.redefineClasses(
          new ClassDefinition(step, bytesOf(step.getName(), 1 - version)));
    }
    run(redefine ? step : loader.define(1 - version), 1 - version, redefine);
  }

  public static void main(String[] args) throws Exception {
    for (int i = 0; i < VERSIONS.length; i++) {
      byte[] bytes = Files.readAllBytes(Paths.get(args[1 + i]));
      VERSIONS[i] = new String(bytes, StandardCharsets.ISO_8859_1);
    }
    Random random = new Random(1);
    for (int i = 0; i < Integer.parseInt(args[0]); i++) {
      round(random.nextInt(2), random.nextInt(2) == 0);
      System.gc();
    }
  }
}
