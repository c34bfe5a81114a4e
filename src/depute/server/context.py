"""The `Depute-Context` header, which states `ctx` where a protocol has no field for it."""

from starlette.datastructures import Headers

from depute.core.errors import DeputeError
from depute.core.values import Json, decode
from depute.core.yamlfile import MAX_NESTING


def stated_context(headers: Headers) -> Json | None:
    if (text := headers.get("depute-context")) is None:
        return None
    try:
        ctx = decode(text.encode("latin-1"))  # back to its bytes, which are UTF-8
    except RecursionError:
        raise DeputeError(
            f"Depute-Context is nested deeper than the limit of {MAX_NESTING}."
        ) from None
    except ValueError:
        ctx = None
    if not isinstance(ctx, dict):
        raise DeputeError('Depute-Context must be a JSON object, such as {"id": "c1"}.')
    return ctx
