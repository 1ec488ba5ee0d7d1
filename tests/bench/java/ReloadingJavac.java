import java.io.IOException;
import java.io.InputStream;

/** Runs javac three times, each time from classes that are loaded afresh and then unloaded. */
public final class ReloadingJavac extends ClassLoader {
  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    if (!name.startsWith("com.sun.tools.") && !name.startsWith("com.sun.source.")) {
      return super.loadClass(name, resolve);
    }
    Class<?> loaded = findLoadedClass(name);
    if (loaded != null) {
      return loaded;
    }
    try (InputStream in = getSystemResourceAsStream(name.replace('.', '/') + ".class")) {
      if (in == null) {
        throw new ClassNotFoundException(name);
      }
      byte[] bytes = in.readAllBytes();
      return defineClass(name, bytes, 0, bytes.length);
    } catch (IOException e) {
      throw new ClassNotFoundException(name, e);
    }
  }

  private static Object compile(String[] args) throws ReflectiveOperationException {
    Class<?> javac = new ReloadingJavac().loadClass("com.sun.tools.javac.Main");
    return javac.getMethod("compile", String[].class).invoke(null, (Object) args);
  }

  public static void main(String[] args) throws ReflectiveOperationException {
    for (int round = 0; round < 3; round++) {
      if (!compile(args).equals(0)) {
        System.exit(1);
      }
      System.gc();
    }
  }
}
