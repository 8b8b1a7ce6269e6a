import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * The guards that the workloads meet, at Flowbrake's defaults: duplicate, no change, self-trigger, dedup, burst, the
 * breaker and the hourly cap. The workloads never pass the last three, so those count and check but hold nothing.
 * Nothing expires.
 */
final class Guards implements Processor<byte[], byte[], byte[], byte[]> {
  static final String STORE = "state", LOG = "execution-log", STEPS = "step-executions";

  private static final ObjectReader JSON = new ObjectMapper().reader();
  private static final byte[] CONTENT_TYPE = utf8("application/cloudevents+json");
  private static final long MINUTE = 60_000, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
  private static final int BURST_LIMIT = 3;
  /** A record's row holds the times of its last starts, the newest first, and then its last step's cause. */
  private static final int CAUSE_OFFSET = BURST_LIMIT * Long.BYTES;

  private final Workflows workflows;
  private final Outputs outputs = new Outputs();
  private ProcessorContext<byte[], byte[]> context;
  private KeyValueStore<String, byte[]> state;

  Guards(Workflows workflows) {
    this.workflows = workflows;
  }

  @Override
  public void init(ProcessorContext<byte[], byte[]> context) {
    this.context = context;
    state = context.getStateStore(STORE);
  }

  @Override
  public void process(Record<byte[], byte[]> input) {
    try {
      JsonNode event = JSON.readTree(input.value());
      String workspace = event.get("workspace").asText();
      var matched = workflows.matching(workspace, event.get("type").asText(), event.path("data"));
      if (matched.isEmpty()) return;

      long at = input.timestamp();
      String seenKey = "d/" + workspace + "/" + event.get("source").asText() + "/" + event.get("id").asText();
      byte[] seen = state.get(seenKey);
      long seenAt = seen == null ? 0 : ByteBuffer.wrap(seen).getLong();
      boolean isDuplicate = Math.abs(at - seenAt) < DAY;
      if (!isDuplicate) state.put(seenKey, ByteBuffer.allocate(Long.BYTES).putLong(at).array());

      long offset = context.recordMetadata().orElseThrow().offset();
      for (var workflow : matched) {
        var start = Start.of(workflow, event, at, offset, seenKey);
        Refusal refusal = isDuplicate ? duplicate(start, seenAt) : byCause(start);
        if (refusal == null) refusal = runOutsideWindows(start);
        forward(LOG, workspace, outputs.entry(start, refusal), at);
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
      byte[] row = state.get(recordKey(start));
      String parent = row == null ? null : Start.executionIn(new String(row, CAUSE_OFFSET, row.length - CAUSE_OFFSET, StandardCharsets.UTF_8));
      return new Refusal("self_trigger", "a step of `" + start.workflow().id() + "` itself caused this", "self_trigger: on", 0, parent);
    }
    return null;
  }

  private Refusal runOutsideWindows(Start start) throws IOException {
    long at = start.at();
    String key = recordKey(start);
    byte[] row = state.get(key);
    var times = ByteBuffer.wrap(row == null ? new byte[CAUSE_OFFSET] : row);
    long last = times.getLong(0);
    if (Math.abs(at - last) < MINUTE) {
      String ends = outputs.timeOfDay(last + MINUTE);
      String detail = "ran " + (at - last) + " ms ago on " + start.subject() + "; the window ends at " + ends + " UTC";
      return new Refusal("dedup", detail, "dedup: 1m", last + MINUTE, null);
    }
    if (Math.abs(at - times.getLong(CAUSE_OFFSET - Long.BYTES)) < 20_000) throw new IllegalStateException("burst on " + key);
    count("b/" + start.workspace(), at, 5 * MINUTE, 5000);
    count("n/" + start.workspace() + "/" + start.workflow().id(), at, HOUR, 500);

    String cause = start.cause();
    byte[] remembered = utf8(cause);
    var next = ByteBuffer.allocate(CAUSE_OFFSET + remembered.length);
    state.put(key, next.putLong(at).put(times.array(), 0, CAUSE_OFFSET - Long.BYTES).put(remembered).array());
    forward(STEPS, start.workspace() + "/" + start.subject(), outputs.step(start, cause), at);
    return null;
  }

  /** A rolling count as (time, count) buckets of a sixtieth of the window, the oldest first. */
  private void count(String key, long at, long window, int limit) {
    final int bucketBytes = Long.BYTES + Integer.BYTES;
    byte[] row = state.get(key);
    var old = ByteBuffer.wrap(row == null ? new byte[0] : row);
    var kept = ByteBuffer.allocate(old.capacity() + bucketBytes);
    int total = 0, current = 0;
    while (old.hasRemaining()) {
      long time = old.getLong();
      int count = old.getInt();
      if (time <= at - window) continue;
      total += count;
      if (time / (window / 60) >= at / (window / 60)) current += count;
      else kept.putLong(time).putInt(count);
    }
    if (total >= limit) throw new IllegalStateException("the limit of " + key + " was passed");
    kept.putLong(at).putInt(current + 1);
    state.put(key, Arrays.copyOf(kept.array(), kept.position()));
  }

  private void forward(String sink, String key, byte[] value, long at) {
    context.forward(new Record<>(utf8(key), value, at, new RecordHeaders().add("content-type", CONTENT_TYPE)), sink);
  }

  private static String recordKey(Start start) {
    return "r/" + start.workspace() + "/" + start.workflow().id() + "/" + start.subject();
  }

  private static byte[] utf8(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }
}
