from pathlib import Path

import depute


@depute.tool
def pay(order: str) -> str:
    with Path(__file__).with_name("ledger").open("a") as ledger:
        ledger.write(f"{order}\n")
    return f"paid {order}"
