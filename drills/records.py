"""Three records that were kept apart: the clients', the database's and the provider's."""

from dataclasses import dataclass, field

from drills.deployments import Deployment, Upgrade
from drills.deployments.single import MAIL_CONCURRENCY, MAIL_PER_SECOND

STATUSES = """
    SELECT id::text, coalesce(nullif(ending, ''), stage, 'in no outbox')
    FROM leveling_operation LEFT JOIN leveling_outbox ON operation_id = id
    WHERE leveling_operation.step_id IS NULL AND leveling_operation.command NOT IN (
        SELECT command FROM leveling_schedule WHERE command <> 'drill.tick')
        AND leveling_operation.command NOT IN ('leveling.mail.event', 'webhook.deliver')
"""
TICKS = """
    SELECT floor(date_part('epoch', due_at))::bigint, id::text FROM leveling_operation
    WHERE command = 'drill.tick'
"""
GRADINGS = """
    SELECT 'quiz:' || attempt.id || ':0' FROM quizzes_attempt AS attempt
    JOIN quizzes_profile USING (pupil_id), generate_series(1, quizzes_graded)
    WHERE score = max_score
"""
# 0.1.0 kept only an order's latest tracking number, so an earlier update that it took has none.
WITHDRAWN = "SELECT id::text FROM leveling_operation WHERE note = 'later update'"
DOUBTS_OF_ONE_WORKER = """
    SELECT coalesce(max(count), 0) FROM (
        SELECT count(*) FROM leveling_failure
        WHERE kind = 'in doubt' AND cause LIKE 'the worker died%'
        GROUP BY worker, at) AS deaths
"""


@dataclass
class Records:
    receipts: dict[str, str]
    """Operation ids by name. A name is kind:series:place."""
    statuses: dict[str, str]
    """By operation id."""
    effects: list[str]
    """The names of the commands whose effects the database holds, in the order written."""
    mails: list[str]
    """The operation ids of the mails that the provider took, in that order."""
    calls: list[float] = field(default_factory=list)
    most_calls_at_once: int = 0
    unknown: int = 0
    most_doubts_of_one_worker: int = 0
    faults_that_cut_calls: int = 0
    a_worker_was_frozen: bool = False
    withdrawn: set[str] = field(default_factory=set)
    """The operation ids of the mails that may give way to the next of their order."""
    per_second: int = MAIL_PER_SECOND
    concurrency: int = MAIL_CONCURRENCY


def mails_taken(deployment: Deployment) -> list[str]:
    ids = (str(mail.headers["Message-ID"]) for mail in deployment.provider.accepted)
    return [id.strip("<>").partition("@")[0] for id in ids]


def ticks(deployment: Deployment) -> dict[str, str]:
    """The schedule owes a run for each second from its first to its last."""
    fired = dict(deployment.sql(TICKS))
    seconds = range(min(fired, default=0), max(fired, default=0) + 1)
    return {f"tick:0:{second}": fired.get(second, "never fired") for second in seconds}


def gather(deployment: Deployment, receipts: dict[str, str]) -> Records:
    effects = deployment.sql("SELECT name FROM drill_effect ORDER BY place") + deployment.sql(
        GRADINGS
    )
    withdrawn = deployment.sql(WITHDRAWN) if isinstance(deployment, Upgrade) else []
    return Records(
        withdrawn={id for (id,) in withdrawn},
        receipts=receipts | ticks(deployment),
        statuses=dict(deployment.sql(STATUSES)),
        effects=[name for (name,) in effects],
        mails=mails_taken(deployment),
        calls=deployment.provider.calls,
        most_calls_at_once=deployment.provider.most_at_once,
        most_doubts_of_one_worker=deployment.sql(DOUBTS_OF_ONE_WORKER)[0][0],
    )
