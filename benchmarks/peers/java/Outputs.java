import com.fasterxml.jackson.core.io.JsonStringEncoder;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;

/** Step executions and log entries with the fields of Flowbrake's. Joining text is faster than Jackson's generator. */
final class Outputs {
  private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSS'Z'").withZone(ZoneOffset.UTC);

  /** Neighbouring events mostly have the same time, so its text is kept. */
  private static final class LastTime {
    private long time = -1;
    private String text;

    String format(long wanted) {
      if (wanted != time) text = TIME.format(Instant.ofEpochMilli(time = wanted));
      return text;
    }
  }

  private final LastTime now = new LastTime(), until = new LastTime();

  String timeOfDay(long time) {
    return until.format(time).substring(11, 19);
  }

  /** The fields that a start's step and entry share, up to the middle of `data`. */
  String common(Start start) {
    var workflow = start.workflow();
    return "\"source\":\"" + workflow.tag() + "\",\"workspace\":\"" + escaped(start.workspace()) + "\",\"subject\":\"" + escaped(start.subject())
        + "\",\"time\":\"" + now.format(start.at()) + "\",\"data\":{\"execution\":\"" + start.execution() + "\",\"workflow\":\"" + workflow.id()
        + "\",\"version\":1,\"event\":\"" + escaped(start.eventId()) + "\",\"cascade\":\"" + start.cascade() + "\"";
  }

  byte[] step(Start start, String common, String cause) {
    var workflow = start.workflow();
    String parameters = "";
    for (var parameter : workflow.parameters()) {
      parameters += (parameters.isEmpty() ? "\"" : ",\"") + parameter.name() + "\":\"" + escaped(parameter.value().fill(start.event())) + "\"";
    }
    return utf8("{\"specversion\":\"1.0\",\"id\":\"" + start.execution() + "-s1\",\"type\":\"step." + workflow.action() + "\",\"cause\":\"" + cause
        + "\",\"priority\":\"regular\"," + common + ",\"seq\":1,\"step\":\"" + workflow.step() + "\",\"sender\":null,\"params\":{" + parameters + "}}}");
  }

  byte[] completed(Start start, String common) {
    return utf8("{\"specversion\":\"1.0\",\"id\":\"" + start.execution() + "-e1\",\"type\":\"execution.completed\"," + common
        + ",\"initiated_by\":\"" + escaped(start.source()) + "\",\"status\":\"completed\",\"reason\":null,\"detail\":null,\"parent\":null,\"depth\":1"
        + ",\"timeline\":true,\"steps\":[{\"id\":\"" + start.workflow().step() + "\",\"do\":\"" + start.workflow().action()
        + "\",\"status\":\"ok\",\"reason\":null}]}}");
  }

  byte[] skipped(Start start, String common, Refusal refusal) {
    String lineage = refusal.parent() == null ? "null,\"depth\":1" : "\"" + refusal.parent() + "\",\"depth\":2";
    String ends = refusal.until() == 0 ? "" : ",\"until\":\"" + until.format(refusal.until()) + "\"";
    return utf8("{\"specversion\":\"1.0\",\"id\":\"" + start.execution() + "-e1\",\"type\":\"execution.skipped\"," + common
        + ",\"initiated_by\":\"" + escaped(start.source()) + "\",\"status\":\"skipped\",\"reason\":\"" + refusal.reason() + "\",\"detail\":\""
        + escaped(refusal.detail()) + "\",\"parent\":" + lineage + ",\"timeline\":false,\"steps\":[],\"setting\":\"" + refusal.setting() + "\"" + ends + "}}");
  }

  /** For whatever comes from an event. The names in a workflow are plain. */
  private static String escaped(String text) {
    for (int index = 0; index < text.length(); index++) {
      char each = text.charAt(index);
      if (each < ' ' || each == '"' || each == '\\') return new String(JsonStringEncoder.getInstance().quoteAsString(text));
    }
    return text;
  }

  private static byte[] utf8(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }
}
