"""The main parts of the API's answers. /openapi.json describes every field."""

from typing import Any, Literal, TypedDict

type Status = Literal["queued", "running", "awaiting_approval", "succeeded", "failed", "skipped", "cancelled"]


class Event(TypedDict):
    seq: int
    type: str
    time: str
    data: dict[str, Any]


class Base(TypedDict):
    branch: str
    commit: str


class Change(Base):
    tree: str
    files: int
    additions: int
    deletions: int


class PullRequest(TypedDict):
    number: int
    url: str
    state: Literal["open", "closed", "merged"]


class Gate(TypedDict):
    """Measured by the worker."""

    verdict: Literal["green", "flagged", "red"]
    passed: bool
    checks: list[dict[str, Any]]
    findings: list[dict[str, Any]]


class Agent(TypedDict):
    """Claimed by the model."""

    model: str
    summary: str | None


class Usage(TypedDict):
    steps: int
    toolCalls: int
    toolFailures: int
    inputTokens: int
    cachedTokens: int
    outputTokens: int
    costUsd: float | None


class Receipt(TypedDict):
    id: str
    key: str | None
    status: Status
    outcome: str | None
    reason: str | None
    repo: str
    task: str
    trigger: dict[str, Any]
    attempts: int
    createdAt: str
    finishedAt: str | None
    timings: dict[str, float]
    base: Base | None
    change: Change | None
    pullRequest: PullRequest | None
    gate: Gate | None
    agent: Agent | None
    usage: Usage
