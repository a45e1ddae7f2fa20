"""A headless Chromium that takes orders on stdin, and answers each with a line of JSON.

An order is a JSON array: the name of one of Browser's methods, and its arguments.
"""

from __future__ import annotations

import json
import os
import shutil
import sys
from typing import Any

from selenium import webdriver
from selenium.common.exceptions import (
    NoSuchElementException,
    StaleElementReferenceException,
    WebDriverException,
)
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

TIMEOUT_SECONDS = 45
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--hide-scrollbars",
]
TEXTS = """
    return [...document.querySelectorAll(arguments[0])]
        .filter((it) => it.checkVisibility())
        .map((it) => it.matches("input, textarea") ? it.value : it.textContent)
"""


class Browser:
    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = Service(shutil.which("chromedriver"))
        self.driver = webdriver.Chrome(service=service, options=options)
        self.driver.set_window_size(1280, 1240)
        redrawn = [NoSuchElementException, StaleElementReferenceException]
        self.wait = WebDriverWait(self.driver, TIMEOUT_SECONDS, 0.05, redrawn)

    def open(self, address: str) -> None:
        self.driver.get(address)

    def run(self, script: str) -> Any:
        return self.driver.execute_script(script)

    def texts(self, selector: str) -> Any:
        return self.driver.execute_script(TEXTS, selector)

    def await_text(self, selector: str, text: str) -> None:
        self.wait.until(lambda _: any(text in it for it in self.texts(selector)))

    def click(self, selector: str) -> None:
        self.wait.until(lambda _: not self.driver.find_element(By.CSS_SELECTOR, selector).click())

    def type(self, selector: str, keys: str) -> None:
        self.driver.find_element(By.CSS_SELECTOR, selector).send_keys(keys)

    def complaints(self) -> list[str]:
        entries = self.driver.get_log("browser")
        return [it["message"] for it in entries if it["level"] in ("SEVERE", "WARNING")]

    def photograph(self, path: str) -> None:
        two_frames = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        self.driver.execute_async_script(two_frames)
        self.driver.save_screenshot(path)


def main() -> None:
    browser = Browser()
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        try:
            answer = {"result": getattr(browser, name)(*arguments)}
        except WebDriverException as error:
            page = browser.run("return document.body.innerText")[:3000]
            answer = {"error": f"{error!r} {error.msg} {browser.complaints()}\n{page}"}
        print(json.dumps(answer), flush=True)
    browser.driver.quit()


if __name__ == "__main__":
    main()
