import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.Locale;
import java.util.Random;

/** A spelling checker that is slow on purpose. docs/getting-started.md finds out why. */
public class Spelling {
  private final Collection<String> dictionary = new ArrayList<>();

  static String normalize(String word) {
    return word.replace(",", "").toLowerCase(Locale.ROOT);
  }

  boolean isKnown(String word) {
    return dictionary.contains(word);
  }

  int countMistakes(String line) {
    int mistakes = 0;
    for (String word : line.split(" ")) {
      if (!isKnown(normalize(word))) {
        mistakes++;
      }
    }
    return mistakes;
  }

  static String word(int number) {
    return Integer.toString(100_000 + number, 36);
  }

  /** Ten words, of which a few are not in the dictionary. */
  static String nextLine(Random random) {
    StringBuilder line = new StringBuilder();
    for (int i = 0; i < 10; i++) {
      line.append(word(random.nextInt(1_050)).toUpperCase(Locale.ROOT)).append(", ");
    }
    return line.toString();
  }

  public static void main(String[] args) {
    Spelling checker = new Spelling();
    for (int i = 0; i < 1_000; i++) {
      checker.dictionary.add(word(i));
    }
    Random random = new Random(1);
    int mistakes = 0;
    for (int i = 0; i < 100_000; i++) {
      mistakes += checker.countMistakes(nextLine(random));
    }
    System.out.println(mistakes + " mistakes");
  }
}
