import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.CompressionType;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;

/** Most reads ask for a row that isn't there. The files have a Bloom filter by default, and this gives the memtable one. */
public final class Rocks implements RocksDBConfigSetter {
  private static final Cache BLOCKS = new LRUCache(256L << 20);

  @Override
  public void setConfig(String store, Options options, Map<String, Object> settings) {
    options.setTableFormatConfig(((BlockBasedTableConfig) options.tableFormatConfig()).setBlockCache(BLOCKS));
    options.setMemtablePrefixBloomSizeRatio(0.02);
    options.setMemtableWholeKeyFiltering(true);
    options.setAllowConcurrentMemtableWrite(false);
    options.setCompressionType(CompressionType.LZ4_COMPRESSION);
  }

  @Override
  public void close(String store, Options options) {}
}
