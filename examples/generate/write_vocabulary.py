"""write_vocabulary.py tokenizer.json vocabulary.bin: the bytes of each token, as vocabulary.c reads them."""

import json
import sys
from pathlib import Path

# A byte-level tokenizer spells each byte as one character: a visible one as itself, the rest from U+0100 on.
VISIBLE = [byte for byte in range(256) if chr(byte).isprintable() and chr(byte) != " "]
BYTE_OF = {chr(byte): byte for byte in VISIBLE} | {
    chr(256 + k): byte for k, byte in enumerate(sorted(set(range(256)) - set(VISIBLE)))
}

numbers = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))["model"]["vocab"]
tokens = [bytes(BYTE_OF[each] for each in token) for token in sorted(numbers, key=numbers.get)]
Path(sys.argv[2]).write_bytes(b"".join(bytes([len(token)]) + token for token in tokens))
