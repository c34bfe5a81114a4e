"""Acme's Python tools."""

import re

import depute

ORDER_NUMBER = re.compile(r"\b[A-Z]\d{4}\b")
CLAIM = re.compile(r"\b(refund|reimburse|money back|my money|pay me|lost|never (arrived|came))\b")
QUESTION = re.compile(
    r"\?|^(is|was|has|have|did|does|do|am|will|would)\b"
    r"|\b(what|when|where|why|how|whether|if|status|policy|eligible|tell me|wonder\w*)\b"
)
POLITE_REQUEST = re.compile(
    r"\b(can|could|may|will|would) (i|you) (please |just )?(get|have|give|refund|reimburse|pay)\b"
    r"(?!.*\b(update|status|policy|details|information)\b)"
)
DECLINED = re.compile(
    r"\b(no|not|never|don.?t|didn.?t) (want |need |asking for )?"
    r"(a |the |any |to |my )?(refund|money)"
    r"|\b(replace\w*|resend|instead|found)\b"
)


@depute.tool(read_only=True)
def read_request(message: str, order_id: str) -> dict[str, str | bool]:
    """Says whether a customer's message names an order, and plainly claims a refund for it."""
    order_id = order_id.strip(" #").upper()
    named = set(ORDER_NUMBER.findall(message.upper()))
    claims = [part for part in re.split(r"(?<=[.!?\n])\s*", message.lower()) if is_claim(part)]
    if len(named) > 1:
        claims = [claim for claim in claims if order_id in claim.upper()]
    asked = bool(claims) and not DECLINED.search(message.lower())
    return {"order_id": order_id, "named": order_id in named, "asked": asked}


def is_claim(sentence: str) -> bool:
    if QUESTION.search(sentence) and not POLITE_REQUEST.search(sentence):
        return False
    return bool(CLAIM.search(sentence))
