import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Runs Phase0000000, redefines it from the class file that its argument names, and runs it again. */
public class Redefine {
  static Instrumentation instrumentation;

  public static void premain(String options, Instrumentation given) {
    instrumentation = given;
  }

  public static void main(String[] args) throws Exception {
    Runnable work = new Phase0000000();
    Cpu.burn(150, work);
    byte[] replacement = Files.readAllBytes(Paths.get(args[0]));
    instrumentation.redefineClasses(new ClassDefinition(Phase0000000.class, replacement));
    Cpu.burn(150, work);
  }
}
