import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * Rolling counts as (time, count) buckets of a sixtieth of the window, the oldest first. Every change goes to the store,
 * whose cache logs it once a commit. Reads are served from here, since that cache is slow to search. A task that loses
 * its transaction starts again with new counters.
 */
final class Counters {
  private static final int BUCKET_BYTES = Long.BYTES + Integer.BYTES;

  private static final class Counter {
    byte[] key, row;
  }

  private final KeyValueStore<byte[], byte[]> store;
  private final Map<String, Map<String, Counter>> byWorkspaceAndName = new HashMap<>();

  Counters(KeyValueStore<byte[], byte[]> store) {
    this.store = store;
  }

  void count(String workspace, String name, long at, long window, int limit) {
    Counter counter = find(workspace, name);
    var old = ByteBuffer.wrap(counter.row);
    int first = 0, end = counter.row.length, total = 0, current = 0;
    while (first < end && old.getLong(first) <= at - window) first += BUCKET_BYTES;
    for (int bucket = first; bucket < end; bucket += BUCKET_BYTES) total += old.getInt(bucket + Long.BYTES);
    if (total >= limit) throw new IllegalStateException("the limit of " + workspace + "/" + name + " was passed");
    if (first < end && old.getLong(end - BUCKET_BYTES) / (window / 60) >= at / (window / 60)) {
      end -= BUCKET_BYTES;
      at = Math.max(at, old.getLong(end));
      current = old.getInt(end + Long.BYTES);
    }
    counter.row = ByteBuffer.allocate(end - first + BUCKET_BYTES).put(counter.row, first, end - first).putLong(at).putInt(current + 1).array();
    store.put(counter.key, counter.row);
  }

  private Counter find(String workspace, String name) {
    var byName = byWorkspaceAndName.computeIfAbsent(workspace, unseen -> new HashMap<>());
    Counter counter = byName.get(name);
    if (counter == null) {
      byName.put(name, counter = new Counter());
      counter.key = (workspace + "/" + name).getBytes(StandardCharsets.UTF_8);
      byte[] stored = store.get(counter.key);
      counter.row = stored == null ? new byte[0] : stored;
    }
    return counter;
  }
}
