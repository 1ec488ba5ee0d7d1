import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.TreeMap;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedFrame;
import jdk.jfr.consumer.RecordingFile;

/** Prints a flight recording's samples of CPU time as folded stacks, weighted in microseconds. */
public final class Fold {
  public static void main(String[] args) throws Exception {
    Map<String, Long> weights = new TreeMap<>();
    for (RecordedEvent event : RecordingFile.readAllEvents(Path.of(args[0]))) {
      if (!event.getEventType().getName().equals("jdk.CPUTimeSample")
          || event.getStackTrace() == null) {
        continue;
      }
      ArrayDeque<String> stack = new ArrayDeque<>();
      for (RecordedFrame frame : event.getStackTrace().getFrames()) {
        stack.addFirst(frame.getMethod().getType().getName() + "." + frame.getMethod().getName());
      }
      long microseconds = event.getDuration("samplingPeriod").toNanos() / 1000;
      weights.merge(String.join(";", stack), microseconds, Long::sum);
    }
    weights.forEach((stack, weight) -> System.out.println(stack + " " + weight));
  }
}
