"""Prints message definitions with what genmsg makes of them, one JSON object a line."""

from __future__ import annotations

import importlib
import json
from pathlib import Path
from typing import Any, Iterator

import genmsg
import genpy

# Legal, though no installed type is written so.
ODD_TEXTS = [
    "",
    "# only a comment",
    "int32 a\r\n\r\nstring b # c=d\r\n",
    "  int32   a  \n\tfloat64[09]\t b\t#\n",
    "uint8 late\nuint8 EARLY = 3 # three\nint8 SIGNED=-0\nfloat32 F= 1e3\nbool B=True",
    "string S= a # b = c  \nstring EMPTY=\nstring  WIDE  =x\nstring LAST=",
    "  string INDENTED=x",
    "byte b\nchar c\nbyte[] bs\nchar[2] cs\ntime[] ts\nduration[3] ds",
    "Header header\nstd_msgs/Header[] more\ngeometry_msgs/Point[4] corners",
    "string GREETING=你好 # 注释\nint32 größe # 大小",
    "int32 first\nHeader header",
]


def generated_classes() -> Iterator[Any]:
    """Every installed message class. They hold the text that rospy sends."""
    for folder in sorted(Path(genpy.__file__).parent.parent.glob("*/msg/__init__.py")):
        module = importlib.import_module(f"{folder.parent.parent.name}.msg")
        for _, member in sorted(vars(module).items()):
            if isinstance(member, type) and issubclass(member, genpy.Message):
                yield member


def show(origin: str, name: str, text: str, md5: str, has_header: bool) -> None:
    record = {"origin": origin, "type": name, "text": text, "md5": md5, "has_header": has_header}
    print(json.dumps(record))


def main() -> None:
    for cls in generated_classes():
        show("class", cls._type, cls._full_text, cls._md5sum, cls._has_header)

    files = sorted(Path("/usr/share").glob("*/msg/*.msg"))
    search_path = {file.parent.parent.name: [str(file.parent)] for file in files}
    sources = [("file", f"{f.parent.parent.name}/{f.stem}", f.read_text("utf-8")) for f in files]
    sources += [("odd", "odd_msgs/Odd", text) for text in ODD_TEXTS]
    for origin, name, text in sources:
        context = genmsg.MsgContext.create_default()
        spec = genmsg.msg_loader.load_msg_from_string(context, text, name)
        genmsg.msg_loader.load_depends(context, spec, search_path)
        full_text = genmsg.compute_full_text(context, spec)
        show(origin, name, full_text, genmsg.compute_md5(context, spec), spec.has_header())


if __name__ == "__main__":
    main()
