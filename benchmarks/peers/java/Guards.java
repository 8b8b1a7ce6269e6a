import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;

/**
 * The guards that the workloads meet, at Flowbrake's defaults: duplicate, no change, self-trigger, dedup, burst, the
 * breaker and the hourly cap. The workloads never pass the last three, so those count and check but hold nothing.
 */
final class Guards implements Processor<byte[], byte[], byte[], byte[]> {
  static final String COUNTERS = "counters", LOG = "execution-log", STEPS = "step-executions";

  private static final ObjectReader JSON = new ObjectMapper().reader();
  private static final byte[] CONTENT_TYPE = utf8("application/cloudevents+json");
  private static final long MINUTE = 60_000, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
  /** For an input that is stamped before the one ahead of it, as in Flowbrake. */
  private static final long GRACE = 5 * MINUTE;
  static final Expiring.Table SEEN = new Expiring.Table("seen", DAY + GRACE);
  /** An hour would do, but a backlog passes one in a second, and opening a segment for each would cost a sixth more. */
  static final Expiring.Table RECORDS = new Expiring.Table("records", 6 * HOUR);
  /** Its counter's name, which no workflow has. */
  private static final String BREAKER = "";
  private static final int BURST_LIMIT = 3;
  /** A record's row holds the times of its last starts, the newest first, and then its last step's cause. */
  private static final int CAUSE_OFFSET = BURST_LIMIT * Long.BYTES;

  private final Workflows workflows;
  private final Outputs outputs = new Outputs();
  private ProcessorContext<byte[], byte[]> context;
  private Expiring seen, records;
  private Counters counters;

  Guards(Workflows workflows) {
    this.workflows = workflows;
  }

  @Override
  public void init(ProcessorContext<byte[], byte[]> context) {
    this.context = context;
    seen = new Expiring(context, SEEN);
    records = new Expiring(context, RECORDS);
    counters = new Counters(context.getStateStore(COUNTERS));
  }

  @Override
  public void process(Record<byte[], byte[]> input) {
    try {
      JsonNode event = JSON.readTree(input.value());
      String workspace = event.get("workspace").asText();
      var matched = workflows.matching(workspace, event.get("type").asText(), event.path("data"));
      if (matched.isEmpty()) return;

      long at = input.timestamp();
      String origin = workspace + "/" + event.get("source").asText() + "/" + event.get("id").asText();
      byte[] seenKey = utf8(origin), sighting = seen.get(seenKey, at - DAY);
      long seenAt = sighting == null ? 0 : ByteBuffer.wrap(sighting).getLong();
      boolean isDuplicate = Math.abs(at - seenAt) < DAY;
      if (!isDuplicate) seen.put(seenKey, ByteBuffer.allocate(Long.BYTES).putLong(at).array());

      long offset = context.recordMetadata().orElseThrow().offset();
      for (var workflow : matched) {
        var start = Start.of(workflow, event, at, offset, origin);
        Refusal refusal = isDuplicate ? duplicate(start, seenAt) : byCause(start);
        String common = outputs.common(start);
        if (refusal == null) refusal = runOutsideWindows(start, common);
        forward(LOG, workspace, refusal == null ? outputs.completed(start, common) : outputs.skipped(start, common, refusal), at);
      }
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  private static Refusal duplicate(Start start, long seenAt) {
    String detail = "event " + start.eventId() + " from " + start.source() + " already came " + (start.at() - seenAt) + " ms ago";
    return new Refusal("duplicate", detail, "duplicate: 1d", seenAt + DAY, null);
  }

  private Refusal byCause(Start start) {
    JsonNode data = start.event().path("data");
    if (start.event().get("type").asText().equals("field.changed") && data.has("old") && data.get("old").equals(data.get("new"))) {
      String detail = "the field \"" + data.get("field").asText() + "\" was \"" + data.get("old").asText() + "\" before, and still is";
      return new Refusal("no_change", detail, "no_change: on", 0, null);
    }
    if (start.source().equals(start.workflow().tag())) {
      byte[] row = records.get(recordKey(start), start.at() - HOUR);
      boolean isEcho = row != null && Math.abs(start.at() - ByteBuffer.wrap(row).getLong()) < HOUR;
      String parent = !isEcho ? null : Start.executionIn(new String(row, CAUSE_OFFSET, row.length - CAUSE_OFFSET, StandardCharsets.UTF_8));
      return new Refusal("self_trigger", "a step of `" + start.workflow().id() + "` itself caused this", "self_trigger: on", 0, parent);
    }
    return null;
  }

  private Refusal runOutsideWindows(Start start, String common) {
    long at = start.at();
    byte[] key = recordKey(start), row = records.get(key, at - MINUTE);
    var times = ByteBuffer.wrap(row == null ? new byte[CAUSE_OFFSET] : row);
    long last = times.getLong(0);
    if (Math.abs(at - last) < MINUTE) {
      String ends = outputs.timeOfDay(last + MINUTE);
      String detail = "ran " + (at - last) + " ms ago on " + start.subject() + "; the window ends at " + ends + " UTC";
      return new Refusal("dedup", detail, "dedup: 1m", last + MINUTE, null);
    }
    if (Math.abs(at - times.getLong(CAUSE_OFFSET - Long.BYTES)) < 20_000) throw new IllegalStateException("burst on " + start.subject());
    counters.count(start.workspace(), BREAKER, at, 5 * MINUTE, 5000);
    counters.count(start.workspace(), start.workflow().id(), at, HOUR, 500);

    String cause = start.cause();
    byte[] remembered = utf8(cause);
    var next = ByteBuffer.allocate(CAUSE_OFFSET + remembered.length);
    records.put(key, next.putLong(at).put(times.array(), 0, CAUSE_OFFSET - Long.BYTES).put(remembered).array());
    forward(STEPS, start.workspace() + "/" + start.subject(), outputs.step(start, common, cause), at);
    return null;
  }

  private void forward(String sink, String key, byte[] value, long at) {
    context.forward(new Record<>(utf8(key), value, at, new RecordHeaders().add("content-type", CONTENT_TYPE)), sink);
  }

  private static byte[] recordKey(Start start) {
    return utf8(start.workspace() + "/" + start.workflow().id() + "/" + start.subject());
  }

  private static byte[] utf8(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }
}
