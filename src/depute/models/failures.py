"""Reads a provider's refusal: whether to try again, when, and what the author can do."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from depute.core.chat import ModelError
from depute.core.config import CONFIG_FILE, ModelConfig

LONGEST_QUOTE = 400
SHORTEST_SECRET = 8

BILLING = "The account is out of credit or over its spending limit. Check its billing."
BUSY = 'Try again later, or give the model a "fallback".'
KEY = f'Check its "api_key" in {CONFIG_FILE}.'
ADDRESS = f'Check its "name" and "base_url" in {CONFIG_FILE}.'
SETTINGS = f"Check its settings in {CONFIG_FILE} and on the agent's model node."
TOO_LONG = "Give it less history or smaller tool results, or use a model with a larger context."
RESPONSES = 'This model takes tools only through the Responses API. Set "provider: openai".'

_BILLING = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_hard_limit_reached"
    r"|spend_limit_(exceeded|reached)|organization_usage_limit_exceeded"
)
_FINAL = re.compile(r"invalid|authentication|permission|not_found|context_length", re.IGNORECASE)
_TOO_LONG = re.compile(r"context[ _](length|window|size)|prompt is too long", re.IGNORECASE)


def refused(status: int, headers: Mapping[str, str], body: Any) -> ModelError:
    """The error for an HTTP reply. `status` is 200 for an error inside a good reply."""
    error = error_in(body)
    labels = f"{error.get('type')} {error.get('code')}"
    said = said_in(body)
    if status == 200:
        status = _implied_status(error, labels)
        cause = f"It reported an error: {quote(said)}"
    else:
        cause = f"It answered {status}: {quote(said)}"
    after = retry_after(headers)
    if _BILLING.search(labels) or (status == 402 and after is None):
        return ModelError(f"{cause} {BILLING}")
    retry = should_retry(headers, status in (402, 408, 409, 429) or status >= 500)
    fix = BUSY if retry else _fix(status, f"{labels} {said}")
    return ModelError(f"{cause} {fix}", retry=retry, after=after)


def parse(body: bytes) -> Any:
    """The body as JSON, or else as text. Half characters, which no store takes, become "?"."""
    text = body.decode(errors="replace")
    try:
        mended = json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace")
        return json.loads(mended)
    except (ValueError, RecursionError):
        return text


def error_in(body: Any) -> dict[str, Any]:
    """The error object, out of whichever wrapping the server put it in."""
    if isinstance(body, list) and body:
        return error_in(body[0])
    if isinstance(body, dict):
        inner = body.get("error") or body.get("Error")
        if isinstance(inner, dict):
            return inner
        return {"message": inner, **body} if inner else body
    return {"message": body} if body else {}


def said_in(body: Any) -> str:
    error = error_in(body)
    said = error.get("message") or error.get("Message") or error.get("detail")
    return str(said or error or "no reason given")


def should_retry(headers: Mapping[str, str], otherwise: bool) -> bool:
    return {"true": True, "false": False}.get(headers.get("x-should-retry", ""), otherwise)


def retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def timed_out(config: ModelConfig) -> ModelError:
    return ModelError(
        f"It did not finish within {config.timeout:g} seconds. "
        f'Raise its "timeout" in {CONFIG_FILE}, or give it a "fallback".',
        retry=True,
    )


def broken_off(reason: str = "") -> ModelError:
    why = f" ({reason})" if reason else ""
    return ModelError(f"Its reply broke off before the end{why}. {BUSY}", retry=True)


def quote(text: str) -> str:
    """Cut between words: half of an echoed key would not be recognised and scrubbed."""
    text = " ".join(text.split())
    if len(text) > LONGEST_QUOTE:
        text = re.sub(r"[!#-~]*$", "", text[:LONGEST_QUOTE]) + "…"
    return f'"{text}"'


def without_credentials(text: str, config: ModelConfig) -> str:
    """Servers like to repeat the key that they refuse, and SDKs the URL that they called."""
    url = urlsplit(config.base_url or "")
    secrets = [
        config.api_key or "",
        url.password or "",
        unquote(url.password or ""),
        *(value for _, value in parse_qsl(url.query)),
        *(value.rpartition(" ")[2] for value in config.headers.values()),
    ]
    for secret in secrets:
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return re.sub(r"://[^/\s]*@", "://", text)


def _implied_status(error: dict[str, Any], labels: str) -> int:
    if re.fullmatch(r"[45]\d\d", code := str(error.get("code"))):
        return int(code)
    return 400 if _FINAL.search(labels) else 500


def _fix(status: int, said: str) -> str:
    if status in (401, 403):
        return KEY
    if _TOO_LONG.search(said):
        return TOO_LONG
    if re.search(r"\btools\b.*(too long|maximum|at most)|too many (tools|functions)", said, re.I):
        return 'Give the agent fewer tools. An "mcp" node can list the ones to use as "tools".'
    if re.search(r"/responses|responses api", said, re.IGNORECASE):
        return RESPONSES
    return ADDRESS if status < 400 or status in (404, 405) else SETTINGS
