"""Prints an editor's messages that open files of 50,000 nested brackets."""

import json

DEPTH = 50_000
TEXTS = [
    "dspk.example @k(%x = " + "[" * DEPTH,
    "dspk.kernel @k() { %a = " + "(" * DEPTH,
]

messages = [{"id": 0, "method": "initialize", "params": {"capabilities": {}}}]
for text in TEXTS:
    document = {"uri": "file:///k.mlir", "languageId": "mlir", "version": 1}
    params = {"textDocument": {**document, "text": text}}
    messages.append({"method": "textDocument/didOpen", "params": params})
messages += [{"id": 1, "method": "shutdown"}, {"method": "exit"}]
print("\n// -----\n".join(json.dumps({"jsonrpc": "2.0", **m}) for m in messages))
