"""Firefox, for browser.py. Debian has no geckodriver, so Mozilla's own client drives it."""

from __future__ import annotations

import base64
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from browser import TIMEOUT_SECONDS, Browser
from marionette_driver.errors import MarionetteException
from marionette_driver.marionette import Marionette


class Firefox(Browser):
    failure = MarionetteException

    def __init__(self, profile: str) -> None:
        flags = ["--headless", "--marionette", "--window-size=1280,1240", "--profile", profile]
        subprocess.Popen(["firefox-esr", *flags], stdout=subprocess.DEVNULL)
        self.driver = Marionette("127.0.0.1")
        self.driver.start_session(timeout=TIMEOUT_SECONDS)

    def open(self, address: str) -> None:
        self.driver.navigate(address)

    def run(self, script: str, *arguments: Any) -> Any:
        return self.driver.execute_script(script, script_args=arguments)

    def find(self, selector: str) -> Any:
        return self.driver.find_element("css selector", selector)

    def photograph(self, path: str) -> None:
        picture = base64.b64decode(self.driver.screenshot(full=False))
        Path(path.replace(".png", "-firefox.png")).write_bytes(picture)


if __name__ == "__main__":
    Firefox(tempfile.mkdtemp(dir=Path.home())).serve()
