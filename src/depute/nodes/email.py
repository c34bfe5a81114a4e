import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

from depute.core.config import SmtpConnection
from depute.core.errors import StepError
from depute.core.mapping import Signature
from depute.core.node import Finding, Required
from depute.core.workflow import Catalog, Workflow
from depute.nodes._call import Call
from depute.nodes._sending import Sending
from depute.nodes._tool import ToolNode, check_connection, connection_of

_FIELDS = {
    "to": {"type": "string", "description": "One email address.", "maxLength": 254},
    "subject": {"type": "string", "maxLength": 1_000},
    "body": {"type": "string", "description": "Plain text.", "maxLength": 1_000_000},
}
# No % or !, which some servers read as a route to another address, and no encoded words.
_ADDRESS = re.compile(r"(?!.*=\?)[\w#$&'*+/=?^`{|}~.-]+@[A-Za-z0-9]([A-Za-z0-9.-]*)", re.ASCII)
_ONE_ADDRESS = "must be exactly one address, such as ada@example.com."


class Email(ToolNode):
    """Sends a plain-text email to one address."""

    type: Literal["email"] = "email"
    connection: Required

    label = "Email"

    def signature(self, catalog: Catalog) -> Signature:
        return Signature("Sends an email.", {"properties": _FIELDS, "required": list(_FIELDS)})

    def check(self, workflow: Workflow, catalog: Catalog) -> Iterator[Finding]:
        yield from super().check(workflow, catalog)
        yield from check_connection(self.connection, SmtpConnection, catalog)
        if "to" not in self.inputs:
            message = (
                'Map "to" under "inputs": from a variable or a static value, or with {ai: …} '
                "if the model may write to anyone."
            )
            yield Finding(("inputs", "to"), message)
        elif isinstance(fixed := self.inputs["to"].static, str) and not _address(fixed):
            yield Finding(("inputs", "to"), f'"to" {_ONE_ADDRESS}')

    async def call(self, call: Call) -> Any:
        with Sending(self.connection, self.seconds) as sending:
            from depute.nodes._clients.mail import mailer_of

            if not (to := _address(call.payload["to"])):
                raise StepError(f'Field "to" {_ONE_ADDRESS}')
            connection = connection_of(call.run.env, self.connection, SmtpConnection)
            mailer = await mailer_of(call.run.env, connection)
            subject, body = call.payload["subject"], call.payload["body"]
            await mailer.send(to, mailer.write(to, subject, body, call.idempotency_key), sending)
            return {"sent": True}


def _address(text: str) -> str | None:
    user, _, domain = text.strip().rpartition("@")
    with suppress(UnicodeError):
        if _ADDRESS.fullmatch(address := f"{user}@{domain.encode('idna').decode()}"):
            return address
    return None
