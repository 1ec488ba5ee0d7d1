import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Paths;

/**
 * Loads a library and deletes it, as programs do that unpack one from their jar. Then it spends as
 * many milliseconds there as each line of its input says.
 */
public final class Unpacked {
  static native void burn(long milliseconds);

  public static void main(String[] args) throws Exception {
    System.load(args[0]);
    Files.delete(Paths.get(args[0]));
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      burn(Long.parseLong(line));
      System.out.println("done");
    }
  }
}
