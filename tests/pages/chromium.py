"""Chromium, for browser.py."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Any

from browser import Browser
from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.chrome.service import Service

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
TAB = "\ue004"
MAX_TAB_STOPS = 80
FOCUSED = """
    const it = document.activeElement;
    return it === document.body ? null : it.ariaLabel ?? (it.id || it.textContent);
"""
FAULTS = """
    axe.run().then(({ violations }) => arguments[0](violations
        .filter((it) => ["serious", "critical"].includes(it.impact))
        .map((it) => [it.id, it.nodes[0].html, it.nodes[0].failureSummary])));
"""
# A change is drawn in the frame after its event, and a task that is queued then follows the paint.
TIMED_CLICK = """
    const [target, done] = [document.querySelector(arguments[0]), arguments[1]];
    const start = performance.now();
    const tell = () => done(performance.now() - start);
    const end = () => requestAnimationFrame(() => setTimeout(tell));
    const isLink = target.matches("a");
    if (isLink) addEventListener("hashchange", end, { once: true });
    target.click();
    if (!isLink) end();
"""


class Chromium(Browser):
    failure = WebDriverException

    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = Service(shutil.which("chromedriver"))
        self.driver = webdriver.Chrome(service=service, options=options)
        self.driver.set_window_size(1280, 1240)

    def open(self, address: str) -> None:
        self.driver.get("about:blank")
        self.driver.get(address)

    def run(self, script: str, *arguments: Any) -> Any:
        return self.driver.execute_script(script, *arguments)

    def find(self, selector: str) -> Any:
        return self.driver.find_element("css selector", selector)

    def complaints(self) -> list[str]:
        entries = self.driver.get_log("browser")
        return [it["message"] for it in entries if it["level"] in ("SEVERE", "WARNING")]

    def settle(self) -> None:
        two_frames = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        self.driver.execute_async_script(two_frames)

    def photograph(self, path: str) -> None:
        self.settle()
        self.driver.save_screenshot(path)

    def resize(self, width: int) -> None:
        screen = {"width": width, "height": 1100, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.settle()

    def tab_stops(self) -> list[str]:
        self.run("document.querySelector('a').focus()")
        stops: list[str] = []
        while len(stops) < MAX_TAB_STOPS and (stop := self.run(FOCUSED)) not in [None, *stops[:1]]:
            stops.append(stop)
            webdriver.ActionChains(self.driver).send_keys(TAB).perform()
        return stops

    def faults(self, axe: str) -> Any:
        if not self.run("return 'axe' in window"):
            self.run(Path(axe).read_text())
        return self.driver.execute_async_script(FAULTS)

    def time_click(self, selector: str) -> Any:
        return self.driver.execute_async_script(TIMED_CLICK, selector)

    def footprint(self) -> list[float]:
        self.driver.execute_cdp_cmd("HeapProfiler.collectGarbage", {})
        heap = self.driver.execute_cdp_cmd("Runtime.getHeapUsage", {})
        counts = self.driver.execute_cdp_cmd("Memory.getDOMCounters", {})
        return [heap["usedSize"], counts["nodes"], counts["jsEventListeners"]]


if __name__ == "__main__":
    chromium = Chromium()
    chromium.serve()
    chromium.driver.quit()
