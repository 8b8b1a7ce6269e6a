"""`flowbrake explain`: asks the console why a workflow did or didn't run on a record."""

from collections.abc import Iterator
from typing import Any

import click
import httpx
import orjson

from flowbrake.cli import Unusable
from flowbrake.printable import printable


@click.command("explain")
@click.option("--workflow", metavar="ID", required=True, help="The workflow.")
@click.option("--subject", metavar="ID", required=True, help="The record, such as deal:42.")
@click.option("--url", default="http://127.0.0.1:8080", envvar="FLOWBRAKE_URL", show_envvar=True, help="The console.")
@click.option("--token", required=True, envvar="FLOWBRAKE_TOKEN", show_envvar=True, help="Any but a host's.")
@click.option("--json", "as_json", is_flag=True, help="Print the console's answer as JSON.")
def command(workflow: str, subject: str, url: str, token: str, as_json: bool) -> None:
    """Ask why a workflow did or didn't run on a record.

    Prints each start with the guard that stopped it, its setting and when it ends, or else what the triggers wait for.
    The exit status is 1 if there is no such workflow.
    """
    explanation = _ask(url, token.strip(), workflow, subject)
    if as_json:
        click.echo(orjson.dumps(explanation))
    else:
        for line in _report(explanation):
            click.echo(printable(line))
    if not explanation["known"]:
        raise SystemExit(1)


def _ask(url: str, token: str, workflow: str, subject: str) -> Any:
    if not (token and token.isascii() and token.isprintable()):
        raise Unusable("--token is not a token: make one with `flowbrake token create`.")
    try:
        response = httpx.get(
            f"{url.rstrip('/')}/v1/explain",
            params={"workflow": workflow, "subject": subject},
            headers={"authorization": f"Bearer {token}"},
            timeout=30,
        )
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Unusable(printable(f"Can't ask the console at {url}: {error}")) from error
    try:
        body = response.json()
    except ValueError:
        body = None
    if not isinstance(body, dict) or ("starts" if response.is_success else "detail") not in body:
        raise Unusable(printable(f"{url} answered {response.status_code}, and not as a Flowbrake console would."))
    if not response.is_success:
        raise Unusable(printable(f"The console refused ({response.status_code}): {body['detail']}"))
    return body


def _report(explanation: Any) -> Iterator[str]:
    yield explanation["summary"]
    yield from explanation["notes"]
    for start in explanation["starts"]:
        yield from _start(start)
    if explanation["truncated"]:
        yield from ("", "Earlier starts are in the log.")
    if explanation.get("misses"):
        yield from ("", "What came and didn't start it:")
        yield from (f"  {miss['detail']}" for miss in explanation["misses"])
    if explanation["triggers"]:
        yield from ("", "Its triggers wait for:")
        yield from (f"  {trigger}" for trigger in explanation["triggers"])


def _start(start: Any) -> Iterator[str]:
    outcome = start["status"] + (f" ({start['reason']})" if start["reason"] else "")
    yield ""
    if start.get("shadow"):
        outcome += " in shadow"
    yield f"{start['started']}  {outcome}, started by {start['initiated_by']} with {start['event']}"
    if start.get("is_whole") is False:
        yield f"  {'earlier':8} it began before this, in entries that aren't shown"
    if start.get("handed_off_by"):
        yield f"  {'hand-off':8} from {start['handed_off_by']}, whose execution this is"
    for label, key in (("why", "detail"), ("setting", "setting"), ("ends", "until")):
        if start[key]:
            yield f"  {label:8} {start[key]}"
    for step in start["steps"]:
        why = (f" ({step['reason']})" if step["reason"] else "") + (f": {step['detail']}" if step.get("detail") else "")
        attempt = f", attempt {step['attempt']}" if "attempt" in step else ""
        status = "sent" if attempt and step["do"] != "try" else step["status"]
        if "params" in step:
            status = "not sent"
        arm = f", took `{step['arm']}`" if "arm" in step else ""
        yield f"  {'step':8} {step['id']}{attempt}: {status}{arm}{why}"
    for failure in start.get("failures", ()):
        if failure["step"] is None:  # the others are among the steps
            yield f"  {'step':8} {failure['id']}: failed ({failure['reason']}): {failure['error']}"
    if start.get("trigger"):
        yield f"  {'trigger':8} {start['trigger']}"
