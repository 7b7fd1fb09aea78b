from pathlib import Path


def count_words(path: str) -> int:
    return len(Path(path).read_bytes().split())
