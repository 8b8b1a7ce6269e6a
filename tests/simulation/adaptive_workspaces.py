"""Random definitions for the adaptive family of seeds: the classic ones, with the adaptive guards' settings on top."""

from tests.simulation import workspaces
from tests.simulation.workspaces import CAP_KINDS, some

FLOORS = dict.fromkeys(CAP_KINDS, 6)  # in place of hundreds, so that an `auto` cap is met, bends and learns


def caps(chance):
    return some(chance, 0.5, **dict.fromkeys(CAP_KINDS, (0, 1, 2, 3, 5, 8, "auto", "auto")))


def guards(chance, share):
    limits = [{"limit": limit, "window": window} for limit in (1, 2) for window in ("1m", "2h")]
    loop = {"by": chance.choice(("party", "conversation", "subject")), "remember": chance.choice(("1h", "30d"))}
    repeats = {"skip_within": chance.choice(("0s", "10s")), "limit": chance.choice((1, 2)), "window": "1h"}
    return workspaces.guards(chance, share / 2) | some(
        chance,
        share,
        auto_reply=("all", "answering"),
        echo_records=(False, True),
        old_news=(False, "30m", "30m"),
        recursion=(False, 1, 1, 2),
        over_chain_limit=("skip", "hold", "hold"),
        in_window=("drop", "latest", "latest"),
        give_back=(False, True),
        loop=(False, loop, loop, loop),
        repeats=(False, repeats, repeats),
        tug_of_war=(False, 1, 2),
        frequency_cap=(False, *[some(chance, 0.6, **dict.fromkeys(CAP_KINDS, (False, *limits)))] * 3),
        party_share=(False, 30, 50, 100),
        hourly_caps=(caps(chance),),
        over_cap=("pause", "pace", "pace"),
        remind=(False, "20s", "10m"),
        keep_deadlines=(False, True),
    )


def policy(chance):
    """Now and then classic, so that the presets are switched under work, and the new guards meet the old defaults."""
    breaker = {"limit": chance.choice((4, 8, 30)), "window": chance.choice(("30s", "5m"))}
    return {
        "preset": "adaptive" if chance.random() < 0.9 else "classic",
        **guards(chance, 0.4),
        **some(chance, 0.15, duplicate=(False, "2m"), max_held=(0, 2, 6), max_steps=(2, 6, 15)),
        **some(chance, 0.4, breaker=(False, breaker, {**breaker, "paced": chance.choice((1, 2, False))})),
    }


def workflow(chance, id):
    return workspaces.workflow(chance, id) | some(chance, 0.4, guards=(guards(chance, 0.2),))


def answerer(chance, id, on, *steps, **own):
    """For a world that needs its events answered. It may wait first, and have guards of its own."""
    wait = [{"do": "wait", "for": "5s"}] * (chance.random() < 0.2)
    own = (guards(chance, 0.3) if chance.random() < 0.3 else {}) | own
    return {"id": id, "triggers": [{"event": on}], "steps": [*wait, *steps], "guards": own}
