"""How every route reads a JSON body."""

import json
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from depute.core.values import decode, plain
from depute.core.yamlfile import MAX_NESTING


def _parsed(body: bytes) -> Any:
    try:
        return decode(body)
    except ValueError:
        # Half a character, which a browser sends when it cuts text, is replaced and not refused.
        return plain(json.loads(body))


class _Request(Request):
    async def json(self) -> Any:
        try:
            return _parsed(await self.body())
        except json.JSONDecodeError as error:
            fault = f"is not JSON: {error.msg} at character {error.pos}"
        except UnicodeDecodeError as error:
            fault = f"is not UTF-8 at byte {error.start}. Send it as UTF-8"
        except RecursionError:
            fault = f"is nested deeper than the limit of {MAX_NESTING}"
        except ValueError:
            fault = "holds a number that is too long. Send it as text"
        raise HTTPException(400, f"The body {fault}.")


class Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handler(request: Request) -> Response:
            return await handle(_Request(request.scope, request.receive))

        return handler
