"""A real server with a freshly built studio, and the system's Chromium in front of it."""

import os
import shutil
import subprocess
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from filelock import FileLock
from playwright.async_api import BrowserContext, Page, async_playwright, expect

from tests.support.files import write_workspace
from tests.support.process import KEY, Client, serving

WEB = Path(__file__).parents[2] / "web"
LAPTOP = {"width": 1280, "height": 800}

pytest.register_assert_rewrite("tests.browser.canvas")
expect.set_options(timeout=15_000)


def program(name):
    found = shutil.which(name)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


@pytest.fixture(scope="session")
def built_studio(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    build = [program("npm"), "run", "--silent", "build", "--", "--outDir", folder, "-l", "error"]
    with FileLock(WEB / "node_modules/.build.lock"):  # Vite allows one build of a project at a time
        subprocess.run(build, cwd=WEB, check=True)
    return folder


@dataclass
class Studio:
    folder: Path
    server: Client
    context: BrowserContext
    faults: list[str] = field(default_factory=list)
    page: Page = None

    async def tab(self, path="/", key=KEY):
        """A new tab, signed in by link unless `key` is None."""
        page = await self.context.new_page()
        page.on("pageerror", lambda error: self.faults.append(error.stack or error.message))
        page.on("console", lambda m: "Security Policy" in m.text and self.faults.append(m.text))
        await page.goto(f"{self.server.url}{path}{f'#key={key}' if key else ''}")
        return page

    async def check_accessibility(self, page=None):
        """Fails on anything that axe-core calls serious or critical, in either theme."""
        page = page or self.page
        await page.evaluate((WEB / "node_modules/axe-core/axe.min.js").read_text())
        for theme in ("dark", "light"):
            await page.emulate_media(color_scheme=theme)
            found = await page.evaluate("axe.run({resultTypes: ['violations']})")
            serious = [
                f"{theme}: {rule['id']}: {node['html'][:200]}: {node['failureSummary']}"
                for rule in found["violations"]
                if rule["impact"] in ("serious", "critical")
                for node in rule["nodes"]
            ]
            assert not serious, "\n".join(serious)


@pytest.fixture
async def studio(tmp_path, built_studio):
    """`await studio("/runs", config=…, tools=…, support=flow(…))` serves and opens a workspace.

    Files already in `tmp_path` are kept, and with no keywords its depute.yaml is too.
    """
    opened = []
    async with AsyncExitStack() as stack:

        async def open_at(path="/", *, env=None, key=KEY, **files):
            if files or not (tmp_path / "depute.yaml").exists():
                write_workspace(tmp_path, **files)
            env = {"DEPUTE_STUDIO": str(built_studio)} | (env or {})
            server = await stack.enter_async_context(serving(tmp_path, env))
            playwright = await stack.enter_async_context(async_playwright())
            browser = await playwright.chromium.launch(executable_path=program("chromium"))
            stack.push_async_callback(browser.close)
            context = await browser.new_context(
                base_url=server.url, viewport=LAPTOP, reduced_motion="reduce"
            )
            context.set_default_timeout(20_000)
            opened.append(made := Studio(tmp_path, server, context))
            made.page = await made.tab(path, key)
            return made

        yield open_at
    assert not [fault for made in opened for fault in made.faults]
