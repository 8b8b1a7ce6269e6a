// Completes keys and values from the JSON Schema that `flowbrake schema` prints.
import { yamlLanguage } from "./codemirror.min.js";

const WORD = /[\w.-]*/;
const AFTER_KEY = /:[ \t]+$/;

export function completionFrom(schema, model) {
  // Every form that a part may have. The `do` that a mapping already has rules out the other kinds of step.
  function forms(part, written = {}) {
    if (typeof part !== "object") return [];
    if (part.$ref) return forms(schema.$defs[part.$ref.split("/").pop()], written);
    const chosen = part.discriminator?.mapping[written[part.discriminator.propertyName]];
    if (typeof chosen === "string") return forms({ $ref: chosen });
    return [part, ...(part.anyOf ?? part.oneOf ?? []).flatMap((each) => forms(each, written))];
  }

  function within(parts, { key, written }) {
    const all = parts.flatMap((part) => forms(part, written));
    return all.map((form) => (key === undefined ? form.items : (form.properties?.[key] ?? form.additionalProperties)));
  }

  function keys(parts, written) {
    let mappings = parts.flatMap((part) => forms(part, written));
    if (mappings.some((form) => form.discriminator)) mappings = [{ properties: { do: {}, id: {} } }];
    const named = mappings.filter((form) => form.required?.some((key) => key in written));
    return (named.length ? named : mappings)
      .flatMap((form) => Object.entries(form.properties ?? {}))
      .filter(([key]) => !(key in written))
      .map(([label, { description }]) => ({ label, info: description }));
  }

  function values(parts) {
    const all = parts.flatMap((part) => forms(part));
    const named = all.flatMap((form) => form.enum ?? form.const ?? []).filter((value) => typeof value === "string");
    const truths = !named.length && all.some((form) => form.type === "boolean") ? ["true", "false"] : [];
    return [...named, ...truths].map((label) => ({ label }));
  }

  return (context) => {
    const word = context.matchBefore(WORD);
    const text = context.state.doc.toString();
    const [before, after] = [text.slice(0, word.from), text.slice(word.to).replace(WORD, "")];
    const isValue = AFTER_KEY.test(before);
    if (!context.explicit && !word.text && !isValue) return null;
    if (word.text === "-") return null;
    const colon = isValue || after.startsWith(":") ? "" : ": ";
    // Half a key isn't YAML, so a whole one is put in its place.
    const way = wayTo(`${before}_${colon}${after}`, word.from);
    if (!way.length) return null;
    const parts = (isValue ? way : way.slice(0, -1)).reduce(within, [schema.$defs[model]]);
    const found = isValue ? values(parts) : keys(parts, way.at(-1).written);
    const options = new Map(found.map((option) => [option.label, { ...option, apply: option.label + colon }]));
    return { from: word.from, options: [...options.values()] };
  };
}

// From the top down: for a mapping, the key that leads on and the pairs beside it; for a list, nothing.
function wayTo(text, position) {
  const read = (node) => (node ? text.slice(node.from, node.to).replace(/^["']|["']$/g, "") : "");
  const innermost = yamlLanguage.parser.parse(text).resolveInner(position, 1);
  const way = [];
  if (innermost.name !== "Literal" || innermost.from !== position) return way;
  for (let node = innermost; node; node = node.parent) {
    if (node.name.endsWith("Sequence")) way.unshift({});
    if (node.name !== "Pair") continue;
    const pairs = node.parent.getChildren("Pair").map((pair) => [read(pair.getChild("Key")), read(pair.lastChild)]);
    way.unshift({ key: read(node.getChild("Key")), written: Object.fromEntries(pairs) });
  }
  return way;
}
