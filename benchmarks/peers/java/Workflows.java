import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;

/** Workflows of one trigger and one action, compiled once and indexed by what their trigger requires. */
final class Workflows {
  record Workflow(String id, String code, String tag, String step, String action, List<Parameter> parameters) {}

  record Parameter(String name, Template value) {}

  /** Text with `{{ path }}` placeholders. */
  record Template(List<Function<JsonNode, String>> parts) {
    private static final Pattern PLACEHOLDER = Pattern.compile("\\{\\{\\s*(\\S+)\\s*}}");

    static Template compile(String text) {
      var parts = new ArrayList<Function<JsonNode, String>>();
      var found = PLACEHOLDER.matcher(text);
      int from = 0;
      while (found.find()) {
        String literal = text.substring(from, found.start()), path = found.group(1);
        String[] names = (path.startsWith("event.") ? path.substring("event.".length()) : "data." + path).split("\\.");
        parts.add(event -> literal);
        parts.add(event -> {
          for (String name : names) event = event.path(name);
          return event.asText();
        });
        from = found.end();
      }
      String rest = text.substring(from);
      parts.add(event -> rest);
      return new Template(parts);
    }

    String fill(JsonNode event) {
      var text = new StringBuilder(64);
      for (var part : parts) text.append(part.apply(event));
      return text.toString();
    }
  }

  /** The workflows of one workspace and event type. A `where` has one equality at most. */
  private record OfOneType(List<Workflow> always, Map<String, Map<String, List<Workflow>>> byNameAndValue) {}

  private final Map<String, Map<String, OfOneType>> byWorkspaceAndType = new HashMap<>();

  Workflows(JsonNode documents) {
    for (JsonNode document : documents) {
      var byType = new HashMap<String, OfOneType>();
      byWorkspaceAndType.put(document.get("workspace").asText(), byType);
      for (JsonNode definition : document.get("workflows")) {
        JsonNode trigger = definition.get("triggers").get(0);
        var ofType = byType.computeIfAbsent(trigger.get("event").asText(), type -> new OfOneType(new ArrayList<>(), new HashMap<>()));
        var list = ofType.always();
        for (var equality : trigger.path("where").properties()) {
          list = ofType.byNameAndValue().computeIfAbsent(equality.getKey(), name -> new HashMap<>())
              .computeIfAbsent(equality.getValue().asText(), value -> new ArrayList<>());
        }
        list.add(compile(definition));
      }
    }
  }

  List<Workflow> matching(String workspace, String type, JsonNode data) {
    OfOneType ofType = byWorkspaceAndType.getOrDefault(workspace, Map.of()).get(type);
    if (ofType == null) return List.of();
    var matches = new ArrayList<>(ofType.always());
    ofType.byNameAndValue().forEach((name, byValue) -> matches.addAll(byValue.getOrDefault(data.path(name).asText(), List.of())));
    return matches;
  }

  private static Workflow compile(JsonNode definition) {
    String id = definition.get("id").asText();
    JsonNode step = definition.get("steps").get(0);
    var parameters = new ArrayList<Parameter>();
    for (var entry : step.properties()) {
      if (!List.of("id", "do").contains(entry.getKey())) parameters.add(new Parameter(entry.getKey(), Template.compile(entry.getValue().asText())));
    }
    return new Workflow(id, Start.code(id), "automation:" + id, step.get("id").asText(), step.get("do").asText(), parameters);
  }
}
