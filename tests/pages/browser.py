"""A headless browser that takes orders on stdin, and answers each with a line of JSON.

An order is a JSON array: the name of one of the browser's methods, and its arguments.
"""

from __future__ import annotations

import builtins
import json
import sys
import time
from abc import ABC, abstractmethod
from typing import Any, Callable

TIMEOUT_SECONDS = 45
ENTER = "\ue007"
TEXTS = """
    return [...document.querySelectorAll(arguments[0])]
        .filter((it) => it.checkVisibility())
        .map((it) => it.matches("input, textarea") ? it.value : it.textContent)
"""
BUTTON = """
    return [...(document.querySelector("dialog") ?? document).querySelectorAll("button:enabled")]
        .find((it) => it.checkVisibility() && (it.ariaLabel ?? it.textContent) === arguments[0])
"""


class Browser(ABC):
    # What its driver raises, as for an element that is not there yet.
    failure: builtins.type[Exception]

    @abstractmethod
    def run(self, script: str, *arguments: Any) -> Any: ...

    @abstractmethod
    def find(self, selector: str) -> Any: ...

    def complaints(self) -> list[str]:
        return []

    def until(self, is_done: Callable[[], object]) -> None:
        deadline, last = time.monotonic() + TIMEOUT_SECONDS, None
        while time.monotonic() < deadline:
            try:
                if is_done():
                    return
            except self.failure as error:
                last = error
            time.sleep(0.05)
        raise TimeoutError(str(last)[:300])

    def texts(self, selector: str) -> Any:
        return self.run(TEXTS, selector)

    def await_text(self, selector: str, text: str) -> None:
        self.until(lambda: any(text in it for it in self.texts(selector)))

    def await_no_text(self, selector: str, text: str) -> None:
        self.until(lambda: not any(text in it for it in self.texts(selector)))

    def click(self, selector: str) -> None:
        self.until(lambda: not self.find(selector).click())

    def type(self, selector: str, keys: str) -> None:
        self.await_text(selector, "")
        self.find(selector).send_keys(keys)

    def press(self, name: str) -> None:
        self.until(lambda: (button := self.run(BUTTON, name)) and not button.send_keys(ENTER))

    def serve(self) -> None:
        for line in sys.stdin:
            name, *arguments = json.loads(line)
            try:
                answer = {"result": getattr(self, name)(*arguments)}
            except (self.failure, TimeoutError) as error:
                page = self.run("return document.body.innerText")[:3000]
                answer = {"error": f"{error!r} {error} {self.complaints()}\n{page}"}
            print(json.dumps(answer), flush=True)
