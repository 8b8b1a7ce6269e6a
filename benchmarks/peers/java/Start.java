import com.fasterxml.jackson.databind.JsonNode;
import java.util.HexFormat;

/** One workflow matched by one event. Its ids and its cause are as long as Flowbrake's, from a cheaper hash. */
record Start(Workflows.Workflow workflow, JsonNode event, String workspace, String subject, long at, String cascade, String execution) {
  private static final HexFormat HEX = HexFormat.of();

  static Start of(Workflows.Workflow workflow, JsonNode event, long at, long offset, String origin) {
    String cascade = HEX.toHexDigits((int) offset) + HEX.toHexDigits(hash(origin));
    String workspace = event.get("workspace").asText(), subject = event.get("subject").asText();
    return new Start(workflow, event, workspace, subject, at, cascade, workflow.code() + cascade);
  }

  String eventId() {
    return event.get("id").asText();
  }

  String source() {
    return event.get("source").asText();
  }

  String cause() {
    String body = "1." + cascade + "." + execution + ".1.r." + workflow.code() + code(subject);
    return body + "." + HEX.toHexDigits(body.hashCode());
  }

  static String executionIn(String cause) {
    return cause.split("\\.")[2];
  }

  static String code(String text) {
    return HEX.toHexDigits(hash(text), 12);
  }

  private static long hash(String text) {
    return text.hashCode() * 0x9E3779B97F4A7C15L;
  }
}
