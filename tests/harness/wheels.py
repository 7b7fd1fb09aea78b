import io
import zipfile


def wheel(name, files, scripts=None):
    """The bytes of NAME-1-py3-none-any.whl."""
    entry_points = "".join(f"{script} = {target}\n" for script, target in (scripts or {}).items())
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": f"[console_scripts]\n{entry_points}",
        "RECORD": "",
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
        for path, text in about.items():
            archive.writestr(f"{name}-1.dist-info/{path}", text)
    return packed.getvalue()
