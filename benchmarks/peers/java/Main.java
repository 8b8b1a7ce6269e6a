import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.state.Stores;

/** Kafka Streams with exactly_once_v2 and one thread, on window stores in RocksDB and counters in memory. */
public final class Main {
  public static void main(String[] args) throws IOException {
    JsonNode job = new ObjectMapper().readTree(new File(args[0]));
    String prefix = job.get("prefix").asText();
    var workflows = new Workflows(job.get("documents"));
    var counters = Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore(Guards.COUNTERS), Serdes.ByteArray(), Serdes.ByteArray());
    var topology = new Topology()
        .addSource("mutations", prefix + "mutations")
        .addProcessor("guards", () -> new Guards(workflows), "mutations")
        .addStateStore(Guards.SEEN.builder(), "guards")
        .addStateStore(Guards.RECORDS.builder(), "guards")
        .addStateStore(counters.withCachingEnabled(), "guards")
        .addSink(Guards.LOG, prefix + Guards.LOG, "guards")
        .addSink(Guards.STEPS, prefix + Guards.STEPS, "guards");

    var settings = new Properties();
    settings.put("application.id", prefix + job.get("group").asText());
    settings.put("bootstrap.servers", job.get("broker").asText());
    settings.put("state.dir", job.get("folder").asText());
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("num.stream.threads", 1);
    settings.put("default.key.serde", Serdes.ByteArraySerde.class);
    settings.put("default.value.serde", Serdes.ByteArraySerde.class);
    // For throughput: fewer commits, a large cache, and large compressed batches.
    settings.put("commit.interval.ms", Math.round(job.get("commit_seconds").asDouble() * 1000));
    settings.put("statestore.cache.max.bytes", 128L << 20);
    settings.put("producer.batch.size", 200_000);
    settings.put("producer.linger.ms", 100);
    settings.put("producer.buffer.memory", 64L << 20);
    settings.put("producer.compression.type", job.get("compression").asText("none"));
    settings.put("consumer.max.poll.records", 4000);
    settings.put("max.task.idle.ms", -1); // a task has one input, so there is no other to wait for
    settings.put("rocksdb.config.setter", Rocks.class);
    // A measure may suspend it while others take their turns.
    for (String timeout : List.of("consumer.session", "consumer.request", "producer.transaction", "producer.request")) {
      settings.put(timeout + ".timeout.ms", 300_000);
    }

    var streams = new KafkaStreams(topology, settings);
    streams.setUncaughtExceptionHandler(error -> {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
      return null;
    });
    streams.start();
  }
}
