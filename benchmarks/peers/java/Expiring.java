import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;
import org.apache.kafka.streams.state.WindowStore;
import org.apache.kafka.streams.state.internals.RocksDbWindowBytesStoreSupplier;
import org.apache.kafka.streams.state.internals.RocksDbWindowBytesStoreSupplier.WindowStoreTypes;

/**
 * Rows in a window store, each kept for a period at least. A period is one window and one segment, so a read is one or
 * two point lookups, and expiry drops a whole segment. Readers check a row's own time.
 */
final class Expiring {
  record Table(String name, long period) {
    /** It has no record cache, since a row is seldom written twice. */
    StoreBuilder<WindowStore<byte[], byte[]>> builder() {
      // Stores.persistentWindowStore would keep a third segment.
      var segments = new RocksDbWindowBytesStoreSupplier(name, period + 1, period, period, false, WindowStoreTypes.DEFAULT_WINDOW_STORE);
      return Stores.windowStoreBuilder(segments, Serdes.ByteArray(), Serdes.ByteArray()).withLoggingEnabled(Map.of("cleanup.policy", "delete"));
    }
  }

  private final ProcessorContext<?, ?> context;
  private final WindowStore<byte[], byte[]> store;
  private final long period;

  Expiring(ProcessorContext<?, ?> context, Table table) {
    this.context = context;
    store = context.getStateStore(table.name());
    period = table.period();
  }

  /** The key's latest row, if it was put at `since` or later. An older one may be given too. */
  byte[] get(byte[] key, long since) {
    long window = window();
    byte[] row = store.fetch(key, window);
    return row != null || since > window - period ? row : store.fetch(key, window - period);
  }

  void put(byte[] key, byte[] row) {
    store.put(key, row, window());
  }

  /** Named by its last moment, so that the segment before the last is dropped as it begins. */
  private long window() {
    return (context.currentStreamTimeMs() / period + 1) * period - 1;
  }
}
