import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.util.ByteArrayBuilder;
import java.io.IOException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;

/** Step executions and log entries with the fields of Flowbrake's, written with Jackson's streaming generator. */
final class Outputs {
  private static final JsonFactory JSON = new JsonFactory();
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

  private final ByteArrayBuilder bytes = new ByteArrayBuilder(1024);
  private final LastTime now = new LastTime(), until = new LastTime();

  String timeOfDay(long time) {
    return until.format(time).substring(11, 19);
  }

  byte[] step(Start start, String cause) throws IOException {
    try (var out = envelope(start, "-s1", "step." + start.workflow().action())) {
      out.writeStringField("cause", cause);
      out.writeStringField("priority", "regular");
      beginData(out, start);
      out.writeNumberField("seq", 1);
      out.writeStringField("step", start.workflow().step());
      out.writeNullField("sender");
      out.writeObjectFieldStart("params");
      for (var parameter : start.workflow().parameters().entrySet()) {
        out.writeStringField(parameter.getKey(), parameter.getValue().fill(start.event()));
      }
    } // closing the generator ends the open objects
    return bytes.toByteArray();
  }

  /** With no refusal, the execution has completed. */
  byte[] entry(Start start, Refusal refusal) throws IOException {
    boolean ran = refusal == null;
    try (var out = envelope(start, "-e1", ran ? "execution.completed" : "execution.skipped")) {
      beginData(out, start);
      out.writeStringField("initiated_by", start.source());
      out.writeStringField("status", ran ? "completed" : "skipped");
      out.writeStringField("reason", ran ? null : refusal.reason());
      out.writeStringField("detail", ran ? null : refusal.detail());
      out.writeStringField("parent", ran ? null : refusal.parent());
      out.writeNumberField("depth", ran || refusal.parent() == null ? 1 : 2);
      out.writeBooleanField("timeline", ran);
      out.writeArrayFieldStart("steps");
      if (ran) {
        out.writeStartObject();
        out.writeStringField("id", start.workflow().step());
        out.writeStringField("do", start.workflow().action());
        out.writeStringField("status", "ok");
        out.writeNullField("reason");
        out.writeEndObject();
      }
      out.writeEndArray();
      if (!ran) out.writeStringField("setting", refusal.setting());
      if (!ran && refusal.until() != 0) out.writeStringField("until", until.format(refusal.until()));
    }
    return bytes.toByteArray();
  }

  private JsonGenerator envelope(Start start, String idSuffix, String type) throws IOException {
    bytes.reset();
    JsonGenerator out = JSON.createGenerator(bytes);
    out.writeStartObject();
    out.writeStringField("specversion", "1.0");
    out.writeStringField("id", start.execution() + idSuffix);
    out.writeStringField("type", type);
    out.writeStringField("source", start.workflow().tag());
    out.writeStringField("workspace", start.workspace());
    out.writeStringField("subject", start.subject());
    out.writeStringField("time", now.format(start.at()));
    return out;
  }

  private static void beginData(JsonGenerator out, Start start) throws IOException {
    out.writeObjectFieldStart("data");
    out.writeStringField("execution", start.execution());
    out.writeStringField("workflow", start.workflow().id());
    out.writeNumberField("version", 1);
    out.writeStringField("event", start.eventId());
    out.writeStringField("cascade", start.cascade());
  }
}
