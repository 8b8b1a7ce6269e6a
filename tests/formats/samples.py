"""The recorded samples, each with the story that made it."""

import gzip
import json
from pathlib import Path

from tests.formats import adaptive_story, crowded_story, language_story, platform_story, story

HERE = Path(__file__).parent
STORIES = {
    "v1": story,
    "v1-adaptive": adaptive_story,
    "v1-crowded": crowded_story,
    "v1-language": language_story,
    "v1-platform": platform_story,
    "v2": story,
    "v2-adaptive": adaptive_story,
    "v2-crowded": crowded_story,
    "v2-language": language_story,
    "v2-platform": platform_story,
}
RELEASED = ("v1", "v1-adaptive", "v1-crowded", "v1-language", "v1-platform")
"""These are never recorded anew. A change to what they hold needs a new version and a migration."""


def facts_of(sample):
    return json.loads((sample / "facts.json").read_text())


def changelog_of(sample):
    return json.loads(gzip.decompress((sample / "changelog.json.gz").read_bytes()))
